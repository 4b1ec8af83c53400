#pragma once

#include "arch/unicorn_port.h"

unsigned gp_mips_find_trap(const struct gp_arch *arch, enum gp_trap_kind kind,
                           const struct gp_trap_site *site);
