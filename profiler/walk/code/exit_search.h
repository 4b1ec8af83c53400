/* Finds a frame by following the code from an instruction to where its function returns. This needs
 * to know nothing of where the function starts, and so serves for generated code too. */
#pragma once

#include "profiler/walk/code/steps.h"
#include "profiler/walk/rule.h"

enum gp_exit_found {
    GP_EXIT_NONE,
    GP_EXIT_GUESSED, /* it takes an indirect jump for a tail call, which may be a jump table */
    GP_EXIT_CERTAIN,
};

/* The pc is a return address if `after_call` is set. */
enum gp_exit_found gp_search_for_exit(struct gp_steps *steps, uint64_t pc, bool after_call,
                                      struct gp_rule *rule);
