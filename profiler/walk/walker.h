/* The frame walker, for every ISA and engine:
 *
 *     struct gp_walk walk;
 *     gp_walk_begin(&walk, walker, &request);
 *     do
 *         use(walk.frame);
 *     while (gp_walk_next(&walk));
 *     truncated = walk.end != GP_WALK_ROOT;
 *
 * The guest must stand still meanwhile, and one thread at a time walks it. Whatever the guest's
 * memory holds, a walk ends. Its answer never depends on earlier walks, and it allocates nothing at
 * addresses that it has met before. */
#pragma once

#include "arch/arch.h"
#include "emu/beginning.h"
#include "loader/file.h"

/* ---- What the walker needs of an engine ---------------------------------------------------- */

/* Guest bytes [start, end), at `bytes` in the host. Good until the guest runs on. */
struct gp_span {
    uint64_t start, end;
    const uint8_t *bytes;
};

/* An executable mapping. */
struct gp_code_mapping {
    uint64_t start, end;
    struct gp_file *file; /* NULL for generated code */
    uint64_t bias;        /* a guest address less the address as linked */
    bool is_one_function; /* generated code that its runtime has named */
};

struct gp_guest_view {
    void *context;
    /* A general register, by its DWARF number. */
    uint64_t (*read_register)(void *context, unsigned reg);
    /* Readable bytes around the address, as many as is convenient; false if it cannot be read. */
    bool (*find_bytes)(void *context, uint64_t address, struct gp_span *span);
    /* False if the address is not executable. */
    bool (*find_code)(void *context, uint64_t address, struct gp_code_mapping *mapping);
    /* Optional: the registers of GP_CPU_STATUS, which hold the flags. */
    const struct gp_cpu *(*read_status)(void *context);
};

struct gp_walker;

/* NULL if memory is short. */
struct gp_walker *gp_walker_create(const struct gp_guest_view *view);
/* Before the first walk: keeps its analyses of code in the user's cache, from run to run. */
void gp_walker_use_cache(struct gp_walker *walker);
/* A walker has one reference at first. Any thread. */
struct gp_walker *gp_walker_retain(struct gp_walker *walker);
void gp_walker_release(struct gp_walker *walker);
/* Call when code is mapped, unmapped or replaced in [start, end). Generated code that the guest
 * merely stores over needs no call. */
void gp_walker_code_changed(struct gp_walker *walker, uint64_t start, uint64_t end);

/* The machine's own walker, made at the first call and kept current, across exec too. The machine
 * holds its reference until it is destroyed. NULL if memory is short. */
struct gp_walker *gp_machine_walker(gp_machine *machine);

/* ---- Walking ------------------------------------------------------------------------------- */

struct gp_walk_request {
    const struct gp_arch *arch;
    uint64_t pc;                 /* of the instruction that runs next, with its mode bits */
    uint64_t sp;                 /* other registers are read from the view as they are needed */
    uint64_t entry_pc, entry_sp; /* where the thread began */
    struct gp_beginning beginning;
    gp_walker_choice choice;
    /* Unless both are 0, `choice` holds for code in [only_start, only_end) and the rest is auto. */
    uint64_t only_start, only_end;
    const struct gp_cpu *saved; /* if not NULL, the registers to use instead of the view's */
    bool after_call;            /* pc is a return address, and the first frame a caller's */
};

/* A request to walk the machine's current thread from `pc`, with GP_WALKER_AUTO. The pc is the
 * caller's to give because an observer's callback knows it better than the engine does. */
struct gp_walk_request gp_machine_walk_request(gp_machine *machine, uint64_t pc);

enum gp_frame_kind {
    GP_FRAME_INTERRUPTED, /* pc runs next: the leaf, or what a signal interrupted */
    GP_FRAME_CALLER,      /* pc is a return address, so the call is just before it */
    GP_FRAME_TRAMPOLINE,  /* pc is where a handler returns to, with no call before it */
};

struct gp_frame {
    uint64_t pc; /* with mode bits, without a pointer authentication code */
    uint64_t sp; /* in a caller, its callee's CFA: the sp from before the call instruction */
    enum gp_frame_kind kind;
};

/* An address inside the instruction that the frame is at: the one to symbolise. */
static inline uint64_t gp_frame_location(const struct gp_arch *arch, const struct gp_frame *frame)
{
    return gp_code_location(arch, frame->pc) - (frame->kind == GP_FRAME_CALLER);
}

enum gp_walk_end {
    GP_WALK_GOING,
    GP_WALK_ROOT,       /* the stack is whole; the others leave it truncated */
    GP_WALK_NO_RULE,    /* no source knows this frame, or memory is short */
    GP_WALK_UNREADABLE, /* the rule needs memory or a register that cannot be read */
    GP_WALK_IMPOSSIBLE, /* the rule gives a caller that cannot be: see gp_walk.rejected */
};

enum { GP_WALK_REGISTERS = 32 };

/* How to get from a frame to its caller. It lives as long as the walker. */
struct gp_rule;

struct gp_walk {
    struct gp_frame frame;
    /* Set by gp_walk_next(): the rule that it applied to the frame it left, or tried last, or NULL.
     */
    const struct gp_rule *rule;
    enum gp_walk_end end;
    struct gp_frame rejected;

    /* The rest is the walker's own. */
    struct gp_walker *walker;
    struct gp_walk_request request;
    const struct gp_rule *first_rule; /* for the current frame */
    uint8_t site_flags, next_attempt;
    bool leaves_handler; /* the frame is where beginning.link leads */
    struct gp_span stack;
    bool may_land; /* the leaf is about to leave for a landing pad */
    unsigned stalls, stack_switches, inferences;
    uint32_t untouched, known, in_memory;  /* sets of registers */
    uint64_t registers[GP_WALK_REGISTERS]; /* values, or addresses for those in memory */
};

/* Makes the leaf the current frame. Nothing needs freeing afterwards. */
void gp_walk_begin(struct gp_walk *walk, struct gp_walker *walker,
                   const struct gp_walk_request *request);
/* Moves on to the caller; false, with `end` set and the frame as it was, if there is none. */
bool gp_walk_next(struct gp_walk *walk);
/* A general register as the rules so far restore it for the current frame; false if it is lost.
 * gp_frame_abi.preserved says which ones a caller can count on. */
bool gp_walk_register(struct gp_walk *walk, unsigned reg, uint64_t *value);

/* ---- Explaining ---------------------------------------------------------------------------- */

struct gp_rule_place;

/* The address that a rule reads for one of its places, if it is applied to the current frame; false
 * if that value is not in memory. */
bool gp_walk_slot(struct gp_walk *walk, const struct gp_rule *rule,
                  const struct gp_rule_place *place, uint64_t *address);

enum { GP_RULE_TEXT_SIZE = 1024 };

/* "cfi", "exidx", "code", "fp" or "signal"; "none" for NULL. */
const char *gp_rule_source_name(const struct gp_rule *rule);
/* Such as "CFA = sp + 32; return address at CFA - 8; x29 at CFA - 16". The rule may be NULL. */
void gp_rule_describe(const struct gp_rule *rule, const struct gp_arch *arch,
                      char text[GP_RULE_TEXT_SIZE]);

/* ---- Functions ----------------------------------------------------------------------------- */

/* Where the function starts that holds a code address (as linked; it may point into an
 * instruction), found from unwind tables or the code itself. The start has no mode bits.
 * False if the file has no code there. Any thread, even while the guest runs or after it has gone,
 * but not across a fork. */
bool gp_walker_function_start(struct gp_walker *walker, struct gp_file *file, uint64_t address,
                              uint64_t *start);
/* The same, and where the function ends: past its last instruction, but for any cold part. */
bool gp_walker_function_bounds(struct gp_walker *walker, struct gp_file *file, uint64_t address,
                               uint64_t *start, uint64_t *end);
