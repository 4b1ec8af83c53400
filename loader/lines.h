/* Source lines and inlined calls, from DWARF. For symbols.c, which holds a lock around it. */
#pragma once

#include "loader/sections.h"
#include "loader/symbols.h"

#include <elfutils/libdw.h>

struct gp_lines;

/* NULL if memory is short. A compilation unit is read when it is first asked about. */
struct gp_lines *gp_lines_create(struct gp_sections *sections, const struct gp_symbols *symbols);
void gp_lines_destroy(struct gp_lines *lines);
/* Appends what gp_symbols_lines() gives. */
bool gp_lines_find(struct gp_lines *lines, uint64_t address, struct gp_source_lines *found);
/* The entry of the function that starts here, until the next call; or NULL. */
Dwarf_Die *gp_lines_function(struct gp_lines *lines, uint64_t address);
uint64_t gp_lines_next_row(struct gp_lines *lines, uint64_t address);
