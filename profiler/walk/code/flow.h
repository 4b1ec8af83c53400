/* Finds the frame at every instruction that can be reached from one point, by running facts over
 * the code until they settle.
 *
 * Two things have to be guessed: that a call returns, and how long a jump table is. A guess that
 * leads to nonsense (two frames at one instruction, data run as code, a prologue after a call) is
 * withdrawn, and the analysis starts again without it. */
#pragma once

#include "profiler/walk/code/tracer.h"

/* What earlier analyses found at a byte. */
enum gp_cover { GP_COVER_NOTHING, GP_COVER_FRAMELESS, GP_COVER_FRAMED, GP_COVER_DATA };

/* Instructions with one rule, or data among them. */
struct gp_stretch {
    uint64_t start, end;
    const struct gp_rule *rule; /* or NULL */
    /* The rule instead, for the settings of the flags that have a bit in taken_when. */
    const struct gp_rule *if_taken;
    uint16_t taken_when;
    uint8_t cover, mode;
    bool has_other_sp; /* sp is no longer known from the one at entry */
};

struct gp_call_site {
    uint64_t return_address; /* with mode bits */
    const struct gp_rule *rule;
};

/* The facts at a jump that could not be followed: code that nothing else reaches may have them. */
struct gp_open_end {
    uint64_t pc;
    struct gp_facts facts;
};

struct gp_flow_request {
    uint64_t pc;
    const struct gp_facts *facts;
    /* The function lies within [start, end), but for its cold parts. */
    uint64_t start, end;
    bool alone;           /* and no other does */
    const uint8_t *cover; /* of each of those bytes */
    uint64_t *budget;     /* how many more steps may be taken */
};

struct gp_flow_result {
    GP_ARRAY(struct gp_stretch) stretches; /* these two are by address */
    GP_ARRAY(struct gp_call_site) calls;
    GP_ARRAY(struct gp_open_end) open_ends;
    struct gp_open_end body; /* as a landing pad would find the frame; pc is 0 if nothing calls */
    bool returns;
    bool is_unbalanced; /* it returns or calls with a frame that makes no sense */
    bool is_stray;      /* it does not keep its caller's registers, or joins a frame of another's */
    bool is_garbled;    /* it runs into something that is no instruction */
};

/* Fills a zeroed result; false if memory is short. Free the result either way. */
bool gp_follow_flow(struct gp_steps *steps, struct gp_table *rules,
                    const struct gp_flow_request *request, struct gp_flow_result *result);
void gp_flow_result_free(struct gp_flow_result *result);
