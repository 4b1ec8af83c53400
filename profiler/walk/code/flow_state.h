/* Shared by flow.c, which keeps the books, and flow_edges.c, which judges where control goes. */
#pragma once

#include "profiler/walk/code/flow.h"

/* That control passes from one instruction to another. For a call, both are its return address. */
struct gp_guess {
    uint64_t from, to;
};

/* What a pass knows of a step. */
struct gp_flow_node {
    uint32_t head;  /* 1 + its place among the heads, if control can jump to it */
    uint32_t owner; /* 1 + the head whose trace last came through it */
    struct gp_guess guess;
};

struct gp_flow_head {
    uint32_t step;
    bool is_queued;
    struct gp_facts facts;
};

struct gp_flow_wait {
    uint64_t order;
    uint32_t head;
};

struct gp_analysis {
    struct gp_tracer tracer;
    struct gp_steps *steps;
    const struct gp_arch *arch;
    struct gp_table *rules;
    const struct gp_flow_request *request;
    struct gp_flow_result *result;

    GP_ARRAY(struct gp_guess) withdrawn;
    GP_ARRAY(uint64_t) popping; /* return addresses of unknown callees that must pop a word */

    /* A switch's default may be unreachable, and then its label is wherever the function ends. */
    uint64_t last_branch, highest_default, unreachable;

    /* Of one pass. */
    GP_ARRAY(struct gp_flow_node) nodes; /* by step */
    GP_ARRAY(struct gp_flow_head) heads;
    GP_ARRAY(struct gp_flow_wait) queue;
    GP_ARRAY(struct gp_stretch) data; /* by address */
    uint32_t current;                 /* 1 + the head being traced */

    bool at_head, after_padding, must_restart;
    bool settled; /* the last traces only write down the result */
    const struct gp_rule *rule;
};

/* A guess this few steps back is the likely cause of whatever goes wrong. */
enum { GP_RECENT_GUESS = 12, GP_NO_GUESS = 1 << 30 };

static inline bool gp_flow_holds(const struct gp_analysis *flow, uint64_t pc)
{
    return gp_code_location(flow->arch, pc) - flow->request->start <
           flow->request->end - flow->request->start;
}

static inline struct gp_guess gp_last_guess(const struct gp_facts *facts)
{
    return (struct gp_guess){facts->guess_from, facts->guess_to};
}

/* Control can come to `pc` with these facts. */
void gp_flow_to(struct gp_analysis *flow, uint64_t pc, const struct gp_facts *facts);
/* The same as a guess, unless that has been withdrawn. */
void gp_flow_guess(struct gp_analysis *flow, struct gp_guess guess, struct gp_facts *facts);
void gp_flow_withdraw(struct gp_analysis *flow, struct gp_guess guess);
/* Given facts whose sp is too low by some bytes, blames a callee that returns a structure, and so
 * pops its address. False if that cannot be the cause. */
bool gp_flow_blame_callee(struct gp_analysis *flow, const struct gp_facts *facts, int64_t missing);
bool gp_flow_pops(const struct gp_analysis *flow, uint64_t return_address);
/* A return with this sp that is not the function's own may be that of another, which follows a call
 * made with the same sp. */
void gp_flow_blame_call_before(struct gp_analysis *flow, uint64_t pc, struct gp_fact sp);
void gp_flow_add_data(struct gp_analysis *flow, uint64_t start, uint64_t end);
bool gp_flow_is_data(const struct gp_analysis *flow, uint64_t address);
/* NULL if the facts give none. */
const struct gp_rule *gp_flow_rule(struct gp_analysis *flow, const struct gp_facts *facts);

/* The tracer's callbacks, in flow_edges.c. */
void gp_flow_jump(void *context, const struct gp_step *step, struct gp_fact target,
                  const struct gp_facts *facts);
void gp_flow_call(void *context, const struct gp_step *step, uint64_t return_address, int popped,
                  struct gp_facts *facts);
