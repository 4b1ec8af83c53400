/* The thread that turns ticks into call trees, against the code map as it was at each tick.
 *
 * One thread at a time makes these calls: whichever holds the guest still. */
#pragma once

#include "profiler/call_tree.h"

enum { GP_THREAD_NAME_SIZE = 16 };

struct gp_queued_tick {
    uint64_t time, weight;
    uint32_t thread;
    uint16_t state, truncated;
    char thread_name[GP_THREAD_NAME_SIZE];
};

/* A tree that ticks go to. Their times are kept as from `origin`. */
struct gp_destination {
    struct gp_call_tree tree;
    uint64_t origin;

    /* The rest is the processor's. */
    GP_ARRAY(gp_id) path; /* the last tick's root, then its nodes */
    struct gp_destination *next;
};

struct gp_processor;

/* Starts the thread, with its own copy of the map. */
struct gp_processor *gp_processor_create(const struct gp_code_map *map, gp_error *error);
/* Every destination must have been removed. */
void gp_processor_destroy(struct gp_processor *processor);

/* A destination gets exactly the ticks that were queued between these two. */
void gp_processor_add(struct gp_processor *processor, struct gp_destination *destination);
void gp_processor_remove(struct gp_processor *processor, struct gp_destination *destination);

/* Around a fork, which no thread survives. Nothing may be queued in between. */
void gp_processor_suspend(struct gp_processor *processor);
bool gp_processor_resume(struct gp_processor *processor, gp_error *error);

/* A failure of these for want of memory is reported when a tree is finished. */
void gp_processor_queue_change(struct gp_processor *processor, const struct gp_code_change *change);
/* Frames are code addresses within instructions, outermost first. A tick without weight only names
 * its thread. If the processor is behind, this waits for it, or else drops the tick and is false.
 */
bool gp_processor_queue_tick(struct gp_processor *processor, const struct gp_queued_tick *tick,
                             const uint64_t *frames, size_t count, bool wait);
