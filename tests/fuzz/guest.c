/* Raw code, run under a profiler from each of its words in turn, with no way to reach the host.
 * Input: the CPU's name and a NUL, a byte of options, then the code. Prints the runs, the
 * instructions, and how many of those were translated. */
#include "base/bytes.h"
#include "base/random.h"
#include "emu/bare/semihost.h"
#include "tests/fuzz/fuzz.h"

#include <inttypes.h>
#include <unistd.h>

enum { TRANSLATES = 1, COUNTS = 2, VERIFIES = 4, CODE_IS_WRITABLE = 8, IS_DECODABLE = 16 };
enum { CODE = 0x10000, DATA = 0x200000, DEVICE = 0x300000, SYSTEM_REGISTERS = (int)0xe000e000 };
enum { AREA_SIZE = 0x10000, WORD = 4, MOST_INSTRUCTIONS = 200, PERIOD = 3, ROUNDS_UNTIL_HOT = 16 };

struct guest {
    gp_machine *machine;
    size_t size;
    uint64_t mode, random, runs;
};

static const char *take_cpu(struct fuzz_input *input)
{
    const uint8_t *end = memchr(input->bytes, '\0', input->size);
    REQUIRE(end);
    return (const char *)fuzz_take(input, end + 1 - input->bytes).bytes;
}

static void load(struct guest *guest, const char *cpu, unsigned options, struct fuzz_input code)
{
    struct fuzz_file file = fuzz_file_of(code);
    gp_firmware firmware = {.target = cpu,
                            .has_base = true,
                            .base = CODE,
                            .memory = (gp_area[]){{DATA, AREA_SIZE, 0}, {}},
                            .constants = (gp_area[]){{DEVICE, AREA_SIZE, DATA}, {}}};
    gp_engine_choice engine = options & TRANSLATES ? GP_ENGINE_AUTO : GP_ENGINE_UNICORN;
    guest->machine = gp_machine_create(&(gp_machine_options){.engine = engine}, nullptr);
    REQUIRE(guest->machine &&
            gp_machine_load_firmware(guest->machine, &(gp_program){.path = file.path}, &firmware,
                                     nullptr));
    close(file.descriptor);
    struct gp_bare *bare = (struct gp_bare *)guest->machine->system;
    gp_semihost_destroy(bare->semihost);
    bare->semihost = nullptr;
    bare->is_plain = !(options & CODE_IS_WRITABLE);
    guest->mode = bare->core.model->mode;
}

/* Replaces what is no instruction, so that runs get further. */
static void make_decodable(struct guest *guest)
{
    struct gp_memory *memory = guest->machine->memory;
    struct gp_decoder *decoder = gp_decoder_create(guest->machine->arch, false);
    REQUIRE(decoder);
    for (uint64_t at = CODE, end = CODE + guest->size; at + WORD <= end;) {
        const cs_insn *instruction =
            gp_decode(decoder, at + guest->mode, gp_memory_base(memory) + at, end - at);
        if (instruction)
            at += instruction->size;
        else
            REQUIRE(gp_memory_patch(memory, at, &(uint64_t){gp_random(&guest->random)}, WORD));
    }
    gp_decoder_destroy(decoder);
}

/* Mostly an address that leads somewhere, or few loads and branches would get past their fault. */
static uint64_t likely_value(struct guest *guest)
{
    uint64_t value = gp_random(&guest->random);
    switch (gp_random(&guest->random) % 16) {
    case 0:
        return value;
    case 1:
        return value % 64 - 32;
    case 2:
        return DEVICE + gp_align_down(value % AREA_SIZE, WORD);
    case 3:
        return SYSTEM_REGISTERS + gp_align_down(value % GP_PAGE_SIZE, WORD);
    case 4:
        return CODE + value % guest->size;
    case 5:
        return CODE + gp_align_down(value % guest->size, WORD) + guest->mode;
    case 6:
        return DATA + value % AREA_SIZE;
    default:
        return DATA + gp_align_down(value % AREA_SIZE, 16);
    }
}

static void run_from_each_word(struct guest *guest)
{
    gp_machine *machine = guest->machine;
    const struct gp_arch *arch = machine->arch;
    for (size_t offset = 0; offset < guest->size; offset += WORD, guest->runs++) {
        for (unsigned reg = 0; reg < arch->general_count; reg++)
            REQUIRE(gp_machine_write_register(machine, arch->register_names[reg],
                                              likely_value(guest), nullptr));
        REQUIRE(gp_machine_write_register(machine, "pc", CODE + offset + guest->mode, nullptr));
        uint64_t first = gp_machine_instructions(machine);
        machine->options.max_instructions = first + MOST_INSTRUCTIONS;
        gp_outcome outcome;
        REQUIRE(gp_machine_run(machine, &outcome, nullptr));
        REQUIRE(outcome.end != GP_END_KILLED || (outcome.signal && outcome.fault[0]));
        REQUIRE(gp_machine_instructions(machine) - first <= MOST_INSTRUCTIONS);
    }
}

static void run_and_translate(struct guest *guest)
{
    for (unsigned round = 0; round < 2 * ROUNDS_UNTIL_HOT; round++) {
        REQUIRE(round != ROUNDS_UNTIL_HOT || gp_machine_translate(guest->machine, nullptr));
        run_from_each_word(guest);
    }
}

static gp_profile *profile_of(struct guest *guest, void (*run)(struct guest *), bool counts)
{
    if (counts) {
        gp_counter *counter = gp_counter_start(guest->machine, nullptr, nullptr);
        REQUIRE(counter);
        run(guest);
        return gp_counter_stop(counter, nullptr);
    }
    gp_sampler *sampler =
        gp_sampler_create(guest->machine, &(gp_sampler_options){.period = PERIOD}, nullptr);
    gp_recording *recording = sampler ? gp_sampler_start(sampler, nullptr) : nullptr;
    REQUIRE(recording);
    run(guest);
    gp_profile *profile = gp_sampler_stop(recording, nullptr);
    gp_sampler_destroy(sampler);
    return profile;
}

void fuzz_guest(struct fuzz_input input)
{
    const char *cpu = take_cpu(&input);
    unsigned options = fuzz_take_number(&input, 1);
    struct guest guest = {.size = input.size};
    if (!input.size)
        return;
    load(&guest, cpu, options, input);
    if (options & IS_DECODABLE)
        make_decodable(&guest);
    gp_verifier *verifier = nullptr;
    if (options & VERIFIES)
        REQUIRE((verifier = gp_verifier_create(guest.machine, &(gp_verify_options){}, nullptr)));
    gp_profile *profile = profile_of(
        &guest, options & TRANSLATES ? run_and_translate : run_from_each_word, options & COUNTS);
    gp_engine_statistics statistics;
    gp_machine_statistics(guest.machine, &statistics);
    REQUIRE(profile && gp_profile_summarize(profile).instructions == statistics.instructions);
    /* On a line of their own: Unicorn prints when it aborts. */
    printf("\n%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", guest.runs, statistics.instructions,
           statistics.translated);
    gp_profile_destroy(profile);
    gp_verifier_destroy(verifier);
    gp_machine_destroy(guest.machine);
}
