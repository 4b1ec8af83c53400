/* Readies a file's debug sections for libdw. */
#pragma once

#include "loader/sections.h"

#include <elfutils/libdw.h>

/* NULL if the file has no DWARF. */
Dwarf *gp_open_dwarf(struct gp_elf *elf);
/* Cuts off a last string that has no end, which libdw 0.188 would read past. gp_open_dwarf() does
 * this, but not for the .dwo files that libdw opens by itself. */
void gp_trim_dwarf_strings(Dwarf *dwarf);
