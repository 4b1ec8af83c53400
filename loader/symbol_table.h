/* Every name that an ELF file gives to code, before the best are chosen. */
#pragma once

#include "loader/sections.h"
#include "loader/symbols.h"

struct gp_alias {
    struct gp_symbol symbol;
    uint64_t reach;  /* the end of its section if its table is complete, else its start */
    uint8_t binding; /* STB_GLOBAL and so on */
};

struct gp_symbol_table {
    const struct gp_sections *sections;
    GP_ARRAY(struct gp_alias) aliases;
    GP_ARRAY(char *) made_names;
    Elf_Data *dynamic_symbols, *dynamic_names;
};

/* Fills a table that has only `sections` set. False if memory is short; free it either way. */
bool gp_symbol_table_read(struct gp_symbol_table *table);
void gp_symbol_table_free(struct gp_symbol_table *table);

/* For plt.c. */
const char *gp_symbol_string(const Elf_Data *names, const GElf_Sym *symbol);
bool gp_add_stub(struct gp_symbol_table *table, const char *name, uint64_t start, uint64_t reach);
bool gp_add_plt_stubs(struct gp_symbol_table *table);
