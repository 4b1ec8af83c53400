/* Instructions that Unicorn gets wrong, and whose IR takes the host's own instructions to run. */
#pragma once

#include "arch/cpu.h"

bool gp_ia32_stands_in(const uint8_t *bytes, unsigned length);
/* Runs such an instruction; pc stays as it is. */
void gp_ia32_stand_in(struct gp_cpu *cpu, const uint8_t *bytes, unsigned length);
