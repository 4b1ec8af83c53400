/* A profile as reports see it: the selected stacks, by function rather than by address. */
#pragma once

#include "profiler/profile.h"

/* A function by its name. Its inlined copies, and generated code that was compiled anew, are one
 * symbol. Stand-ins such as "[truncated]" are symbols too, with no function. */
struct gp_view_symbol {
    const char *name, *module, *file; /* never NULL */
    const char *shown, *shown_module; /* escaped, so valid UTF-8 with no control characters */
    gp_id function;                   /* one of those it stands for, with code if any has */
    bool used;                        /* in a selected stack */
    bool out_of_line;                 /* in one at least, it is not inlined */
    uint64_t self, total, calls;
};

/* The calling-context tree of symbols, in depth-first order with the costliest child first. Frame 0
 * is above all stacks. The children of frame i are i + 1, frames[i + 1].end and so on to its end.
 */
struct gp_view_frame {
    gp_id parent, symbol;
    uint32_t inlined;
    uint32_t depth; /* 1 for a stack's first frame */
    gp_id end;      /* the first frame after its subtree */
    uint64_t self, total, calls;
};

/* What the filter leaves of one of the profile's nodes. */
struct gp_view_node {
    uint64_t total;
    gp_id frame;
    bool selected; /* its own cost counts */
    bool live;     /* it, or a node below it, has cost that counts */
};

struct gp_view {
    const gp_profile *profile;
    gp_filter filter;
    uint64_t total, samples; /* selected */
    uint64_t whole;          /* the total before selecting */
    struct gp_view_node *nodes;
    gp_id *symbol_of;        /* by function */
    char **thread_labels;    /* by thread: "thread 2 (worker)" */
    uint64_t *thread_totals; /* by thread */
    gp_id *below_root;       /* by root: the frame that its stacks hang from */
    uint32_t depth;          /* of the deepest frame */
    GP_SET(struct gp_view_symbol) symbols;
    GP_SET(struct gp_view_frame) frames;
    GP_ARRAY(char *) strings; /* to be freed */
};

/* The view needs gp_view_close() even after a failure. The filter may be NULL. */
bool gp_view_open(struct gp_view *view, const gp_profile *profile, const gp_filter *filter,
                  gp_error *error);
void gp_view_close(struct gp_view *view);

/* The used symbols in order, ending in 0, to be freed; NULL if memory is short. */
gp_id *gp_view_sort(const struct gp_view *view, gp_sort sort);

/* The location that holds the code of an inlined one. */
static inline gp_id gp_outermost_location(const gp_profile *profile, gp_id location)
{
    while (profile->locations.items[location].inlined_into)
        location = profile->locations.items[location].inlined_into;
    return location;
}

static inline gp_id gp_thread_of(const gp_profile *profile, gp_id node)
{
    return profile->roots.items[profile->nodes.items[node].root].thread;
}

static inline gp_id gp_view_symbol_at(const struct gp_view *view, gp_id location)
{
    return view->symbol_of[view->profile->locations.items[location].function];
}

static inline uint64_t gp_view_weight(const struct gp_view *view, gp_id node)
{
    return view->nodes[node].selected ? view->profile->nodes.items[node].weight : 0;
}

static inline double gp_view_percent(const struct gp_view *view, uint64_t weight)
{
    return view->total ? 100.0 * weight / view->total : 0;
}

static inline const char *gp_or_empty(const char *text)
{
    return text ? text : "";
}

/* The selected weight at each location, to be freed; NULL if memory is short. */
uint64_t *gp_view_location_weights(const struct gp_view *view);

const char *gp_state_name(gp_vm_state state);
/* "instructions" or "microseconds". */
const char *gp_unit_name(gp_clock clock);
