#include "profiler/report/diff.h"

#include "base/error.h"
#include "profiler/report/select.h"
#include "profiler/report/terminal.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { LONGEST_NOTE = 512 };

static const struct {
    gp_format format;
    gp_diff_writer *write;
} formats[] = {
    {{"text", "a table for the terminal", .endings = {".txt"}}, gp_write_diff_text},
    {{"markdown", "a table for a pull request", .endings = {".md", ".markdown"}},
     gp_write_diff_markdown},
    {{"json", "for scripts", .endings = {".json"}}, gp_write_diff_json},
    {{"html", "a differential flame graph", .endings = {".html", ".htm"}}, gp_write_diff_html},
};

const gp_format *gp_diff_format(size_t index)
{
    return index < GP_COUNT(formats) ? &formats[index].format : nullptr;
}

double gp_growth(const uint64_t values[GP_SIDES])
{
    if (!values[GP_OLD])
        return values[GP_NEW] ? INFINITY : 0;
    return (values[GP_NEW] < values[GP_OLD] ? -100.0 : 100.0) * (double)gp_distance(values) /
           (double)values[GP_OLD];
}

/* ---- Are the two alike? ---- */

static bool check_units(const struct gp_diff *diff, const gp_profile *const *profiles,
                        gp_error *error)
{
    const struct gp_profile_run *old = &profiles[GP_OLD]->run, *new = &profiles[GP_NEW]->run;
    if (diff->options->metric != GP_METRIC_INSTRUCTIONS && !(old->exact && new->exact))
        return gp_fail(error, GP_ERROR_USAGE,
                       "%s is sampled, and only 'record --exact' measures code size and stack use",
                       diff->names[old->exact ? GP_NEW : GP_OLD]);
    if (old->clock != new->clock)
        return gp_fail(error, GP_ERROR_USAGE,
                       "cannot compare unlike units: %s counts %s and %s counts %s; record both "
                       "with the same --clock",
                       diff->names[GP_OLD], gp_unit_name(old->clock), diff->names[GP_NEW],
                       gp_unit_name(new->clock));
    if (!diff->options->gate_count)
        return true;
    if (strcmp(old->target, new->target) != 0)
        return gp_fail(error, GP_ERROR_USAGE,
                       "cannot gate on unlike units: %s ran on %s and %s on %s",
                       diff->names[GP_OLD], old->target, diff->names[GP_NEW], new->target);
    /* A run that crashed early would pass any gate. */
    enum gp_side odd = new->end == GP_END_EXITED ? GP_OLD : GP_NEW;
    char end[LONGEST_NOTE];
    gp_describe_end(&profiles[odd]->run, end, sizeof end);
    return old->end == new->end ||
           gp_fail(error, GP_ERROR_USAGE, "cannot gate on runs that ended differently: %s %s",
                   diff->names[odd], end);
}

[[gnu::format(printf, 2, 3)]] static void note(struct gp_diff *diff, const char *format, ...)
{
    char text[LONGEST_NOTE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    gp_text kept = gp_profile_text(diff->texts, text);
    diff->texts->out_of_memory |= !kept || !gp_array_push(&diff->notes, kept);
}

static bool add_notes(struct gp_diff *diff)
{
    const struct gp_profile_run *old = &diff->views[GP_OLD].profile->run;
    const struct gp_profile_run *new = &diff->views[GP_NEW].profile->run;
    if (strcmp(old->target, new->target) != 0)
        note(diff, "The targets differ: %s and %s.", old->target, new->target);
    if (strcmp(gp_or_empty(old->region), gp_or_empty(new->region)) != 0)
        note(diff, "The regions differ: %s and %s.", old->region ? old->region : "the whole run",
             new->region ? new->region : "the whole run");
    if (!old->exact || !new->exact)
        note(diff, "Sampled: each function's figures are estimates.");
    for (enum gp_side side = GP_OLD; side < GP_SIDES; side++) {
        char end[LONGEST_NOTE];
        gp_describe_end(side == GP_OLD ? old : new, end, sizeof end);
        if (*end)
            note(diff, "The %s run %s.", side == GP_OLD ? "old" : "new", end);
    }
    return !diff->texts->out_of_memory;
}

/* ---- Changes and gates ---- */

static int largest_change_first(const void *left, const void *right, void *context)
{
    const struct gp_diff_row *rows = context;
    const struct gp_diff_row *a = &rows[*(const gp_id *)left], *b = &rows[*(const gp_id *)right];
    if (gp_distance(a->self) != gp_distance(b->self))
        return gp_distance(a->self) > gp_distance(b->self) ? -1 : 1;
    if (gp_distance(a->total) != gp_distance(b->total))
        return gp_distance(a->total) > gp_distance(b->total) ? -1 : 1;
    return a < b ? -1 : 1;
}

static bool list_changes(struct gp_diff *diff)
{
    for (gp_id id = 1; id < diff->rows.count; id++) {
        const struct gp_diff_row *row = &diff->rows.items[id];
        if ((gp_distance(row->self) || gp_distance(row->total)) &&
            !gp_array_push(&diff->changed, id))
            return false;
    }
    if (diff->changed.count)
        qsort_r(diff->changed.items, diff->changed.count, sizeof(gp_id), largest_change_first,
                diff->rows.items);
    return true;
}

static bool judge(struct gp_diff *diff, const char *name, const uint64_t values[GP_SIDES],
                  double allowed)
{
    struct gp_diff_failure failure = {name, {values[GP_OLD], values[GP_NEW]}, allowed};
    return gp_growth(values) <= allowed || gp_array_push(&diff->failures, failure);
}

static bool check_gate(struct gp_diff *diff, const gp_gate *gate, gp_error *error)
{
    if (!gate->function)
        return judge(diff, nullptr, diff->totals, gate->percent) || gp_out_of_memory(error);
    bool found = false;
    for (gp_id id = 1; id < diff->rows.count; id++) {
        const struct gp_diff_row *row = &diff->rows.items[id];
        struct gp_profile_function named = {
            .name = row->name, .linkage = row->function ? row->function->linkage : nullptr};
        if (!gp_function_matches(&named, gate->function))
            continue;
        found = true;
        if (!judge(diff, row->name, row->total, gate->percent))
            return gp_out_of_memory(error);
    }
    return found || gp_fail(error, GP_ERROR_NOT_FOUND, "no %s in either profile matches '%s'",
                            diff->options->metric == GP_METRIC_STACK ? "thread" : "function",
                            gate->function);
}

static bool compare(struct gp_diff *diff, const gp_profile *const *profiles, gp_error *error)
{
    const gp_diff_options *options = diff->options;
    gp_filter filter = options->filter;
    filter.no_inlined |= options->metric == GP_METRIC_SIZE;
    if (!check_units(diff, profiles, error) ||
        !gp_view_open(&diff->views[GP_OLD], profiles[GP_OLD], &filter, error) ||
        !gp_view_open(&diff->views[GP_NEW], profiles[GP_NEW], &filter, error))
        return false;
    diff->texts = gp_profile_create(nullptr, GP_CLOCK_INSTRUCTIONS, false);
    if (!diff->texts || !gp_diff_match(diff) || !list_changes(diff) || !add_notes(diff))
        return gp_out_of_memory(error);
    for (size_t i = 0; i < options->gate_count; i++)
        if (!check_gate(diff, &options->gates[i], error))
            return false;
    return true;
}

bool gp_profile_diff(const gp_profile *before, const gp_profile *after,
                     const gp_diff_options *options, FILE *stream, bool *passed, gp_error *error)
{
    size_t index = 0;
    while (options->format && strcmp(formats[index].format.name, options->format) != 0)
        if (++index == GP_COUNT(formats))
            return gp_fail(error, GP_ERROR_USAGE, "there is no format '%s'", options->format);
    struct gp_diff diff = {
        .options = options,
        .names = {options->old_name ? options->old_name : "the old profile",
                  options->new_name ? options->new_name : "the new profile"},
        .unit = options->metric == GP_METRIC_SIZE    ? "bytes of code"
                : options->metric == GP_METRIC_STACK ? "bytes of stack"
                                                     : gp_unit_name(after->run.clock),
    };
    bool good = compare(&diff, (const gp_profile *[]){before, after}, error);
    flockfile(stream);
    good = good && (formats[index].write(&diff, stream) || gp_out_of_memory(error));
    funlockfile(stream);
    *passed = good && !diff.failures.count;

    for (enum gp_side side = GP_OLD; side < GP_SIDES; side++) {
        gp_view_close(&diff.views[side]);
        free(diff.row_of[side]);
    }
    gp_set_free(&diff.rows);
    gp_array_free(&diff.changed);
    gp_array_free(&diff.failures);
    gp_array_free(&diff.notes);
    gp_profile_destroy(diff.texts);
    return good;
}
