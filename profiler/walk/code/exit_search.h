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

enum gp_exit_options {
    GP_AFTER_CALL = 1,   /* the pc is a return address */
    GP_JUMP_RETURNS = 2, /* guess that an indirect jump is a return instead, as longjmp's is */
    GP_POPS_ANY = 4,     /* it may pop a count of arguments that is known only as it runs */
};

enum gp_exit_found gp_search_for_exit(struct gp_steps *steps, uint64_t pc, unsigned options,
                                      struct gp_rule *rule);
