/* Runs one instruction from its IR, where no engine can. */
#pragma once

#include "arch/bare_abi.h"
#include "arch/ir.h"

/* The cpu's pc is already past the instruction. False if the bus faults, the instruction defers, or
 * it does more than integer arithmetic and moves; the cpu may then be half changed. */
bool gp_interpret(const struct gp_instruction *ir, const struct gp_bus *bus, struct gp_cpu *cpu);
