/* Follows straight-line code with a set of facts, and reports where control may go. Delay slots,
 * conditional instructions, calls, and calls that only fetch the pc are all dealt with here. */
#pragma once

#include "profiler/walk/code/callee.h"
#include "profiler/walk/code/facts.h"

struct gp_tracer {
    struct gp_evaluator evaluator;
    void *context;

    /* Before each instruction. False ends the trace, except in a delay slot. */
    bool (*arrive)(void *context, uint32_t step, bool in_slot, const struct gp_facts *facts);
    /* After each, with the evaluator's findings. */
    void (*evaluated)(void *context);
    /* A jump or a return, with the facts as it is taken. */
    void (*jump)(void *context, const struct gp_step *step, struct gp_fact target,
                 const struct gp_facts *facts);
    /* A call, with the facts as its callee runs; they may be changed. `popped` is what
     * gp_callee_return() says. The trace does not go on past it. */
    void (*call)(void *context, const struct gp_step *step, uint64_t return_address, int popped,
                 struct gp_facts *facts);

    /* For `arrive`, after a conditional instruction that has moved sp: the facts if that ran, and
     * its gp_step.runs_when. The others are for if it did not. NULL elsewhere. */
    const struct gp_facts *if_taken;
    uint16_t taken_when;
};

/* Changes the facts as it goes. */
void gp_trace(struct gp_tracer *tracer, uint64_t pc, struct gp_facts *facts);
