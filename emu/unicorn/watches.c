/* Where the instruction hook is. Unicorn calls a lone hook directly and goes through a list of
 * several, so a few blocks get a hook each, and many share one that spans them all. */
#include "emu/unicorn/engine_internal.h"

#include <sys/param.h>

static bool overlap(struct gp_watch left, struct gp_watch right)
{
    return left.start < right.end && right.start < left.end;
}

static bool has(const struct gp_watches *watches, struct gp_watch range)
{
    for (unsigned i = 0; i < watches->count; i++)
        if (watches->ranges[i].start == range.start && watches->ranges[i].end == range.end)
            return true;
    return false;
}

bool gp_watches_cover(const struct gp_watches *watches, uint64_t start, uint64_t end)
{
    for (unsigned i = 0; i < watches->count; i++)
        if (watches->ranges[i].start <= start && end <= watches->ranges[i].end)
            return true;
    return false;
}

bool gp_watches_touch(const struct gp_watches *watches, uint64_t start, uint64_t end)
{
    for (unsigned i = 0; i < watches->count; i++)
        if (overlap(watches->ranges[i], (struct gp_watch){start, end}))
            return true;
    return false;
}

void gp_watches_add(struct gp_watches *watches, uint64_t start, uint64_t end)
{
    struct gp_watch joined = {start, end};
    unsigned kept = 0;
    watches->is_one_span |= watches->count == GP_MOST_WATCHES;
    for (unsigned i = 0; i < watches->count; i++) {
        struct gp_watch range = watches->ranges[i];
        if (watches->is_one_span || overlap(range, joined))
            joined = (struct gp_watch){MIN(range.start, joined.start), MAX(range.end, joined.end)};
        else
            watches->ranges[kept++] = range;
    }
    watches->ranges[kept] = joined;
    watches->count = kept + 1;
}

bool gp_watches_update(struct gp_engine *engine, uc_cb_hookcode_t hook)
{
    static const struct gp_watches everything = {.count = 1, .ranges = {{0, UINT64_MAX}}};
    const struct gp_watches *wanted =
        gp_watches_want_all(engine) ? &everything : &engine->always_watched;
    struct gp_watches *watched = &engine->watched;
    if (wanted->count == watched->count &&
        memcmp(wanted->ranges, watched->ranges, wanted->count * sizeof *wanted->ranges) == 0)
        return true;

    gp_blocks_clear_slots(&engine->blocks);
    unsigned kept = 0;
    for (unsigned i = 0; i < watched->count; i++) {
        struct gp_watch range = watched->ranges[i];
        if (has(wanted, range)) {
            engine->instruction_hooks[kept] = engine->instruction_hooks[i];
            watched->ranges[kept++] = range;
        } else {
            gp_blocks_retranslate(engine, range.start, range.end);
            gp_view_remove_hook(engine, engine->instruction_hooks[i]);
        }
    }
    watched->count = kept;
    for (const struct gp_watch *range = wanted->ranges; range < wanted->ranges + wanted->count;
         range++) {
        if (has(watched, *range))
            continue;
        gp_blocks_retranslate(engine, range->start, range->end);
        if (uc_hook_add(engine->unicorn.uc, &engine->instruction_hooks[watched->count],
                        UC_HOOK_CODE, hook, engine, range->start, range->end - 1))
            return false;
        watched->ranges[watched->count++] = *range;
    }
    return true;
}
