/* Who calls whom, from a view. No cost is counted twice through recursion. */
#pragma once

#include "profiler/report/view.h"

/* One symbol right above another in a stack, whether by a call or by inlining. */
struct gp_edge {
    gp_id caller, callee; /* symbols */
    uint64_t weight, calls;
};

/* A call instruction and one of the functions it reached. */
struct gp_site {
    gp_id location;
    gp_id callee;      /* the function, not its symbol */
    gp_id caller;      /* the symbol whose code holds the instruction, past any inlining */
    uint64_t weight;   /* of stacks that hold this call */
    uint64_t entering; /* the part of that in which the callee is not yet on the stack */
    uint64_t calls;
};

typedef GP_SET(struct gp_edge) gp_edges;
typedef GP_SET(struct gp_site) gp_sites;

/* Both add to a set that starts as zero and needs gp_set_free(). False if memory is short. */
bool gp_find_edges(const struct gp_view *view, gp_edges *edges);
bool gp_find_sites(const struct gp_view *view, gp_sites *sites);

/* Calls per invocation of the caller. One that was running when counting began was invoked once. */
static inline double gp_per_invocation(const struct gp_view *view, gp_id caller, uint64_t calls)
{
    uint64_t invocations = view->symbols.items[caller].calls;
    return (double)calls / (double)(invocations ? invocations : 1);
}
