/* Disassembly with costs, from the code that a profile holds. */
#pragma once

#include "arch/decoder.h"
#include "profiler/report/calls.h"

/* The costs at one of the profile's locations. */
struct gp_spot_cost {
    uint64_t self;
    uint64_t callees, calls; /* of the calls made there */
    gp_id callee;            /* the symbol of the costliest */
};

struct gp_listing_row {
    uint64_t address;
    gp_id location; /* for its source line; may be 0 */
    struct gp_spot_cost cost;
    bool jumps_within;
    uint64_t target; /* of such a jump */
    char text[GP_DISASSEMBLY_SIZE];
};

struct gp_lister {
    const struct gp_view *view;
    struct gp_decoder *decoder; /* NULL if the target is unknown */
    gp_sites sites;
    struct gp_spot_cost *costs; /* by location */
    uint64_t *function_costs;   /* by function: all at the locations in its code */
    struct gp_placed *placed;   /* locations by function and address */
    size_t *first_placed;       /* by function */
    GP_SET(struct gp_entry_point) entries;
    GP_ARRAY(struct gp_listing_row) rows;
};

/* The lister needs gp_lister_close() even after a failure. Each is false if memory is short. */
bool gp_lister_open(struct gp_lister *lister, const struct gp_view *view);
/* Fills lister->rows. Without the code there is a row for each address with cost. */
bool gp_list_function(struct gp_lister *lister, gp_id id);
void gp_lister_close(struct gp_lister *lister);

/* The start of a line of a source text, counted from 1; NULL if there is none. `cursor` starts as
 * zero, and makes lines near the last one quick to find. */
struct gp_source_cursor {
    gp_text source;
    const char *at;
    uint32_t line;
};
const char *gp_source_line(struct gp_source_cursor *cursor, gp_text source, uint32_t line);
