/* What the walker has worked out for the addresses it has met. */
#pragma once

#include "profiler/walk/code/steps.h"
#include "profiler/walk/rule.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    /* A frame pointer tells little of sp, which the other sources need to go on from it. */
    GP_WALKER_FP_AMONG_OTHERS = GP_WALKER_CODE + 1,
    /* Above a frame that throws, whose saved frame pointer may already be the handler's. */
    GP_WALKER_AUTO_BY_SP,
    GP_ASK_FUNCTION,
    /* For GP_SITE_CONDITIONAL: the members of gp_stretch. */
    GP_ASK_TAKEN_WHEN,
    GP_ASK_IF_TAKEN,
    /* For lost_link.c. */
    GP_ASK_LOST_LINK, /* a rule whose return address is to be inferred */
    GP_ASK_CALLEE,    /* of the call before a return address, if that is direct */
    GP_ASK_NEXT_CALL, /* the next return address in the same function */
};

/* The key of a site. */
struct gp_question {
    uint64_t pc : 55;
    uint64_t after_call : 1;
    uint64_t choice : 4;  /* gp_walker_choice, or one of those above */
    uint64_t attempt : 4; /* the first of the choice's sources that may answer */
};

enum gp_site_flags {
    GP_SITE_CODE = 1,          /* the pc is executable; nothing else is set if it is not */
    GP_SITE_FOLLOWS_CALL = 2,  /* asked only of return addresses */
    GP_SITE_SIGNAL = 4,        /* it is in a signal trampoline */
    GP_SITE_PLANTED = 8,       /* it follows no call and never returns: the end of a coroutine */
    GP_SITE_ENTRY = 16,        /* its function is its file's entry point */
    GP_SITE_LEAF_GUESS = 32,   /* the rule takes the link register on trust */
    GP_SITE_START_UP = 64,     /* its function is a C library's start-up code */
    GP_SITE_THROWS = 64,       /* see throw_frame.c */
    GP_SITE_MAIN = 128,        /* its function is main() */
    GP_SITE_CONDITIONAL = 128, /* the rule holds only if conditional instructions were skipped */
};

/* The flags for GP_ASK_CALLEE. */
enum { GP_CALLEE_IN_SLOT = 2, GP_CALLEE_NEVER_RETURNS = 4 };

struct gp_answer {
    union {
        const struct gp_rule *rule; /* or NULL, when no source is left */
        uint64_t function;          /* where it starts, or the address asked for; or 0 */
        uint16_t taken_when;
    };
    uint8_t flags;
    uint8_t next_attempt;
};

struct gp_interval {
    uint64_t start, end;
};

/* The bytes of generated code that an answer rests on. */
struct gp_evidence {
    GP_ARRAY(struct gp_interval) ranges;
    GP_ARRAY(uint8_t) bytes;
};

struct gp_site {
    uint64_t key; /* 0 if the place is free */
    struct gp_answer answer;
    struct gp_evidence *evidence;
};

/* Open addressing, because this is looked up for every frame. */
struct gp_sites {
    struct gp_site *places;
    size_t mask, count;
};

struct gp_walker {
    atomic_uint references;
    struct gp_guest_view view;
    char *cache; /* or NULL */

    /* These belong to whoever walks. */
    struct gp_sites in_files, generated;
    GP_ARRAY(struct gp_interval) file_ranges; /* that hold all of in_files */

    pthread_mutex_t lock; /* for the rest, which gp_walker_function_start() shares */
    struct gp_table modules, rules;
    struct gp_steps steps;
};

static inline uint64_t gp_site_key(struct gp_question question)
{
    return ~((uint64_t)question.pc << 9 | (uint64_t)question.after_call << 8 |
             question.choice << 4 | question.attempt);
}

/* The site with this key, or else the free place for it. The table must have places. */
static inline struct gp_site *gp_site_place(const struct gp_sites *sites, uint64_t key)
{
    size_t index = (key * UINT64_C(0x9e3779b97f4a7c15)) >> 36;
    while (sites->places[index & sites->mask].key != key && sites->places[index & sites->mask].key)
        index++;
    return &sites->places[index & sites->mask];
}

struct gp_answer gp_ask_slowly(struct gp_walker *walker, const struct gp_arch *arch,
                               struct gp_question question);

static inline struct gp_answer gp_ask(struct gp_walker *walker, const struct gp_arch *arch,
                                      struct gp_question question)
{
    const struct gp_site *site =
        walker->in_files.count ? gp_site_place(&walker->in_files, gp_site_key(question)) : nullptr;
    return site && site->key ? site->answer : gp_ask_slowly(walker, arch, question);
}

void gp_sites_clear(struct gp_sites *sites);

/* Copies guest bytes and returns how many could be read. */
size_t gp_view_read(const struct gp_guest_view *view, uint64_t address, uint8_t *bytes,
                    size_t size);

/* ---- sources.c ------------------------------------------------------------------------------ */

/* Works an answer out. `evidence` is filled in if the code is in no file that we can read; the
 * result says whether it was. */
bool gp_consult_sources(struct gp_walker *walker, const struct gp_arch *arch,
                        struct gp_question question, const struct gp_code_mapping *mapping,
                        struct gp_answer *answer, struct gp_evidence *evidence);

/* ---- signal_frame.c ------------------------------------------------------------------------- */

/* False unless the pc is in a trampoline that returns from a signal handler. */
bool gp_signal_rule(struct gp_steps *steps, uint64_t pc, bool after_call, struct gp_rule *rule);
