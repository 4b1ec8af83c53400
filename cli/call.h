/* --call FUNCTION[,ARG...] */
#pragma once

#include "cli/cli.h"

/* Starts as zeros, for no --call. */
struct call {
    char *text;
    const char *returns; /* of --returns */
    gp_callee callee;
    gp_number arguments[GP_MOST_ARGUMENTS], result;
};

/* Its input is a struct call. */
extern const struct argp call_argp;

/* Once start-up code has run: finds the function and puts its arguments in the guest, or fails. */
void prepare_call(struct call *call, gp_machine *machine, const char *path);
/* Once it has returned and nothing is counting: flushes the guest's output, and prints the result.
 */
void finish_call(const struct call *call, gp_machine *machine);
