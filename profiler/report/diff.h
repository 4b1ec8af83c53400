/* Two profiles side by side, matched by name so that addresses do not matter. */
#pragma once

#include "profiler/report/view.h"

enum gp_side { GP_OLD, GP_NEW, GP_SIDES };

/* A function or, for the stack metric, a thread. For size and stack, self and total are equal. */
struct gp_diff_row {
    gp_text name, match; /* the module too must match, where both profiles have it */
    const char *module;
    const struct gp_profile_function *function; /* NULL for a stand-in or a thread */
    uint64_t self[GP_SIDES], total[GP_SIDES], calls[GP_SIDES];
};

struct gp_diff_failure {
    const char *name; /* NULL for the total */
    uint64_t values[GP_SIDES];
    double allowed;
};

struct gp_diff {
    const gp_diff_options *options;
    const char *names[GP_SIDES];
    const char *unit;
    struct gp_view views[GP_SIDES];
    uint64_t totals[GP_SIDES];
    GP_SET(struct gp_diff_row) rows;
    gp_id *row_of[GP_SIDES]; /* by symbol */
    GP_ARRAY(gp_id) changed; /* rows, largest change first */
    GP_ARRAY(struct gp_diff_failure) failures;
    GP_ARRAY(gp_text) notes; /* why the two may not be alike */
    gp_profile *texts;       /* holds nothing else */
};

/* Fills all but `changed`, `failures` and `notes`, from open views. False if memory is short. */
bool gp_diff_match(struct gp_diff *diff);

static inline uint64_t gp_distance(const uint64_t values[GP_SIDES])
{
    return values[GP_NEW] > values[GP_OLD] ? values[GP_NEW] - values[GP_OLD]
                                           : values[GP_OLD] - values[GP_NEW];
}

/* In percent of the old value: infinite for what is new. */
double gp_growth(const uint64_t values[GP_SIDES]);

/* Each is false if memory is short. */
typedef bool gp_diff_writer(const struct gp_diff *diff, FILE *stream);
gp_diff_writer gp_write_diff_text, gp_write_diff_markdown, gp_write_diff_json, gp_write_diff_html;
