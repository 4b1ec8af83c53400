/* Turns tallies into a profile's nodes. */
#include "profiler/exact/counter.h"

/* Only paths with cost beneath them get nodes. Parents come before children, so one pass up marks
 * them and one pass down makes them. */
static void add_path_nodes(struct gp_counter *counter)
{
    enum { WANTED = 1 };
    gp_profile *profile = counter->tree.profile;
    struct gp_path *paths = counter->paths.items;
    GP_ARRAY_EACH (placed, &counter->tallies)
        if (placed->tally && placed->tally->size)
            paths[placed->path].node = WANTED;
    GP_ARRAY_EACH (entrance, &counter->entrances)
        if (entrance->calls)
            paths[entrance->path].node = WANTED;
    for (size_t i = counter->paths.count; i-- > 1;)
        paths[paths[i].parent].node |= paths[i].node;

    for (size_t i = 1; i < counter->paths.count; i++) {
        struct gp_path *path = &paths[i];
        if (path->node && path->parent)
            path->node = gp_profile_add_child(profile, paths[path->parent].node, path->site);
        else if (path->node)
            path->node = gp_profile_add_root(profile, path->site / GP_STATE_COUNT,
                                             path->site % GP_STATE_COUNT, false);
    }
}

static gp_id node_of(const struct gp_counter *counter, gp_id path, gp_id site)
{
    return gp_profile_add_child(counter->tree.profile, counter->paths.items[path].node, site);
}

static void add_tally(struct gp_counter *counter, const struct gp_placed_tally *placed)
{
    gp_profile *profile = counter->tree.profile;
    for (uint32_t number = 0; number < placed->tally->size; number++) {
        uint64_t runs = placed->tally->counts[number];
        if (!runs)
            continue;
        const struct gp_slot *slot = counter->units.items[placed->unit].slots.items[number];
        for (uint32_t i = 0; i < slot->count; i++)
            gp_profile_add_counts(profile, node_of(counter, placed->path, slot->sites[i]), runs, 0);
        profile->run.instructions += runs * slot->count;
    }
}

void gp_counter_fill_tree(struct gp_counter *counter)
{
    gp_profile *profile = counter->tree.profile;
    add_path_nodes(counter);
    GP_ARRAY_EACH (placed, &counter->tallies)
        if (placed->tally)
            add_tally(counter, placed);
    GP_ARRAY_EACH (entrance, &counter->entrances)
        if (entrance->calls)
            gp_profile_add_counts(profile, node_of(counter, entrance->path, entrance->site), 0,
                                  entrance->calls);
    GP_ARRAY_EACH (thread, &counter->threads)
        if (thread->peak && counter->paths.items[thread->peak_path].node)
            gp_profile_add_stack_peak(
                profile, node_of(counter, thread->peak_path, thread->peak_site), thread->peak);
    profile->run.region = gp_profile_text(profile, counter->region.name);
}

void gp_counter_clear(struct gp_counter *counter)
{
    counter->shadow->last_unit += counter->units.count;
    GP_ARRAY_EACH (placed, &counter->tallies) {
        if (placed->tally)
            free(placed->tally->counts);
        free(placed->tally);
    }
    GP_ARRAY_EACH (unit, &counter->units)
        gp_array_free(&unit->slots);
    gp_table_clear(&counter->slots, free);
    gp_set_free(&counter->units);
    gp_set_free(&counter->paths);
    gp_set_free(&counter->entrances);
    gp_set_free(&counter->folds);
    gp_set_free(&counter->tallies);
    gp_set_free(&counter->threads);
}
