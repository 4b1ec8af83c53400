#include "profiler/call_tree.h"

#include "base/error.h"
#include "profiler/locations.h"

bool gp_call_tree_open(struct gp_call_tree *tree, gp_clock clock, bool exact)
{
    *tree = (struct gp_call_tree){.profile = gp_profile_create(nullptr, clock, exact)};
    return tree->profile != nullptr;
}

void gp_call_tree_discard(struct gp_call_tree *tree)
{
    GP_ARRAY_EACH (site, &tree->sites)
        gp_code_release(site->code);
    gp_set_free(&tree->sites);
    gp_profile_destroy(tree->profile);
    tree->profile = nullptr;
}

gp_id gp_call_tree_site(struct gp_call_tree *tree, struct gp_code_point point)
{
    size_t known = tree->sites.count;
    gp_id site = gp_set_add(&tree->sites, &point, offset);
    if (!site)
        tree->profile->out_of_memory = true;
    else if (site >= known)
        gp_code_retain(point.code);
    return site;
}

/* Two sites can have one location, as when a library is loaded twice, so nodes may merge. */
static void rebuild_nodes(gp_profile *profile, const gp_id *location_of, gp_id *node_of)
{
    typeof(profile->nodes) old = profile->nodes;
    profile->nodes = (typeof(old)){}; // NOLINT(readability-redundant-parentheses)
    for (size_t i = 1; i < old.count && !profile->out_of_memory; i++) {
        const struct gp_profile_node *node = &old.items[i];
        struct gp_profile_node key = {.parent = node_of[node->parent],
                                      .location = location_of[node->location],
                                      .root = node->root};
        node_of[i] = gp_set_add(&profile->nodes, &key, followers);
        profile->out_of_memory |= !node_of[i];
        if (node_of[i]) {
            gp_profile_add_counts(profile, node_of[i], node->weight, node->calls);
            profile->nodes.items[node_of[i]].samples += node->samples;
        }
    }
    gp_set_free(&old);
    GP_ARRAY_EACH (sample, &profile->timeline)
        sample->node = node_of[sample->node];
    GP_ARRAY_EACH (thread, &profile->threads)
        thread->peak_node = node_of[thread->peak_node];
}

static bool name_sites(struct gp_call_tree *tree, struct gp_locator *locator)
{
    gp_profile *profile = tree->profile;
    gp_id *location_of = calloc(tree->sites.count + 1, sizeof(gp_id));
    gp_id *node_of = calloc(profile->nodes.count, sizeof(gp_id));
    profile->out_of_memory |= !location_of || !node_of;
    if (!profile->out_of_memory)
        gp_locate(locator, tree->sites.items, tree->sites.count, location_of);
    if (!profile->out_of_memory && profile->nodes.count > 1)
        rebuild_nodes(profile, location_of, node_of);
    if (!profile->out_of_memory && tree->add_nodes)
        tree->add_nodes(tree->context, location_of);
    free(location_of);
    free(node_of);
    return !profile->out_of_memory;
}

gp_profile *gp_call_tree_finish(struct gp_call_tree *tree, struct gp_walker *walker,
                                const struct gp_arch *arch, gp_error *error)
{
    gp_profile *profile = tree->profile;
    struct gp_locator locator = {.profile = profile, .walker = walker, .arch = arch};
    profile->run.target = gp_profile_text(profile, arch->name);
    bool finished =
        name_sites(tree, &locator) ? gp_profile_finish(profile, error) : gp_out_of_memory(error);
    gp_locator_free(&locator);
    if (finished)
        tree->profile = nullptr;
    gp_call_tree_discard(tree);
    return finished ? profile : nullptr;
}
