#include "profiler/report/samples.h"

/* A counting sort, since it must be stable and there may be millions. */
static bool sort_samples(const struct gp_view *view, gp_samples *samples, bool by_thread)
{
    size_t keys = by_thread ? view->profile->threads.count : view->frames.count;
    size_t *starts = calloc(keys + 1, sizeof *starts);
    struct gp_profile_sample *sorted =
        starts ? calloc(samples->count + 1, sizeof *sorted) : nullptr;
    for (int pass = 0; sorted && pass < 2; pass++) {
        GP_ARRAY_EACH (sample, samples) {
            gp_id key = by_thread ? gp_thread_of(view->profile, sample->node)
                                  : view->nodes[sample->node].frame;
            if (pass == 0)
                starts[key + 1]++;
            else
                sorted[starts[key]++] = *sample;
        }
        for (size_t key = 1; pass == 0 && key < keys; key++)
            starts[key] += starts[key - 1];
    }
    free(starts);
    if (!sorted)
        return false;
    free(samples->items);
    samples->items = sorted;
    samples->capacity = samples->count;
    return true;
}

static bool list_nodes(const struct gp_view *view, gp_samples *samples)
{
    samples->count = 0;
    for (gp_id id = 1; id < view->profile->nodes.count; id++)
        if (gp_view_weight(view, id) &&
            !gp_array_push(samples, (struct gp_profile_sample){0, gp_view_weight(view, id), id}))
            return false;
    return sort_samples(view, samples, false);
}

bool gp_list_samples(const struct gp_view *view, bool by_thread, gp_samples *samples)
{
    uint64_t time = 0;
    GP_ARRAY_EACH (sample, &view->profile->timeline) {
        if (!sample->weight || !gp_view_weight(view, sample->node))
            continue;
        if (!gp_array_push(samples, *sample))
            return false;
        time += sample->weight;
    }
    if (time != view->total && !list_nodes(view, samples))
        return false;
    time = 0;
    GP_ARRAY_EACH (sample, samples) {
        sample->time = time;
        time += sample->weight;
    }
    return !by_thread || view->profile->threads.count <= 2 || sort_samples(view, samples, true);
}

void gp_join_samples(const struct gp_view *view, gp_samples *samples)
{
    struct gp_profile_sample *last = nullptr;
    GP_ARRAY_EACH (sample, samples) {
        if (last && view->nodes[last->node].frame == view->nodes[sample->node].frame &&
            gp_thread_of(view->profile, last->node) == gp_thread_of(view->profile, sample->node)) {
            last->weight += sample->weight;
        } else {
            last = last ? last + 1 : samples->items;
            *last = *sample;
        }
    }
    samples->count = last ? last + 1 - samples->items : 0;
}

size_t gp_samples_of_thread(const struct gp_view *view, const gp_samples *samples, size_t first)
{
    gp_id thread = gp_thread_of(view->profile, samples->items[first].node);
    size_t end = first;
    while (end < samples->count && gp_thread_of(view->profile, samples->items[end].node) == thread)
        end++;
    return end - first;
}
