/* Where commands write. Each call here fails rather than return an error. */
#pragma once

#include "cli/cli.h"

/* A terminal's width, and its colour unless NO_COLOR forbids it; plain text for anything else. */
gp_text_style style_of(FILE *stream);

/* Before a run, refuses a path that cannot be written, or that is the program's own. */
void check_profile_path(const char *path, const char *program);
/* The same for any other output, which must not take a profile's place either. NULL passes. */
void check_output_path(const char *path, const char *program);

/* A report's file, or standard output. */
struct destination {
    const char *path; /* NULL or "-" for standard output */
    gp_output *output;
    FILE *stream;
    gp_text_style style; /* plain in a file */
};

/* Refuses to put a report in place of a profile. */
void open_destination(struct destination *destination);
/* If the report was not written, fails with the error and leaves any old file as it was. */
void close_destination(struct destination *destination, bool written, gp_error *error);
