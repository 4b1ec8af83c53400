/* base's containers, against plain arrays and short of memory. */
#include "base/array.h"
#include "base/random.h"
#include "base/ranges.h"
#include "base/table.h"
#include "tests/unit/allocations.h"
#include "tests/unit/unit.h"

enum { ITEMS = 1000, SPACE = 200, STEPS = 5000 };

static bool fill_array(void *)
{
    GP_ARRAY(size_t) array = {};
    while (array.count < ITEMS && gp_array_push(&array, array.count))
        ;
    for (size_t i = 0; i < array.count; i++)
        assert_int_equal(array.items[i], i);
    bool full = array.count == ITEMS;
    gp_array_free(&array);
    return full;
}

static bool fill_table(void *)
{
    static struct {
        struct gp_table_entry entry;
        size_t key;
    } items[ITEMS];
    struct gp_table table = {};
    size_t added = 0;
    for (; added < ITEMS; added++) {
        items[added].key = added;
        if (!gp_table_add(&table, &items[added], &items[added].key, sizeof(size_t)))
            break;
    }
    assert_int_equal(gp_table_count(&table), added);
    for (size_t key = 0; key < ITEMS; key++)
        assert_ptr_equal(gp_table_find(&table, &key, sizeof key),
                         key < added ? &items[key] : nullptr);
    gp_table_clear(&table, nullptr);
    return added == ITEMS;
}

static void containers_keep_their_items_when_memory_runs_out(void **)
{
    assert_true(fail_each_allocation(fill_array, nullptr) > 1);
    assert_true(fail_each_allocation(fill_table, nullptr) > 1);
}

static void check_lookups(const struct gp_ranges *ranges, struct gp_range *const owners[SPACE],
                          size_t address)
{
    struct gp_range *from = nullptr;
    struct gp_range *before = nullptr;
    for (size_t at = address; at < SPACE && !from; at++)
        from = owners[at];
    for (size_t at = address; at > 0 && !before; at--)
        before = owners[at - 1];
    assert_ptr_equal(gp_ranges_find(ranges, address), owners[address]);
    assert_ptr_equal(gp_ranges_from(ranges, address), from);
    assert_ptr_equal(gp_ranges_before(ranges, address), before);
}

static void ranges_agree_with_a_map_of_every_address(void **)
{
    static struct gp_range items[SPACE], *owners[SPACE];
    struct gp_ranges ranges = {};
    uint64_t seed = 1;
    for (int step = 0; step < STEPS; step++) {
        size_t at = gp_random(&seed) % SPACE;
        struct gp_range *item = owners[at];
        if (item) {
            gp_ranges_remove(&ranges, item);
            for (at = item->start; at < item->end; at++)
                owners[at] = nullptr;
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
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
