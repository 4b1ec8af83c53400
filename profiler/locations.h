/* Turns code points into a profile's modules, functions and locations. */
#pragma once

#include "profiler/describe.h"
#include "profiler/profile.h"

/* Set the first three fields, and leave the rest zero. */
struct gp_locator {
    gp_profile *profile;
    struct gp_walker *walker;
    const struct gp_arch *arch; /* the profile's: code for another, from before exec, is not kept */

    GP_SET(struct gp_located_function) functions;
    GP_SET(struct gp_located_module) modules;
    struct gp_source_lines lines;
};

/* Finds the innermost location of each instruction but item 0. New ones are numbered in the order
 * of the points, with no gaps. A lack of memory is noted in the profile. */
void gp_locate(struct gp_locator *locator, const struct gp_code_point *points, size_t count,
               gp_id *locations);
void gp_locator_free(struct gp_locator *locator);
