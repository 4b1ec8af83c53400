/* The `json` report. Scripts rely on its keys: add, but never change. */
#include "base/json_writer.h"
#include "profiler/report/calls.h"
#include "profiler/report/formats.h"

enum { SCHEMA = 1 };

static void write_run(struct gp_json *json, const struct gp_view *view)
{
    const struct gp_profile_run *run = &view->profile->run;
    gp_profile_summary summary = gp_profile_summarize(view->profile);
    gp_json_number(json, "schema", SCHEMA);
    gp_json_string(json, "isa", run->target);
    gp_json_string(json, "clock", run->clock == GP_CLOCK_TIME ? "time" : "instructions");
    gp_json_number(json, "instructions", run->instructions);
    gp_json_number(json, "samples", run->samples);
    gp_json_bool(json, "exact", run->exact);
    gp_json_string(json, "unit", gp_unit_name(run->clock));
    gp_json_number(json, "total", view->total);
    gp_json_number(json, "period", run->period);
    gp_json_number(json, "dropped", run->dropped);
    gp_json_number(json, "truncated", summary.truncated_weight);
    gp_json_string(json, "command", run->command);
    if (run->region)
        gp_json_string(json, "region", run->region);
    gp_json_open(json, "states", '{');
    for (gp_vm_state state = 0; state < GP_STATE_COUNT; state++)
        gp_json_number(json, gp_state_name(state), summary.state_weights[state]);
    gp_json_close(json, '}');
}

static void write_peak(struct gp_json *json, const struct gp_view *view,
                       const struct gp_profile_thread *thread)
{
    const gp_profile *profile = view->profile;
    gp_json_number(json, "peak_stack", thread->peak_stack);
    gp_json_open(json, "peak_chain", '[');
    for (const struct gp_profile_node *node = &profile->nodes.items[thread->peak_node];
         node->parent; node = &profile->nodes.items[node->parent]) {
        gp_id symbol = gp_view_symbol_at(view, gp_outermost_location(profile, node->location));
        gp_json_string(json, nullptr, view->symbols.items[symbol].name);
    }
    gp_json_close(json, ']');
}

static void write_threads(struct gp_json *json, const struct gp_view *view)
{
    const gp_profile *profile = view->profile;
    gp_json_open(json, "threads", '[');
    for (gp_id id = 1; id < profile->threads.count; id++) {
        const struct gp_profile_thread *thread = &profile->threads.items[id];
        gp_json_open(json, nullptr, '{');
        gp_json_number(json, "number", thread->number);
        gp_json_string(json, "name", thread->name);
        gp_json_number(json, "total", view->thread_totals[id]);
        if (profile->run.exact)
            write_peak(json, view, thread);
        gp_json_close(json, '}');
    }
    gp_json_close(json, ']');
}

static bool write_functions(struct gp_json *json, const struct gp_view *view, gp_sort sort)
{
    gp_id *order = gp_view_sort(view, sort);
    if (!order)
        return false;
    gp_json_open(json, "functions", '[');
    for (const gp_id *id = order; *id; id++) {
        const struct gp_view_symbol *symbol = &view->symbols.items[*id];
        const struct gp_profile_function *function =
            &view->profile->functions.items[symbol->function];
        gp_json_open(json, nullptr, '{');
        gp_json_string(json, "name", symbol->name);
        gp_json_string(json, "module", symbol->module);
        gp_json_number(json, "self", symbol->self);
        gp_json_number(json, "total", symbol->total);
        if (view->profile->run.exact)
            gp_json_number(json, "calls", symbol->calls);
        if (*symbol->file) {
            gp_json_string(json, "file", symbol->file);
            gp_json_number(json, "line", function->line);
        }
        if (function->size)
            gp_json_number(json, "size", function->size);
        if (function->kind)
            gp_json_string(json, "kind", function->kind);
        if (!symbol->out_of_line)
            gp_json_bool(json, "inlined", true);
        gp_json_close(json, '}');
    }
    gp_json_close(json, ']');
    free(order);
    return true;
}

static void write_call(struct gp_json *json, const struct gp_view *view, const struct gp_edge *edge)
{
    gp_json_string(json, "caller", view->symbols.items[edge->caller].name);
    gp_json_string(json, "callee", view->symbols.items[edge->callee].name);
    gp_json_number(json, "calls", edge->calls);
    gp_json_real(json, "per_invocation", gp_per_invocation(view, edge->caller, edge->calls));
}

/* Sites one by one, then edges as their sums. */
static bool write_calls(struct gp_json *json, const struct gp_view *view)
{
    const gp_profile *profile = view->profile;
    gp_sites sites = {};
    gp_edges edges = {};
    bool good = gp_find_sites(view, &sites);
    gp_json_open(json, "sites", '[');
    GP_ARRAY_EACH (site, &sites) {
        if (!good || !site->calls)
            continue;
        struct gp_edge edge = {.caller = site->caller, .callee = view->symbol_of[site->callee]};
        gp_id id = gp_set_add(&edges, &edge, callee);
        good = id != 0;
        if (good)
            edges.items[id].calls += site->calls;
        edge.calls = site->calls;
        const struct gp_profile_location *location = &profile->locations.items[site->location];
        gp_json_open(json, nullptr, '{');
        write_call(json, view, &edge);
        gp_json_number(json, "total", site->weight);
        gp_json_number(json, "address", location->address);
        gp_json_string(json, "file", profile->files.items[location->file].path);
        gp_json_number(json, "line", location->line);
        gp_json_close(json, '}');
    }
    gp_json_close(json, ']');
    gp_json_open(json, "edges", '[');
    for (gp_id id = 1; id < edges.count; id++) {
        gp_json_open(json, nullptr, '{');
        write_call(json, view, &edges.items[id]);
        gp_json_close(json, '}');
    }
    gp_json_close(json, ']');
    gp_set_free(&sites);
    gp_set_free(&edges);
    return good;
}

bool gp_write_json(const struct gp_view *view, const gp_report_options *options, FILE *stream)
{
    struct gp_json json = {.stream = stream};
    gp_json_open(&json, nullptr, '{');
    write_run(&json, view);
    write_threads(&json, view);
    bool good = write_functions(&json, view, options->sort) &&
                (!view->profile->run.exact || write_calls(&json, view));
    gp_json_close(&json, '}');
    putc('\n', stream);
    return good;
}
