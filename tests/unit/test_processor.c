/* Random code events and ticks go through the processor's thread, and through a model that keeps a
 * name for every byte. */
#include "base/random.h"
#include "profiler/processor.h"
#include "profiler/ring.h"
#include "tests/unit/allocations.h"
#include "tests/unit/unit.h"

enum { SPACE = 512, LONGEST = 24, DEEPEST = 6, NAME_SIZE = 16 };

struct model {
    struct byte {
        unsigned name; /* 0 if the byte has none */
        uint64_t start, size, origin;
        bool alias;
    } bytes[SPACE + LONGEST];
    unsigned names;
    GP_ARRAY(uint64_t) expected; /* for each tick its depth, then a name and address a frame */
};

static void model_remove(struct model *model, uint64_t start, uint64_t size)
{
    for (uint64_t at = start; at < start + size; at++)
        if (model->bytes[at].name)
            memset(&model->bytes[model->bytes[at].start], 0,
                   model->bytes[at].size * sizeof(struct byte));
}

static void model_put(struct model *model, struct byte byte, uint64_t start)
{
    model_remove(model, start, byte.size);
    byte.start = start;
    for (uint64_t at = start; at < start + byte.size; at++)
        model->bytes[at] = byte;
}

static void change_code(struct model *model, struct gp_processor *processor, uint64_t *seed)
{
    struct gp_code_change change = {GP_CHANGE_FORGET + gp_random(seed) % 5, gp_random(seed) % SPACE,
                                    1 + gp_random(seed) % LONGEST, gp_random(seed) % SPACE,
                                    nullptr};
    struct byte other = model->bytes[change.other];
    bool aims_well = other.name && gp_random(seed) % 4;
    if (change.verb == GP_CHANGE_CREATE || (!other.name && gp_random(seed) % 2)) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "%u", ++model->names);
        change.verb = GP_CHANGE_CREATE;
        change.code = gp_code_create(&(struct gp_code){.origin = GP_ORIGIN_GENERATED,
                                                       .arch = gp_arch_by_name("ia32"),
                                                       .start = change.address,
                                                       .size = change.size,
                                                       .name = name});
        model_put(model, (struct byte){model->names, 0, change.size, change.address, false},
                  change.address);
    } else if (change.verb == GP_CHANGE_FORGET) {
        model_remove(model, change.address, change.size);
    } else if (change.verb == GP_CHANGE_ALIAS) {
        if (other.name)
            model_put(model, (struct byte){other.name, 0, change.size, other.origin, true},
                      change.address);
    } else {
        change.other = aims_well ? other.start : change.other;
        bool hits = other.name && change.other == other.start;
        if (hits)
            model_remove(model, other.start, 1);
        if (change.verb == GP_CHANGE_DELETE)
            change.address = change.other;
        else if (hits)
            model_put(model, other, change.address);
    }
    gp_processor_queue_change(processor, &change);
    gp_code_release(change.code);
}

static void tick(struct model *model, struct gp_processor *processor, uint64_t *frames,
                 uint64_t *seed)
{
    /* Stacks share their outer frames, as real ones do. */
    size_t depth = gp_random(seed) % (DEEPEST + 1);
    for (size_t i = gp_random(seed) % (DEEPEST + 1); i-- > 0;)
        frames[DEEPEST - 1 - i] = gp_random(seed) % SPACE;
    assert_true(gp_array_push(&model->expected, depth));
    for (size_t i = depth; i-- > 0;) {
        const struct byte *byte = &model->bytes[frames[i]];
        uint64_t address = byte->origin + (byte->alias ? 0 : frames[i] - byte->start);
        assert_true(gp_array_push(&model->expected, byte->name));
        assert_true(gp_array_push(&model->expected, address));
    }
    struct gp_queued_tick queued = {.weight = 1, .thread = 1 + (gp_random(seed) % 8 == 0)};
    assert_true(gp_processor_queue_tick(processor, &queued, frames, depth, true));
}

static void compare(const struct model *model, const gp_profile *profile)
{
    const uint64_t *expected = model->expected.items;
    GP_ARRAY_EACH (sample, &profile->timeline) {
        const struct gp_profile_node *node = &profile->nodes.items[sample->node];
        for (uint64_t depth = *expected++; depth--; expected += 2) {
            const struct gp_profile_location *location = &profile->locations.items[node->location];
            const char *name = profile->functions.items[location->function].name;
            assert_non_null(name);
            assert_int_equal(strtoul(name, nullptr, 10), expected[0]);
            if (expected[0])
                assert_int_equal(location->address, expected[1]);
            node = &profile->nodes.items[node->parent];
        }
        assert_int_equal(node->location, 0);
    }
    assert_ptr_equal(expected, model->expected.items + model->expected.count);
}

static struct gp_processor *start(struct gp_destination *destination)
{
    struct gp_processor *processor = gp_processor_create(&(struct gp_code_map){}, nullptr);
    if (!processor || !gp_call_tree_open(&destination->tree, GP_CLOCK_INSTRUCTIONS, false)) {
        gp_processor_destroy(processor);
        return nullptr;
    }
    gp_processor_add(processor, destination);
    return processor;
}

static gp_profile *finish(struct gp_processor *processor, struct gp_destination *destination)
{
    gp_processor_remove(processor, destination);
    gp_processor_destroy(processor);
    return gp_call_tree_finish(&destination->tree, nullptr, gp_arch_by_name("ia32"), nullptr);
}

static void test_agrees_with_a_naive_model(void **)
{
    /* From almost all ticks, which fill the ring, to almost all events, which fill their queue. */
    static const unsigned events_in_100[] = {1, 30, 70, 99};
    for (size_t i = 0; i < GP_COUNT(events_in_100); i++) {
        struct model model = {};
        struct gp_destination destination = {};
        struct gp_processor *processor = start(&destination);
        uint64_t seed = i, frames[DEEPEST] = {};
        for (unsigned step = 0; step < 100000; step++) {
            if (gp_random(&seed) % 100 < events_in_100[i])
                change_code(&model, processor, &seed);
            else
                tick(&model, processor, frames, &seed);
            if (gp_random(&seed) % 20000 == 0) {
                gp_processor_suspend(processor);
                assert_true(gp_processor_resume(processor, nullptr));
            }
        }
        gp_profile *profile = finish(processor, &destination);
        compare(&model, profile);
        gp_profile_destroy(profile);
        gp_array_free(&model.expected);
    }
}

static void test_a_stack_larger_than_the_ring_arrives_whole(void **)
{
    enum { DEPTH = GP_RING_SIZE / sizeof(uint64_t) * 3 };
    uint64_t *frames = calloc(DEPTH, sizeof *frames);
    struct gp_destination destination = {};
    struct gp_processor *processor = start(&destination);
    assert_true(gp_processor_queue_tick(processor, &(struct gp_queued_tick){.weight = 7}, frames,
                                        DEPTH, false));
    gp_profile *profile = finish(processor, &destination);
    assert_int_equal(profile->nodes.count, 2 + DEPTH);
    assert_int_equal(profile->nodes.items[1 + DEPTH].weight, 7);
    gp_profile_destroy(profile);
    free(frames);
}

static void test_unmapping_part_of_a_mapping_keeps_the_offsets_of_the_rest(void **)
{
    struct gp_code_map map = {};
    struct gp_code *code = gp_code_create(&(struct gp_code){});
    assert_true(gp_code_map_apply(
        &map, &(struct gp_code_change){GP_CHANGE_MAP, 0x1000, 0x3000, 0x50000, code}));
    assert_true(gp_code_map_apply(
        &map, &(struct gp_code_change){GP_CHANGE_UNMAP, 0x2000, 0x1000, 0, nullptr}));
    assert_int_equal(gp_code_map_find(&map, 0x1fff).offset, 0x50fff);
    assert_null(gp_code_map_find(&map, 0x2000).code);
    assert_int_equal(gp_code_map_find(&map, 0x3004).offset, 0x52004);
    gp_code_map_clear(&map);
    gp_code_release(code);
}

static bool record_a_little(void *)
{
    struct gp_destination destination = {};
    struct gp_processor *processor = start(&destination);
    if (!processor)
        return false;
    struct gp_code *code = gp_code_create(&(struct gp_code){
        .origin = GP_ORIGIN_GENERATED, .arch = gp_arch_by_name("ia32"), .size = 8, .name = "f"});
    if (code)
        gp_processor_queue_change(processor,
                                  &(struct gp_code_change){GP_CHANGE_CREATE, 0, 8, 0, code});
    gp_code_release(code);
    gp_processor_queue_tick(processor, &(struct gp_queued_tick){.weight = 1}, (uint64_t[]){1, 2}, 2,
                            true);
    gp_profile *profile = finish(processor, &destination);
    bool worked = profile && code;
    if (worked) {
        assert_int_equal(profile->run.samples, 1);
        assert_string_equal(profile->functions.items[1].name, "f");
    }
    gp_profile_destroy(profile);
    return worked;
}

static void test_a_failed_allocation_gives_no_profile_rather_than_a_wrong_one(void **)
{
    assert_true(fail_each_allocation(record_a_little, nullptr) > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_agrees_with_a_naive_model),
        cmocka_unit_test(test_a_stack_larger_than_the_ring_arrives_whole),
        cmocka_unit_test(test_unmapping_part_of_a_mapping_keeps_the_offsets_of_the_rest),
        cmocka_unit_test(test_a_failed_allocation_gives_no_profile_rather_than_a_wrong_one),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
