/* What the shadow stack knows of a guest's code: functions, the points that control arrives at, and
 * how each block ends. */
#pragma once

#include "arch/lifter.h"
#include "base/table.h"
#include "emu/machine.h"
#include "loader/symbols.h"

/* One function of one mapping of a file. A region of generated code counts as one. It lives as long
 * as the machine. */
struct gp_function {
    struct gp_table_entry entry;
    struct gp_function_key {
        struct gp_file *file; /* NULL for generated code */
        uint64_t bias;
        uint64_t start; /* a guest address, without mode bits */
    } key;
    /* NULL in stripped code, where the walker says where functions start. That serves to count and
     * name them; the shape of the stack rests on symbols alone. */
    const struct gp_symbol *symbol;
};

/* An address at which a block starts. It lives as long as the program. */
struct gp_point {
    struct gp_table_entry entry;
    uint64_t pc; /* with mode bits */
    struct gp_function *function;
    /* How far sp was below the frame's own when a call last returned here, or 0. This is how a
     * longjmp to here finds its frame. */
    uint64_t frame_size;
    bool is_entry; /* a function starts here, or a call has come here */
};

static inline bool gp_is_named_entry(const struct gp_point *point)
{
    return point->is_entry && point->function->symbol;
}

enum gp_transfer_kind : uint8_t {
    GP_TRANSFER_NONE,
    GP_TRANSFER_DIRECT_JUMP,
    GP_TRANSFER_INDIRECT_JUMP,
    GP_TRANSFER_CALL,
    GP_TRANSFER_RETURN,
};

/* How a block ends, by its opcodes. */
struct gp_transfer {
    bool eventful; /* the next block has to look at this, wherever it starts */
    enum gp_transfer_kind kind;
    bool conditional, direct;
    bool is_plain;    /* it is routine, and does not replace sp */
    bool is_routine;  /* it has no link, and does not await its slot */
    bool awaits_slot; /* the block was cut before the delay slot */
    bool replaces_sp; /* somewhere in the block, sp changes by other than a constant */
    uint16_t popped;  /* bytes of arguments that a return takes off the stack */
    uint64_t source;  /* the code address of the branch */
    uint64_t next;    /* of what follows the block and its delay slot */
    uint64_t link;    /* a constant that the block puts in the link register, or 0 */
    uint64_t replaced_at;
    struct gp_function *function; /* that holds the branch */
    struct gp_block *block;       /* NULL in a copy */
};

/* gp_block.note */
struct gp_note {
    struct gp_transfer transfer; /* first, so that a note can stand for it */
    bool starts_function;
    uint32_t unit, slot; /* for exact counting */
    struct gp_point *point;
    uint64_t dip, dip_at; /* how far below its first value sp gets, and at which instruction */
};

/* Whether the block needs looking at however control comes to it. */
static inline bool gp_note_is_eventful(const struct gp_note *note)
{
    return note->starts_function || note->dip;
}

struct gp_atlas {
    gp_machine *machine;
    struct gp_decoder *decoder;
    struct gp_table functions, points;
};

/* Each returns NULL if memory is short. */
struct gp_function *gp_atlas_function(struct gp_atlas *atlas, uint64_t pc);
struct gp_point *gp_atlas_point(struct gp_atlas *atlas, uint64_t pc);
/* The caller frees it. */
struct gp_note *gp_atlas_note(struct gp_atlas *atlas, struct gp_block *block);

/* Forgets the points, for a new program. */
void gp_atlas_reset(struct gp_atlas *atlas);
void gp_atlas_free(struct gp_atlas *atlas);
