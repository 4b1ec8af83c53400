#pragma once

#include "arch/ia32/registers.h"
#include "arch/linux_abi.h"

extern const struct gp_linux_abi gp_ia32_linux_abi;
extern const struct gp_call_names gp_ia32_call_names[];
extern const struct gp_signals_abi gp_ia32_signals;
