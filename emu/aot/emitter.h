/* Writes a planned unit as C. Only numbers and our own words reach the text. */
#pragma once

#include "emu/aot/abi.h"
#include "emu/aot/plan.h"

#include <stdio.h>

/* One unit, less the prelude. Returns false if memory is short. */
bool gp_aot_emit_unit(struct gp_aot_plan *plan, unsigned unit, FILE *out);
/* What must come before it. */
void gp_aot_emit_prelude(const struct gp_aot_code *code, FILE *out);

/* ---- Between the emitter's own files ---- */

typedef uint32_t gp_node;

/* An IR operation whose operands are nodes. One without effects is written when first used, and so
 * only on the paths that need it. */
struct gp_aot_node {
    struct gp_ir_op op;
    gp_node a, b, c;
    enum gp_value_kind { GP_SCALAR, GP_VECTOR, GP_EXTENDED } kind;
    uint8_t size;      /* a scalar's bytes above these are 0 */
    unsigned scope;    /* the depth of braces at which its variable exists; 0 if it has none */
    bool near_memory;  /* it is an address within a guard's width of guest memory */
    unsigned accessed; /* the depth of braces in which an access next to it has worked, or 0 */
};

/* What is known of the guest's registers at a point in a run. */
struct gp_aot_registers {
    gp_node value[GP_REGISTER_COUNT];
    uint64_t unstored; /* flags that have a value, but not yet in the gp_cpu */
};

struct gp_aot_emitter {
    struct gp_aot_plan *plan;
    struct gp_aot_code *code;
    FILE *out;
    GP_ARRAY(struct gp_aot_node) nodes;
    const struct gp_aot_run *root; /* of the function at hand */
    unsigned taken_percent;        /* of the branch at hand */
    unsigned scope;
    struct gp_aot_registers registers;
    char at[48]; /* the prelude's AT, for the instruction at hand */
    bool fixed_place;
};

/* emit_condition.c */
/* Returns an earlier node that equals a new one, if it knows of one; or may rewrite the new one. */
gp_node gp_emit_simpler(const struct gp_aot_emitter *emitter, struct gp_aot_node *node);

/* emit_value.c */
gp_node gp_emit_node(struct gp_aot_emitter *emitter, const struct gp_ir_op *op, gp_node a,
                     gp_node b, gp_node c);
/* Writes a statement after the variables that it needs. In the text, $a and $b stand for the two
 * nodes and $@ for where the guest is; then printf formats it. */
[[gnu::format(printf, 4, 5)]] void gp_emit(struct gp_aot_emitter *emitter, gp_node a, gp_node b,
                                           const char *format, ...);
void gp_emit_now(struct gp_aot_emitter *emitter, gp_node index);
void gp_emit_open(struct gp_aot_emitter *emitter);
void gp_emit_close(struct gp_aot_emitter *emitter);
const char *gp_emit_type(const struct gp_ir_op *op);

/* emit_instruction.c */

/* The pin that holds a register, or -1. */
int gp_aot_pin_of(const struct gp_aot_code *code, unsigned reg);

/* Braces round what only runs if a condition holds. */
struct gp_aot_guard {
    unsigned depth; /* 0 if there are none */
    struct gp_aot_registers before;
};
void gp_emit_open_guard(struct gp_aot_emitter *emitter, const struct gp_instruction *ir,
                        gp_node condition, struct gp_aot_guard *guard);
void gp_emit_close_guard(struct gp_aot_emitter *emitter, const struct gp_instruction *ir,
                         struct gp_aot_guard *guard);

struct gp_aot_jump {
    gp_node target, condition;
};
/* Writes all of an instruction but its jump, and leaves its guard open. `restart` is where Unicorn
 * would take over: the instruction itself, or the branch of its delay slot. */
struct gp_aot_jump gp_emit_instruction(struct gp_aot_emitter *emitter,
                                       const struct gp_instruction *ir,
                                       const struct gp_instruction *restart,
                                       struct gp_aot_guard *guard);
/* Stores those of these flags that are not yet stored. */
void gp_emit_store_flags(struct gp_aot_emitter *emitter, uint64_t flags);
