#include "profiler/report/diff.h"

#include <limits.h>
#include <string.h>

static const struct gp_profile_module *module_named(const gp_profile *profile, const char *name)
{
    GP_ARRAY_EACH (module, &profile->modules)
        if (module->name && strcmp(module->name, name) == 0)
            return module;
    return nullptr;
}

static bool has_no_symbol(const struct gp_view_symbol *symbol)
{
    size_t length = strlen(symbol->module);
    return length && strncmp(symbol->name, symbol->module, length) == 0 &&
           strncmp(symbol->name + length, "+0x", strlen("+0x")) == 0;
}

static gp_id add_row(struct gp_diff *diff, const char *name, const char *match)
{
    struct gp_diff_row key = {.name = gp_profile_text(diff->texts, name),
                              .match = gp_profile_text(diff->texts, match),
                              .module = ""};
    return gp_set_add(&diff->rows, &key, match);
}

/* A program is often renamed between two builds, so a module that only one side has matches any
 * such. Code that is named by its offset is pooled unless both sides have the same build. */
static gp_id row_for(struct gp_diff *diff, enum gp_side side, const struct gp_view_symbol *symbol)
{
    const gp_profile *profile = diff->views[side].profile;
    const struct gp_profile_function *function = &profile->functions.items[symbol->function];
    gp_text build = profile->modules.items[function->module].build_id;
    const struct gp_profile_module *twin = module_named(diff->views[!side].profile, symbol->module);
    bool same_build = twin && build && strcmp(build, gp_or_empty(twin->build_id)) == 0;
    char pool[NAME_MAX + sizeof "[no symbol in ]"] = "[no symbol]";
    if (twin && has_no_symbol(symbol))
        snprintf(pool, sizeof pool, "[no symbol in %s]", symbol->module);
    gp_id id = add_row(diff, has_no_symbol(symbol) && !same_build ? pool : symbol->name,
                       twin ? symbol->module : nullptr);
    if (id) {
        diff->rows.items[id].module = symbol->module;
        diff->rows.items[id].function = symbol->function ? function : nullptr;
    }
    return id;
}

static bool match_symbols(struct gp_diff *diff, enum gp_side side)
{
    const struct gp_view *view = &diff->views[side];
    diff->row_of[side] = calloc(view->symbols.count, sizeof(gp_id));
    for (gp_id id = 1; diff->row_of[side] && id < view->symbols.count; id++)
        if (view->symbols.items[id].used &&
            !(diff->row_of[side][id] = row_for(diff, side, &view->symbols.items[id])))
            return false;
    return diff->row_of[side] != nullptr;
}

static bool add_costs(struct gp_diff *diff, enum gp_side side)
{
    const struct gp_view *view = &diff->views[side];
    gp_id *open_until = calloc(diff->rows.count + 1, sizeof *open_until);
    if (!open_until)
        return false;
    for (gp_id at = 1; at < view->frames.count; at++) {
        const struct gp_view_frame *frame = &view->frames.items[at];
        gp_id id = diff->row_of[side][frame->symbol];
        diff->rows.items[id].self[side] += frame->self;
        diff->rows.items[id].calls[side] += frame->calls;
        if (at >= open_until[id]) {
            diff->rows.items[id].total[side] += frame->total;
            open_until[id] = frame->end;
        }
    }
    free(open_until);
    /* Samples estimate each function's share, but the sum of instructions is counted. */
    bool counted = view->profile->run.clock == GP_CLOCK_INSTRUCTIONS && view->total == view->whole;
    diff->totals[side] = counted ? view->profile->run.instructions : view->total;
    return true;
}

static void add_bytes(struct gp_diff *diff, enum gp_side side, gp_id row, uint64_t bytes)
{
    diff->rows.items[row].self[side] += bytes;
    diff->rows.items[row].total[side] += bytes;
    diff->totals[side] += bytes;
}

static bool add_sizes(struct gp_diff *diff, enum gp_side side)
{
    const struct gp_view *view = &diff->views[side];
    for (gp_id id = 1; id < view->profile->functions.count; id++) {
        gp_id row = diff->row_of[side][view->symbol_of[id]];
        if (row && (!view->filter.module || view->symbols.items[view->symbol_of[id]].self))
            add_bytes(diff, side, row, view->profile->functions.items[id].size);
    }
    return true;
}

static bool add_stacks(struct gp_diff *diff, enum gp_side side)
{
    const struct gp_view *view = &diff->views[side];
    for (gp_id id = 1; id < view->profile->threads.count; id++) {
        const struct gp_profile_thread *thread = &view->profile->threads.items[id];
        if (!view->thread_totals[id])
            continue;
        /* Names follow the program's, so numbers match better. */
        char name[sizeof "thread 4294967295"];
        sprintf(name, "thread %u", thread->number);
        gp_id row = add_row(diff, name, nullptr);
        if (!row)
            return false;
        add_bytes(diff, side, row, thread->peak_stack);
    }
    return true;
}

bool gp_diff_match(struct gp_diff *diff)
{
    gp_metric metric = diff->options->metric;
    bool good = true;
    for (enum gp_side side = GP_OLD; good && side < GP_SIDES; side++)
        good = metric == GP_METRIC_STACK
                   ? add_stacks(diff, side)
                   : match_symbols(diff, side) &&
                         (metric == GP_METRIC_SIZE ? add_sizes(diff, side) : add_costs(diff, side));
    return good && !diff->texts->out_of_memory;
}
