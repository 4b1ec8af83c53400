/* For each function: what calls it, what it calls and, in an exact profile, from where. */
#include "profiler/report/calls.h"
#include "profiler/report/formats.h"
#include "profiler/report/select.h"
#include "profiler/report/terminal.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum relation { CALLER, CALLEE, SITE, RELATION_COUNT };

/* One line of a function's paragraph. */
struct line {
    gp_id owner; /* symbol */
    enum relation relation;
    gp_id other;    /* symbol */
    gp_id location; /* of a call site */
    uint64_t weight, calls;
};

struct printer {
    struct gp_terminal terminal;
    const struct gp_view *view;
    int weight_width, calls_width;
    GP_ARRAY(struct line) lines;
    bool *listed; /* by symbol */
};

static bool add_line(struct printer *printer, struct line line)
{
    return !printer->listed[line.owner] || gp_array_push(&printer->lines, line);
}

static bool collect_lines(struct printer *printer)
{
    const struct gp_view *view = printer->view;
    gp_edges edges = {};
    gp_sites sites = {};
    bool good =
        gp_find_edges(view, &edges) && (!view->profile->run.exact || gp_find_sites(view, &sites));
    GP_ARRAY_EACH (edge, &edges)
        good = good &&
               add_line(printer, (struct line){edge->callee, CALLER, edge->caller, 0, edge->weight,
                                               edge->calls}) &&
               add_line(printer, (struct line){edge->caller, CALLEE, edge->callee, 0, edge->weight,
                                               edge->calls});
    GP_ARRAY_EACH (site, &sites)
        if (site->calls)
            good = good && add_line(printer,
                                    (struct line){site->caller, SITE, view->symbol_of[site->callee],
                                                  site->location, site->weight, site->calls});
    gp_set_free(&edges);
    gp_set_free(&sites);
    return good;
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    if (a->owner != b->owner)
        return a->owner < b->owner ? -1 : 1;
    if (a->relation != b->relation)
        return a->relation < b->relation ? -1 : 1;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    if (a->other != b->other)
        return a->other < b->other ? -1 : 1;
    return (a->location > b->location) - (a->location < b->location);
}

static size_t write_figures(const struct printer *printer, uint64_t weight, uint64_t calls)
{
    FILE *stream = printer->terminal.stream;
    size_t used =
        fprintf(stream, "%7s  %*s  ", gp_percent_label(gp_view_percent(printer->view, weight)).text,
                printer->weight_width, gp_grouped(weight).text);
    if (printer->calls_width)
        used += fprintf(stream, "%*s  ", printer->calls_width, calls ? gp_grouped(calls).text : "");
    return used;
}

static void describe_site(const struct gp_view *view, const struct line *line, char *text,
                          size_t size)
{
    const gp_profile *profile = view->profile;
    const struct gp_profile_location *location = &profile->locations.items[line->location];
    gp_text path = profile->files.items[location->file].path;
    char place[128], escaped[128];
    if (path && location->line)
        snprintf(place, sizeof place, "%.100s:%u", basename(path), location->line);
    else
        snprintf(place, sizeof place, "0x%" PRIx64, location->address);
    gp_escape(escaped, sizeof escaped, place);
    snprintf(text, size, " at %s, %s per invocation", escaped,
             gp_frequency_label(gp_per_invocation(view, line->owner, line->calls)).text);
}

static void write_line(const struct printer *printer, const struct line *line)
{
    static const char *const words[RELATION_COUNT] = {"  from  ", "  calls ", "  site  "};
    const struct gp_terminal *terminal = &printer->terminal;
    char site[256] = "";
    if (line->relation == SITE)
        describe_site(printer->view, line, site, sizeof site);
    size_t used = write_figures(printer, line->weight, line->calls);
    gp_ink(terminal, GP_INK_FAINT);
    used += gp_write_cut(terminal, words[line->relation], 0);
    gp_ink(terminal, GP_INK_PLAIN);
    used += gp_write_name(terminal, printer->view->symbols.items[line->other].shown,
                          gp_room(terminal, used + strlen(site)));
    if (*site && (!terminal->style.width || used + 2 < terminal->style.width)) {
        gp_ink(terminal, GP_INK_FAINT);
        gp_write_cut(terminal, site, terminal->style.width ? terminal->style.width - used : 0);
        gp_ink(terminal, GP_INK_PLAIN);
    }
    putc('\n', terminal->stream);
}

static void write_paragraph(const struct printer *printer, gp_id id, size_t first_line)
{
    const struct gp_terminal *terminal = &printer->terminal;
    const struct gp_view_symbol *symbol = &printer->view->symbols.items[id];
    putc('\n', terminal->stream);
    gp_ink(terminal, GP_INK_BOLD);
    size_t used = write_figures(printer, symbol->total, symbol->calls);
    gp_write_name(terminal, symbol->shown, gp_room(terminal, used));
    gp_ink(terminal, GP_INK_PLAIN);
    putc('\n', terminal->stream);

    const struct line *lines = printer->lines.items;
    size_t at = first_line;
    for (; at < printer->lines.count && lines[at].owner == id && lines[at].relation == CALLER; at++)
        write_line(printer, &lines[at]);
    write_figures(printer, symbol->self, 0);
    gp_ink(terminal, GP_INK_FAINT);
    fputs("  self", terminal->stream);
    gp_ink(terminal, GP_INK_PLAIN);
    putc('\n', terminal->stream);
    for (; at < printer->lines.count && lines[at].owner == id; at++)
        write_line(printer, &lines[at]);
}

static void choose(struct printer *printer, const gp_report_options *options, const gp_id *order)
{
    const struct gp_view *view = printer->view;
    size_t count = 0;
    for (const gp_id *id = order; *id && (!options->limit || count < options->limit); id++) {
        const struct gp_view_symbol *symbol = &view->symbols.items[*id];
        printer->listed[*id] =
            gp_view_percent(view, symbol->total) >= options->min_percent &&
            (!view->filter.function ||
             gp_function_matches(&view->profile->functions.items[symbol->function],
                                 view->filter.function));
        count += printer->listed[*id];
    }
}

static void write_titles(struct printer *printer)
{
    const struct gp_view *view = printer->view;
    FILE *stream = printer->terminal.stream;
    uint64_t most_calls = 0;
    GP_ARRAY_EACH (symbol, &view->symbols)
        most_calls = MAX(most_calls, symbol->calls);
    printer->weight_width = MAX(strlen(gp_grouped(view->total).text), strlen("Total"));
    gp_write_heading(&printer->terminal, view);
    gp_ink(&printer->terminal, GP_INK_BOLD);
    fprintf(stream, "%7s  %*s  ", "Total%", printer->weight_width, "Total");
    if (view->profile->run.exact) {
        printer->calls_width = MAX(strlen(gp_grouped(most_calls).text), strlen("Calls"));
        fprintf(stream, "%*s  ", printer->calls_width, "Calls");
    }
    fputs("Function", stream);
    gp_ink(&printer->terminal, GP_INK_PLAIN);
    putc('\n', stream);
}

bool gp_write_callers(const struct gp_view *view, const gp_report_options *options, FILE *stream)
{
    struct printer printer = {.terminal = {stream, options->style},
                              .view = view,
                              .listed = calloc(view->symbols.count, sizeof(bool))};
    gp_id *order = gp_view_sort(view, options->sort);
    size_t *first_line = calloc(view->symbols.count, sizeof *first_line);
    bool good = printer.listed && order && first_line;
    if (good)
        choose(&printer, options, order);
    good = good && collect_lines(&printer);
    if (good) {
        if (printer.lines.count)
            qsort(printer.lines.items, printer.lines.count, sizeof(struct line), compare_lines);
        for (size_t i = printer.lines.count; i-- > 0;)
            first_line[printer.lines.items[i].owner] = i;
        write_titles(&printer);
        for (const gp_id *id = order; *id; id++)
            if (printer.listed[*id])
                write_paragraph(&printer, *id, first_line[*id]);
    }
    gp_array_free(&printer.lines);
    free(printer.listed);
    free(first_line);
    free(order);
    return good;
}
