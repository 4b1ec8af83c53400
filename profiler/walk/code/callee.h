/* What a caller's analysis needs to know of a callee, without analysing that too. */
#pragma once

#include "profiler/walk/code/steps.h"

enum {
    GP_POPPED_UNKNOWN = -1,
    GP_NEVER_RETURNS = -2,
    GP_HAS_RETURNED = -3, /* from the tracer, which has run it in place */
};

/* How many bytes of arguments the function at a code address pops, or one of the above. */
int gp_callee_return(struct gp_steps *steps, uint64_t pc);
int gp_unknown_callee(const struct gp_arch *arch);

/* Whether a call must be one that never returns, since another function comes after it. */
bool gp_call_ends_function(struct gp_steps *steps, uint64_t return_address);
