#include "tests/embedder/embedder.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

static const gp_prototype scale_prototype = {2, {GP_TYPE_INT32, GP_TYPE_DOUBLE}, GP_TYPE_DOUBLE};

static gp_number multiply(void *, gp_machine *, const gp_number *arguments)
{
    return (gp_number){.real = (double)arguments[0].integer * arguments[1].real};
}

static void bind_scale(gp_machine *machine, uint64_t address,
                       gp_number (*function)(void *, gp_machine *, const gp_number *))
{
    CHECK(gp_machine_bind(machine, address,
                          &(gp_host_function){"host_scale", scale_prototype, function, nullptr},
                          &error));
}

static gp_outcome run(gp_machine *machine)
{
    gp_outcome outcome;
    CHECK(gp_machine_run(machine, &outcome, &error));
    return outcome;
}

static gp_number call_typed(gp_machine *machine, const char *name, gp_prototype prototype,
                            const gp_number *arguments)
{
    gp_number result = {};
    gp_outcome outcome;
    CHECK(gp_machine_call(machine, find(machine, name), &prototype, arguments, &result, &outcome,
                          &error));
    assert_int_equal(outcome.end, GP_END_RETURNED);
    return result;
}

static void test_calls_pass_every_type_and_leave_the_guest_as_it_was(void **state)
{
    gp_machine *machine = start_guest(state);
    gp_prototype integers = {
        6,
        {GP_TYPE_INT32, GP_TYPE_INT64, GP_TYPE_INT32, GP_TYPE_INT32, GP_TYPE_INT64, GP_TYPE_INT32},
        GP_TYPE_INT64};
    gp_number wide[] = {{.integer = -1}, {1LL << 40}, {3}, {4}, {.integer = -(1LL << 33)}, {6}};
    assert_int_equal(call_typed(machine, "weigh", integers, wide).integer,
                     -1 + (2LL << 40) + 9 + 16 - (5LL << 33) + 36);
    gp_prototype reals = {
        4, {GP_TYPE_FLOAT, GP_TYPE_DOUBLE, GP_TYPE_INT32, GP_TYPE_FLOAT}, GP_TYPE_FLOAT};
    gp_number mixed[] = {{.real = 0.5}, {.real = 2}, {3}, {.real = 4}};
    for (int i = 0; i < 10; i++) /* more than the x87's stack holds */
        assert_true(call_typed(machine, "blend", reals, mixed).real == 4320.5);

    uint64_t text;
    CHECK(gp_machine_allocate(machine, sizeof "seven..", &text, &error));
    CHECK(gp_machine_write(machine, text, "seven..", sizeof "seven..", &error));
    assert_int_equal(call(machine, "length", text, 0), 7);
    assert_int_equal(run(machine).status, (uint8_t)-10);
    gp_machine_destroy(machine);
}

static void test_a_host_function_stands_in_for_code_or_for_nothing(void **state)
{
    enum { UNMAPPED = 0x4000 };
    gp_machine *machine = start_guest(state);
    gp_prototype gives_double = {.count = 1, .result = GP_TYPE_DOUBLE};
    bind_scale(machine, UNMAPPED, multiply);
    assert_true(call_typed(machine, "use_pointer", gives_double, &(gp_number){UNMAPPED}).real ==
                42.5);

    gp_number four = {4};
    assert_true(call_typed(machine, "use_scale", gives_double, &four).real == -5);
    bind_scale(machine, find(machine, "scale"), multiply);
    assert_true(call_typed(machine, "use_scale", gives_double, &four).real == 5);
    CHECK(gp_machine_bind(machine, find(machine, "scale"), nullptr, &error));
    assert_true(call_typed(machine, "use_scale", gives_double, &four).real == -5);
    gp_machine_destroy(machine);
}

static gp_number call_leave(void *, gp_machine *machine, const gp_number *arguments)
{
    gp_outcome outcome;
    assert_false(gp_machine_run(machine, &outcome, nullptr));
    CHECK(gp_machine_call(machine, find(machine, "leave"), &(gp_prototype){.count = 1}, arguments,
                          nullptr, &outcome, &error));
    assert_int_equal(outcome.end, GP_END_EXITED);
    return (gp_number){};
}

static void test_an_exit_in_a_callback_ends_the_outer_run(void **state)
{
    gp_machine *machine = start_guest(state);
    bind_scale(machine, find(machine, "scale"), call_leave);
    gp_outcome outcome = run(machine);
    assert_int_equal(outcome.end, GP_END_EXITED);
    assert_int_equal(outcome.status, 8);
    gp_machine_destroy(machine);
}

static void test_bytes_run_without_a_system(void **state)
{
    enum { BASE = 0x20000, SIZE = 256 };
    gp_machine *source = start_guest(state), *machine;
    uint64_t function = find(source, "spin"), entry = BASE + (function & 3), value;
    uint8_t code[SIZE];
    CHECK(gp_machine_read(source, function & ~3ULL, code, sizeof code, &error));
    const char *target = gp_machine_target(source);

    CHECK(machine = gp_machine_create(nullptr, &error));
    CHECK(gp_machine_start_plain(machine, target, entry, &error));
    CHECK(gp_machine_load_bytes(machine, BASE, code, SIZE, PROT_READ | PROT_EXEC, &error));
    gp_number result;
    gp_outcome outcome;
    CHECK(gp_machine_call(machine, entry, &(gp_prototype){.count = 1}, &(gp_number){100}, &result,
                          &outcome, &error));
    assert_int_equal(result.word, spin(100));
    CHECK(gp_machine_read_register(machine, "pc", &value, &error));
    assert_int_equal(value, entry);
    assert_int_equal(run(machine).end, GP_END_EXITED);

    CHECK(gp_machine_write_register(machine, "pc", 0x5000, &error));
    outcome = run(machine);
    assert_int_equal(outcome.signal, SIGSEGV);
    assert_non_null(strstr(outcome.fault, "0x5000"));
    gp_machine_destroy(machine);
    gp_machine_destroy(source);
}

static void test_bad_requests_are_refused(void **state)
{
    gp_machine *empty = gp_machine_create(nullptr, nullptr), *machine = start_guest(state);
    gp_error error;
    uint64_t value;
    assert_false(gp_machine_read_register(empty, "sp", &value, &error));
    assert_false(gp_machine_start_plain(empty, "vax", 0, &error));
    assert_false(gp_machine_start_plain(machine, "arm", 0, &error));
    assert_false(gp_machine_read_register(machine, "r99", &value, &error));
    assert_false(gp_machine_read(machine, UINT64_MAX - 2, &value, sizeof value, &error));
    assert_false(gp_machine_write(machine, 0, &value, sizeof value, &error));
    assert_false(gp_machine_load_bytes(machine, 0x1000, nullptr, SIZE_MAX, PROT_READ, &error));
    assert_false(gp_machine_allocate(machine, SIZE_MAX, &value, &error));
    assert_false(gp_machine_find_function(machine, "absent", &value, &error));
    assert_int_equal(error.code, GP_ERROR_NOT_FOUND);

    gp_outcome outcome;
    assert_false(gp_machine_call(machine, 0, &(gp_prototype){.count = GP_MOST_ARGUMENTS + 1},
                                 nullptr, nullptr, &outcome, &error));
    bool paused = gp_machine_pause(machine);
    assert_false(
        gp_machine_call(machine, 0, &(gp_prototype){}, nullptr, nullptr, &outcome, &error));
    assert_false(gp_machine_run(machine, &outcome, &error));
    gp_machine_resume(machine, paused);
    gp_machine_destroy(machine);
    gp_machine_destroy(empty);
}

struct worker {
    pthread_t thread;
    void **state;
    uint32_t rounds, result;
    uint64_t weight;
};

static void *work(void *context)
{
    struct worker *worker = context;
    gp_machine *machine = start_guest(worker->state);
    gp_sampler *sampler = gp_sampler_create(machine, &(gp_sampler_options){.period = 1}, nullptr);
    gp_recording *recording = gp_sampler_start(sampler, nullptr);
    uint64_t before = gp_machine_instructions(machine);
    worker->result = call(machine, "spin", worker->rounds, 0);
    gp_profile *profile = gp_sampler_stop(recording, nullptr);
    worker->weight = gp_machine_instructions(machine) - before - weight_of(profile, "spin");
    gp_profile_destroy(profile);
    gp_sampler_destroy(sampler);
    gp_machine_destroy(machine);
    return nullptr;
}

static void test_machines_run_side_by_side(void **state)
{
    struct worker workers[3];
    for (unsigned i = 0; i < 3; i++) {
        workers[i] = (struct worker){.state = state, .rounds = 10000 + i};
        assert_int_equal(pthread_create(&workers[i].thread, nullptr, work, &workers[i]), 0);
    }
    for (unsigned i = 0; i < 3; i++) {
        pthread_join(workers[i].thread, nullptr);
        assert_int_equal(workers[i].result, spin(workers[i].rounds));
        assert_int_equal(workers[i].weight, 0); /* every instruction is in its own profile */
    }
}

static void note_function(const gp_function_cost *function, void *stream)
{
    fprintf(stream, "%s %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", function->name, function->self,
            function->total, function->calls);
}

static void test_functions_are_visited_costliest_first(void **state)
{
    gp_machine *machine = start_guest(state);
    gp_counter *counter;
    gp_profile *profile;
    CHECK(counter = gp_counter_start(machine, nullptr, &error));
    uint64_t before = gp_machine_instructions(machine);
    call(machine, "light", 1000, 0);
    call(machine, "heavy", 1000, 0);
    call(machine, "heavy", 1000, 0);
    uint64_t all = gp_machine_instructions(machine) - before;
    CHECK(profile = gp_counter_stop(counter, &error));

    char visited[256] = "", expected[256];
    FILE *stream = fmemopen(visited, sizeof visited, "w");
    CHECK(gp_profile_functions(profile, &(gp_filter){.exclude = "light"}, note_function, stream,
                               &error));
    gp_error refusal;
    assert_false(gp_profile_functions(profile, &(gp_filter){.function = "absent"}, note_function,
                                      stream, &refusal));
    assert_non_null(strstr(refusal.message, "absent"));
    fclose(stream);
    uint64_t total = all - weight_of(profile, "light*"), leaf = weight_of(profile, "heavy;spin");
    stream = fmemopen(expected, sizeof expected, "w");
    note_function(&(gp_function_cost){"spin", .self = leaf, .total = leaf, .calls = 2}, stream);
    note_function(&(gp_function_cost){"heavy", .self = total - leaf, .total = total, .calls = 2},
                  stream);
    fclose(stream);
    assert_string_equal(visited, expected);
    gp_profile_destroy(profile);
    gp_machine_destroy(machine);
}

int run_call_tests(void *path)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(test_calls_pass_every_type_and_leave_the_guest_as_it_was, path),
        cmocka_unit_test_prestate(test_a_host_function_stands_in_for_code_or_for_nothing, path),
        cmocka_unit_test_prestate(test_an_exit_in_a_callback_ends_the_outer_run, path),
        cmocka_unit_test_prestate(test_bytes_run_without_a_system, path),
        cmocka_unit_test_prestate(test_bad_requests_are_refused, path),
        cmocka_unit_test_prestate(test_machines_run_side_by_side, path),
        cmocka_unit_test_prestate(test_functions_are_visited_costliest_first, path),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
