/* An ordered set of address ranges that do not overlap. An item starts with a gp_range. Zero is an
 * empty set. */
#pragma once

#include <bsd/sys/tree.h>
#include <stdint.h>

struct gp_range {
    uint64_t start, end; /* end is exclusive */
    RB_ENTRY(gp_range) links;
};

RB_HEAD(gp_ranges, gp_range);

/* The item must be non-empty and overlap no other. Its bounds may change later, within that rule.
 */
void gp_ranges_add(struct gp_ranges *ranges, void *item);
void gp_ranges_remove(struct gp_ranges *ranges, void *item);

/* Each returns an item or NULL. */
void *gp_ranges_find(const struct gp_ranges *ranges, uint64_t address);
/* The item that holds the address, else the nearest above it. */
void *gp_ranges_from(const struct gp_ranges *ranges, uint64_t address);
/* The last item that starts below the address. */
void *gp_ranges_before(const struct gp_ranges *ranges, uint64_t address);
void *gp_ranges_next(const void *item);
void *gp_ranges_previous(const void *item);
