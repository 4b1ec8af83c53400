/* Decides what to translate, and how to cut it into host functions and units.
 *
 * A run is the instructions from a branch's target, or from after a branch, up to the next branch:
 * what Unicorn makes a block of. Runs overlap where code falls into a label. A host function starts
 * at its root, and holds the runs that are only reached through that. Where the guest seldom comes
 * from outside, as after a call or at the head of a loop, it has slower side entries. */
#pragma once

#include "base/array.h"
#include "base/random.h"
#include "emu/aot/code.h"

/* A block that Unicorn has run. */
struct gp_aot_seed {
    uint64_t pc, end;
    uint64_t runs;    /* 0 if it has an entry already */
    uint64_t sources; /* the gp_aot_signature() of each block that led to it */
    bool wanted;      /* the rest are only translated to keep the wanted ones together */
    bool is_old;      /* an earlier unit has it, and leaves it only for that unit or an entry */
};

/* Three bits that stand for the block that ends at an address, as in a Bloom filter. */
static inline uint64_t gp_aot_signature(uint64_t end)
{
    uint64_t hash = gp_random(&end), one = 1;
    return one << hash % 64 | one << hash / 64 % 64 | one << hash / 4096 % 64;
}

struct gp_aot_run {
    struct gp_table_entry entry;
    uint64_t pc, end;
    unsigned count;
    const struct gp_instruction *branch; /* NULL if it ends without one */
    const struct gp_instruction *stop; /* what it ends before or at, if that cannot be translated */
    uint64_t runs, sources, known_sources;

    bool wanted, is_old;
    bool ends_old;     /* an old run ends where this starts */
    bool only_follows; /* the guest has only come from the block that ends here */
    bool planned, is_root, is_entry, on_path;
    bool is_jumped_to; /* and not only called or returned to */
    bool is_exclusive; /* it may finish an exclusive pair, so no other engine may lead into it */
    unsigned ways_in;  /* from planned runs */
    unsigned unit;
    struct gp_aot_run *root;
    struct gp_aot_run *next_in_function;
};

struct gp_aot_plan {
    struct gp_aot_code *code;
    struct gp_table known;
    GP_ARRAY(struct gp_aot_run *) runs; /* the planned ones, by address */
    unsigned unit_count;
};

/* Seeds that are not wanted are taken if a planned run leads to them and they ran `least_runs`
 * times. False if memory is short. */
bool gp_aot_plan(struct gp_aot_plan *plan, struct gp_aot_code *code,
                 const struct gp_aot_seed *seeds, size_t seed_count, uint64_t least_runs);
void gp_aot_plan_free(struct gp_aot_plan *plan);

/* NULL if nothing is known of the address. */
struct gp_aot_run *gp_aot_known_run(const struct gp_aot_plan *plan, uint64_t pc);
/* Whether it is short and leads nowhere known, so that it can be copied to wherever it is needed.
 */
bool gp_aot_is_stub(const struct gp_aot_run *run);
/* What a run calls, if that is a stub: in the PLT, or a tiny function. */
struct gp_aot_run *gp_aot_inlined_callee(struct gp_aot_plan *plan, const struct gp_aot_run *run);
static inline bool gp_aot_is_side_entry(const struct gp_aot_run *run)
{
    return run->is_entry && !run->is_root && !run->is_exclusive;
}
/* Whether only one branch leads to it, so that its code can simply follow that branch's. */
static inline bool gp_aot_is_continuation(const struct gp_aot_run *run)
{
    return run->ways_in == 1 && !run->is_entry && !run->is_root;
}
/* Whether its branch is a call that should be a host call too. */
bool gp_aot_calls(const struct gp_aot_run *run);
