/* base's containers, against plain arrays and short of memory. */
#include "base/array.h"
#include "base/random.h"
#include "base/ranges.h"
#include "base/table.h"
#include "tests/unit/allocations.h"
#include "tests/unit/unit.h"

enum { ITEMS = 1000, SPACE = 200, STEPS = 5000 };

static bool fill_array(void *context)
{
    (void)context;
    GP_ARRAY(size_t) array = {0};
    while (array.count < ITEMS && gp_array_push(&array, array.count))
        ;
    for (size_t i = 0; i < array.count; i++)
        assert_int_equal(array.items[i], i);
    bool full = array.count == ITEMS;
    gp_array_free(&array);
    return full;
}

static bool fill_table(void *context)
{
    (void)context;
    static struct {
        struct gp_table_entry entry;
        size_t key;
    } items[ITEMS];
    struct gp_table table = {0};
    size_t added = 0;
    for (; added < ITEMS; added++) {
        items[added].key = added;
        if (!gp_table_add(&table, &items[added], &items[added].key, sizeof(size_t)))
            break;
    }
    assert_int_equal(gp_table_count(&table), added);
    for (size_t key = 0; key < ITEMS; key++)
        assert_ptr_equal(gp_table_find(&table, &key, sizeof key), key < added ? &items[key] : NULL);
    gp_table_clear(&table, NULL);
    return added == ITEMS;
}

static void containers_keep_their_items_when_memory_runs_out(void **state)
{
    (void)state;
    assert_true(fail_each_allocation(fill_array, NULL) > 1);
    assert_true(fail_each_allocation(fill_table, NULL) > 1);
}

static void check_lookups(const struct gp_ranges *ranges, struct gp_range *const owners[SPACE],
                          size_t address)
{
    struct gp_range *from = NULL;
    struct gp_range *before = NULL;
    for (size_t at = address; at < SPACE && !from; at++)
        from = owners[at];
    for (size_t at = address; at > 0 && !before; at--)
        before = owners[at - 1];
    assert_ptr_equal(gp_ranges_find(ranges, address), owners[address]);
    assert_ptr_equal(gp_ranges_from(ranges, address), from);
    assert_ptr_equal(gp_ranges_before(ranges, address), before);
}

static void ranges_agree_with_a_map_of_every_address(void **state)
{
    (void)state;
    static struct gp_range items[SPACE], *owners[SPACE];
    struct gp_ranges ranges = {0};
    uint64_t seed = 1;
    for (int step = 0; step < STEPS; step++) {
        size_t at = gp_random(&seed) % SPACE;
        struct gp_range *item = owners[at];
        if (item) {
            gp_ranges_remove(&ranges, item);
            for (at = item->start; at < item->end; at++)
                owners[at] = NULL;
        } else {
            item = &items[at];
            item->start = at;
            for (size_t left = 1 + step % 5; left > 0 && at < SPACE && !owners[at]; left--)
                owners[at++] = item;
            item->end = at;
            gp_ranges_add(&ranges, item);
        }
        check_lookups(&ranges, owners, gp_random(&seed) % SPACE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(containers_keep_their_items_when_memory_runs_out),
        cmocka_unit_test(ranges_agree_with_a_map_of_every_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
