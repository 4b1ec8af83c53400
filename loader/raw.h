/* Code that comes as bare bytes: flat binaries, Intel HEX and S-records, with names from `nm`. It
 * is wrapped in an ELF file, so that all else reads one format. */
#pragma once

#include "arch/arch.h"
#include "base/array.h"
#include "loader/file.h"

enum { GP_LARGEST_RAW_FILE = 256 << 20 };

/* ---- text_lines.c --------------------------------------------------------------------------- */

/* A whole file, which the caller frees, with a NUL after it. */
char *gp_read_raw_file(const struct gp_file *file, size_t *size, gp_error *error);

struct gp_text_lines {
    char *next, *end;
    unsigned number; /* of the last line given */
};

/* Takes the text apart in place. */
struct gp_text_lines gp_text_lines_of(char *text, size_t size);
/* The next line that is not blank, without the space around it; NULL at the end. */
char *gp_next_text_line(struct gp_text_lines *lines);

/* ---- records.c ------------------------------------------------------------------------------ */

struct gp_chunk {
    uint64_t address, size;
    const uint8_t *bytes; /* in the file's contents */
    unsigned line;
};

struct gp_raw_code {
    GP_ARRAY(struct gp_chunk) chunks; /* by address */
    bool has_entry;
    uint64_t entry;
};

/* Whether a file starts as Intel HEX or S-records do. */
bool gp_has_records(const struct gp_file *file);
/* Decodes them in place. The caller frees the chunks either way. */
bool gp_read_records(const char *path, char *text, size_t size, struct gp_raw_code *code,
                     gp_error *error);

/* ---- listing.c ------------------------------------------------------------------------------ */

struct gp_listed_name {
    uint64_t address, size;
    const char *name; /* in the file's contents */
    bool is_global;
};

struct gp_listing {
    GP_ARRAY(struct gp_listed_name) names; /* of code */
};

/* The caller frees the names either way. */
bool gp_read_listing(const char *path, char *text, size_t size, struct gp_listing *listing,
                     gp_error *error);

/* ---- wrapper.c ------------------------------------------------------------------------------ */

struct gp_wrapping {
    const char *path;
    const struct gp_arch *arch;
    uint32_t flags;
    uint8_t mode; /* of every name */
    const struct gp_raw_code *code;
    const struct gp_listing *listing;
};

/* An ELF file in memory, whose segments allow everything. */
struct gp_file *gp_wrap_in_elf(const struct gp_wrapping *wrapping, gp_error *error);
