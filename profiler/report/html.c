/* A profile's data for the HTML page, in columns, which browsers parse fastest. */
#include "profiler/report/formats.h"
#include "profiler/report/listing.h"
#include "profiler/report/page.h"
#include "profiler/report/terminal.h"

#include <inttypes.h>

enum { MOST_LISTED_INSTRUCTIONS = 120000, MOST_CHAIN_FRAMES = 200 };

/* The nodes of one frame under one root: the least that the page's filters tell apart. */
struct cell {
    gp_id frame, root;
    uint64_t weight, calls;
};

static void write_run(struct gp_json *json, const struct gp_view *view)
{
    const struct gp_profile_run *run = &view->profile->run;
    char end[512];
    gp_describe_end(run, end, sizeof end);
    gp_json_string(json, "unit", gp_unit_name(run->clock));
    gp_json_bool(json, "exact", run->exact);
    gp_json_open(json, "run", '{');
    gp_json_string(json, "target", run->target);
    gp_json_string(json, "region", run->region);
    gp_json_string(json, "end", end);
    gp_json_number(json, "instructions", run->instructions);
    gp_json_number(json, "samples", run->samples);
    gp_json_number(json, "dropped", run->dropped);
    gp_json_number(json, "runs", run->runs);
    gp_json_number(json, "whole", view->whole);
    gp_json_close(json, '}');
}

static void write_threads(struct gp_json *json, const struct gp_view *view)
{
    const gp_profile *profile = view->profile;
    const struct gp_profile_root *roots = profile->roots.items;
    GP_PAGE_COLUMN(json, "states", gp_json_string, 0, GP_STATE_COUNT, gp_state_name(i));
    gp_json_open(json, "roots", '{');
    GP_PAGE_COLUMN(json, "thread", gp_json_number, 0, profile->roots.count, roots[i].thread);
    GP_PAGE_COLUMN(json, "state", gp_json_number, 0, profile->roots.count, roots[i].state);
    gp_json_close(json, '}');
    gp_json_open(json, "threads", '[');
    for (gp_id id = 0; id < profile->threads.count; id++) {
        gp_json_open(json, nullptr, '{');
        gp_json_string(json, "label", view->thread_labels[id]);
        gp_json_number(json, "peak", profile->threads.items[id].peak_stack);
        gp_json_open(json, "chain", '[');
        const struct gp_profile_node *node =
            &profile->nodes.items[profile->threads.items[id].peak_node];
        for (int i = 0; node->parent && i < MOST_CHAIN_FRAMES; i++) {
            gp_json_number(json, nullptr,
                           gp_view_symbol_at(view, gp_outermost_location(profile, node->location)));
            node = &profile->nodes.items[node->parent];
        }
        gp_json_close(json, ']');
        gp_json_close(json, '}');
    }
    gp_json_close(json, ']');
}

static void write_tree(struct gp_json *json, const struct gp_view *view)
{
    const struct gp_view_symbol *symbols = view->symbols.items;
    const struct gp_profile_function *functions = view->profile->functions.items;
    const struct gp_view_frame *frames = view->frames.items;
    size_t count = view->symbols.count;
    gp_json_open(json, "symbols", '{');
    GP_PAGE_COLUMN(json, "name", gp_json_string, 0, count, i ? symbols[i].shown : "all");
    GP_PAGE_COLUMN(json, "module", gp_json_string, 0, count, symbols[i].shown_module);
    GP_PAGE_COLUMN(json, "file", gp_json_number, 0, count, functions[symbols[i].function].file);
    GP_PAGE_COLUMN(json, "line", gp_json_number, 0, count, functions[symbols[i].function].line);
    gp_json_close(json, '}');
    count = view->frames.count;
    gp_json_open(json, "frames", '{');
    GP_PAGE_COLUMN(json, "up", gp_json_number, 0, count, i - frames[i].parent);
    GP_PAGE_COLUMN(json, "symbol", gp_json_number, 0, count, frames[i].symbol);
    GP_PAGE_COLUMN(json, "inlined", gp_json_number, 0, count, frames[i].inlined);
    gp_json_close(json, '}');
}

static bool write_costs(struct gp_json *json, const struct gp_view *view)
{
    const gp_profile *profile = view->profile;
    GP_SET(struct cell) cells = {};
    gp_id *cell_of = calloc(profile->nodes.count, sizeof *cell_of);
    bool good = cell_of && gp_array_push(&cells, (struct cell){});
    for (gp_id id = 1; good && id < profile->nodes.count; id++) {
        const struct gp_profile_node *node = &profile->nodes.items[id];
        if (!view->nodes[id].selected)
            continue;
        struct cell key = {.frame = view->nodes[id].frame, .root = node->root};
        cell_of[id] = node->weight ? gp_set_add(&cells, &key, root) : 0;
        cells.items[cell_of[id]].weight += node->weight;
        /* Calls belong to the function that was called, not to what was inlined at its start. */
        while (node->calls && view->frames.items[key.frame].inlined)
            key.frame = view->frames.items[key.frame].parent;
        gp_id called = node->calls ? gp_set_add(&cells, &key, root) : 0;
        cells.items[called].calls += node->calls;
        good = (cell_of[id] || !node->weight) && (called || !node->calls);
    }
    if (good) {
        const struct gp_profile_sample *samples = profile->timeline.items;
        size_t count = profile->timeline.count;
        gp_json_open(json, "cells", '{');
        GP_PAGE_COLUMN(json, "frame", gp_json_number, 0, cells.count, cells.items[i].frame);
        GP_PAGE_COLUMN(json, "root", gp_json_number, 0, cells.count, cells.items[i].root);
        GP_PAGE_COLUMN(json, "weight", gp_json_number, 0, cells.count, cells.items[i].weight);
        GP_PAGE_COLUMN(json, "calls", gp_json_number, 0, profile->run.exact ? cells.count : 0,
                       cells.items[i].calls);
        gp_json_close(json, '}');
        gp_json_open(json, "timeline", '{');
        gp_json_number(json, "scale", UINT64_C(1) << profile->run.timeline_shift);
        GP_PAGE_COLUMN(json, "cell", gp_json_number, 0, count, cell_of[samples[i].node]);
        GP_PAGE_COLUMN(json, "weight", gp_json_number, 0, count, samples[i].weight);
        gp_json_close(json, '}');
    }
    free(cell_of);
    gp_set_free(&cells);
    return good;
}

static void write_places(struct gp_json *json, const struct gp_lister *lister)
{
    const struct gp_view *view = lister->view;
    const gp_profile *profile = view->profile;
    const struct gp_profile_location *all = profile->locations.items;
    size_t count = profile->locations.count;
    gp_json_open(json, "locations", '{');
    GP_PAGE_COLUMN(json, "symbol", gp_json_number, 0, count, gp_view_symbol_at(view, i));
    GP_PAGE_COLUMN(json, "file", gp_json_number, 0, count, all[i].file);
    GP_PAGE_COLUMN(json, "line", gp_json_number, 0, count, all[i].line);
    GP_PAGE_COLUMN(json, "outer", gp_json_number, 0, count, all[i].inlined_into);
    GP_PAGE_COLUMN(json, "self", gp_json_number, 0, count, lister->costs[i].self);
    GP_PAGE_COLUMN(json, "callees", gp_json_number, 0, count, lister->costs[i].callees);
    gp_json_close(json, '}');
    gp_json_open(json, "files", '{');
    count = profile->files.count;
    GP_PAGE_COLUMN(json, "path", gp_json_string, 0, count, profile->files.items[i].path);
    GP_PAGE_COLUMN(json, "source", gp_json_string, 0, count, profile->files.items[i].source);
    gp_json_close(json, '}');
}

static void write_listing(struct gp_json *json, const struct gp_lister *lister, gp_id function)
{
    uint64_t start = lister->view->profile->functions.items[function].start;
    char address[sizeof "0x0123456789abcdef"];
    sprintf(address, "0x%" PRIx64, start);
    gp_json_open(json, nullptr, '{');
    gp_json_number(json, "symbol", lister->view->symbol_of[function]);
    gp_json_string(json, "start", address);
    gp_json_open(json, "rows", '[');
    GP_ARRAY_EACH (row, &lister->rows) {
        const uint64_t numbers[] = {row->address - start,
                                    row->location,
                                    row->cost.self,
                                    row->cost.callees,
                                    row->cost.calls,
                                    row->cost.callee,
                                    row->jumps_within ? row->target - start : 0};
        gp_json_open(json, nullptr, '[');
        gp_json_string(json, nullptr, row->text);
        for (size_t i = 0; i < GP_COUNT(numbers); i++)
            gp_json_number(json, nullptr, numbers[i]);
        gp_json_close(json, ']');
    }
    gp_json_close(json, ']');
    gp_json_close(json, '}');
}

static int costliest_first(const void *left, const void *right, void *context)
{
    const uint64_t *costs = context;
    gp_id a = *(const gp_id *)left, b = *(const gp_id *)right;
    return costs[a] != costs[b] ? (costs[a] > costs[b] ? -1 : 1) : (a < b ? -1 : 1);
}

static bool write_code(struct gp_json *json, const struct gp_view *view)
{
    size_t count = view->profile->functions.count, listed = 0;
    struct gp_lister lister;
    gp_id *order = calloc(count, sizeof *order);
    bool good = gp_lister_open(&lister, view) && order;
    if (good) {
        write_places(json, &lister);
        for (gp_id id = 0; id < count; id++)
            order[id] = id;
        qsort_r(order + 1, count - 1, sizeof *order, costliest_first, lister.function_costs);
    }
    gp_json_open(json, "listings", '[');
    for (size_t i = 1;
         good && i < count && lister.function_costs[order[i]] && listed < MOST_LISTED_INSTRUCTIONS;
         i++) {
        good = gp_list_function(&lister, order[i]);
        write_listing(json, &lister, order[i]);
        listed += lister.rows.count;
    }
    gp_json_close(json, ']');
    gp_lister_close(&lister);
    free(order);
    return good;
}

bool gp_write_html(const struct gp_view *view, const gp_report_options *, FILE *stream)
{
    gp_text command = view->profile->run.command;
    struct gp_json json = gp_begin_page(stream, command ? command : "profile");
    write_run(&json, view);
    write_threads(&json, view);
    write_tree(&json, view);
    bool good = write_costs(&json, view) && write_code(&json, view);
    gp_end_page(&json);
    return good;
}
