/* Time and entropy: the host's, or under --deterministic a nanosecond an instruction and a seed. */
#pragma once

#include "base/array.h"

#include <stdint.h>
#include <time.h>

struct gp_process;
struct gp_task;

constexpr uint64_t GP_SECOND = 1000000000;
#define GP_NEVER UINT64_MAX
enum { GP_MICROSECOND = 1000, GP_MILLISECOND = 1000000, GP_TICKS_PER_SECOND = 100 };

struct gp_timer {
    int32_t id;
    clockid_t clock;
    bool on_cpu_time;
    uint64_t deadline, interval; /* on gp_now(), or gp_cpu_time() */
    int signal;                  /* or 0 */
    int32_t tid;                 /* whom to signal, or 0 for the process */
    uint64_t value;
    int32_t overrun;
    int counter;    /* of a timerfd: a host eventfd that expiries are added to; else -1 */
    unsigned users; /* the descriptors of a timerfd */
};

struct gp_clocks {
    uint64_t skipped;   /* virtual time spent asleep */
    uint64_t cpu_start; /* what the CPU clock showed when the process began */
    uint64_t cpu_used;  /* at the end of the last run, which may have been on another thread */
    uint64_t seed;
    GP_ARRAY(struct gp_timer) timers;
    int32_t next_timer_id;
};

/* The monotonic clock, in nanoseconds. Deadlines are on it. */
uint64_t gp_now(const struct gp_process *process);
/* That of the host thread, so it leaves out samplers and translators. */
uint64_t gp_cpu_time(const struct gp_process *process);
void gp_set_cpu_time(struct gp_process *process, uint64_t time);
/* Returns 0 or -EINVAL. */
int gp_read_clock(const struct gp_process *process, clockid_t clock, uint64_t *nanoseconds);
uint64_t gp_deadline_after(const struct gp_process *process, uint64_t duration);
/* The deadline for when a valid clock will show this time. */
uint64_t gp_deadline_at(const struct gp_process *process, clockid_t clock, uint64_t time);
uint64_t gp_time_until(const struct gp_process *process, uint64_t deadline);
void gp_fill_random(struct gp_process *process, void *bytes, size_t size);

/* Fires the timers that are due, and returns the next deadline on gp_now(). */
uint64_t gp_fire_timers(struct gp_process *process);
/* 0 if it is not set. */
uint64_t gp_timer_remaining(const struct gp_process *process, const struct gp_timer *timer);
/* For a descriptor of a timerfd that is duplicated (+1) or closed (-1). */
void gp_count_timer_user(struct gp_process *process, int32_t id, int change);
/* exec keeps interval timers and fork does not. Both keep timerfds. */
void gp_drop_timers(struct gp_process *process, bool keep_interval_timers);
