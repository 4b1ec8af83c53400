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
    struct gp_source_lines lines;
};

/* The innermost location of the instruction; 0, and noted in the profile, if memory is short. */
gp_id gp_locate(struct gp_locator *locator, struct gp_code_point point);
void gp_locator_free(struct gp_locator *locator);
