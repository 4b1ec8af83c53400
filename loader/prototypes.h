/* A function's parameters and result, from DWARF. */
#pragma once

#include "loader/file.h"

/* Fills in all of the callee but its address, if the function at this address (as linked) is
 * described, is not variadic, and takes and returns only scalars. */
void gp_describe_callee(struct gp_file *file, uint64_t address, gp_callee *callee);
