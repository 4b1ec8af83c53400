#include "base/error.h"
#include "profiler/report/formats.h"

#include <string.h>

// clang-format off
static const struct {
    gp_format format;
    gp_report_writer *write;
    bool needs_thread_frames; /* it has no other way to tell threads apart */
} formats[] = {
    {{"top", "the costliest functions", .endings = {".txt"}}, .write = gp_write_top},
    {{"tree", "the call tree", .endings = {".tree"}}, .write = gp_write_tree},
    {{"callers", "each function's callers and callees", .endings = {".callers"}},
     .write = gp_write_callers},
    {{"threads", "threads, VM states and peak stack use", .endings = {".threads"}},
     .write = gp_write_threads},
    {{"folded", "one stack a line", .endings = {".folded", ".collapsed"}},
     .write = gp_write_folded},
    {{"json", "functions and calls, for scripts", .endings = {".json"}}, .write = gp_write_json},
    {{"html", "one page to explore, offline", .endings = {".html", ".htm"}},
     .write = gp_write_html},
    {{"svg", "a flame graph as a picture", .endings = {".svg"}}, .write = gp_write_svg},
    {{"pprof", "for go tool pprof", .endings = {".pb.gz", ".pprof", ".pb"}, .binary = true},
     .write = gp_write_pprof},
    {{"cpuprofile", "for Chrome's DevTools and VS Code", .endings = {".cpuprofile"}},
     .write = gp_write_cpuprofile, .needs_thread_frames = true},
    {{"callgrind", "for KCachegrind and callgrind_annotate",
      .endings = {".callgrind", "callgrind.out"}}, .write = gp_write_callgrind},
    {{"speedscope", "for speedscope", .endings = {".speedscope.json", ".speedscope"}},
     .write = gp_write_speedscope},
    {{"firefox", "for the Firefox Profiler", .endings = {".firefox.json", ".firefox"}},
     .write = gp_write_firefox},
};
// clang-format on

const gp_format *gp_report_format(size_t index)
{
    return index < GP_COUNT(formats) ? &formats[index].format : nullptr;
}

bool gp_profile_report(const gp_profile *profile, const gp_report_options *options, FILE *stream,
                       gp_error *error)
{
    const gp_report_options defaults = {};
    options = options ? options : &defaults;
    size_t index = 0;
    while (options->format && strcmp(formats[index].format.name, options->format) != 0)
        if (++index == GP_COUNT(formats))
            return gp_fail(error, GP_ERROR_USAGE, "there is no format '%s'", options->format);

    gp_filter filter = options->filter;
    filter.by_thread |= formats[index].needs_thread_frames && profile->threads.count > 2;
    struct gp_view view;
    bool good = gp_view_open(&view, profile, &filter, error);
    flockfile(stream);
    good = good && (formats[index].write(&view, options, stream) || gp_out_of_memory(error));
    funlockfile(stream);
    gp_view_close(&view);
    return good;
}

gp_profile_summary gp_profile_summarize(const gp_profile *profile)
{
    const struct gp_profile_run *run = &profile->run;
    gp_profile_summary summary = {
        .target = gp_or_empty(run->target),
        .command = gp_or_empty(run->command),
        .clock = run->clock,
        .exact = run->exact,
        .instructions = run->instructions,
        .samples = run->samples,
        .dropped = run->dropped,
    };
    GP_ARRAY_EACH (node, &profile->nodes) {
        const struct gp_profile_root *root = &profile->roots.items[node->root];
        summary.weight += node->weight;
        summary.state_weights[root->state] += node->weight;
        summary.truncated_weight += root->truncated ? node->weight : 0;
    }
    return summary;
}

bool gp_profile_functions(const gp_profile *profile, const gp_filter *filter,
                          void (*visit)(const gp_function_cost *function, void *context),
                          void *context, gp_error *error)
{
    struct gp_view view;
    gp_id *order = nullptr;
    bool good = gp_view_open(&view, profile, filter, error) &&
                ((order = gp_view_sort(&view, GP_SORT_SELF)) || gp_out_of_memory(error));
    for (const gp_id *id = order; id && *id; id++) {
        const struct gp_view_symbol *symbol = &view.symbols.items[*id];
        visit(&(gp_function_cost){symbol->name, symbol->module, symbol->file, symbol->self,
                                  symbol->total, symbol->calls},
              context);
    }
    free(order);
    gp_view_close(&view);
    return good;
}
