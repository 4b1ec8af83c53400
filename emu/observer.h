/* How the profiler, or anything else, follows a guest. Callbacks are optional and run on the
 * guest's thread. They may read registers and memory, and call gp_machine_stop(). */
#pragma once

#include "emu/beginning.h"
#include "emu/code_map.h"
#include "emu/memory.h"
#include "emu/shortcut.h"

/* Instructions that run straight through, as the engine cut them: only the last may branch (or the
 * last but one, before its delay slot), but a cut can come anywhere, even before a delay slot. */
struct gp_block {
    uint64_t pc; /* with mode bits */
    uint32_t size, count;
    const uint8_t *bytes;
    const uint8_t *lengths;  /* of each instruction */
    void *note;              /* for the one observer that has `block`; NULL at first */
    uint64_t key, next_base; /* likewise, for its gp_shortcut; zeros at first */
};

/* Only after a call, a return or an indirect jump may next_base be another base. */
static inline bool gp_take_shortcut(struct gp_shortcut *shortcut, struct gp_block *block)
{
    uint64_t slot = block->key - shortcut->base;
    if (slot >= shortcut->size)
        return false;
    shortcut->counts[slot]++;
    shortcut->base = block->next_base;
    shortcut->last = block;
    return true;
}

struct gp_thread {
    uint32_t id;     /* the guest's tid */
    uint32_t number; /* from 1, in the order of creation: unlike the tid, the same in every run */
    char name[16];
    uint64_t entry_pc, entry_sp; /* where it began: no frame lies above that */
    struct gp_beginning beginning;
    gp_vm_state state;
    bool in_host_function; /* the one that is bound to its pc */
};

struct gp_guest_report;

struct gp_observer {
    void *context;

    /* ---- Execution. These may read any register, but `step` not the status ones. A
     * gp_machine_stop() from `block` or `step` takes effect before that code runs, unless it is in
     * a delay slot or an IT block. ---- */

    /* `alarm` is called at the start of the block that holds instruction number `alarm_at` (the
     * first is 0), with that instruction's code address. It must move alarm_at on; UINT64_MAX is
     * never. After a change from anywhere else, call gp_engine_observers_changed(). */
    uint64_t alarm_at;
    void (*alarm)(void *context, uint64_t pc);
    /* A block is about to run, and has been counted. */
    void (*block)(void *context, struct gp_block *block);
    /* Takes the place of `block` for translated code, which runs only if there is one. It never
     * stops the machine, reads nothing from it but memory and the link register, and does no
     * floating-point arithmetic. */
    void (*quiet_block)(void *context, struct gp_block *block, uint64_t sp);
    /* With `block`. While translated code runs, the engine points this at a copy. */
    struct gp_shortcut *shortcut;
    /* The last block ran only this many instructions: it faulted or was stopped. */
    void (*block_cut_short)(void *context, struct gp_block *block, unsigned executed);
    /* A block with a note is being freed: its code has changed or gone. */
    void (*block_dropped)(void *context, struct gp_block *block);
    /* An instruction is about to run, even if its condition fails; `block` comes first. Slow. */
    void (*step)(void *context, uint64_t pc);

    /* ---- Code. The region is the part that became, or stopped being, executable. ---- */

    void (*code_mapped)(void *context, const struct gp_region *region, bool access_only);
    void (*code_unmapped)(void *context, const struct gp_region *region, bool access_only);
    /* gp_machine.code has changed: by those two, or because generated code was named or moved. */
    void (*code_changed)(void *context, const struct gp_code_change *change);

    /* The guest has called guestprof/guest.h; see emu/guest_reports.h. */
    void (*guest_reported)(void *context, const struct gp_guest_report *report);

    /* ---- The embedder; see emu/calls.h. ---- */

    /* The registers are now those of a function that the host calls, and the thread's entry is that
     * function. A call from a host function has that one, at `before`, as its caller. */
    void (*host_called)(void *context, const struct gp_cpu *before, bool from_host_function);
    /* The latest such call has returned, or is abandoned. The registers are put back next. */
    void (*host_call_ending)(void *context, bool returned);
    /* A function that the host stands in for has returned, and none of its code has run. */
    void (*host_function_returned)(void *context, uint64_t function);

    /* ---- The operating system. ---- */

    void (*thread_started)(void *context, const struct gp_thread *thread);
    void (*thread_renamed)(void *context, const struct gp_thread *thread);
    /* The current thread's registers are about to be put away for `next`. */
    void (*thread_switching)(void *context, const struct gp_thread *next);
    void (*thread_ended)(void *context, const struct gp_thread *thread);
    /* The registers are now a signal or exception handler's, which will return to `trampoline`. */
    void (*interrupted)(void *context, const struct gp_cpu *before, uint64_t trampoline);
    /* A handler has returned and the registers are those it left in its frame. */
    void (*resumed)(void *context);
    /* Around a fork of the host process, in which only the guest's thread lives on. */
    void (*forking)(void *context);
    void (*forked)(void *context, bool in_child);
    /* All threads have ended and all code is unmapped; the machine has a new, empty memory and
     * engine, perhaps of another ISA. Also called before the first program is loaded. */
    void (*reset)(void *context);
    /* The machine is being destroyed. */
    void (*closing)(void *context);

    struct gp_observer *next;
};
