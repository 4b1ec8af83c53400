/* What the commands that read profiles share. Each call here fails rather than return an error. */
#pragma once

#include "cli/destination.h"

#define DEFAULT_PROFILE "guestprof.gpf"

gp_profile *load_profile(const char *path);
/* The argument of --limit. */
unsigned parse_limit(const char *text);

/* The format with this name; without a name, the one that the path's ending asks for, or else the
 * first. `list` is gp_report_format or its like. */
const gp_format *choose_format(const gp_format *(*list)(size_t), const char *name,
                               const char *path);
/* An argp help filter, which puts the formats before the text of -f and before the examples. */
char *describe_formats(const gp_format *(*list)(size_t), int key, const char *text);

/* For a command's argp.children. Their inputs are a destination and a gp_filter. */
extern const struct argp_child reporting_children[];
