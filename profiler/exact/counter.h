/* Exact counts, by instruction and calling context.
 *
 * A site is an instruction, as the call tree numbers them. A path is a chain of call sites. A unit
 * is a function, whose blocks are numbered as they first run: their slots. A tally has a counter
 * for each slot of one unit on one path, so all that a block does is `tally->counts[slot]++`. */
#pragma once

#include "profiler/call_tree.h"
#include "profiler/selection.h"
#include "profiler/shadow/shadow.h"

/* The instructions of a block, or of as much of one as has run. */
struct gp_slot {
    struct gp_table_entry entry;
    uint32_t number, count;
    gp_id sites[];
};

struct gp_unit {
    const struct gp_code *code; /* the key; the call tree retains it */
    uint64_t start;
    GP_ARRAY(struct gp_slot *) slots;
    bool is_recursive; /* it has been twice on one path */
};

struct gp_tally {
    uint32_t unit; /* as gp_note.unit */
    uint32_t size;
    uint64_t *counts;
};

struct gp_path {
    gp_id parent; /* 0 at a thread's root */
    gp_id
        site; /* at a root, the thread's id in the profile, times GP_STATE_COUNT, plus its state */
    gp_id unit;
    gp_id alias;       /* the path that it is counted on: another, if recursion has been folded */
    uint64_t unit_set; /* a hash of the distinct units from the root to here */
    uint32_t unit_count : 31;
    bool is_coarse : 1; /* it has been folded since its site became crowded */
    gp_id folded_site;  /* 0 outside recursion */
};

/* A function's first instruction on one path. */
struct gp_entrance {
    gp_id path, site;
    uint64_t calls;
    struct gp_tally *tally;
    bool starts_region;
};

/* The first path with this key, on which later ones are counted. */
struct gp_fold {
    uint64_t units;
    gp_id anchor, site;
    gp_id path;
};

struct gp_folded_site {
    gp_id site;
    uint32_t folds, tallies;
    bool is_crowded;
};

struct gp_placed_tally {
    gp_id path, unit;
    struct gp_tally *tally;
};

struct gp_counted_thread {
    uint32_t number;
    uint32_t open_regions; /* of the guest's own making */
    uint64_t peak;         /* its greatest use of a stack, in bytes */
    gp_id peak_path, peak_site;
    /* Retained. It becomes a site only at the end, or the order of sites would depend on where the
     * engine cut blocks. */
    struct gp_code_point peak_point;
};

/* From a call to its entrance, with a copy of what is needed at once. */
struct gp_cached_call {
    alignas(64) const struct gp_point *target;
    uint64_t call;
    gp_id from;
    uint32_t generation;
    gp_id id, path;
    struct gp_tally *tally;
    uint64_t calls; /* that the entrance has yet to be told of */
    bool starts_region;
};

enum { GP_CALL_CACHE_SIZE = 1 << 15 };

struct gp_counter {
    struct gp_tally *tally; /* the last block's, or `nowhere` */
    struct gp_shadow *shadow;
    uint32_t unit_base;  /* gp_note.unit is this plus the unit's id; also gp_stack.counted_by */
    uint32_t generation; /* of the code map, for the cache */
    struct gp_tally nowhere;

    struct gp_call_tree tree;
    struct gp_table slots;
    GP_SET(struct gp_unit) units;
    GP_SET(struct gp_path) paths;
    GP_SET(struct gp_entrance) entrances;
    GP_SET(struct gp_fold) folds;
    GP_SET(struct gp_folded_site) folded_sites;
    GP_SET(struct gp_placed_tally) tallies;
    GP_SET(struct gp_counted_thread) threads;

    struct gp_selection region;
    struct gp_shadow_listener listener;
    struct gp_observer observer;

    struct gp_cached_call cache[GP_CALL_CACHE_SIZE];
};

/* For a call that adds nothing to the path. */
#define GP_NO_CALL UINT64_MAX

/* The one place where a call can be cached. */
static inline struct gp_cached_call *gp_cached_call(struct gp_counter *counter, gp_id from,
                                                    uint64_t call, const struct gp_point *target)
{
    const uint64_t spread = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (((uint64_t)from << 32) + (call << 8) + (uintptr_t)target) * spread;
    return &counter->cache[hash / (UINT64_MAX / GP_CALL_CACHE_SIZE + 1)];
}

static inline bool gp_is_cached(const struct gp_counter *counter,
                                const struct gp_cached_call *cached, gp_id from, uint64_t call,
                                const struct gp_point *target)
{
    return cached->target == target && cached->call == call && cached->from == from &&
           cached->generation == counter->generation;
}

/* ---- blocks.c: for the shadow stack's observer, and the last for the listener. ---- */

void gp_counter_block(void *context, struct gp_block *block);
/* Only while the counter is the one listener. */
void gp_counter_quiet_block(void *context, struct gp_block *block, uint64_t sp);
void gp_counter_cut_short(void *context, struct gp_block *block, unsigned executed);

/* ---- paths.c. Each returns 0, or NULL, if memory is short. ---- */

gp_id gp_counter_site(struct gp_counter *counter, uint64_t pc);
gp_id gp_counter_unit(struct gp_counter *counter, uint64_t pc);
gp_id gp_counter_root(struct gp_counter *counter);
/* The path of an activation whose caller's is `parent`. */
gp_id gp_counter_path(struct gp_counter *counter, gp_id parent, uint64_t call);
struct gp_tally *gp_counter_tally(struct gp_counter *counter, gp_id path, gp_id unit);
/* The slot of a block's first `count` instructions. */
struct gp_slot *gp_counter_slot(struct gp_counter *counter, gp_id unit,
                                const struct gp_block *block, unsigned count);

/* ---- totals.c ---- */

/* For gp_call_tree.add_nodes. */
void gp_counter_add_nodes(void *context, const gp_id *location_of);
/* Frees the tables, but not the tree. */
void gp_counter_clear(struct gp_counter *counter);
