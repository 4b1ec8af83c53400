#pragma once

#include "arch/arm64/registers.h"
#include "arch/linux_abi.h"

extern const struct gp_linux_abi gp_arm64_linux_abi;
extern const struct gp_call_names gp_arm64_call_names[];
extern const struct gp_signals_abi gp_arm64_signals;
