/* The sampler thread of the time clock. It parks the guest on schedule and calls back. */
#pragma once

#include "emu/machine.h"
#include "profiler/schedule.h"

struct gp_ticker;

/* The time clock: monotonic microseconds. */
uint64_t gp_microseconds(void);

/* The rest is for whoever holds the guest still. The ticker uses the schedule only while it does
 * so itself, and `tick` too is called then. */
struct gp_ticker *gp_ticker_start(gp_machine *machine, struct gp_schedule *schedule,
                                  void (*tick)(void *context), void *context, gp_error *error);
/* Ends and frees the ticker, which may be NULL. It may be waiting for the guest to stand still, so
 * others get their turn with the guest meanwhile. */
void gp_ticker_stop(struct gp_ticker *ticker);
