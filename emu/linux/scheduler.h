/* Threads take turns in slices of the instruction clock. A system call that would block parks its
 * thread instead, and is made again, from the same arguments, when the thread wakes. */
#pragma once

#include "base/array.h"
#include "base/ranges.h"
#include "base/table.h"

#include <guestprof/guestprof.h>
#include <poll.h>
#include <sys/queue.h>

struct gp_cpu;
struct gp_process;
struct gp_system;
struct gp_task;

enum { GP_SLICE = 100000 /* instructions */, GP_CALL_WORDS = 8, GP_FUTEX_BUCKETS = 1024 };

TAILQ_HEAD(gp_task_list, gp_task);

/* The system call that a thread is in. */
struct gp_wait {
    struct gp_range alarm; /* in gp_scheduler.sleepers, if `end` is not 0 */
    struct gp_task *task;
    uint32_t number;
    uint64_t words[GP_CALL_WORDS];

    /* Kept from one attempt to the next. */
    bool again; /* the call has parked before */
    bool woken; /* by a futex operation */
    uint64_t deadline, progress;
    struct gp_vfork *vfork;
    struct gp_opening *opening;

    /* What ends this wait, beside the deadline and signals. */
    GP_ARRAY(struct pollfd) descriptors;
    bool recheck;  /* nothing can be polled for it, so try again soon */
    bool children; /* a child changes state */
    uint64_t futex;
    uint32_t futex_bits; /* not 0 while in a futex bucket */

    struct gp_task_list *list; /* runnable, polling or settled, or NULL */
    TAILQ_ENTRY(gp_task) links, futex_links;
};

struct gp_scheduler {
    struct gp_table tasks;
    struct gp_task *current; /* whose registers the engine has */
    struct gp_task_list runnable, polling, futexes[GP_FUTEX_BUCKETS];
    struct gp_ranges sleepers;
    GP_ARRAY(struct pollfd) polled;
    /* In a crowd, threads that wait on one descriptor each are left to an epoll instance. */
    struct gp_task_list settled;
    int epoll;                     /* or -1 */
    GP_ARRAY(int32_t) settlers;    /* by host descriptor, the tid that it was last armed for */
    uint64_t slice_end, next_poll; /* instruction counts; slice_end is 0 between turns */
    uint64_t turn_start;           /* gp_cpu_time() when `current` got the engine */
    uint32_t threads_made;
};

/* gp_system.run */
bool gp_scheduler_run(struct gp_system *system, gp_outcome *outcome);
void gp_scheduler_start(struct gp_scheduler *scheduler);
/* Frees what is kept for polling. No thread may be waiting. */
void gp_scheduler_stop_polling(struct gp_scheduler *scheduler);
/* Sends the current thread to the back of the run queue. */
void gp_end_turn(struct gp_process *process);

/* A runnable thread with these registers, of which observers are told; NULL if memory is short. */
struct gp_task *gp_task_create(struct gp_process *process, int32_t tid, const struct gp_cpu *cpu,
                               const char *name);
struct gp_task *gp_task_find(const struct gp_process *process, int64_t tid);
/* For the thread that lives on in a forked child. False if memory is short. */
bool gp_task_change_tid(struct gp_process *process, struct gp_task *task, int32_t tid);
/* If it is the current thread, any other gets the engine. */
void gp_task_destroy(struct gp_process *process, struct gp_task *task);
void gp_tasks_destroy(struct gp_process *process, bool keep_current);
/* Gives it the engine. */
void gp_task_switch(struct gp_process *process, struct gp_task *next);
/* To the end of this list, or of none. */
void gp_task_move(struct gp_task *task, struct gp_task_list *list);
void gp_task_rename(struct gp_process *process, struct gp_task *task, const char *name,
                    size_t length);
uint64_t gp_task_cpu_time(const struct gp_process *process, const struct gp_task *task);

/* Takes the current thread off the run queue until something in its gp_wait happens. */
void gp_task_park(struct gp_process *process, struct gp_task *task);
void gp_task_wake(struct gp_process *process, struct gp_task *task);
/* Forgets what it was waiting for. */
void gp_task_cancel_wait(struct gp_process *process, struct gp_task *task);
/* Puts it in the bucket of this futex, and out of any other; with no bits, only the latter. */
void gp_task_queue_on_futex(struct gp_process *process, struct gp_task *task, uint64_t address,
                            uint32_t bits);
struct gp_task_list *gp_futex_bucket(struct gp_process *process, uint64_t address);
/* Wakes the threads whose waits have ended. If none can run, first waits until that may change. */
void gp_serve_events(struct gp_process *process);

/* Gives up on opening a FIFO. Takes NULL too. */
void gp_opening_destroy(struct gp_opening *opening);
/* Releases the robust futexes of a thread that is ending, and wakes whoever is joining it. */
void gp_release_futexes(struct gp_process *process, struct gp_task *task);
