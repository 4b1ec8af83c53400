/* Guest memory against a model that keeps one entry for each page. */
#include "base/random.h"
#include "emu/memory.h"
#include "tests/unit/allocations.h"
#include "tests/unit/unit.h"

#include <errno.h>

enum { PAGES = 96, FIRST = 0x100000, STEPS = 4000 };

struct model {
    struct page {
        bool mapped;
        unsigned access;
        uint8_t contents;
    } pages[PAGES];
    struct gp_memory *memory;
    uint64_t random;
};

static uint64_t address_of(unsigned page)
{
    return FIRST + (uint64_t)page * GP_PAGE_SIZE;
}

static unsigned count_mapped(const struct model *model, unsigned first, unsigned count)
{
    unsigned mapped = 0;
    for (unsigned page = first; page < first + count; page++)
        mapped += model->pages[page].mapped;
    return mapped;
}

static void check_search(struct model *model, unsigned count)
{
    int expected = PAGES - (int)count;
    while (expected >= 0 && count_mapped(model, expected, count))
        expected--;
    uint64_t found = 0;
    assert_int_equal(gp_memory_find_free(model->memory, (uint64_t)count * GP_PAGE_SIZE, FIRST,
                                         address_of(PAGES), &found),
                     expected >= 0);
    assert_int_equal(found, expected >= 0 ? address_of(expected) : 0);
}

static void move(struct model *model, unsigned first, unsigned count)
{
    unsigned new_count = 1 + gp_random(&model->random) % 8,
             to = gp_random(&model->random) % (PAGES - 8);
    if (gp_random(&model->random) % 2 && first + new_count <= PAGES)
        to = first;
    if (gp_memory_remap(model->memory, address_of(first), (uint64_t)count * GP_PAGE_SIZE,
                        address_of(to), (uint64_t)new_count * GP_PAGE_SIZE))
        return; /* then nothing may have changed */
    struct model old = *model;
    for (unsigned i = 0; i < count; i++)
        model->pages[first + i] = (struct page){};
    for (unsigned i = 0; i < new_count; i++)
        model->pages[to + i] =
            i < count ? old.pages[first + i] : (struct page){true, old.pages[first].access, 0};
}

static void step(struct model *model)
{
    unsigned count = 1 + gp_random(&model->random) % 6,
             first = gp_random(&model->random) % (PAGES - count + 1);
    unsigned access = gp_random(&model->random) % 8, action = gp_random(&model->random) % 6;
    struct gp_mapping range = {address_of(first), (uint64_t)count * GP_PAGE_SIZE, access,
                               .descriptor = -1};
    bool all_mapped = count_mapped(model, first, count) == count;
    uint8_t byte = gp_random(&model->random);
    if (action == 0)
        assert_int_equal(gp_memory_map(model->memory, &range), 0);
    else if (action == 1)
        assert_int_equal(gp_memory_unmap(model->memory, range.address, range.size), 0);
    else if (action == 2)
        assert_int_equal(gp_memory_protect(model->memory, range.address, range.size, access),
                         all_mapped ? 0 : -ENOMEM);
    else if (action == 3)
        move(model, first, count);
    else if (gp_memory_patch(model->memory, range.address, &byte, 1))
        model->pages[first].contents = byte;
    for (struct page *page = &model->pages[first]; page < &model->pages[first + count]; page++) {
        if (action < 2)
            *page = (struct page){action == 0, action == 0 ? access : 0, 0};
        else if (action == 2 && all_mapped)
            page->access = access;
    }
    check_search(model, count);
}

static void random_changes_agree_with_the_model(void **)
{
    struct model model = {.memory = gp_memory_create(gp_arch_by_name("mips"), nullptr),
                          .random = 1};
    for (unsigned i = 0; i < STEPS; i++) {
        step(&model);
        for (unsigned index = 0; index < PAGES; index++) {
            const struct page *page = &model.pages[index];
            uint64_t contents = 0;
            enum gp_trap_kind refusal = page->mapped ? GP_TRAP_PROTECTED : GP_TRAP_UNMAPPED;
            assert_int_equal(gp_memory_check(model.memory, address_of(index), GP_WRITE),
                             page->access & GP_WRITE ? GP_TRAP_NONE : refusal);
            assert_int_equal(gp_memory_get(model.memory, address_of(index), 1, &contents),
                             page->access != 0);
            assert_int_equal(contents, page->access ? page->contents : 0);
        }
    }
    gp_memory_destroy(model.memory);
}

static void no_address_reaches_outside(void **)
{
    for (const struct gp_arch *const *arch = gp_arches; *arch; arch++) {
        struct gp_memory *memory = gp_memory_create(*arch, nullptr);
        uint64_t last = gp_memory_size(memory) - GP_PAGE_SIZE;
        struct gp_mapping top = {last, 2 * GP_PAGE_SIZE, GP_READ | GP_WRITE, .descriptor = -1};
        assert_int_equal(gp_memory_map(memory, &top), -ENOMEM);
        top.size = GP_PAGE_SIZE;
        assert_int_equal(gp_memory_map(memory, &top), 0);
        assert_int_equal(gp_memory_extent(memory, last + 1, UINT64_MAX, GP_READ), GP_PAGE_SIZE - 1);
        assert_null(gp_memory_at(memory, last, GP_PAGE_SIZE + 1, GP_READ));
        assert_null(gp_memory_at(memory, UINT64_MAX, 2, GP_READ));
        assert_false(gp_memory_patch(memory, UINT64_MAX - 1, "text", 4));
        gp_memory_destroy(memory);
    }
}

static bool map_and_split(void *)
{
    struct gp_memory *memory = gp_memory_create(gp_arch_by_name("arm"), nullptr);
    struct gp_mapping range = {FIRST, 8 * GP_PAGE_SIZE, GP_READ, .descriptor = -1};
    bool worked =
        memory && !gp_memory_map(memory, &range) &&
        !gp_memory_protect(memory, address_of(1), GP_PAGE_SIZE, 0) &&
        !gp_memory_remap(memory, address_of(4), GP_PAGE_SIZE, address_of(20), 2 * GP_PAGE_SIZE);
    gp_memory_destroy(memory);
    return worked;
}

static void a_failed_allocation_is_an_error(void **)
{
    assert_true(fail_each_allocation(map_and_split, nullptr) > 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_changes_agree_with_the_model),
        cmocka_unit_test(no_address_reaches_outside),
        cmocka_unit_test(a_failed_allocation_is_an_error),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
