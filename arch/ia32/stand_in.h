/* Instructions that we carry out in Unicorn's stead, since it gets them wrong. */
#pragma once

#include "arch/cpu.h"

#include <stdbool.h>

/* Whether these bytes are such an instruction. If so, and there is a cpu, runs it; pc stays as it
 * is. */
bool gp_ia32_stand_in(struct gp_cpu *cpu, const uint8_t *bytes, unsigned length);
