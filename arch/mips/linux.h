#pragma once

#include "arch/linux_abi.h"
#include "arch/mips/registers.h"

extern const struct gp_linux_abi gp_mips_linux_abi;
extern const struct gp_call_names gp_mips_call_names[];
extern const struct gp_signals_abi gp_mips_signals;

bool gp_mips_serve_trap(const struct gp_kernel_port *port, const struct gp_trap *trap,
                        struct gp_cpu *cpu, struct gp_trap_signal *signal);
