#pragma once

#include "arch/unicorn_port.h"
#include "emu/machine.h"
#include "emu/unicorn/translation.h"

#include <setjmp.h>

/* Unicorn 2.1's virtual TLB is the fast path. */
#define GP_HAS_VIRTUAL_TLB (UC_API_MAJOR * 100 + UC_API_MINOR >= 201)

/* Why a hook stopped Unicorn. */
enum gp_halt {
    GP_HALT_NONE,
    GP_HALT_EXIT,      /* gp_engine.exit */
    GP_HALT_RESTART,   /* to watch code afresh, or to run translated code */
    GP_HALT_EXCEPTION, /* gp_engine.trap has its number and kind */
    GP_HALT_REFUSED,   /* the instruction at cpu.pc must not run */
    GP_HALT_MEMORY,    /* gp_engine.trap has its address, access and kind */
};

enum { GP_MOST_WATCHES = 32 };

struct gp_watch {
    uint64_t start, end;
};

struct gp_watches {
    unsigned count;
    bool is_one_span; /* there have been too many to keep apart */
    struct gp_watch ranges[GP_MOST_WATCHES];
};

struct gp_engine {
    /* First, what the block hook touches. */
    gp_machine *machine;
    struct gp_known_block *current; /* the block that is running or ran last, or NULL */
    struct gp_observer *tracer;     /* the one with `block` */
    uint64_t source;                /* the signature of that block; all ones after anything else */
    struct gp_blocks blocks;

    struct gp_unicorn unicorn;
    const struct gp_unicorn_port *port;
    bool unobserved; /* Unicorn is running for us, not for the guest, and only briefly */
    unsigned unobserved_blocks;

    /* cpu.pc is always current. Parts that are `loaded` are newer than Unicorn's, if `changed`. */
    struct gp_cpu cpu;
    struct gp_cpu mirror; /* what Unicorn has of the `mirrored` parts, while any are changed */
    unsigned loaded, changed, mirrored;
    uc_context *pristine;
    bool switched; /* Unicorn is to start from that, with all of cpu */

    uint64_t slice_end, limit;
    uint64_t falls_to;     /* the address after the last block that ran */
    bool slot_follows;     /* and that block ended in a branch without its delay slot */
    uint64_t left_at;      /* the pc when gp_engine_run() last returned */
    bool touched_device;   /* at the last trap */
    unsigned trapped_size; /* the bytes that gp_engine_retire_trapped() counts */

    struct gp_known_block *before_slot; /* that block, while slot_follows; NULL if it has gone */

    enum gp_halt halt;
    enum gp_exit exit;
    struct gp_trap trap;
    _Atomic uint64_t lost_page; /* of a file that was cut short under us; with its lowest bit set */

    /* The instruction hook covers no addresses until it is needed. */
    struct gp_watches watched;
    struct gp_watches always_watched; /* from the next run of Unicorn on */
    uc_hook instruction_hooks[GP_MOST_WATCHES];
    struct gp_watch stale;            /* code to forget before a restart */
    bool stepping;                    /* some observer has `step` */
    bool step_repeats;                /* the next instruction was reported, and then not run */
    unsigned step_index, step_offset; /* the next instruction of the block that the hook expects */

    struct gp_view *view;
    uint64_t tend_view_at; /* a count */
    struct gp_translation translation;
    bool in_translated_code, in_unicorn;
    sigjmp_buf before_unicorn;
};

static inline uint64_t gp_engine_executed(const struct gp_engine *engine)
{
    return atomic_load_explicit(&engine->machine->executed, memory_order_relaxed);
}

static inline void gp_engine_set_executed(struct gp_engine *engine, uint64_t count)
{
    atomic_store_explicit(&engine->machine->executed, count, memory_order_relaxed);
}

/* instance.c */
bool gp_instance_open(struct gp_engine *engine, gp_error *error);
void gp_instance_close(struct gp_engine *engine);
/* Runs Unicorn from pc, with the registers that it has, until it halts. */
uc_err gp_instance_run(struct gp_engine *engine);
/* The same after a trap, for us and not for the guest. False if that took a new instance. */
bool gp_instance_probe(struct gp_engine *engine);
/* In the handler for SIGABRT: turns Unicorn's own into an illegal instruction. */
bool gp_instance_survive_abort(struct gp_engine *engine, const siginfo_t *signal, ucontext_t *host);

/* hooks.c */
bool gp_hooks_install(struct gp_engine *engine);
/* Brings the instruction hook's ranges up to date. Not while Unicorn runs. */
bool gp_hooks_rewatch(struct gp_engine *engine);
void gp_hooks_halt(struct gp_engine *engine, enum gp_halt halt);
/* Takes back the count of the current block's instructions from this one on. */
void gp_hooks_cut_short(struct gp_engine *engine, unsigned executed);
/* Reports the instructions before `end` that the hook missed, since their conditions failed. */
void gp_hooks_step_to(struct gp_engine *engine, unsigned end);
/* The block hook's work for a run of translated code at pc. If the run may not go on, halt says
 * why; GP_HALT_NONE leaves it to Unicorn. An exclusive one cannot be left for anything that can
 * wait. */
bool gp_hooks_admit(struct gp_engine *engine, uint32_t size, unsigned count, bool exclusive);
/* Counts a block that the operating system runs in the guest's stead. */
void gp_hooks_retire(struct gp_engine *engine, uint64_t address, uint32_t size);
/* The count past which a block needs more than counting. */
uint64_t gp_hooks_next_event(const struct gp_engine *engine);
/* Sets the machine's attention_at to that, or lower if somebody is waiting. */
void gp_hooks_set_attention(struct gp_engine *engine);

/* watches.c */
void gp_watches_add(struct gp_watches *watches, uint64_t start, uint64_t end);
/* Whether all of a range is watched, and whether any of it is. */
bool gp_watches_cover(const struct gp_watches *watches, uint64_t start, uint64_t end);
bool gp_watches_touch(const struct gp_watches *watches, uint64_t start, uint64_t end);
bool gp_watches_update(struct gp_engine *engine, uc_cb_hookcode_t hook);

static inline bool gp_watches_want_all(const struct gp_engine *engine)
{
    return engine->stepping || engine->unicorn.wants_hook || engine->port->hooks_every_instruction;
}

/* flaws.c: see gp_unicorn_port.flaw. */
/* Whether we run this instruction of a block in Unicorn's stead. */
bool gp_flaws_stand_in_for(struct gp_engine *engine, struct gp_unicorn_flaw flaw,
                           const struct gp_block *block, unsigned offset, unsigned length);
/* Runs that instruction of the current block. False if it traps, with gp_engine.trap filled in. */
bool gp_flaws_stand_in(struct gp_engine *engine, unsigned offset, unsigned length);
/* Call before each instruction of a block that has syncs. */
void gp_flaws_sync(struct gp_engine *engine, unsigned syncs);

/* registers.c */
void gp_registers_store(struct gp_engine *engine);
/* Drops whatever hidden state an exception left in Unicorn's CPU. */
void gp_registers_scrub(struct gp_engine *engine);

/* traps.c: makes gp_engine.trap whole, and pc and the count exact. False if it was no trap. */
bool gp_traps_settle(struct gp_engine *engine, uc_err result);
/* The current block ran to its end, and Unicorn knows where that led. */
void gp_traps_finish_block(struct gp_engine *engine);

/* view_tlb.c or view_windows.c: how Unicorn sees guest memory. */
bool gp_view_create(struct gp_engine *engine);
void gp_view_destroy(struct gp_engine *engine);
void gp_view_forget_pages(struct gp_engine *engine, uint64_t start, uint64_t end);
/* Drops Unicorn's translations of a range within one page. */
void gp_view_forget_code(struct gp_engine *engine, uint64_t start, uint64_t end);
/* Unicorn looks up the code under a hook as it removes it. */
void gp_view_remove_hook(struct gp_engine *engine, uc_hook hook);
/* Call before each run of Unicorn. */
void gp_view_refresh(struct gp_engine *engine);
/* Call from the block hook once the count is past tend_view_at. */
void gp_view_tend(struct gp_engine *engine);
/* After a memory fault: puts the registers back as they were, and returns the instruction's
 * address. */
uint64_t gp_view_fault_site(struct gp_engine *engine);
/* Then, with all registers loaded: makes trap.address exact. */
void gp_view_locate_fault(struct gp_engine *engine);
