/* A function's parameters and result, from DWARF. For gp_symbols_describe(). */
#pragma once

#include <elfutils/libdw.h>
#include <guestprof/guestprof.h>

void gp_read_prototype(Dwarf_Die *function, gp_callee *callee);
