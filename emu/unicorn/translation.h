/* The engine's use of translated code: when to run it (translated_runs.c), and what to have
 * translated (hot_code.c). */
#pragma once

#include "emu/aot/modules.h"
#include "emu/unicorn/blocks.h"

/* A trip from translated code to Unicorn and back takes as long as Unicorn does for this many
 * instructions. */
enum { GP_TRIP_COST = 500 };

struct gp_translation {
    bool enabled; /* nothing else is set if not */
    struct gp_aot_modules modules;
    unsigned changes_seen;
    bool keeps_all_flags;

    struct gp_known_block *came_from; /* the block at which Unicorn stopped for translated code */
    bool unicorn_first;               /* the code at pc has just been left to Unicorn */

    struct gp_aot_job *job;
    gp_error failure;   /* no job is started after one */
    uint64_t review_at; /* the count at which to look for finished jobs and hot code */
    uint64_t work_reviewed;

    uint64_t first;        /* the count when this engine began */
    uint64_t instructions; /* run by translated code */
    uint64_t trips;
    struct gp_table trip_sites;
};

struct gp_trip_site {
    struct gp_table_entry entry;
    uint64_t pc, count;
    gp_trip_cause cause;
};

/* translated_runs.c */
void gp_translation_open(struct gp_engine *engine);
void gp_translation_close(struct gp_engine *engine);
/* Whether Unicorn should stop before this block, since translated code is to run it. */
bool gp_translation_takes(struct gp_engine *engine, struct gp_known_block *known);
/* Whether observers allow translated code, and what is loaded is of the variant that they need. */
bool gp_translation_is_usable(const struct gp_engine *engine);
/* Whether the next step from pc is for translated code. */
bool gp_translation_is_next(struct gp_engine *engine);
/* Like one run of Unicorn: returns whether the guest can simply go on. */
bool gp_translation_run(struct gp_engine *engine);

/* hot_code.c */
void gp_hot_code_review(struct gp_engine *engine);
/* Before the blocks of a range are forgotten. */
void gp_hot_code_forget(struct gp_engine *engine, uint64_t start, uint64_t end);
