/* Analyses of a file's code, kept from run to run in the cache of translations. A stripped program
 * needs one for each function that is sampled, which can take longer than a short run does.
 *
 * A span is always swept in the same order, so a request is known by its span, its pc and the
 * budget that is left, and recalling a result cannot change any answer. */
#pragma once

#include "base/buffer.h"
#include "emu/aot/cache.h"
#include "profiler/walk/code/flow.h"

#include <sys/types.h>

/* Zero is a memo that keeps nothing. */
struct gp_memo {
    const char *cache;
    struct gp_aot_key key;
    bool is_loaded;
    pid_t process;            /* a fork leaves the saving to its parent */
    struct gp_buffer records; /* those that were loaded, and then new ones */
    size_t loaded_size;
    uint64_t new_steps;
    GP_SET(struct gp_memo_entry) entries;
};

/* `identity` must differ if anything does that the analysis reads. `cache` outlives the memo. */
void gp_memo_open(struct gp_memo *memo, const char *cache, const void *identity, size_t size);
/* Saves what is new, if that took long enough to be worth a file. */
void gp_memo_close(struct gp_memo *memo);

/* As gp_follow_flow(). */
bool gp_memo_follow_flow(struct gp_memo *memo, struct gp_steps *steps, struct gp_table *rules,
                         const struct gp_flow_request *request, struct gp_flow_result *result);
