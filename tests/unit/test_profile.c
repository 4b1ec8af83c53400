/* Every reader of profiles, on damaged files and with too little memory. */
#include "base/buffer.h"
#include "base/random.h"
#include "profiler/profile_format.h"
#include "tests/unit/allocations.h"
#include "tests/unit/unit.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum { ROUNDS = 3000, LARGEST_FILE = 4096 };

struct scratch {
    int descriptor;
    char path[32];
    FILE *sink;
};

static int set_up(void **state)
{
    struct scratch *scratch = *state = calloc(1, sizeof *scratch);
    scratch->descriptor = memfd_create("profile", 0);
    sprintf(scratch->path, "/proc/self/fd/%d", scratch->descriptor);
    scratch->sink = fopen("/dev/null", "w");
    return 0;
}

static int tear_down(void **state)
{
    struct scratch *scratch = *state;
    close(scratch->descriptor);
    fclose(scratch->sink);
    free(scratch);
    return 0;
}

/* A little of everything that a profile can hold. */
static void fill(gp_profile *profile)
{
    gp_id file = gp_profile_add_file(profile, "samples/missing.c");
    profile->files.items[file].source = file ? gp_profile_text(profile, "a\n\tb\r\nc") : nullptr;
    struct gp_profile_function function = {.name = "outer",
                                           .code = "\x1f\x20\x03\xd5\xff\xff\xff\x97",
                                           .start = 8,
                                           .size = 8,
                                           .module = gp_profile_add_module(profile, "m", "id", 2),
                                           .file = file};
    struct gp_profile_location location = {12, gp_profile_add_function(profile, &function), file, 2,
                                           0};
    gp_id outer = location.inlined_into = gp_profile_add_location(profile, &location);
    location.function =
        gp_profile_add_function(profile, &(struct gp_profile_function){.name = "inner"});
    gp_id inner = gp_profile_add_location(profile, &location);
    for (unsigned i = 1; i <= 2; i++) {
        gp_id node = gp_profile_add_root(profile, gp_profile_add_thread(profile, i, "t"), i, i - 1);
        for (unsigned depth = 0; depth < 4; depth++) {
            gp_profile_add_sample(profile, node, depth, 5);
            node = gp_profile_add_child(profile, node, depth % 2 ? inner : outer);
            gp_profile_add_counts(profile, node, 0, 2);
        }
        gp_profile_add_counts(profile, gp_profile_add_stretch(profile, node, outer, 1), 6, 0);
        gp_profile_add_stack_peak(profile, node, 64);
    }
}

static bool save(void *context)
{
    const struct scratch *scratch = context;
    gp_profile *profile = gp_profile_create("arm64", GP_CLOCK_INSTRUCTIONS, true);
    if (profile)
        fill(profile);
    bool saved = profile && gp_profile_finish(profile, nullptr) &&
                 ftruncate(scratch->descriptor, 0) == 0 &&
                 gp_profile_save(profile, scratch->path, nullptr);
    gp_profile_destroy(profile);
    return saved;
}

static bool use_every_way(void *context)
{
    const struct scratch *scratch = context;
    gp_profile *profile = gp_profile_load(scratch->path, nullptr);
    gp_profile *sum = profile ? gp_profile_load(scratch->path, nullptr) : nullptr;
    bool good = sum && gp_profile_merge(sum, profile, nullptr), passed;
    for (size_t i = 0; good && gp_report_format(i); i++)
        good = gp_profile_report(profile, &(gp_report_options){.format = gp_report_format(i)->name},
                                 scratch->sink, nullptr);
    for (int i = 0; good && i < 2; i++)
        good =
            gp_profile_annotate(profile, &(gp_annotate_options){.function = "*", .source_only = i},
                                scratch->sink, nullptr);
    for (size_t i = 0; good && gp_diff_format(i); i++)
        good = gp_profile_diff(profile, sum,
                               &(gp_diff_options){.format = gp_diff_format(i)->name,
                                                  .metric = i % (GP_METRIC_STACK + 1),
                                                  .gates = &(gp_gate){},
                                                  .gate_count = 1},
                               scratch->sink, &passed, nullptr);
    gp_profile_destroy(profile);
    gp_profile_destroy(sum);
    return good;
}

static void survives_each_failed_allocation(void **state)
{
    assert_true(fail_each_allocation(save, *state) > 10);
    assert_true(fail_each_allocation(use_every_way, *state) > 100);
}

/* The damage is under the checksum, as a program with a fault, or a hostile one, would write it. */
static void survives_any_bytes(void **state)
{
    const struct scratch *scratch = *state;
    uint8_t file[LARGEST_FILE], body[LARGEST_FILE], damaged[LARGEST_FILE];
    assert_true(save(*state));
    ssize_t file_size = pread(scratch->descriptor, file, sizeof file, 0);
    size_t size = ZSTD_decompress(body, sizeof body, file + GP_FORMAT_HEADER_SIZE,
                                  file_size - GP_FORMAT_HEADER_SIZE);
    assert_false(ZSTD_isError(size));
    uint64_t seed = 1;
    int opened = 0;
    for (int round = 0; round < ROUNDS; round++) {
        memcpy(damaged, body, size);
        for (int i = 0; i <= round % 3; i++)
            damaged[gp_random(&seed) % size] = gp_random(&seed) % (round % 2 ? 4 : 256);
        struct gp_buffer bytes = {};
        gp_buffer_add(&bytes, file, GP_FORMAT_HEADER_SIZE);
        gp_buffer_add_zstd(&bytes, damaged, size);
        assert_int_equal(ftruncate(scratch->descriptor, 0), 0);
        assert_int_equal(pwrite(scratch->descriptor, bytes.items, bytes.count, 0), bytes.count);
        gp_array_free(&bytes);
        opened += use_every_way(*state);
    }
    assert_uint_in_range(opened, ROUNDS / 20, ROUNDS - ROUNDS / 20);
}

static void a_long_timeline_is_thinned_evenly(void **)
{
    gp_profile *profile = gp_profile_create("arm64", GP_CLOCK_INSTRUCTIONS, false);
    gp_id node = gp_profile_add_root(profile, 0, GP_STATE_GUEST, false);
    uint64_t count = GP_MOST_TIMELINE_SAMPLES + 10;
    for (uint64_t time = 0; time < count; time++)
        gp_profile_add_sample(profile, node, time, 1);
    assert_int_equal(gp_profile_summarize(profile).weight, count);
    assert_int_equal(profile->timeline.count, count / 2);
    assert_int_equal(profile->timeline.items[count / 2 - 1].time, count - 2);
    gp_profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(survives_each_failed_allocation),
        cmocka_unit_test(survives_any_bytes),
        cmocka_unit_test(a_long_timeline_is_thinned_evenly),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
