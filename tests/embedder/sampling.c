#include "tests/embedder/embedder.h"

#include <fnmatch.h>
#include <glob.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FRAMES = 16, ENDLESS = 1000000000 };

static size_t sampler_threads(void)
{
    glob_t names;
    size_t count = 0;
    assert_int_equal(glob("/proc/self/task/*/comm", 0, nullptr, &names), 0);
    for (size_t i = 0; i < names.gl_pathc; i++) {
        char name[32] = "";
        FILE *file = fopen(names.gl_pathv[i], "r");
        count += file && fgets(name, sizeof name, file) && strcmp(name, "gp-sampler\n") == 0;
        if (file)
            fclose(file);
    }
    globfree(&names);
    return count;
}

struct ticks {
    uint64_t count, weight, stacks_in_gc;
};

static void count_tick(void *context, const gp_tick *tick)
{
    struct ticks *ticks = context;
    ticks->count++;
    ticks->weight += tick->weight;
    ticks->stacks_in_gc += tick->sample.state == GP_STATE_GC && tick->sample.frame_count;
    assert_true(!tick->sample.frame_count || tick->frames[0] == tick->pc);
}

static void test_nested_recordings_each_get_their_own_span(void **state)
{
    gp_machine *machine = start_guest(state);
    struct ticks ticks = {};
    gp_sampler_options options = {.period = 10, .on_tick = count_tick, .context = &ticks};
    gp_sampler *sampler = gp_sampler_create(machine, &options, nullptr);
    call(machine, "both", 1000, 0);
    assert_int_equal(ticks.count, 0);

    gp_recording *outer = gp_sampler_start(sampler, nullptr);
    call(machine, "light", 10000, 0);
    gp_recording *inner = gp_sampler_start(sampler, nullptr);
    call(machine, "heavy", 10000, 0);
    gp_profile *first = gp_sampler_stop(outer, nullptr);
    call(machine, "spin", 10000, 0);
    gp_profile *second = gp_sampler_stop(inner, nullptr);

    uint64_t unit = weight_of(first, "light;spin");
    assert_uint_in_range(weight_of(first, "heavy;spin"), 3 * unit - 100, 3 * unit + 100);
    assert_int_equal(weight_of(second, "heavy*"), weight_of(first, "heavy*"));
    assert_int_equal(weight_of(first, "spin") + weight_of(second, "light*"), 0);
    assert_int_equal(ticks.weight, weight_of(first, "*") + weight_of(second, "spin"));
    assert_int_equal(ticks.count, gp_sampler_count(sampler).samples[GP_STATE_GUEST]);
    gp_profile_destroy(first);
    gp_profile_destroy(second);
    gp_sampler_destroy(sampler);
    gp_machine_destroy(machine);
}

static void test_samples_are_counted_by_state(void **state)
{
    gp_machine *machine = start_guest(state);
    struct ticks ticks = {};
    gp_sampler_options options = {.period = 100, .on_tick = count_tick, .context = &ticks};
    gp_sampler *sampler = gp_sampler_create(machine, &options, nullptr);
    assert_non_null(gp_sampler_start(sampler, nullptr));
    for (gp_vm_state each = 0; each < GP_STATE_COUNT; each++)
        call(machine, "in_state", each, 20000 * (each + 1));
    gp_sampler_counts counts = gp_sampler_count(sampler);
    for (gp_vm_state each = 0; each < GP_STATE_COUNT; each++) {
        uint64_t expected = ticks.count * (each + 1) / (1 + 2 + 3 + 4 + 5 + 6);
        assert_uint_in_range(counts.samples[each], expected - 20, expected + 20);
    }
    assert_int_equal(ticks.stacks_in_gc, 0);
    gp_sampler_destroy(sampler);
    gp_machine_destroy(machine);
}

struct onlooker {
    gp_machine *machine;
    gp_stack_sample sample, cut;
    gp_register_state registers;
    uint64_t frames[MOST_FRAMES], sp;
};

static void *look_on(void *context)
{
    struct onlooker *onlooker = context;
    gp_machine *machine = onlooker->machine;
    for (char name[16] = ""; strcmp(name, "spin") != 0; usleep(100)) {
        bool paused = gp_machine_pause(machine);
        if (gp_machine_register_state(machine, &onlooker->registers)) {
            gp_machine_name_code(machine, onlooker->registers.pc, name, sizeof name);
            gp_machine_read_register(machine, "sp", &onlooker->sp, nullptr);
            onlooker->cut = gp_machine_sample_stack(machine, nullptr, onlooker->frames, 1);
            onlooker->sample = gp_machine_sample_stack(machine, &onlooker->registers,
                                                       onlooker->frames, MOST_FRAMES);
        }
        gp_machine_resume(machine, paused);
    }
    gp_machine_stop(machine);
    return nullptr;
}

static struct onlooker watch_from_another_thread(gp_machine *machine, gp_vm_state vm_state)
{
    struct onlooker onlooker = {.machine = machine};
    pthread_t thread;
    gp_outcome outcome;
    assert_int_equal(pthread_create(&thread, nullptr, look_on, &onlooker), 0);
    CHECK(gp_machine_call(machine, find(machine, "in_state"), &(gp_prototype){.count = 2},
                          (gp_number[]){{vm_state}, {ENDLESS}}, nullptr, &outcome, &error));
    pthread_join(thread, nullptr);
    assert_int_equal(outcome.end, GP_END_STOPPED);
    assert_int_equal(onlooker.sample.state, vm_state);
    assert_int_equal(onlooker.registers.sp, onlooker.sp);
    return onlooker;
}

static void test_any_thread_can_sample_a_running_guest(void **state)
{
    gp_machine *machine = start_guest(state);
    uint64_t frame;
    assert_int_equal(gp_machine_sample_stack(machine, nullptr, &frame, 1).frame_count, 0);

    struct onlooker seen = watch_from_another_thread(machine, GP_STATE_COMPILER);
    char names[1024];
    name_frames(machine, seen.frames, seen.sample.frame_count, names);
    assert_string_equal(names, "in_state;spin");
    assert_false(seen.sample.truncated);
    assert_true(seen.cut.truncated && seen.cut.frame_count == 1);

    assert_int_equal(watch_from_another_thread(machine, GP_STATE_GC).sample.frame_count, 0);
    gp_machine_destroy(machine);
}

static uint64_t ticks_in(gp_sampler *sampler, gp_vm_state state)
{
    return gp_sampler_count(sampler).samples[state];
}

static gp_number work_and_call_back(void *context, gp_machine *machine, const gp_number *)
{
    uint64_t frames[MOST_FRAMES];
    char names[1024];
    gp_stack_sample sample = gp_machine_sample_stack(machine, nullptr, frames, MOST_FRAMES);
    name_frames(machine, frames, sample.frame_count, names);
    assert_int_equal(fnmatch("_*start;*;main;use_scale;host_scale", names, 0), 0);
    assert_int_equal(sample.host_function, find(machine, "scale"));

    for (uint64_t before = ticks_in(context, GP_STATE_EXTERNAL);
         ticks_in(context, GP_STATE_EXTERNAL) < before + 5;)
        usleep(100);
    for (uint64_t before = ticks_in(context, GP_STATE_GUEST);
         ticks_in(context, GP_STATE_GUEST) < before + 20;)
        call(machine, "light", 200000, 0);
    return (gp_number){.real = 3};
}

static void test_time_in_a_host_function_is_on_top_of_its_callers(void **state)
{
    gp_machine *machine = start_guest(state);
    gp_sampler *sampler = gp_sampler_create(
        machine, &(gp_sampler_options){.clock = GP_CLOCK_TIME, .period = 200}, nullptr);
    gp_host_function host = {"host_scale", {.result = GP_TYPE_DOUBLE}, work_and_call_back, sampler};
    CHECK(gp_machine_bind(machine, find(machine, "scale"), &host, &error));

    assert_int_equal(sampler_threads(), 0);
    gp_recording *outer = gp_sampler_start(sampler, nullptr),
                 *inner = gp_sampler_start(sampler, nullptr);
    gp_profile_destroy(gp_sampler_stop(inner, nullptr));
    assert_int_equal(sampler_threads(), 1);
    gp_outcome outcome;
    CHECK(gp_machine_run(machine, &outcome, &error));
    gp_profile *profile = gp_sampler_stop(outer, nullptr);
    while (sampler_threads()) /* a joined thread may be listed for a moment longer */
        usleep(100);

    assert_int_equal(outcome.status, 6);
    assert_true(weight_of(profile, "_*start;*;main;use_scale;host_scale") > 0);
    assert_true(weight_of(profile, "*spin") > 0);
    assert_int_equal(weight_of(profile, "_*start;*;main;use_scale;host_scale;light;spin"),
                     weight_of(profile, "*spin"));
    gp_profile_destroy(profile);
    gp_sampler_destroy(sampler);
    gp_machine_destroy(machine);
}

static void test_code_events_name_code_from_then_on(void **state)
{
    gp_machine *machine = start_guest(state);
    gp_sampler *sampler = gp_sampler_create(machine, &(gp_sampler_options){.period = 1}, nullptr);
    gp_recording *recording = gp_sampler_start(sampler, nullptr);
    gp_code_event event = {GP_CODE_CREATED, find(machine, "spin"), 256, .name = "renamed"};
    call(machine, "spin", 100, 0);
    CHECK(gp_machine_code_event(machine, &event, &error));
    call(machine, "spin", 100, 0);
    event.type = GP_CODE_DELETED;
    CHECK(gp_machine_code_event(machine, &event, &error));
    call(machine, "spin", 100, 0);

    gp_profile *profile = gp_sampler_stop(recording, nullptr);
    assert_true(weight_of(profile, "renamed") > 100);
    assert_int_equal(weight_of(profile, "spin"), 2 * weight_of(profile, "renamed"));
    gp_profile_destroy(profile);
    gp_sampler_destroy(sampler);
    gp_machine_destroy(machine);
}

int run_sampling_tests(void *path)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(test_nested_recordings_each_get_their_own_span, path),
        cmocka_unit_test_prestate(test_samples_are_counted_by_state, path),
        cmocka_unit_test_prestate(test_any_thread_can_sample_a_running_guest, path),
        cmocka_unit_test_prestate(test_time_in_a_host_function_is_on_top_of_its_callers, path),
        cmocka_unit_test_prestate(test_code_events_name_code_from_then_on, path),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
