/* The names, source lines and inlined calls of an ELF file, from the file itself and from its
 * separate debug file. Addresses are as linked, without mode bits. Any thread may ask (but not
 * across a fork), and all answers live as long as the gp_file. */
#pragma once

#include "base/array.h"
#include "loader/file.h"

#include <string.h>

struct gp_symbol {
    uint64_t start, size;
    const char *linkage_name; /* the best of its aliases; "name@plt" for a stub */
    uint8_t mode;             /* start | mode is its code address */
    bool is_label;            /* untyped, as in assembly: perhaps not a function's start */
    bool is_resolver;         /* an ifunc: it returns the function that the name stands for */
};

/* A C library's start-up code takes a stack of its own, even if a reset handler has called it. */
static inline bool gp_is_start_up(const struct gp_symbol *symbol)
{
    return symbol && strcmp(symbol->linkage_name, "_start") == 0;
}

struct gp_source_line {
    const char *function; /* demangled; NULL if the debug information does not say */
    const char *file;     /* NULL if unknown */
    unsigned line;        /* 0 if unknown */
    const char *function_file;
    unsigned function_line; /* where the function is declared */
};

struct gp_source_lines {
    GP_ARRAY(struct gp_source_line) calls; /* the caller frees it, and may reuse it meanwhile */
};

struct gp_symbols;

/* Read at the first call and owned by the file; NULL, with the cause, if it is not an ELF file of
 * ours or memory is short. A stripped file has symbols too, only fewer. */
struct gp_symbols *gp_file_symbols(struct gp_file *file, gp_error *error);

/* The function that holds the address, or NULL: never a neighbour. Then gp_walker_function_start()
 * can tell where the function starts, and that address may have a symbol of unknown size. */
const struct gp_symbol *gp_symbols_find(const struct gp_symbols *symbols, uint64_t address);
/* All functions, in order of address. */
const struct gp_symbol *gp_symbols_all(const struct gp_symbols *symbols, size_t *count);
/* The next function after `previous` (NULL at first) with this name, by any alias, mangled or
 * demangled; NULL when there are no more. */
const struct gp_symbol *gp_symbols_named(struct gp_symbols *symbols, const char *name,
                                         const struct gp_symbol *previous);
/* Its name for people: C++ and Rust names are demangled, without parameters or hash. */
const char *gp_symbols_name(struct gp_symbols *symbols, const struct gp_symbol *symbol);

/* Where in the source an instruction is: first the innermost inlined function, then each call that
 * it was inlined through, and last the real function. Empty without debug information. False if
 * memory is short. For a return address, ask about the byte before it. */
bool gp_symbols_lines(struct gp_symbols *symbols, uint64_t address, struct gp_source_lines *lines);

/* The next address above this one that starts a row of the line table; UINT64_MAX if none does. */
uint64_t gp_symbols_next_row(struct gp_symbols *symbols, uint64_t address);
/* Fills in all of the callee but its address, if the function that starts here is described, is not
 * variadic, and takes and returns only scalars. */
void gp_symbols_describe(struct gp_symbols *symbols, uint64_t address, gp_callee *callee);

/* Whether a range in the debug or unwind information is that of a function which the linker threw
 * away. Those are left at address 0, where firmware may also have a real one. */
bool gp_symbols_discarded(const struct gp_symbols *symbols, uint64_t start, uint64_t size);

/* In hexadecimal; empty if there is none. */
const char *gp_symbols_build_id(const struct gp_symbols *symbols);

/* For gp_file_symbols() and gp_file_release(). */
struct gp_symbols *gp_symbols_create(struct gp_file *file, gp_error *error);
void gp_symbols_destroy(struct gp_symbols *symbols);
