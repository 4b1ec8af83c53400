#pragma once

#include "emu/memory.h"

/* A byte for each page: its gp_access bits, and this. */
enum { GP_PAGE_MAY_BE_PAST_END = 8 };

struct gp_memory {
    const struct gp_arch *arch;
    uint8_t *base;
    uint64_t size, fence;
    uint8_t *pages;
    struct gp_ranges regions;
    long host_mappings; /* at most: one for each region, and for each gap after one */
    bool data_is_limited;
    struct gp_memory_watcher watcher;
    /* The last search for space found no gap of `size` between `above` and `high`. */
    struct {
        uint64_t above, high, size;
    } searched;
};

int gp_host_protection(unsigned access);
