/* A guest: its memory, its engine, the system it runs on and those who observe it. */
#pragma once

#include "base/table.h"
#include "emu/engine.h"

#include <pthread.h>
#include <stdatomic.h>

/* Linux, or bare metal. */
struct gp_system {
    /* Calls gp_engine_run() and serves its traps until the guest ends, gp_machine_take_stop() is
     * true, or the engine reaches the limit or fails. Returns false with machine->failure set. */
    bool (*run)(struct gp_system *system, gp_outcome *outcome);
    void (*destroy)(struct gp_system *system);
    /* Optional. A trap in a page with a device tells only that page: the system finds the rest. */
    bool (*has_device)(const struct gp_system *system, uint64_t address);
    bool lacks_start_up; /* its first instruction is just the first of a raw file */
};

struct gp_machine {
    gp_machine_options options;
    const struct gp_arch *arch; /* these three are NULL until gp_machine_reset() */
    struct gp_memory *memory;
    struct gp_engine *engine;
    struct gp_system *system;
    struct gp_thread *thread; /* whose registers the engine has; the system owns it */
    bool in_system_call;      /* set by the system; makes a sample external */
    struct gp_observer *observers;
    struct gp_code_map code; /* see emu/code_events.h */
    struct gp_observer code_keeper;
    struct gp_attachment *attachment; /* to a caller's Unicorn, in place of memory and engine */

    /* See emu/calls.h. */
    struct gp_table bindings;
    struct gp_host_call *host_calls;
    bool cut_short; /* a call from a host function has ended the guest, and so ends the outer run */
    gp_outcome cut_short_by;

    gp_error failure; /* set from anywhere on the guest's thread; ends the run */

    /* Instructions so far, and the count past which the engine must look up from its work. */
    _Atomic uint64_t executed, attention_at;
    atomic_bool poked, stop_wanted;
    /* Readable after a poke, so that a system can wait on it beside its own descriptors. */
    int wake_descriptor;

    /* Whoever holds `world` may touch the guest: its own thread, except at a safepoint. */
    pthread_mutex_t world;
    pthread_cond_t visitors_left;
    atomic_uint visitors;
    _Atomic pthread_t holder;
    bool running;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GP_EACH_OBSERVER(observer, machine)                                                        \
    for (struct gp_observer *observer = (machine)->observers; observer; observer = observer->next)

/* Calls one callback of every observer that has it. */
#define GP_NOTIFY(machine, event, ...)                                                             \
    do {                                                                                           \
        GP_EACH_OBSERVER (observer_, machine)                                                      \
            if (observer_->event)                                                                  \
                observer_->event(observer_->context, ##__VA_ARGS__);                               \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

/* Gives the machine an empty memory and a new engine, for a first program or for exec. The
 * instruction count goes on. */
bool gp_machine_reset(gp_machine *machine, const struct gp_arch *arch, gp_error *error);

/* The observer is first told of the code that is already mapped. It must outlive its watch. */
void gp_machine_observe(gp_machine *machine, struct gp_observer *observer);
void gp_machine_unobserve(gp_machine *machine, struct gp_observer *observer);

/* Makes gp_engine_run() return soon and wake_descriptor readable. Any thread, signal handlers. */
void gp_machine_poke(gp_machine *machine);
/* Empties wake_descriptor. Then look for the poke's reason, and only then wait again. */
void gp_machine_drain_wakes(gp_machine *machine);
/* Whether gp_machine_stop() was called since this last said so. */
bool gp_machine_take_stop(gp_machine *machine);

/* fork(), with observers told and the child's locks and wake_descriptor made its own. */
pid_t gp_machine_fork(gp_machine *machine);

/* ---- Safepoints ---------------------------------------------------------------------------- */

/* gp_machine_pause() parks the guest at its next block boundary, or at once if it is blocked or not
 * running. On the guest's own thread it does nothing. */

/* The guest's thread lets visitors in, if any are waiting. */
void gp_machine_safepoint(gp_machine *machine);
/* Around a host call that may block or be slow. Between the two, the guest's thread touches nothing
 * of the machine but guest bytes. errno is kept. */
void gp_machine_begin_blocking(gp_machine *machine);
void gp_machine_end_blocking(gp_machine *machine);
