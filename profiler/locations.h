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

/* The innermost location of the instruction; 0, and noted in the profile, if memory is short. */
gp_id gp_locate(struct gp_locator *locator, struct gp_code_point point);
/* Last of all: adds the bare name of each function in the modules met, for disassembly to show. */
void gp_name_branch_targets(struct gp_locator *locator);
void gp_locator_free(struct gp_locator *locator);
