/* Takes one module's seeds to units in the cache, on threads of its own. */
#pragma once

#include "emu/aot/cache.h"
#include "emu/aot/plan.h"

struct gp_aot_request {
    struct gp_aot_code code; /* not yet open; the job copies its bytes */
    struct gp_aot_key key;
    const struct gp_aot_seed *seeds;
    size_t seed_count;
    uint64_t least_runs;
};

struct gp_aot_job;

/* A job in a hurry uses every core, and otherwise one at low priority. */
struct gp_aot_job *gp_aot_job_start(const struct gp_aot_request *request, const char *cache,
                                    bool hurry, gp_error *error);
bool gp_aot_job_is_done(const struct gp_aot_job *job);
/* Waits until each thread is done or is waiting for its compiler, and keeps it so. */
void gp_aot_job_hold(struct gp_aot_job *job);
void gp_aot_job_release(struct gp_aot_job *job);
void gp_aot_job_cancel(struct gp_aot_job *job);
/* Waits, hands over each unit that was built, and frees the job. False if any step failed. */
bool gp_aot_job_finish(struct gp_aot_job *job,
                       void (*take)(void *context, const struct gp_aot_request *request,
                                    const void *image, size_t size),
                       void *context, gp_error *error);
