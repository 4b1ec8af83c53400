#include "profiler/schedule.h"

#include "base/random.h"

#include <math.h>
#include <sys/param.h>

/* A run of length N has about 1,000 samples for each factor of e while it is short, and then about
 * 2 sqrt(N) / root_factor in all. */
static uint64_t period_by_length(gp_clock clock, uint64_t length)
{
    static const struct {
        uint64_t shortest;
        double root_factor;
    } growth[] = {[GP_CLOCK_INSTRUCTIONS] = {100, 16}, [GP_CLOCK_TIME] = {250, 0.5}};
    uint64_t root = (uint64_t)(growth[clock].root_factor * sqrt((double)length));
    return MAX(growth[clock].shortest, MIN(length / 1000, root));
}

/* A tick's cost grows with the depth of its stack, and must not outgrow that of the guest's work.
 */
static uint64_t default_period(const struct gp_schedule *schedule)
{
    enum { USUAL_DEPTH = 10000 };
    uint64_t beyond_usual = schedule->depth - MIN(schedule->depth, USUAL_DEPTH);
    return MAX(period_by_length(schedule->clock, schedule->start - schedule->origin), beyond_usual);
}

void gp_schedule_advance(struct gp_schedule *schedule, uint64_t earliest)
{
    schedule->start = MAX(schedule->start + schedule->period, earliest);
    schedule->period = schedule->fixed_period ? schedule->fixed_period : default_period(schedule);
    unsigned __int128 scaled = (unsigned __int128)gp_random(&schedule->seed) * schedule->period;
    schedule->at = schedule->start + (uint64_t)(scaled >> 64);
}

struct gp_schedule gp_schedule_begin(gp_clock clock, uint64_t fixed_period, uint64_t now)
{
    struct gp_schedule schedule = {.clock = clock, .fixed_period = fixed_period, .origin = now};
    gp_schedule_advance(&schedule, now);
    return schedule;
}
