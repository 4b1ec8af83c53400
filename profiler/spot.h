/* An instruction as people refer to it. */
#pragma once

#include "emu/machine.h"
#include "profiler/describe.h"

enum { GP_SPOT_TEXT_SIZE = 1024 };

/* The texts are escaped, and so are valid UTF-8 and safe for a terminal. */
struct gp_spot {
    char function[GP_SPOT_TEXT_SIZE];
    char label[GP_SPOT_TEXT_SIZE + sizeof "+0x0123456789abcdef"]; /* "function+0xOFFSET" */
    char module[NAME_MAX + 1];
    char file[GP_SPOT_TEXT_SIZE]; /* empty if unknown */
    unsigned line;
    uint64_t address, offset; /* as linked, and from the function's start */
};

/* The point names the function and the line; the address is `beyond` bytes further on. */
void gp_spot_at_point(struct gp_walker *walker, struct gp_code_point point, unsigned beyond,
                      struct gp_spot *spot);
/* For a live guest. A caller's spot has its return address, and the line of its call. */
void gp_spot_at_frame(gp_machine *machine, const struct gp_frame *frame, struct gp_spot *spot);

/* "  file.c:12", or nothing. */
void gp_spot_write_source(const struct gp_spot *spot, FILE *stream);

/* Disassembles an instruction of a live guest, naming where it branches to, and returns its length;
 * 0 if it cannot be read. The decoder must have detail. */
unsigned gp_disassemble_live(gp_machine *machine, struct gp_decoder *decoder, uint64_t pc,
                             char *text);
