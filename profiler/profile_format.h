/* The profile file, as docs/profile-format.md describes it. The reader and the writer both follow
 * the tables here. */
#pragma once

#include "profiler/profile.h"

#define GP_FORMAT_MAGIC "\x89GPF\r\n\x1a\n"
#define GP_FORMAT_TEXT_TAG "TEXT"
constexpr uint64_t GP_FORMAT_LARGEST_BODY = UINT64_C(4) << 30;

enum {
    GP_FORMAT_VERSION = 1,
    GP_FORMAT_VERSION_OFFSET = 8,
    GP_FORMAT_SIZE_OFFSET = 12,
    GP_FORMAT_HEADER_SIZE = 20,
    GP_FORMAT_TAG_SIZE = 4,
    GP_FORMAT_MOST_COLUMNS = 16,
};

enum gp_format_table_id {
    GP_TABLE_NONE,
    GP_TABLE_RUN,
    GP_TABLE_MODULES,
    GP_TABLE_FILES,
    GP_TABLE_FUNCTIONS,
    GP_TABLE_LOCATIONS,
    GP_TABLE_THREADS,
    GP_TABLE_ROOTS,
    GP_TABLE_NODES,
    GP_TABLE_TIMELINE,
    GP_TABLE_END
};

struct gp_format_column {
    uint8_t offset, size; /* of the field in a row; a size of 0 ends the list */
    bool text;
    bool delta;        /* stored as the difference from the row before */
    uint8_t refers_to; /* a gp_format_table_id */
    uint8_t greatest;  /* 0 for no bound but the field's size */
};

struct gp_format_table {
    const char *tag;
    size_t offset; /* of its array in gp_profile; the run is a single row there */
    size_t row_size;
    bool has_blank; /* row 0, which is not stored */
    struct gp_format_column columns[GP_FORMAT_MOST_COLUMNS];
};

extern const struct gp_format_table gp_format_tables[GP_TABLE_END];

struct gp_format_rows {
    char *items;
    size_t count, capacity;
};

struct gp_format_rows gp_format_rows(const gp_profile *profile, enum gp_format_table_id table);
