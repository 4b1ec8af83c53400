/* The shadow stack: each thread's true stack, kept from the calls and returns that it executes,
 * with no help from unwind tables. It is the machine's one `block` observer, and others listen to
 * it. What it finds does not depend on where the engine cuts blocks. */
#pragma once

#include "profiler/shadow/atlas.h"
#include "profiler/walk/walker.h"

/* An activation. A stack's first has no caller, and is left only if the host called it. */
struct gp_activation {
    struct gp_frame caller; /* where it returns to, and with what sp */
    uint64_t call;          /* the code address of the call, or caller.pc if there was none */
    struct gp_function *call_function; /* that holds it */
    struct gp_point *entry;            /* where it was entered, or last tail-called */
    bool is_trampoline;                /* nothing has entered it: it is only returned to */
    bool is_rewritten; /* a runtime has rebuilt its frame, so `caller` is yet to be learnt */

    /* For listeners. */
    bool starts_region, is_counted; /* these four are for exact counting */
    uint32_t path;
    struct gp_tally *caller_tally;
    uint64_t probes; /* a bit for each probe that awaits its result */
};

/* A thread starts with one stack; swapcontext and its like make more. */
struct gp_stack {
    struct gp_range place; /* while suspended: the byte at the sp of its last call */
    GP_ARRAY(struct gp_activation) frames;
    uint32_t number;     /* from 1, over all threads */
    uint32_t counted_by; /* the counter whose paths its activations hold */
    uint64_t base;       /* sp when nothing is on it */
    uint64_t lowest;     /* that sp has been, while a listener has `sp_lowered` */
};

/* What to go back to when a call from the host ends: a depth, or else a whole stack, or nothing. */
struct gp_shadow_host_call {
    size_t kept;
    struct gp_stack *outer_stack;
};

struct gp_shadow_thread {
    struct gp_table_entry entry;
    const struct gp_thread *thread;
    struct gp_stack *stack;
    GP_ARRAY(struct gp_shadow_host_call) host_calls;
    struct gp_transfer held; /* a copy of the transfer under way, when its note may go */
    uint64_t link;           /* see gp_transfer.link */
    bool sp_replaced;        /* since the last call, return or indirect jump */
    uint64_t low_sp, low_at; /* a new low, unless sp turns out to be on another stack; or 0 */
};

/* Callbacks are optional. Those on activations come at the start of the block that control has
 * reached, or with the registers of a handler; the activation is then the top of its stack. */
struct gp_shadow_listener {
    void *context;
    /* After a tail call, `replaced` is what the activation's entry was before. */
    void (*entered)(void *context, struct gp_activation *top, gp_entry_kind how,
                    const struct gp_point *replaced);
    void (*leaving)(void *context, struct gp_activation *top, gp_exit_kind how);
    /* The thread or its stack is another. A new stack has no frames until `entered`. */
    void (*switched)(void *context);
    /* Control has come to `pc` by other means than a call, a return or a jump within a frame. */
    void (*landed)(void *context, uint64_t pc);
    /* The instruction at `pc` takes the current stack lower than it has been. */
    void (*sp_lowered)(void *context, uint64_t pc, uint64_t bytes_used);
    /* As gp_observer's. */
    void (*block_cut_short)(void *context, struct gp_block *block, unsigned executed);
    struct gp_shadow_listener *next, *previous;
};

struct gp_shadow {
    struct gp_stack *stack; /* the current thread's */
    struct gp_shadow_thread *thread;
    gp_machine *machine;
    unsigned push_size; /* gp_call_push_size() */
    bool watches_sp;
    uint32_t counted_ahead; /* instructions that the engine has counted but not yet run */
    struct gp_shadow_listener *listeners, *last_listener;

    /* Exact counting puts its own function in observer.block, and itself in `counter`. */
    struct gp_observer observer;
    struct gp_shortcut shortcut; /* reach it through the observer */
    struct gp_block stand_in;    /* the shortcut's last block, for a transfer that has none */
    struct gp_counter *counter;
    uint64_t floor;     /* see routine.h */
    uint32_t last_unit; /* counters number their units on from each other's */

    uint64_t probe_bits; /* that are in use */
    struct gp_atlas atlas;
    struct gp_table threads;
    struct gp_ranges suspended;
    uint64_t deepest_suspended; /* the most bytes that any of those has had in use */
    uint32_t stack_count;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GP_SHADOW_NOTIFY(shadow, event, ...)                                                       \
    do {                                                                                           \
        for (struct gp_shadow_listener *each_ = (shadow)->listeners; each_; each_ = each_->next)   \
            if (each_->event)                                                                      \
                each_->event(each_->context, ##__VA_ARGS__);                                       \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

/* The machine's own, made at the first call and kept until the machine is destroyed. It knows
 * nothing of calls made before then. */
struct gp_shadow *gp_machine_shadow(gp_machine *machine, gp_error *error);

void gp_shadow_listen(struct gp_shadow *shadow, struct gp_shadow_listener *listener);
void gp_shadow_unlisten(struct gp_shadow *shadow, struct gp_shadow_listener *listener);

void gp_shadow_release_probe_bit(struct gp_shadow *shadow, uint64_t bit);

/* Ends the run with an error. */
void gp_shadow_out_of_memory(struct gp_shadow *shadow);

/* In a listener's callback: the instructions that have run so far. */
static inline uint64_t gp_shadow_now(const struct gp_shadow *shadow)
{
    return gp_machine_instructions(shadow->machine) - shadow->counted_ahead;
}

static inline struct gp_activation *gp_stack_top(const struct gp_stack *stack)
{
    return &stack->frames.items[stack->frames.count - 1];
}

/* The true stack's frame at a depth; the leaf is at `pc`. */
static inline struct gp_frame gp_true_frame(const struct gp_stack *stack, uint64_t pc, size_t depth)
{
    return depth ? stack->frames.items[stack->frames.count - depth].caller
                 : (struct gp_frame){.pc = pc, .kind = GP_FRAME_INTERRUPTED};
}

/* The depth of the frame that holds an address on the stack. */
size_t gp_stack_depth_of(const struct gp_stack *stack, uint64_t address);

/* ---- Driving it. These ask the engine nothing, so translated code can call them. ------------ */

/* The transfer was taken, and control is at `target` with this sp. */
void gp_shadow_call(struct gp_shadow *shadow, const struct gp_transfer *transfer,
                    struct gp_point *target, uint64_t sp);
/* For returns and indirect jumps. */
void gp_shadow_return(struct gp_shadow *shadow, const struct gp_transfer *transfer,
                      struct gp_point *target, uint64_t sp);
/* For direct jumps; it does nothing unless target->is_entry. */
void gp_shadow_jump(struct gp_shadow *shadow, const struct gp_transfer *transfer,
                    struct gp_point *target, uint64_t sp);
/* The instruction at `pc` has taken sp below stack->lowest. */
void gp_shadow_lower(struct gp_shadow *shadow, uint64_t pc, uint64_t sp);

/* ---- Blocks -------------------------------------------------------------------------------- */

/* A base that no block's key is near. */
constexpr uint64_t GP_NO_SHORTCUT = UINT64_C(1) << 63;

static inline uint64_t gp_shortcut_base(uint32_t unit)
{
    return (uint64_t)unit << 32;
}

/* How the current thread's last block ends. The engine's shortcut keeps it too. */
static inline const struct gp_transfer *gp_shadow_transfer(const struct gp_shadow *shadow)
{
    return shadow->observer.shortcut->last->note;
}

static inline void gp_shadow_set_transfer(struct gp_shadow *shadow,
                                          const struct gp_transfer *transfer)
{
    shadow->floor = UINT64_MAX;
    shadow->stand_in.note = (void *)transfer;
    shadow->observer.shortcut->last = transfer->block ? transfer->block : &shadow->stand_in;
    shadow->observer.shortcut->base = GP_NO_SHORTCUT;
}

/* Each block goes to the first of these, and if that is false, to the second. That one is NULL if
 * memory is short. */
static inline bool gp_shadow_ordinary_block(struct gp_shadow *shadow, const struct gp_note *note)
{
    if (!note || gp_note_is_eventful(note) || gp_shadow_transfer(shadow)->eventful)
        return false;
    gp_shadow_set_transfer(shadow, &note->transfer);
    return true;
}
struct gp_note *gp_shadow_eventful_block(struct gp_shadow *shadow, struct gp_block *block,
                                         uint64_t sp);

/* sp at the start of a block. Asking Unicorn is slow, and after a plain return it is known. */
static inline uint64_t gp_shadow_find_sp(const struct gp_shadow *shadow, uint64_t pc)
{
    const struct gp_transfer *transfer = gp_shadow_transfer(shadow);
    if (transfer->kind == GP_TRANSFER_RETURN && transfer->is_plain && !transfer->conditional &&
        !shadow->thread->sp_replaced && RB_EMPTY(&shadow->suspended) &&
        gp_stack_top(shadow->stack)->caller.pc == pc)
        return gp_stack_top(shadow->stack)->caller.sp + transfer->popped;
    return gp_engine_register(shadow->machine->engine, shadow->machine->arch->sp);
}

/* observer.block and observer.quiet_block, as they are at first. */
void gp_shadow_block(void *context, struct gp_block *block);
void gp_shadow_quiet_block(void *context, struct gp_block *block, uint64_t sp);
