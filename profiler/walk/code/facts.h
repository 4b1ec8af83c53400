/* What is known of the registers and the stack at a point in the code, whichever way it was
 * reached, in terms of the registers as they were where the analysis began. */
#pragma once

#include "profiler/walk/code/steps.h"
#include "profiler/walk/rule.h"

enum gp_fact_kind {
    GP_FACT_UNKNOWN,
    GP_FACT_CONSTANT, /* number */
    GP_FACT_RELATIVE, /* origin + number */
    GP_FACT_LOADED,   /* the word that was at origin + offset, + number */
    GP_FACT_STALE,    /* what a call left in the link register; number is its return address */
    /* The way to a jump table. */
    GP_FACT_SCALED,  /* some index, scaled */
    GP_FACT_INDEXED, /* number + some index */
    GP_FACT_ELEMENT, /* number + (some element of the table at offset << shift) */
};

/* An origin is a general register at the beginning, or one of these. */
enum {
    GP_ORIGIN_PUSHED_RETURN = GP_WALK_REGISTERS, /* the return address, where calls push it */
    GP_ORIGIN_ANCHOR,                            /* sp after it moved by an unknown amount */
};

/* Facts are compared as bytes: what a kind does not use is 0. */
struct gp_fact {
    uint8_t kind;
    uint8_t origin;
    int8_t size; /* of an element; negative if it is signed */
    uint8_t shift;
    int32_t offset;
    int64_t number;
};

struct gp_stack_slot {
    int32_t offset;
    uint32_t origin;
    struct gp_fact fact;
};

enum { GP_STACK_SLOTS = 28 };

struct gp_facts {
    /* The last guess on the way here, such as that a call returns, and the steps taken since. */
    uint64_t guess_from, guess_to;
    /* The return address of the call likeliest to have popped a word unnoticed, or 0. */
    uint64_t unsure_call;
    uint32_t since_guess;
    uint32_t bound; /* of the last comparison */
    bool had_frame; /* sp has been lowered */

    uint8_t slot_count;
    struct gp_fact registers[GP_WALK_REGISTERS];
    struct gp_stack_slot slots[GP_STACK_SLOTS];
};

static inline struct gp_fact gp_relative(unsigned origin, int64_t number)
{
    return (struct gp_fact){.kind = GP_FACT_RELATIVE, .origin = origin, .number = number};
}

static inline bool gp_same_fact(struct gp_fact left, struct gp_fact right)
{
    return memcmp(&left, &right, sizeof left) == 0;
}

static inline bool gp_is_from(struct gp_fact fact, unsigned origin)
{
    return fact.kind == GP_FACT_RELATIVE && fact.origin == origin;
}

/* The origin that stands for the function's return address. */
static inline unsigned gp_return_origin(const struct gp_arch *arch)
{
    return arch->lr == GP_NO_REGISTER ? GP_ORIGIN_PUSHED_RETURN : arch->lr;
}

/* Of the part that is in use. */
static inline size_t gp_facts_size(const struct gp_facts *facts)
{
    return offsetof(struct gp_facts, slots) + facts->slot_count * sizeof *facts->slots;
}

static inline void gp_copy_facts(struct gp_facts *copy, const struct gp_facts *facts)
{
    memcpy(copy, facts, gp_facts_size(facts));
}

/* As a function starts. */
void gp_facts_at_entry(struct gp_facts *facts, const struct gp_arch *arch, uint64_t pc);
/* Keeps only what `other` agrees with; true if something was lost. */
bool gp_meet_facts(struct gp_facts *facts, const struct gp_facts *other);
/* Forgets the registers that a call, which returns to `pc`, need not keep. */
void gp_facts_after_call(struct gp_facts *facts, const struct gp_arch *arch, uint64_t pc);

/* The rule for facts that began at a function's entry; false if its CFA cannot be found. Its return
 * address may be nowhere. */
bool gp_rule_from_facts(const struct gp_facts *facts, const struct gp_arch *arch,
                        struct gp_rule *rule);

/* ---- Running a step on facts (evaluate.c) --------------------------------------------------- */

struct gp_evaluator {
    struct gp_steps *steps;
    /* Facts began inside a function, so the stack holds what it had saved. */
    bool loads_from_frame;

    /* What the last step did. */
    struct gp_fact target;
    uint64_t stale_store; /* it stored the link register of the call returning here; or 0 */
    uint64_t literal, literal_end; /* it loaded from this fixed address */
    bool moved_frame;              /* the rule may have changed */
};

/* As if its condition holds. */
void gp_evaluate(struct gp_evaluator *evaluator, const struct gp_step *step,
                 struct gp_facts *facts);
void gp_raise_sp(struct gp_evaluator *evaluator, struct gp_facts *facts, int bytes);
