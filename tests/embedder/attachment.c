#include "tests/embedder/embedder.h"

#include <string.h>
#include <unicorn/unicorn.h>

enum { PAGE = 4096, STACK = 0x20000000, STACK_SIZE = 16 * PAGE };
enum { RETURN = STACK + PAGE, ROUNDS = 1000 };

static const struct cpu {
    const char *target;
    uc_arch arch;
    uc_mode mode;
    int sp, lr, argument, own_address; /* 0 where there is no such register */
} cpus[] = {
    {"ia32", UC_ARCH_X86, UC_MODE_32, UC_X86_REG_ESP, 0, 0, 0},
    {"arm", UC_ARCH_ARM, UC_MODE_ARM, UC_ARM_REG_SP, UC_ARM_REG_LR, UC_ARM_REG_R0, 0},
    {"arm64", UC_ARCH_ARM64, UC_MODE_ARM, UC_ARM64_REG_SP, UC_ARM64_REG_LR, UC_ARM64_REG_X0, 0},
    {"mips", UC_ARCH_MIPS, UC_MODE_MIPS32 | UC_MODE_BIG_ENDIAN, UC_MIPS_REG_SP, UC_MIPS_REG_RA,
     UC_MIPS_REG_A0, UC_MIPS_REG_T9},
    {"mipsel", UC_ARCH_MIPS, UC_MODE_MIPS32, UC_MIPS_REG_SP, UC_MIPS_REG_RA, UC_MIPS_REG_A0,
     UC_MIPS_REG_T9},
};

static void set(uc_engine *uc, int reg, uint64_t value)
{
    assert_true(!reg || uc_reg_write(uc, reg, &value) == UC_ERR_OK);
}

static void call_on(uc_engine *uc, const struct cpu *cpu, uint64_t function, uint64_t sp)
{
    uc_mem_write(uc, sp, (uint32_t[]){RETURN, ROUNDS}, 2 * sizeof(uint32_t));
    set(uc, cpu->sp, sp);
    set(uc, cpu->lr, RETURN);
    set(uc, cpu->argument, ROUNDS);
    set(uc, cpu->own_address, function);
    assert_int_equal(uc_emu_start(uc, function, RETURN, 0, 0), UC_ERR_OK);
}

static bool copy_page_in(uc_engine *uc, uc_mem_type, uint64_t address, int, int64_t, void *source)
{
    uint8_t bytes[PAGE];
    address -= address % PAGE;
    return gp_machine_read(source, address, bytes, PAGE, nullptr) &&
           !uc_mem_map(uc, address, PAGE, UC_PROT_READ | UC_PROT_EXEC) &&
           !uc_mem_write(uc, address, bytes, PAGE);
}

/* A harness of the usual kind: its own engine, its own stack, and a copy of the program. */
static uc_engine *open_harness(gp_machine *source, const struct cpu *cpu)
{
    uc_engine *uc;
    uc_hook hook;
    assert_int_equal(uc_open(cpu->arch, cpu->mode, &uc), UC_ERR_OK);
    uc_mem_map(uc, STACK, STACK_SIZE, UC_PROT_ALL);
    uc_hook_add(uc, &hook, UC_HOOK_MEM_UNMAPPED, copy_page_in, source, 1, 0);
    return uc;
}

static void test_an_attached_engine_gives_the_same_profile_as_ours(void **state)
{
    static const char *const stacks[] = {"both",       "both;light",      "both;light;spin",
                                         "both;heavy", "both;heavy;spin", "light;spin",
                                         "*"};
    gp_machine *ours = start_guest(state), *attached;
    gp_sampler_options every_instruction = {.period = 1};
    gp_sampler *our_sampler = gp_sampler_create(ours, &every_instruction, nullptr);
    gp_recording *recording = gp_sampler_start(our_sampler, nullptr);
    call(ours, "both", ROUNDS, 0);
    call(ours, "light", ROUNDS, 0);
    gp_profile *expected = gp_sampler_stop(recording, nullptr);

    const struct cpu *cpu = cpus;
    while (strcmp(cpu->target, gp_machine_target(ours)) != 0)
        cpu++;
    uint64_t both = find(ours, "both"), sp = STACK + STACK_SIZE - PAGE;
    uc_engine *uc = open_harness(ours, cpu);
    call_on(uc, cpu, both, sp); /* so that its code is translated before the hook is there */
    CHECK(attached = gp_machine_attach(uc, &error));
    CHECK(gp_machine_add_file(attached, *state, 0, &error));
    gp_sampler *sampler = gp_sampler_create(attached, &every_instruction, nullptr);
    recording = gp_sampler_start(sampler, nullptr);
    call_on(uc, cpu, both, sp);
    gp_machine_mark_root(attached);
    call_on(uc, cpu, find(ours, "light"), sp - PAGE);
    gp_profile *profile = gp_sampler_stop(recording, nullptr);

    for (size_t i = 0; i < sizeof stacks / sizeof *stacks; i++) {
        assert_true(weight_of(expected, stacks[i]) > 0);
        assert_int_equal(weight_of(profile, stacks[i]), weight_of(expected, stacks[i]));
    }
    gp_outcome outcome;
    assert_false(gp_machine_run(attached, &outcome, nullptr));
    assert_false(gp_machine_follow_calls(attached, nullptr));
    assert_false(gp_machine_load_program(attached, &(gp_program){.path = *state}, nullptr));
    assert_null(
        gp_sampler_create(attached, &(gp_sampler_options){.clock = GP_CLOCK_TIME}, nullptr));
    gp_profile_destroy(profile);
    gp_profile_destroy(expected);
    gp_sampler_destroy(sampler);
    gp_sampler_destroy(our_sampler);
    gp_machine_destroy(attached);
    gp_machine_destroy(ours);
    uc_close(uc);
}

int run_attachment_tests(void *path)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(test_an_attached_engine_gives_the_same_profile_as_ours, path),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
