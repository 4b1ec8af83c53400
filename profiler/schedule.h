/* When ticks fall. A run is cut into consecutive strata of one period each, and one point is drawn
 * in each from a fixed seed: every point is equally likely, so no loop can alias with the period.
 */
#pragma once

#include <guestprof/guestprof.h>

struct gp_schedule {
    gp_clock clock;
    uint64_t fixed_period; /* 0 if it grows with the run */
    uint64_t origin, seed;
    uint64_t depth;         /* of the last stack taken, in frames */
    uint64_t start, period; /* the stratum */
    uint64_t at;            /* the point in it */
};

struct gp_schedule gp_schedule_begin(gp_clock clock, uint64_t fixed_period, uint64_t now);
/* Moves to the next stratum, or to one that starts at `earliest` if that is later. */
void gp_schedule_advance(struct gp_schedule *schedule, uint64_t earliest);
