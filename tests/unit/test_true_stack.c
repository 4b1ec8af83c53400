/* Hooks, probes, the counter and the verifier on a few instructions, through the public calls. */
#include "base/array.h"
#include "base/bytes.h"
#include "tests/unit/allocations.h"
#include "tests/unit/unit.h"

#include <guestprof/guestprof.h>
#include <inttypes.h>
#include <sys/mman.h>

enum { PAGE_END = 0x21000, MOST_BYTES = 128, MOST_DEPTH = 8 };

struct program {
    const char *target;
    unsigned unit, mode;
    size_t count;
    uint32_t units[MOST_BYTES / 4];
    unsigned leaf; /* its offset */
    /* Each is + or -, the kind, the function's offset and the instructions so far. */
    const char *events;
    uint64_t instructions;
};

static const struct program programs[] = {
    {"mips",
     4,
     0,
     19,
     {
         0x27bdffe0, 0xafbf001c,             /* addiu sp, -32; sw ra, 28(sp) */
         0x04110001, 0,                      /* bal 1f, only to learn the pc */
         0x0411000c, 0x24040001,             /* 1: bal leaf; li a0, 1 */
         0x50800001, 0,                      /* beqzl a0: not taken, so its slot is annulled */
         0x04900008, 0,                      /* bltzal a0, leaf: not taken */
         0x04110004, 0,                      /* bal tail */
         0x8fbf001c, 0x03e00008, 0x27bd0020, /* lw ra, 28(sp); jr ra; addiu sp, 32 */
         0x10000001, 0,                      /* tail: b leaf, which comes next anyway */
         0x03e00008, 0,                      /* leaf: jr ra */
     },
     0x44,
     "+start:0@0 +call:44@6 -return:44@8 +call:3c@14 -tail:3c@16 +tail:44@16 -return:44@18 "
     "-return:0@21 ",
     21},
    {"arm",
     2,
     1,
     17,
     {
         0xb510,
         0x2000,
         0xf000,
         0xf807, /* push {r4, lr}; movs r0, #0; bl leaf */
         0xbf18,
         0xf000,
         0xf804, /* it ne; blne leaf: not taken */
         0xbf08,
         0xf000,
         0xf801, /* it eq; bleq leaf */
         0xbd10, /* pop {r4, pc} */
         0x2801,
         0xbf08,
         0x4770, /* leaf: cmp r0, #1; it eq; bxeq lr: not taken */
         0x2800,
         0xbf08,
         0x4770, /* cmp r0, #0; it eq; bxeq lr */
     },
     0x16,
     "+start:0@0 +call:16@3 -return:16@9 +call:16@13 -return:16@19 -return:0@20 ",
     20},
};

struct run {
    const struct program *program;
    gp_machine *machine;
    uint64_t entry;
    bool stops; /* the machine at each event, or a walk short of the root */
    char events[256];
};

static bool load(struct run *run, const struct program *program, uint64_t address)
{
    uint8_t bytes[MOST_BYTES];
    bool big_endian = strcmp(program->target, "mips") == 0;
    for (size_t i = 0; i < program->count; i++)
        gp_put_integer(bytes + i * program->unit, program->unit, big_endian, program->units[i]);
    *run = (struct run){
        .program = program,
        .machine = gp_machine_create(&(gp_machine_options){.engine = GP_ENGINE_UNICORN}, nullptr),
        .entry = address | program->mode};
    return run->machine &&
           gp_machine_start_plain(run->machine, program->target, run->entry, nullptr) &&
           gp_machine_load_bytes(run->machine, address, bytes, program->count * program->unit,
                                 PROT_READ | PROT_EXEC, nullptr);
}

static bool call(struct run *run, uint64_t function)
{
    gp_outcome outcome;
    return gp_machine_call(run->machine, function, &(gp_prototype){}, nullptr, nullptr, &outcome,
                           nullptr) &&
           outcome.end == GP_END_RETURNED;
}

static void note_event(struct run *run, const char *kind, const gp_call *call)
{
    size_t used = strlen(run->events);
    snprintf(run->events + used, sizeof run->events - used, "%s:%" PRIx64 "@%" PRIu64 " ", kind,
             call->function - run->entry, call->instructions);
    if (run->stops)
        gp_machine_stop(run->machine);
}

static void on_entry(void *context, const gp_call *call, gp_entry_kind how)
{
    struct run *run = context;
    uint64_t lr, sp, addresses[MOST_DEPTH];
    assert_true(gp_machine_read_register(run->machine, "lr", &lr, nullptr));
    assert_true(gp_machine_read_register(run->machine, "sp", &sp, nullptr));
    assert_int_equal(call->sp, sp);
    assert_int_equal(gp_machine_true_stack(run->machine, addresses, MOST_DEPTH), call->depth);
    if (call->depth && call->function - run->entry < MOST_BYTES) {
        assert_int_equal(addresses[0], lr);
        assert_int_equal(call->return_address, lr);
        assert_true(call->return_register > 0 && !call->return_slot);
    }
    note_event(run, (const char *[]){"+call", "+tail", "+signal", "+start"}[how], call);
}

static void on_leaving(void *context, const gp_call *call, gp_exit_kind how)
{
    note_event(context, (const char *[]){"-return", "-tail", "-unwound"}[how], call);
}

static gp_hook *hook(struct run *run)
{
    return gp_hook_create(run->machine, &(gp_hook_options){on_entry, on_leaving, run}, nullptr);
}

static uint64_t weight_and_destroy(gp_profile *profile)
{
    uint64_t weight = profile ? gp_profile_summarize(profile).weight : 0;
    gp_profile_destroy(profile);
    return weight;
}

/* The engine cuts a block at the end of a page, even before a delay slot or inside an IT block. */
static void test_it_does_not_matter_where_blocks_are_cut(void **)
{
    for (const struct program *each = programs; each < programs + GP_COUNT(programs); each++) {
        for (size_t before = 0; before < each->count; before++) {
            struct run run;
            assert_true(load(&run, each, PAGE_END - before * each->unit));
            gp_hook *hooked = hook(&run);
            gp_counter *counter = gp_counter_start(run.machine, nullptr, nullptr);
            assert_true(call(&run, run.entry));
            assert_string_equal(run.events, each->events);
            assert_int_equal(weight_and_destroy(gp_counter_stop(counter, nullptr)),
                             each->instructions);
            gp_hook_destroy(hooked);
            gp_machine_destroy(run.machine);
        }
    }
}

static void test_a_stop_in_a_hook_repeats_nothing(void **)
{
    for (const struct program *each = programs; each < programs + GP_COUNT(programs); each++) {
        struct run run;
        assert_true(load(&run, each, PAGE_END));
        gp_hook *hooked = hook(&run);
        gp_counter *counter = gp_counter_start(run.machine, nullptr, nullptr);
        run.stops = true;
        gp_outcome outcome;
        do
            assert_true(gp_machine_run(run.machine, &outcome, nullptr));
        while (outcome.end == GP_END_STOPPED);
        assert_int_equal(outcome.end, GP_END_EXITED);
        /* Only a function that the host has called has an exit with no caller. */
        assert_int_equal(strlen(run.events), strstr(each->events, "-return:0@") - each->events);
        assert_memory_equal(run.events, each->events, strlen(run.events));
        assert_int_equal(weight_and_destroy(gp_counter_stop(counter, nullptr)), each->instructions);
        gp_hook_destroy(hooked);
        gp_machine_destroy(run.machine);
    }
}

static void test_counters_follow_one_another(void **)
{
    struct run run;
    assert_true(load(&run, programs, PAGE_END));
    for (uint64_t calls = 1; calls < 4; calls++) {
        gp_counter *counter = gp_counter_start(run.machine, nullptr, nullptr);
        assert_null(gp_counter_start(run.machine, nullptr, nullptr));
        for (uint64_t i = 0; i < calls; i++)
            assert_true(call(&run, run.entry));
        assert_int_equal(weight_and_destroy(gp_counter_stop(counter, nullptr)),
                         calls * programs->instructions);
        assert_true(call(&run, run.entry));
    }
    gp_machine_destroy(run.machine);
}

static gp_number call_back(void *context, gp_machine *machine, const gp_number *)
{
    struct run *run = context;
    uint64_t addresses[MOST_DEPTH];
    assert_true(call(run, run->entry + MOST_BYTES));
    assert_int_equal(gp_machine_true_stack(machine, addresses, MOST_DEPTH), 1);
    return (gp_number){};
}

static void test_host_functions_are_entered_and_left(void **)
{
    static const uint8_t just_return[] = {0x03, 0xe0, 0x00, 0x08, 0, 0, 0, 0};
    struct run run;
    assert_true(load(&run, programs, PAGE_END));
    assert_true(gp_machine_write(run.machine, run.entry + MOST_BYTES, just_return,
                                 sizeof just_return, nullptr));
    assert_true(gp_machine_bind(run.machine, run.entry + programs->leaf,
                                &(gp_host_function){.call = call_back, .context = &run}, nullptr));
    gp_hook *hooked = hook(&run);
    assert_true(call(&run, run.entry));
    assert_string_equal(run.events, "+start:0@0 +call:44@6 +call:80@6 -return:80@8 -return:44@8 "
                                    "+call:3c@14 -tail:3c@16 +tail:44@16 +call:80@16 "
                                    "-return:80@18 -return:44@18 -return:0@21 ");
    gp_hook_destroy(hooked);
    gp_machine_destroy(run.machine);
}

/* Takes the link register for the only return address in the leaf. */
static size_t walk_by_link(void *context, gp_machine *machine, uint64_t pc, uint64_t *addresses,
                           size_t limit, bool *whole)
{
    const struct run *run = context;
    *whole = !run->stops;
    return limit && pc >= run->entry + run->program->leaf &&
           gp_machine_read_register(machine, "lr", addresses, nullptr);
}

static void test_the_callers_walker_is_judged(void **)
{
    for (unsigned i = 0; i < 2 * GP_COUNT(programs); i++) {
        struct run run;
        const struct program *program = &programs[i / 2];
        assert_true(load(&run, program, PAGE_END));
        run.stops = i % 2;
        gp_verify_options options = {.walk = walk_by_link, .context = &run};
        gp_verifier *verifier = gp_verifier_create(run.machine, &options, nullptr);
        assert_true(call(&run, run.entry));
        gp_verify_totals totals = gp_verifier_totals(verifier);
        uint64_t in_tail = program == programs ? 2 : 0; /* where it misses the caller */
        assert_int_equal(totals.checked, program->instructions);
        assert_int_equal(totals.wrong, run.stops ? 0 : in_tail);
        assert_int_equal(totals.incomplete, run.stops ? totals.checked : 0);
        assert_int_equal(gp_verify_passes(&options, &totals), !totals.wrong);
        gp_verifier_destroy(verifier);
        gp_machine_destroy(run.machine);
    }
}

static bool use_everything(void *context)
{
    FILE *nowhere = context;
    struct run run;
    if (!load(&run, programs, PAGE_END)) {
        gp_machine_destroy(run.machine);
        return false;
    }
    gp_machine *machine = run.machine;
    gp_trace_options tracing = {.calls = true, .probes = (const char *[]){"0x21044(int)", nullptr}};
    gp_tracer *tracer = gp_tracer_start(machine, &tracing, nowhere, nullptr);
    gp_verify_options verifying = {.walker = GP_WALKER_CFI};
    gp_verifier *verifier = gp_verifier_create(machine, &verifying, nullptr);
    gp_explain_options explaining = {.at = "0x21044", .occurrence = 2};
    gp_explainer *explainer = gp_explainer_create(machine, &explaining, nullptr);
    gp_counter *counter = gp_counter_start(machine, nullptr, nullptr);
    gp_outcome outcome;
    bool worked = tracer && verifier && explainer && counter &&
                  gp_machine_run(machine, &outcome, nullptr) &&
                  gp_explainer_arrived(explainer, nullptr);
    for (gp_verify_format format = 0; worked && format <= GP_VERIFY_SITES; format++)
        worked = gp_verifier_write(verifier, format, 0, nowhere, nullptr);
    uint64_t weight = counter ? weight_and_destroy(gp_counter_stop(counter, nullptr)) : 0;
    assert_true(!worked || !weight || weight == gp_machine_instructions(machine));
    gp_explainer_destroy(explainer);
    gp_verifier_destroy(verifier);
    worked = tracer && gp_tracer_stop(tracer, nullptr) && worked && weight;
    gp_machine_destroy(machine);
    return worked;
}

static void test_any_allocation_may_fail(void **)
{
    FILE *nowhere = fopen("/dev/null", "we");
    assert_true(fail_each_allocation(use_everything, nowhere) > 0);
    fclose(nowhere);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_it_does_not_matter_where_blocks_are_cut),
        cmocka_unit_test(test_a_stop_in_a_hook_repeats_nothing),
        cmocka_unit_test(test_counters_follow_one_another),
        cmocka_unit_test(test_host_functions_are_entered_and_left),
        cmocka_unit_test(test_the_callers_walker_is_judged),
        cmocka_unit_test(test_any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
