/* Names for code, from symbols, code events or the shape of the code itself. Any thread. */
#pragma once

#include "emu/code_map.h"
#include "loader/symbols.h"
#include "profiler/walk/walker.h"

#include <limits.h>

/* A code address, with its mode bits, inside the instruction that a frame is at. */
static inline uint64_t gp_frame_address(const struct gp_arch *arch, const struct gp_frame *frame)
{
    return frame->kind == GP_FRAME_CALLER ? frame->pc - (arch->mode_mask + 1) : frame->pc;
}

/* Addresses are as linked, or where generated code first was, without mode bits. Pointers are good
 * while the code is, and `name` may point into the description itself. */
struct gp_description {
    const char *name;     /* of the function; "module+0xOFFSET" where it has none */
    const char *module;   /* a path, or a word in brackets such as "[jit]" */
    uint64_t address;     /* of the instruction */
    uint64_t start, size; /* of the function; size is 0 if unknown */
    uint8_t mode;
    struct gp_symbols *symbols;     /* NULL outside ELF files; ask it for lines at `address` */
    const struct gp_symbol *symbol; /* or NULL */
    char made_up[NAME_MAX + sizeof "+0x0123456789abcdef"];
};

/* For a live guest, the point is gp_machine_code_at() of a pc or of a gp_frame_address(). */
void gp_describe(struct gp_walker *walker, struct gp_code_point point,
                 struct gp_description *description);
