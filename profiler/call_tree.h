/* A profile while it is being recorded. Naming code is slow, so until the end its nodes hold sites
 * where a finished profile's hold locations:
 *
 *     gp_id thread = gp_profile_add_thread(tree->profile, number, name);
 *     gp_id node = gp_profile_add_root(tree->profile, thread, state, truncated);
 *     for each frame, outermost first:
 *         node = gp_profile_add_child(tree->profile, node, gp_call_tree_site(tree, point));
 *     gp_profile_add_sample(tree->profile, node, time, weight);    or gp_profile_add_counts()
 *
 * A tree belongs to one thread at a time. */
#pragma once

#include "profiler/describe.h"
#include "profiler/profile.h"

struct gp_call_tree {
    gp_profile *profile;
    GP_SET(struct gp_code_point) sites; /* each retains its code */
    /* Optional: makes the nodes only once sites have their locations, for those with very many. */
    void (*add_nodes)(void *context, const gp_id *location_of_site);
    void *context;
};

/* False if memory is short. */
bool gp_call_tree_open(struct gp_call_tree *tree, gp_clock clock, bool exact);
/* For a tree that is not wanted after all. */
void gp_call_tree_discard(struct gp_call_tree *tree);

/* The same point gives the same site. 0 if memory is short, which finishing reports. */
gp_id gp_call_tree_site(struct gp_call_tree *tree, struct gp_code_point point);

/* Looks up each site's function, lines and inlined calls, keeps the code of the functions with
 * cost, and finishes the profile for the given target. Either way, nothing is left of the tree. */
gp_profile *gp_call_tree_finish(struct gp_call_tree *tree, struct gp_walker *walker,
                                const struct gp_arch *arch, gp_error *error);
