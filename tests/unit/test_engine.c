/* The engine's counts, traps and stops, on programs short enough to work out by hand. */
#include "base/array.h"
#include "tests/unit/rig.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

/* Each program adds the word at `pointer` to `sum` and steps the pointer by a page, `turns` times,
 * then makes a system call. The load sits where Unicorn is most fragile. */
static const struct program {
    const char *target;
    unsigned mode, unit, length;
    uint32_t code[10];
    unsigned pointer, sum, turns;
    unsigned per_turn;
    unsigned load_offset, restart_offset, before_restart;
} programs[] = {
    /* nop; add (%ebx),%eax; add $4096,%ebx; dec %ecx; jnz; int $0x80 */
    {"ia32",
     0,
     2,
     7,
     {0x0390, 0x8103, 0x00c3, 0x0010, 0x4900, 0xf475, 0x80cd},
     3,
     0,
     1,
     5,
     1,
     1,
     1},
    /* nop; ldr r3,[r1]; add r0,r3; add r1,#4096; subs r2,#1; bne; svc */
    {"arm",
     0,
     4,
     7,
     {0xe320f000, 0xe5913000, 0xe0800003, 0xe2811a01, 0xe2522001, 0x1afffff9, 0xef000000},
     1,
     0,
     2,
     6,
     4,
     4,
     1},
    /* cmp r0,r0; ite eq; ldreq r3,[r1]; movne r3,#9; add r0,r3; add.w r1,#4096; subs r2,#1; bne;
       svc */
    {"arm",
     1,
     2,
     10,
     {0x4280, 0xbf0c, 0x680b, 0x2309, 0x4418, 0xf501, 0x5180, 0x3a01, 0xd1f6, 0xdf00},
     1,
     0,
     2,
     8,
     4,
     4,
     2},
    /* nop; ldr w3,[x1]; add x0,x0,x3; add x1,x1,#4096; subs x2,x2,#1; b.ne; svc */
    {"arm64",
     0,
     4,
     7,
     {0xd503201f, 0xb9400023, 0x8b030000, 0x91400421, 0xf1000442, 0x54ffff61, 0xd4000001},
     1,
     0,
     2,
     6,
     4,
     4,
     1},
#define MIPS_LOOP                                                                                  \
    0, 4, 7, {0x24c6ffff, 0x10000001, 0x8ca70000, 0x00872021, 0x14c0fffb, 0x24a51000, 0x0000000c}, \
        5, 4, 6, 6, 8, 4, 1
    /* addiu a2,-1; b next; lw a3,(a1); addu a0,a3; bnez a2; addiu a1,4096; syscall */
    {"mips", MIPS_LOOP},
    {"mipsel", MIPS_LOOP},
};

enum { PAGES = RIG_AREA / GP_PAGE_SIZE, WORD_OFFSET = 0x124 };

static gp_machine *prepare(const struct program *program, unsigned turns)
{
    gp_machine *machine = rig_create(program->target, GP_ENGINE_UNICORN);
    rig_write(machine, RIG_CODE, program->unit, program->code, program->length);
    for (unsigned page = 0; page < PAGES; page++)
        gp_memory_put(machine->memory, RIG_DATA + page * GP_PAGE_SIZE + WORD_OFFSET, 4, page + 1);
    gp_engine_set_register(machine->engine, program->pointer, RIG_DATA + WORD_OFFSET);
    gp_engine_set_register(machine->engine, program->turns, turns);
    return machine;
}

static void expect_finish(gp_machine *machine, const struct program *program, uint64_t pc,
                          unsigned turns)
{
    struct gp_trap trap;
    assert_int_equal(rig_run(machine, pc, UINT64_MAX, &trap), GP_EXIT_TRAP);
    assert_int_equal(trap.kind, GP_TRAP_SYSCALL);
    assert_int_equal(gp_engine_pc(machine->engine),
                     RIG_CODE + program->unit * program->length + program->mode);
    assert_int_equal(gp_engine_register(machine->engine, program->sum), turns * (turns + 1) / 2);
    assert_int_equal(gp_machine_instructions(machine), turns * program->per_turn + 1);
    gp_machine_destroy(machine);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_PROGRAM(program)                                                                      \
    for (const struct program *program = programs; (program) < programs + GP_COUNT(programs);      \
         (program)++)

// NOLINTEND(bugprone-macro-parentheses)

static void counts_every_instruction(void **)
{
    EACH_PROGRAM (program)
        expect_finish(prepare(program, PAGES), program, RIG_CODE + program->mode, PAGES);
}

static void expect_fault(gp_machine *machine, const struct program *program, unsigned page,
                         enum gp_trap_kind kind)
{
    struct gp_trap trap;
    assert_int_equal(rig_run(machine, RIG_CODE + program->mode, UINT64_MAX, &trap), GP_EXIT_TRAP);
    assert_int_equal(trap.kind, kind);
    assert_int_equal(trap.access, GP_READ);
    assert_int_equal(trap.address, RIG_DATA + page * GP_PAGE_SIZE + WORD_OFFSET);
    assert_int_equal(trap.instruction, RIG_CODE + program->load_offset);
    assert_int_equal(gp_engine_pc(machine->engine),
                     RIG_CODE + program->restart_offset + program->mode);
    assert_int_equal(gp_machine_instructions(machine),
                     page * program->per_turn + program->before_restart);
}

static void a_fault_is_exact_and_can_be_resumed(void **)
{
    enum { PAGE = 5 };
    EACH_PROGRAM (program) {
        gp_machine *machine = prepare(program, 10);
        uint64_t page = RIG_DATA + PAGE * GP_PAGE_SIZE;
        assert_int_equal(gp_memory_protect(machine->memory, page, GP_PAGE_SIZE, 0), 0);
        expect_fault(machine, program, PAGE, GP_TRAP_PROTECTED);
        assert_int_equal(gp_memory_protect(machine->memory, page, GP_PAGE_SIZE, GP_READ), 0);
        expect_finish(machine, program, gp_engine_pc(machine->engine), 10);
    }
}

static void a_page_past_the_end_of_its_file_traps(void **)
{
    EACH_PROGRAM (program) {
        gp_machine *machine = prepare(program, 10);
        struct gp_mapping file = {.address = RIG_DATA,
                                  .size = RIG_AREA,
                                  .access = GP_READ,
                                  .descriptor = memfd_create("short", 0)};
        assert_int_equal(ftruncate(file.descriptor, 2 * GP_PAGE_SIZE), 0);
        assert_int_equal(gp_memory_map(machine->memory, &file), 0);
        close(file.descriptor);
        assert_int_equal(gp_memory_extent(machine->memory, RIG_DATA, RIG_AREA, GP_READ),
                         2 * GP_PAGE_SIZE);
        expect_fault(machine, program, 2, GP_TRAP_PAST_END_OF_FILE);
        gp_machine_destroy(machine);
    }
}

static void a_slice_ends_at_the_next_taken_branch(void **)
{
    EACH_PROGRAM (program) {
        gp_machine *machine = prepare(program, 10);
        struct gp_trap trap;
        assert_int_equal(
            rig_run(machine, RIG_CODE + program->mode, 3 * program->per_turn + 1, &trap),
            GP_EXIT_SLICE);
        assert_int_equal(gp_machine_instructions(machine), 4 * program->per_turn);
        struct gp_cpu saved = *gp_engine_cpu(machine->engine, GP_CPU_ALL);
        gp_engine_switch(machine->engine, &(struct gp_cpu){});
        gp_engine_switch(machine->engine, &saved);
        expect_finish(machine, program, saved.pc, 10);
    }
}

static void the_limit_is_exact_at_every_instruction(void **)
{
    EACH_PROGRAM (program) {
        for (unsigned limit = 1; limit <= 2 * program->per_turn; limit++) {
            gp_machine *machine = prepare(program, 10);
            struct gp_trap trap;
            machine->options.max_instructions = limit;
            assert_int_equal(rig_run(machine, RIG_CODE + program->mode, UINT64_MAX, &trap),
                             GP_EXIT_LIMIT);
            assert_int_equal(gp_machine_instructions(machine), limit);
            gp_machine_destroy(machine);
        }
    }
}

struct log {
    struct gp_observer observer;
    uint64_t alarms[100], steps[100];
    unsigned alarm_count, step_count;
};

static void log_alarm(void *context, uint64_t pc)
{
    struct log *log = context;
    log->alarms[log->alarm_count++] = pc;
    log->observer.alarm_at++;
}

static void log_step(void *context, uint64_t pc)
{
    struct log *log = context;
    log->steps[log->step_count++] = pc;
}

static void alarms_and_steps_name_the_same_instructions(void **)
{
    EACH_PROGRAM (program) {
        gp_machine *machine = prepare(program, 10);
        struct log log = {.observer = {.context = &log, .alarm = log_alarm, .step = log_step}};
        gp_machine_observe(machine, &log.observer);
        expect_finish(machine, program, RIG_CODE + program->mode, 10);
        assert_int_equal(log.alarm_count, 10 * program->per_turn + 1);
        assert_int_equal(log.step_count, log.alarm_count);
        assert_memory_equal(log.alarms, log.steps, sizeof log.steps);
        assert_int_equal(log.steps[program->per_turn], RIG_CODE + program->mode);
    }
}

static void code_that_the_host_overwrites_is_run_afresh(void **)
{
    gp_machine *machine = rig_create("arm64", GP_ENGINE_UNICORN);
    assert_int_equal(
        gp_memory_protect(machine->memory, RIG_CODE, GP_PAGE_SIZE, GP_READ | GP_WRITE | GP_EXECUTE),
        0);
    for (uint32_t value = 1; value < 4; value++) {
        uint32_t code[] = {0xd2800000 | value << 5 /* mov x0, #value */, 0xd4000001};
        struct gp_trap trap;
        assert_true(gp_memory_write(machine->memory, RIG_CODE, code, sizeof code));
        rig_run(machine, RIG_CODE, UINT64_MAX, &trap);
        assert_int_equal(gp_engine_register(machine->engine, 0), value);
    }
    gp_machine_destroy(machine);
}

static void a_block_that_stores_over_itself_counts_once(void **)
{
    /* nop; movb $7, the operand below; nop; mov $0,%al; int $0x80 */
    static const uint8_t code[] = {0x90, 0xc6, 0x05, 10, 0, 1, 0, 7, 0x90, 0xb0, 0, 0xcd, 0x80};
    gp_machine *machine = rig_create("ia32", GP_ENGINE_UNICORN);
    struct gp_trap trap;
    gp_memory_patch(machine->memory, RIG_CODE, code, sizeof code);
    gp_memory_protect(machine->memory, RIG_CODE, GP_PAGE_SIZE, GP_READ | GP_WRITE | GP_EXECUTE);
    rig_run(machine, RIG_CODE, UINT64_MAX, &trap);
    assert_int_equal(gp_engine_register(machine->engine, 0), 7);
    assert_int_equal(gp_machine_instructions(machine), 5);
    gp_machine_destroy(machine);
}

/* In each, a harmless instruction comes first and last, and the second must trap, time after time.
 */
static void what_a_program_may_not_do_traps_where_it_is(void **)
{
    static const struct {
        const char *target;
        unsigned unit;
        uint32_t code[4];
        enum gp_trap_kind kind;
    } cases[] = {
        {"ia32", 2, {0xc089, 0xf1c5, 0xc2ef, 0xc089}, GP_TRAP_ILLEGAL}, /* vpxor */
        {"ia32", 2, {0xc089, 0x310f, 0xc089}, GP_TRAP_PRIVILEGED},      /* rdtsc */
        {"ia32", 2, {0xc089, 0x90f4, 0xc089}, GP_TRAP_PRIVILEGED},      /* hlt */
        {"ia32", 2, {0xc089, 0xf1f7, 0xc089}, GP_TRAP_DIVIDE},
        {"ia32", 2, {0xc089, 0x90cc, 0xc089}, GP_TRAP_BREAKPOINT},
        {"ia32", 2, {0xc089, 0x0b0f, 0xc089}, GP_TRAP_ILLEGAL},
        {"arm", 4, {0xe320f001 /* yield */, 0xe7f000f0, 0xe320f000}, GP_TRAP_ILLEGAL},
        {"arm", 4, {0xe320f000, 0xee110f10, 0xe320f000}, GP_TRAP_ILLEGAL}, /* read SCTLR */
        {"arm", 4, {0xe320f000, 0xe1200070, 0xe320f000}, GP_TRAP_BREAKPOINT},
        {"arm64", 4, {0x1e604020 /* fmov */, 0xd5381000, 0xd503201f}, GP_TRAP_ILLEGAL}, /* SCTLR */
        {"arm64",
         4,
         {0xd503233f /* paciasp */, 0xd53be040, 0xd503201f},
         GP_TRAP_ILLEGAL}, /* CNTVCT */
        {"arm64", 4, {0xd53b0020 /* CTR */, 0xd4200000, 0xd503201f}, GP_TRAP_BREAKPOINT},
        {"mips", 4, {0x46201006 /* mov.d */, 0x42000020, 0}, GP_TRAP_ILLEGAL},        /* wait */
        {"mips", 4, {0x7c03e83b /* rdhwr TLS */, 0x000001f4, 0}, GP_TRAP_BREAKPOINT}, /* teq */
        {"mipsel", 4, {0x8fa20000, 0x8fa30001, 0x8fa20000}, GP_TRAP_MISALIGNED},
        {"mipsel", 4, {0, 0x0000000d, 0}, GP_TRAP_BREAKPOINT},
    };
    for (size_t i = 0; i < GP_COUNT(cases); i++) {
        gp_machine *machine = rig_create(cases[i].target, GP_ENGINE_UNICORN);
        rig_write(machine, RIG_CODE, cases[i].unit, cases[i].code, GP_COUNT(cases[i].code));
        for (unsigned round = 1; round <= 3; round++) {
            struct gp_trap trap;
            assert_int_equal(rig_run(machine, RIG_CODE, UINT64_MAX, &trap), GP_EXIT_TRAP);
            if (trap.kind != cases[i].kind || trap.instruction != RIG_CODE + cases[i].unit)
                fail_msg("case %zu: trap %d at %#lx", i, trap.kind, trap.instruction);
            assert_int_equal(gp_engine_pc(machine->engine), trap.instruction);
            assert_int_equal(gp_machine_instructions(machine), round);
        }
        gp_machine_destroy(machine);
    }
}

static void a_word_that_aborts_unicorn_is_an_illegal_instruction(void **)
{
    static const uint32_t code[] = {0x91000400 /* add x0,x0,#1 */, 0x14000001 /* b next */,
                                    0x7e7979b3};
    gp_machine *machine = rig_create("arm64", GP_ENGINE_UNICORN);
    rig_write(machine, RIG_CODE, 4, code, GP_COUNT(code));
    for (unsigned round = 1; round <= 2; round++) {
        struct gp_trap trap;
        assert_int_equal(rig_run(machine, RIG_CODE, UINT64_MAX, &trap), GP_EXIT_TRAP);
        assert_int_equal(trap.kind, GP_TRAP_ILLEGAL);
        assert_int_equal(trap.instruction, RIG_CODE + 8);
        assert_int_equal(gp_engine_register(machine->engine, 0), round);
        assert_int_equal(gp_machine_instructions(machine), 2 * round);
    }
    gp_machine_destroy(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_every_instruction),
        cmocka_unit_test(a_word_that_aborts_unicorn_is_an_illegal_instruction),
        cmocka_unit_test(a_fault_is_exact_and_can_be_resumed),
        cmocka_unit_test(a_page_past_the_end_of_its_file_traps),
        cmocka_unit_test(a_slice_ends_at_the_next_taken_branch),
        cmocka_unit_test(the_limit_is_exact_at_every_instruction),
        cmocka_unit_test(alarms_and_steps_name_the_same_instructions),
        cmocka_unit_test(code_that_the_host_overwrites_is_run_afresh),
        cmocka_unit_test(a_block_that_stores_over_itself_counts_once),
        cmocka_unit_test(what_a_program_may_not_do_traps_where_it_is),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
