/* What the commands that read profiles share. Each call here fails rather than return an error. */
#pragma once

#include "cli/cli.h"

#define DEFAULT_PROFILE "guestprof.gpf"

/* A terminal's width, and its colour unless NO_COLOR forbids it; plain text for anything else. */
gp_text_style style_of(FILE *stream);

gp_profile *load_profile(const char *path);
/* The argument of --limit. */
unsigned parse_limit(const char *text);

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

/* The format with this name; without a name, the one that the path's ending asks for, or else the
 * first. `list` is gp_report_format or its like. */
const gp_format *choose_format(const gp_format *(*list)(size_t), const char *name,
                               const char *path);
/* An argp help filter, which puts the formats before the text of -f and before the examples. */
char *describe_formats(const gp_format *(*list)(size_t), int key, const char *text);

/* For a command's argp.children. Their inputs are a destination and a gp_filter. */
extern const struct argp_child reporting_children[];
