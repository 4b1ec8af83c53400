#include "tests/unit/differential.h"

#include "base/bytes.h"
#include "base/random.h"
#include "emu/unicorn/engine_internal.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <sys/param.h>

enum { BATCH = RIG_AREA / DIFFERENTIAL_STRIDE / 4, MOST_INSTRUCTIONS = 300 };

static uint64_t edge_integer(uint64_t *random)
{
    uint64_t value = gp_random(random), power = UINT64_C(1) << (gp_random(random) % 8 * 8 + 7);
    switch (gp_random(random) % 8) {
    case 0:
        return value % 3 - 1;
    case 1:
        return value % 70;
    case 2:
        return (power << value % 2) + value / 2 % 3 - 1;
    case 3:
        return -power + value % 3 - 1;
    case 4:
        return value >> gp_random(random) % 64;
    default:
        return value;
    }
}

static uint64_t edge_float(uint64_t *random, unsigned exponent_bits, unsigned fraction_bits)
{
    uint64_t top = gp_low_bits(exponent_bits), bias = top / 2, choice = gp_random(random);
    uint64_t exponents[] = {
        0, 1, top - 1, top, bias - 1, bias, bias + 31, bias + 63, bias + fraction_bits};
    uint64_t exponent =
        choice % 3 ? bias - 4 + choice / 3 % 16 : exponents[choice / 3 % GP_COUNT(exponents)];
    uint64_t bits = gp_random(random),
             fractions[] = {0, 1, UINT64_MAX, bits << (fraction_bits - 3), bits, bits};
    uint64_t fraction =
        fractions[gp_random(random) % GP_COUNT(fractions)] & gp_low_bits(fraction_bits);
    return ((choice >> 63) << exponent_bits | exponent) << fraction_bits | fraction;
}

static uint64_t random_word(uint64_t *random, uint64_t style)
{
    switch (style % 4) {
    case 0:
        return edge_float(random, 11, 52);
    case 1:
        return edge_float(random, 8, 23) << 32 | edge_float(random, 8, 23);
    case 2:
        return edge_integer(random);
    default:
        return gp_random(random) & (style & 4 ? UINT64_MAX : UINT64_C(0x8381838183818381));
    }
}

static void randomise(const struct gp_arch *arch, struct gp_cpu *cpu, uint8_t *data,
                      uint64_t *random)
{
    uint64_t pointers_in_4 = gp_random(random) % 4, style = gp_random(random);
    for (unsigned reg = 0; reg < arch->general_count; reg++) {
        uint64_t choice = gp_random(random), offset = GP_PAGE_SIZE - 256 + choice / 16 % 512;
        bool is_pointer = reg == arch->sp || choice % 4 < pointers_in_4;
        cpu->reg[reg] = is_pointer ? DIFFERENTIAL_DATA +
                                         (reg == arch->sp || choice & 12 ? offset & ~15 : offset)
                                   : edge_integer(random) & gp_low_bits(8 * arch->word_size);
        if (strcmp(arch->register_names[reg], "zero") == 0)
            cpu->reg[reg] = 0;
    }
    if (arch->set_status) {
        struct gp_cpu flagged = *cpu;
        arch->set_status(&flagged, gp_random(random));
        for (uint64_t left = arch->lifter->flags; left; left &= left - 1)
            cpu->reg[__builtin_ctzll(left)] = flagged.reg[__builtin_ctzll(left)];
    }
    for (unsigned at = 0; at < GP_BANK_SIZE; at += 8)
        gp_put_integer(cpu->bank + at, 8, false, random_word(random, style));
    /* Only the middle, where pointers point, is worth a new value each time. */
    for (unsigned at = GP_PAGE_SIZE - 384; at < GP_PAGE_SIZE + 384; at += 8)
        gp_put_integer(data + at, 8, arch->big_endian, random_word(random, style));
}

struct outcome {
    enum gp_exit exit;
    struct gp_trap trap;
    uint64_t count;
    struct gp_cpu cpu;
    const uint8_t *data;
};

/* Through Unicorn and back, which leaves only what the ISA has, in its one true form. */
static struct gp_cpu canonical(gp_machine *machine)
{
    gp_registers_scrub(machine->engine);
    gp_registers_store(machine->engine);
    machine->engine->loaded = 0;
    return *gp_engine_cpu(machine->engine, GP_CPU_ALL);
}

static struct outcome run(gp_machine *machine, const struct gp_cpu *cpu, const uint8_t *data)
{
    struct outcome outcome = {.data = gp_memory_base(machine->memory) + DIFFERENTIAL_DATA};
    uint64_t first = gp_machine_instructions(machine);
    gp_memory_write(machine->memory, DIFFERENTIAL_DATA, data, DIFFERENTIAL_DATA_SIZE);
    gp_engine_switch(machine->engine, cpu);
    machine->options.max_instructions = first + MOST_INSTRUCTIONS;
    machine->engine->left_at = 0;
    outcome.exit = rig_run(machine, cpu->pc, UINT64_MAX, &outcome.trap);
    outcome.count = gp_machine_instructions(machine) - first;
    outcome.cpu = canonical(machine);
    /* A wild jump may have run other cases in the wrong mode, and blocks are known by address. */
    if (machine->arch->mode_mask && outcome.cpu.pc - cpu->pc >= DIFFERENTIAL_STRIDE)
        gp_blocks_forget(machine->engine, RIG_CODE, RIG_CODE + RIG_AREA);
    if (outcome.exit != GP_EXIT_TRAP)
        outcome.trap = (struct gp_trap){};
    return outcome;
}

static unsigned differs(const char *what, unsigned index, uint64_t before, uint64_t unicorn,
                        uint64_t translated)
{
    if (unicorn != translated)
        print_error("  %s %u: was %#lx, Unicorn %#lx, translated %#lx\n", what, index, before,
                    unicorn, translated);
    return unicorn != translated;
}

static unsigned words_differ(const char *what, const uint8_t *before, const uint8_t *unicorn,
                             const uint8_t *translated, unsigned size)
{
    unsigned count = 0;
    for (unsigned at = 0; memcmp(unicorn + at, translated + at, size - at) != 0 && count < 8;
         at += 8)
        count += differs(what, at, gp_get_integer(before + at, 8, false),
                         gp_get_integer(unicorn + at, 8, false),
                         gp_get_integer(translated + at, 8, false));
    return count;
}

static bool agree(const struct gp_cpu *cpu, const uint8_t *data, const struct outcome *a,
                  const struct outcome *b)
{
    /* At the limit Unicorn may be a few instructions past the count. */
    if (a->exit == GP_EXIT_LIMIT && b->exit == GP_EXIT_LIMIT)
        return true;
    unsigned count = differs("trap", 0, 0, a->trap.kind, b->trap.kind) +
                     differs("count", 0, 0, a->count, b->count) +
                     differs("fault address", 0, 0, a->trap.address, b->trap.address) +
                     differs("pc", 0, cpu->pc, a->cpu.pc, b->cpu.pc) +
                     differs("state", 0, cpu->state, a->cpu.state, b->cpu.state);
    for (unsigned reg = 0; reg < GP_REGISTER_COUNT; reg++)
        count += differs("register", reg, cpu->reg[reg], a->cpu.reg[reg], b->cpu.reg[reg]);
    count += words_differ("bank at", cpu->bank, a->cpu.bank, b->cpu.bank, GP_BANK_SIZE);
    return count + words_differ("data at", data, a->data, b->data, DIFFERENTIAL_DATA_SIZE) == 0;
}

static void describe(gp_machine *machine, const struct differential_case *which,
                     const struct gp_cpu *cpu)
{
    char text[GP_DISASSEMBLY_SIZE];
    print_error("^ %s:", machine->arch->name);
    for (unsigned at = 0; at < which->length; at++)
        print_error(" %02x", which->bytes[at]);
    for (unsigned at = 0; at < which->length; print_error("; %s", text))
        at += gp_disassemble(machine->engine->blocks.decoder, cpu->pc + at, which->bytes + at,
                             which->length - at, text);
    print_error("\n ");
    for (unsigned reg = 0; reg < machine->arch->general_count; reg++)
        print_error(" %s=%lx", machine->arch->register_names[reg], cpu->reg[reg]);
    print_error("\n");
}

static gp_machine *load_cases(const struct differential *test, size_t first, size_t count,
                              gp_engine_choice engine)
{
    /* Undefined on every ISA and in either order: ud2, udf and a reserved MIPS opcode. */
    static const struct {
        const char *target;
        uint32_t words[2];
    } fillers[] = {{"ia32", {0x0b0f0b0f}},
                   {"arm", {0xe7fddefe, 0xdefedefe}},
                   {"arm64", {}},
                   {"mips", {0xec0000ec}},
                   {"mipsel", {0xec0000ec}}};
    gp_machine *machine = rig_create(test->target, engine);
    size_t filler = 0;
    while (strcmp(fillers[filler].target, test->target) != 0)
        filler++;
    uint8_t *code = malloc(RIG_AREA);
    assert_non_null(code);
    for (size_t i = 0; i < RIG_AREA / DIFFERENTIAL_STRIDE; i++) {
        const struct differential_case *which =
            i < count ? &test->cases[first + i] : &(struct differential_case){};
        uint8_t *slot = memcpy(code + i * DIFFERENTIAL_STRIDE, which->bytes, which->length);
        for (unsigned at = which->length; at < DIFFERENTIAL_STRIDE; at++)
            slot[at] = fillers[filler].words[which->mode] >> (at - which->length) % 4 * 8;
    }
    assert_true(gp_memory_patch(machine->memory, RIG_CODE, code, RIG_AREA));
    free(code);
    gp_memory_unmap(machine->memory, DIFFERENTIAL_DATA + DIFFERENTIAL_DATA_SIZE,
                    RIG_STACK + RIG_AREA - DIFFERENTIAL_DATA - DIFFERENTIAL_DATA_SIZE);
    gp_engine_keep_all_flags(machine->engine);
    return machine;
}

static uint64_t address_of(const struct differential *test, size_t first, size_t index)
{
    return RIG_CODE + index * DIFFERENTIAL_STRIDE + test->cases[first + index].mode;
}

static void translate(gp_machine *machine, const struct differential *test, size_t first,
                      size_t count)
{
    struct gp_aot_seed seeds[BATCH];
    for (size_t i = 0; i < count; i++)
        seeds[i] = (struct gp_aot_seed){
            .pc = address_of(test, first, i), .runs = 1, .sources = UINT64_MAX, .wanted = true};
    rig_translate(machine, seeds, count);
}

/* Unicorn translates code in another way under the instruction hook. */
static void choose_hook(gp_machine *unicorn, gp_machine *translated, uint64_t pc, bool hooked)
{
    uint64_t start = gp_code_location(unicorn->arch, pc);
    if (hooked)
        gp_watches_add(&unicorn->engine->always_watched, start, start + DIFFERENTIAL_STRIDE);
    else if (GP_HAS_VIRTUAL_TLB)
        unicorn->engine->always_watched = translated->engine->always_watched =
            (struct gp_watches){};
    unicorn->engine->unicorn.wants_hook = translated->engine->unicorn.wants_hook = false;
}

static unsigned check_batch(const struct differential *test, size_t first, uint64_t *random,
                            struct differential_result *result)
{
    size_t count = MIN(test->case_count - first, BATCH);
    gp_machine *unicorn = load_cases(test, first, count, GP_ENGINE_UNICORN);
    gp_machine *translated = load_cases(test, first, count, GP_ENGINE_AUTO);
    translate(translated, test, first, count);
    const struct gp_cpu initial = canonical(unicorn);
    uint8_t data[DIFFERENTIAL_DATA_SIZE];
    for (unsigned at = 0; at < sizeof data; at++)
        data[at] = gp_random(random);

    unsigned failures = 0;
    for (size_t i = 0; i < count && (!failures || getenv("GUESTPROF_KEEP_GOING")); i++) {
        size_t translated_before = result->translated_trials;
        for (unsigned trial = 0; trial < test->trials; trial++, result->trials++) {
            if (trial == 0 || trial == test->trials * 2 / 3)
                choose_hook(unicorn, translated, address_of(test, first, i), trial > 0);
            struct gp_cpu cpu = initial;
            cpu.pc = address_of(test, first, i);
            randomise(unicorn->arch, &cpu, data, random);
            if (test->prepare)
                test->prepare(&test->cases[first + i], &cpu, data, random);
            uint64_t before = translated->engine->translation.instructions;
            struct outcome expected = run(unicorn, &cpu, data), found = run(translated, &cpu, data);
            result->translated_trials += translated->engine->translation.instructions > before;
            /* Translated code does for MIPS what its kernel would after the trap. */
            if (expected.trap.kind == GP_TRAP_MISALIGNED && unicorn->arch->has_delay_slot)
                continue;
            if (test->normalise) {
                test->normalise(&expected.cpu);
                test->normalise(&found.cpu);
            }
            if (!agree(&cpu, data, &expected, &found)) {
                describe(unicorn, &test->cases[first + i], &cpu);
                failures++;
                break;
            }
        }
        result->translated_cases += result->translated_trials > translated_before;
    }
    gp_machine_destroy(unicorn);
    gp_machine_destroy(translated);
    return failures;
}

struct differential_result differential_check(const struct differential *test)
{
    struct differential_result result = {};
    uint64_t random = test->seed;
    unsigned failures = 0;
    for (size_t first = 0;
         first < test->case_count && (!failures || getenv("GUESTPROF_KEEP_GOING")); first += BATCH)
        failures += check_batch(test, first, &random, &result);
    assert_int_equal(failures, 0);
    return result;
}

unsigned differential_rounds(void)
{
    const char *rounds = getenv("GUESTPROF_ROUNDS");
    return rounds ? strtoul(rounds, nullptr, 10) : 1;
}

void differential_check_most_translated(const struct differential *test)
{
    struct differential_result result = differential_check(test);
    print_message("%zu of %zu cases and %zu of %zu trials ran translated\n",
                  result.translated_cases, test->case_count, result.translated_trials,
                  result.trials);
    assert_true(result.translated_cases > test->case_count * 8 / 10);
}
