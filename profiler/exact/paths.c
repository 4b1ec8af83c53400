/* Finds or makes the counter's units, slots, paths and tallies. None of this is on the hot path. */
#include "profiler/exact/counter.h"

#include "base/bytes.h"
#include "base/random.h"
#include "emu/code_events.h"

#include <string.h>

/* Past this many folds at one site, new ones keep only how many functions a path has, and not
 * which. A site that calls many functions has a tally for each on each fold. Past this many more
 * tallies than folds it is crowded, and the folds that it has take no more calls either. */
enum { MOST_EXACT_FOLDS = 4096, MOST_FURTHER_TALLIES = 2048 };

gp_id gp_counter_site(struct gp_counter *counter, uint64_t pc)
{
    return gp_call_tree_site(&counter->tree, gp_machine_code_at(counter->shadow->machine, pc));
}

/* Generated code without a name is taken a page at a time, so that tallies stay small. */
gp_id gp_counter_unit(struct gp_counter *counter, uint64_t pc)
{
    struct gp_unit unit = {.code = gp_machine_code_at(counter->shadow->machine, pc).code};
    if (!unit.code || unit.code->origin == GP_ORIGIN_MAPPING) {
        const struct gp_function *function = gp_atlas_function(&counter->shadow->atlas, pc);
        if (!function)
            return 0;
        unit.start = function->key.file ? function->key.start : gp_align_down(pc, GP_PAGE_SIZE);
    }
    return gp_counter_site(counter, pc) ? gp_set_add(&counter->units, &unit, start) : 0;
}

struct gp_slot *gp_counter_slot(struct gp_counter *counter, gp_id unit,
                                const struct gp_block *block, unsigned count)
{
    size_t size = count * sizeof(gp_id);
    struct gp_slot *slot = malloc(sizeof *slot + size);
    if (!slot)
        return nullptr;
    for (uint32_t i = 0, offset = 0; i < count; offset += block->lengths[i++])
        slot->sites[i] = gp_counter_site(counter, block->pc + offset);
    struct gp_slot *known = gp_table_find(&counter->slots, slot->sites, size);
    typeof(counter->units.items->slots) *slots = &counter->units.items[unit].slots;
    if (known || !gp_array_reserve(slots, slots->count + 1) ||
        !gp_table_add(&counter->slots, slot, slot->sites, size)) {
        free(slot);
        return known;
    }
    slot->count = count;
    slot->number = slots->count;
    return slots->items[slots->count++] = slot;
}

struct gp_tally *gp_counter_tally(struct gp_counter *counter, gp_id path, gp_id unit)
{
    struct gp_placed_tally key = {.path = path, .unit = unit};
    gp_id id = path && unit ? gp_set_add(&counter->tallies, &key, unit) : 0;
    if (!id)
        return nullptr;
    struct gp_tally **tally = &counter->tallies.items[id].tally;
    if (!*tally && (*tally = calloc(1, sizeof **tally))) {
        (*tally)->unit = counter->unit_base + unit;
        gp_id folded_site = counter->paths.items[path].folded_site;
        if (folded_site)
            counter->folded_sites.items[folded_site].tallies++;
    }
    return *tally;
}

gp_id gp_counter_root(struct gp_counter *counter)
{
    const struct gp_thread *thread = counter->shadow->machine->thread;
    gp_id id = gp_profile_add_thread(counter->tree.profile, thread->number, thread->name);
    struct gp_path root = {.site = id * GP_STATE_COUNT + thread->state};
    return id ? gp_set_add(&counter->paths, &root, site) : 0;
}

/* Recursion would make a path for every sequence of calls. So a call from a recursive function is
 * counted on the first path that had the same call site last, the same set of functions, and the
 * same way in to the recursion. Each function's total and each site's calls stay exact. */
static gp_id fold(struct gp_counter *counter, gp_id id)
{
    struct gp_path *paths = counter->paths.items, *path = &paths[id];
    struct gp_folded_site folded = {.site = path->site};
    if (!(path->folded_site = gp_set_add(&counter->folded_sites, &folded, site)))
        return 0;
    struct gp_folded_site *site = &counter->folded_sites.items[path->folded_site];
    if (!site->is_crowded && site->tallies >= site->folds + MOST_FURTHER_TALLIES) {
        site->is_crowded = true;
        counter->generation++;
    }
    path->is_coarse = site->is_crowded;
    struct gp_fold key = {.units = path->unit_set, .site = path->site, .path = id};
    for (const struct gp_path *each = path; each->parent; each = &paths[each->parent])
        if (counter->units.items[each->unit].is_recursive)
            key.anchor = each->parent;
    if (site->folds >= MOST_EXACT_FOLDS || site->is_crowded)
        key.units = path->unit_count;
    gp_id found = gp_set_add(&counter->folds, &key, site);
    site->folds += found && counter->folds.items[found].path == id;
    return found ? counter->folds.items[found].path : 0;
}

gp_id gp_counter_path(struct gp_counter *counter, gp_id parent, uint64_t call)
{
    struct gp_path key = {.parent = parent, .site = gp_counter_site(counter, call)};
    gp_id id = parent && key.site ? gp_set_add(&counter->paths, &key, site) : 0;
    if (!id)
        return 0;
    struct gp_path *paths = counter->paths.items, *path = &paths[id];
    if (path->folded_site && counter->folded_sites.items[path->folded_site].is_crowded &&
        !path->is_coarse)
        return path->alias = fold(counter, id);
    if (path->alias || !(path->unit = gp_counter_unit(counter, call)))
        return path->alias;

    gp_id outer = parent;
    while (outer && paths[outer].unit != path->unit)
        outer = paths[outer].parent;
    uint64_t seed = path->unit;
    path->unit_set = paths[parent].unit_set ^ (outer ? 0 : gp_random(&seed));
    path->unit_count = paths[parent].unit_count + !outer;
    bool *is_recursive = &counter->units.items[path->unit].is_recursive;
    *is_recursive |= outer != 0;
    return path->alias = *is_recursive ? fold(counter, id) : id;
}
