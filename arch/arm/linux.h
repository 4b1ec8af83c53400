#pragma once

#include "arch/arm/registers.h"
#include "arch/linux_abi.h"

extern const struct gp_linux_abi gp_arm_linux_abi;
extern const struct gp_call_names gp_arm_call_names[];
extern const struct gp_signals_abi gp_arm_signals;
extern const struct gp_constant gp_arm_open_flags[]; /* arm64 has the same */
