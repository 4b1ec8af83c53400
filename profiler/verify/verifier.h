/* A run of `verify`: its counts, and its findings by site. */
#pragma once

#include "profiler/describe.h"
#include "profiler/selection.h"
#include "profiler/shadow/shadow.h"

enum gp_problem {
    GP_PROBLEM_WRONG_CALLER,
    GP_PROBLEM_FALSE_ROOT,  /* the walk ends early, and claims to be whole */
    GP_PROBLEM_EXTRA_FRAME, /* it goes on past the thread's first frame */
    GP_PROBLEM_IMPOSSIBLE,  /* the directives under test give a caller that cannot be */
    GP_PROBLEM_REGISTERS,   /* the return addresses are right, but a restored register is not */
    GP_PROBLEM_TRUNCATED,   /* the only one that is incomplete rather than wrong */
};

/* Whose walk it is. */
enum gp_author { GP_BY_US, GP_BY_EMBEDDER, GP_BY_GUEST };

enum { GP_FINDING_FRAMES = 16, GP_DOUBT_COUNT = 1024 };

struct gp_found_frame {
    struct gp_code_point point; /* retained; see gp_frame_address() */
    unsigned beyond;            /* how far past it the frame's pc is */
};

/* A site is the instruction of the frame whose rule was the first to fail. The details are those of
 * its first failure. */
struct gp_finding {
    struct gp_table_entry entry;
    struct gp_finding_key {
        struct gp_code_point point; /* of the whole instruction; retained */
        uint16_t problem, author;
        uint32_t registers; /* a bit for each that is wrong */
    } key;
    uint64_t count;
    uint64_t also_truncated; /* of those with wrong registers: counted at another site too */
    uint64_t depth;          /* of the site's frame; the leaf's is 0 */
    const struct gp_rule *rule;
    const struct gp_function *function; /* for GP_PROBLEM_REGISTERS */
    char instruction[GP_DISASSEMBLY_SIZE];
    uint8_t expected_count, walked_count;
    struct gp_found_frame frames[]; /* the expected and then the walked, from the site outwards */
};

/* One failed check. */
struct gp_failure {
    enum gp_problem problem;
    enum gp_author author;
    size_t depth;
    uint32_t registers;
    enum gp_walk_end end;
    bool blames_directives; /* for that end */
};

struct gp_verifier {
    gp_machine *machine;
    struct gp_shadow *shadow;
    struct gp_walker *walker;
    gp_verify_options options;
    struct gp_selection only;
    struct gp_observer observer;
    struct gp_shadow_listener listener;

    uint64_t checked, backtraces, until_next;
    struct gp_table findings;
    struct gp_table accepted; /* by name */
    GP_ARRAY(struct gp_frame) walked;
    GP_ARRAY(uint64_t) addresses; /* from the caller's walker */

    /* The latest wrong walks, any of which may turn out to have foreseen a longjmp. */
    struct gp_doubt {
        struct gp_finding *finding;
        uint64_t hash; /* of the frames from the first wrong one on */
        size_t length;
        bool is_whole;
    } doubts[GP_DOUBT_COUNT];
    size_t doubt_count;

    struct gp_table entry_registers, habits;
};

/* ---- findings.c ---- */

/* Counts a failure of the walk in verifier->walked. NULL if memory is short. */
struct gp_finding *gp_add_finding(struct gp_verifier *verifier, const struct gp_failure *failure);
/* Makes one of a finding's checks incomplete instead of wrong. False if memory is short. */
bool gp_downgrade_finding(struct gp_verifier *verifier, struct gp_finding *finding);
void gp_clear_findings(struct gp_verifier *verifier);
/* What a finding stands for, in the light of all that has run since. */
uint32_t gp_finding_registers(const struct gp_verifier *verifier, const struct gp_finding *finding);
uint64_t gp_finding_count(const struct gp_verifier *verifier, const struct gp_finding *finding);

bool gp_read_accepted(struct gp_verifier *verifier, const char *path, gp_error *error);
bool gp_is_accepted(const struct gp_verifier *verifier, const struct gp_finding *finding);

/* ---- registers.c: callee-saved registers ---- */

void gp_note_entry_registers(void *context, struct gp_activation *top, gp_entry_kind how,
                             const struct gp_point *replaced);
void gp_note_exit_registers(void *context, struct gp_activation *top, gp_exit_kind how);
/* Those that a walk, now in the leaf's caller, has not restored to what that caller had. */
uint32_t gp_wrong_registers(struct gp_verifier *verifier, struct gp_walk *walk);
/* Those that the function has had again at every return. None if it has never returned. */
uint32_t gp_kept_registers(const struct gp_verifier *verifier, const struct gp_function *function);
