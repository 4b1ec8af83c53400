#include "base/ranges.h"

#include <stddef.h>

static int by_start(const struct gp_range *left, const struct gp_range *right)
{
    return (left->start > right->start) - (left->start < right->start);
}

// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the tree's invariants rule it out
RB_GENERATE_INTERNAL(gp_ranges, gp_range, links, by_start, [[maybe_unused]] static)

void gp_ranges_add(struct gp_ranges *ranges, void *item)
{
    RB_INSERT(gp_ranges, ranges, item);
}

void gp_ranges_remove(struct gp_ranges *ranges, void *item)
{
    RB_REMOVE(gp_ranges, ranges, item);
}

void *gp_ranges_from(const struct gp_ranges *ranges, uint64_t address)
{
    struct gp_range *best = nullptr;
    for (struct gp_range *node = RB_ROOT(ranges); node;) {
        if (node->end > address)
            best = node;
        node = node->end > address ? RB_LEFT(node, links) : RB_RIGHT(node, links);
    }
    return best;
}

void *gp_ranges_before(const struct gp_ranges *ranges, uint64_t address)
{
    struct gp_range *best = nullptr;
    for (struct gp_range *node = RB_ROOT(ranges); node;) {
        if (node->start < address)
            best = node;
        node = node->start < address ? RB_RIGHT(node, links) : RB_LEFT(node, links);
    }
    return best;
}

void *gp_ranges_find(const struct gp_ranges *ranges, uint64_t address)
{
    struct gp_range *range = gp_ranges_from(ranges, address);
    return range && range->start <= address ? range : nullptr;
}

void *gp_ranges_next(const void *item)
{
    return RB_NEXT(gp_ranges, nullptr, (struct gp_range *)item);
}

void *gp_ranges_previous(const void *item)
{
    return RB_PREV(gp_ranges, nullptr, (struct gp_range *)item);
}
