/* Instructions, lifted once and cut down to what can bear on a frame. */
#pragma once

#include "arch/lifter.h"
#include "base/set.h"

/* The code to be read: a file's, by its addresses as linked, or a guest's memory. */
struct gp_code_source {
    void *context;
    /* Copies up to `size` bytes and returns how many. */
    size_t (*read)(void *context, uint64_t address, uint8_t *bytes, size_t size);
    /* Whether another function is known to start at an address without mode bits. */
    bool (*starts_function)(void *context, uint64_t address);
    /* Whether the address is known to be inside one, past its start. */
    bool (*is_inside_function)(void *context, uint64_t address);
    /* The symbol that starts there, or NULL. */
    const char *(*name_at)(void *context, uint64_t address);
};

struct gp_step {
    uint64_t pc;          /* the key, with mode bits */
    uint64_t destination; /* of a direct jump or call */
    /* At a function's entry: what gp_callee_return() said during this analysis. */
    uint32_t analysis;
    int32_t callee_return;
    uint32_t next; /* the step after it, once that has been asked for */
    uint32_t first_op;
    uint32_t condition; /* the same for instructions on one condition; 0 if it always runs */
    uint32_t bound;     /* if it compares: how many numbers pass its unsigned test, or 0 */
    uint16_t runs_when; /* if guarded: a bit for each setting of the flags under which it runs */
    uint8_t op_count;
    uint8_t target;      /* the value that it jumps to, or GP_IR_NONE */
    uint8_t forced_mode; /* mode bits that it then adds */
    uint8_t length, state, next_state;
    enum gp_flow flow;
    bool guarded; /* the condition is on all its effects, not just its jump */
    bool direct, delay_slot, annuls_slot, undecoded;
    bool compares, sets_sp;
    bool is_padding; /* it does nothing at all */
};

/* Most instructions occur many times, so each encoding is lifted once, with addresses as distances.
 */
struct gp_encoding {
    uint8_t bytes[GP_LONGEST_INSTRUCTION + 1];
    uint64_t place; /* the pc's low bits, or all of them where the distances do not carry over */
    uint32_t length_and_state; /* the last of the key */
    bool needs_whole_place;
    struct gp_step step;
};

struct gp_steps {
    const struct gp_arch *arch;
    struct gp_decoder *decoder;
    struct gp_code_source source;
    GP_SET(struct gp_step) all;
    GP_SET(struct gp_encoding) encodings;
    GP_ARRAY(struct gp_ir_op) ops; /* a step's start with a placeholder, as in the IR */
    uint32_t analysis;             /* counts them */
    bool out_of_memory;
};

enum { GP_STEP_MAX_OPS = 160 };

/* Forgets all steps, and reads from here on from this source. False if memory is short. */
bool gp_steps_restart(struct gp_steps *steps, const struct gp_arch *arch,
                      const struct gp_code_source *source);
void gp_steps_free(struct gp_steps *steps);

/* The number in `all` of the step at a code address; 0 if memory is short. `state` is gp_cpu's. */
uint32_t gp_step_at(struct gp_steps *steps, uint64_t pc, unsigned state);

/* The same for the instruction that follows a step. */
uint32_t gp_step_after(struct gp_steps *steps, uint32_t number);

/* An integer from the source; false if it is not all there. */
bool gp_steps_get(struct gp_steps *steps, uint64_t address, unsigned size, uint64_t *value);

/* The number of the call that lies just before a code address and returns to it, or 0. */
uint32_t gp_call_before(struct gp_steps *steps, uint64_t pc);
