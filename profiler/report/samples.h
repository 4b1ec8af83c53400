/* The selected cost as a series of samples, for formats that want one. */
#pragma once

#include "profiler/report/view.h"

typedef GP_ARRAY(struct gp_profile_sample) gp_samples;

/* The timeline, if it holds all of the cost. Otherwise, as for an exact profile, one sample a node
 * in the order of the frames. Each sample's time is the weight of those before it. With `by_thread`
 * the threads follow each other, each in its own order. False if memory is short. */
bool gp_list_samples(const struct gp_view *view, bool by_thread, gp_samples *samples);

/* Makes one of each run of samples in one thread and frame, for formats that show no lines. */
void gp_join_samples(const struct gp_view *view, gp_samples *samples);

/* How many samples from the first on are of one thread. */
size_t gp_samples_of_thread(const struct gp_view *view, const gp_samples *samples, size_t first);
