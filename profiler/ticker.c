#include "profiler/ticker.h"

#include "base/error.h"
#include "base/thread.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum { MICROSECONDS = 1000000, NANOSECONDS_EACH = 1000 };

struct gp_ticker {
    gp_machine *machine;
    struct gp_schedule *schedule;
    void (*tick)(void *context);
    void *context;
    uint64_t first_at;
    pthread_t thread;
    sem_t alarm_clock; /* posted to end a sleep */
    bool stopping;
};

uint64_t gp_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * MICROSECONDS + now.tv_nsec / NANOSECONDS_EACH;
}

static void sleep_until(struct gp_ticker *ticker, uint64_t time)
{
    struct timespec deadline = {time / MICROSECONDS, time % MICROSECONDS * NANOSECONDS_EACH};
    while (sem_clockwait(&ticker->alarm_clock, CLOCK_MONOTONIC, &deadline) != 0 && errno == EINTR)
        continue;
}

static void *run_ticker(void *context)
{
    struct gp_ticker *ticker = context;
    prctl(PR_SET_TIMERSLACK, NANOSECONDS_EACH);
    for (uint64_t at = ticker->first_at; at;) {
        sleep_until(ticker, at);
        bool paused = gp_machine_pause(ticker->machine);
        at = 0;
        if (!ticker->stopping) {
            uint64_t began = gp_microseconds();
            ticker->tick(ticker->context);
            /* However short the period or deep the stack, the guest has half of the time. */
            uint64_t ended = gp_microseconds();
            gp_schedule_advance(ticker->schedule, ended + (ended - began));
            at = ticker->schedule->at;
        }
        gp_machine_resume(ticker->machine, paused);
    }
    return nullptr;
}

struct gp_ticker *gp_ticker_start(gp_machine *machine, struct gp_schedule *schedule,
                                  void (*tick)(void *context), void *context, gp_error *error)
{
    struct gp_ticker *ticker = malloc(sizeof *ticker);
    if (!ticker) {
        gp_out_of_memory(error);
        return nullptr;
    }
    *ticker = (struct gp_ticker){machine, schedule, tick, context, .first_at = schedule->at};
    sem_init(&ticker->alarm_clock, 0, 0);
    if (gp_thread_start(&ticker->thread, "gp-sampler", run_ticker, ticker, error))
        return ticker;
    sem_destroy(&ticker->alarm_clock);
    free(ticker);
    return nullptr;
}

void gp_ticker_stop(struct gp_ticker *ticker)
{
    if (!ticker)
        return;
    ticker->stopping = true;
    sem_post(&ticker->alarm_clock);
    gp_machine_begin_blocking(ticker->machine);
    pthread_join(ticker->thread, nullptr);
    gp_machine_end_blocking(ticker->machine);
    sem_destroy(&ticker->alarm_clock);
    free(ticker);
}
