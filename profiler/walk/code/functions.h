/* A file's functions and their frames, found from its code.
 *
 * The code is cut into spans, each of which starts with a function. Where a symbol or a table says
 * how long that is, it is the span's only one. Elsewhere spans start where calls go, and are swept
 * from the start for the functions that nothing calls directly. A span is swept as far as questions
 * require, always in the same order, so no answer depends on those before it. */
#pragma once

#include "profiler/walk/code/flow.h"

struct gp_module;

/* What one analysis reached: a function, or code of one that its entry does not lead to. */
struct gp_part {
    uint64_t function;
    bool is_doubtful, returns;
    bool is_stray; /* it does not behave as a function that was called */
    GP_ARRAY(struct gp_stretch) stretches;
    GP_ARRAY(struct gp_call_site) calls;
};

struct gp_code_span {
    struct gp_table_entry entry;
    uint64_t start, end;
    uint8_t mode;
    bool is_sized, knows_mode;
    GP_ARRAY(struct gp_part) parts;
    struct gp_sweep *sweep; /* while it is under way */
    uint64_t swept;         /* everything below this has been looked at */
};

struct gp_functions {
    struct gp_table spans;
    GP_ARRAY(uint64_t) boundaries; /* between unsized spans, in order; see boundaries.c */
};

struct gp_code_answer {
    const struct gp_rule *rule;     /* or NULL */
    const struct gp_rule *frame;    /* the same, or one that lacks only its return address */
    const struct gp_rule *if_taken; /* see gp_stretch */
    uint16_t taken_when;
    bool is_doubtful, is_stray, has_other_sp;
    uint64_t function;
};

/* What the code says of an instruction, or of the call before a return address, by its code
 * address. The module's steps must be ready. False if no function reaches it. */
bool gp_functions_ask(struct gp_module *module, uint64_t pc, bool after_call,
                      struct gp_code_answer *answer);
/* The start of the function that holds any byte; false outside the code. */
bool gp_functions_start(struct gp_module *module, uint64_t address, uint64_t *start);
/* Whether the file's entry point leads to a byte without a call. */
bool gp_functions_at_entry(struct gp_module *module, uint64_t address);
uint64_t gp_functions_end(struct gp_module *module, uint64_t start);
/* The first return address after `pc` in the function that holds a byte, or 0. */
uint64_t gp_functions_next_call(struct gp_module *module, uint64_t address, uint64_t pc);
void gp_functions_free(struct gp_functions *functions);

/* ---- boundaries.c --------------------------------------------------------------------------- */

/* Sets the bounds, mode and is_sized of the span that holds an address; false if there is none. */
bool gp_find_span(struct gp_module *module, uint64_t address, struct gp_code_span *span);
bool gp_is_inside_sized(const struct gp_module *module, uint64_t address);
/* Whether a span starts here, as far as one that is sized, or one that is not, can know. */
bool gp_is_boundary(struct gp_module *module, uint64_t address, bool from_sized);

/* ---- sweep.c -------------------------------------------------------------------------------- */

/* Moves span->swept on, perhaps adding a part. False if memory is short. */
bool gp_sweep_on(struct gp_module *module, struct gp_code_span *span);
void gp_sweep_free(struct gp_sweep *sweep);
