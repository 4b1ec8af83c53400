/* What we know of the blocks that Unicorn has run. */
#pragma once

#include "base/table.h"
#include "emu/observer.h"

enum { GP_BLOCK_SLOTS = 1 << 16, GP_BLOCK_WAYS = 2, GP_NOT_REFUSED = UINT16_MAX };

struct gp_known_block {
    struct gp_table_entry entry;
    uint64_t key;
    uint64_t runs;
    uint64_t signature, sources; /* see gp_aot_seed */
    struct gp_block block;
    struct gp_known_block *next_in_page;
    const bool *bound;    /* for each instruction: Unicorn cannot stop before it */
    const uint8_t *syncs; /* for each instruction: gp_sync bits. NULL if none has any */
    uint16_t refused;     /* the index of the first instruction that Unicorn must not run */
    bool stood_in;        /* we run that one, rather than trap */
    uint8_t first_state;  /* gp_cpu.state, if the first instruction is bound */
    bool repeats;         /* it is one instruction: see gp_unicorn_port.repeats */
    bool may_change;      /* it lies in memory that can be written */
    bool ends_in_branch;  /* whose delay slot is in the next block */
    /* Translation. */
    bool has_entry;

    bool given_up;
    int32_t credit; /* what entering translated code here has saved of late, in instructions */
    uint8_t storage[];
};

struct gp_blocks {
    /* The blocks that need nothing but counting, by a hash of their address. */
    struct gp_block_slot {
        uint64_t key;
        struct gp_known_block *block;
    } *slots;
    struct gp_table all; /* by key */
    struct gp_ranges
        pages; /* those that code was fetched from, each with the blocks that start in it */
    struct gp_decoder *decoder;
    struct gp_decoder *lifting_decoder; /* with detail; only if the port knows of flaws */
    unsigned drops; /* so that a caller can tell if a block may have been freed */
};

static inline uint64_t gp_block_key(uint64_t address, uint32_t size)
{
    return address | (uint64_t)size << 48;
}

/* The first of the address's slots, which has the block that came last. */
static inline struct gp_block_slot *gp_block_slot(const struct gp_blocks *blocks, uint64_t address)
{
    return &blocks->slots[address / 4 * GP_BLOCK_WAYS % GP_BLOCK_SLOTS];
}

static inline uint64_t gp_block_address(const struct gp_known_block *known)
{
    return known->key & ((UINT64_C(1) << 48) - 1);
}

struct gp_engine;

bool gp_blocks_create(struct gp_engine *engine);
void gp_blocks_destroy(struct gp_engine *engine);
/* The block that is about to run; NULL if memory is short. */
struct gp_known_block *gp_blocks_learn(struct gp_engine *engine, uint64_t address, uint32_t size);
/* A key of 0 only saves looking the block up. */
void gp_blocks_give_slot(struct gp_blocks *blocks, struct gp_known_block *known, uint64_t key);
void gp_blocks_take_slot(struct gp_blocks *blocks, const struct gp_known_block *known);
void gp_blocks_clear_slots(struct gp_blocks *blocks);
/* Records that Unicorn may hold translations of a page; false if memory is short. */
bool gp_blocks_note_fetch(struct gp_blocks *blocks, uint64_t address);
bool gp_blocks_was_fetched(const struct gp_blocks *blocks, uint64_t address);
/* Drops our blocks that overlap a range, and Unicorn's translations. */
void gp_blocks_forget(struct gp_engine *engine, uint64_t start, uint64_t end);
/* Drops only the translations. */
void gp_blocks_retranslate(struct gp_engine *engine, uint64_t start, uint64_t end);

/* The offset in a block of one of its instructions, and the index of the one at an offset. */
unsigned gp_block_offset(const struct gp_block *block, unsigned index);
unsigned gp_block_index(const struct gp_block *block, uint64_t offset);
