/* Source lines and instructions with their costs, for a terminal. */
#include "base/error.h"
#include "profiler/report/listing.h"
#include "profiler/report/select.h"
#include "profiler/report/terminal.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum { CONTEXT = 3, LONGEST_SHOWN_GAP = 24, HOT_PERCENT = 5, LONGEST_TEXT = 1024 };

struct line_cost {
    gp_id file;
    uint32_t line;
    struct gp_spot_cost cost;
};

struct printer {
    struct gp_terminal terminal;
    const gp_annotate_options *options;
    const struct gp_view *view;
    struct gp_lister lister;
    struct gp_source_cursor cursor;
    int width;     /* of a weight */
    uint64_t self; /* of the function in hand: percentages are shares of this */
};

static void measure(struct printer *printer, uint64_t self, uint64_t all)
{
    printer->self = self;
    printer->width = MAX(strlen(gp_grouped(all).text), strlen("Callees"));
}

static size_t write_cost(const struct printer *printer, const struct gp_spot_cost *cost)
{
    double percent = printer->self ? 100.0 * cost->self / printer->self : 0;
    gp_ink(&printer->terminal, gp_heat(percent));
    return fprintf(printer->terminal.stream, "%c%7s  %*s  %*s  ",
                   percent >= HOT_PERCENT ? '>' : ' ',
                   cost->self ? gp_percent_label(percent).text : "", printer->width,
                   cost->self ? gp_grouped(cost->self).text : "", printer->width,
                   cost->callees ? gp_grouped(cost->callees).text : "");
}

static void end_row(const struct printer *printer, size_t used, const char *text)
{
    gp_write_line_of(&printer->terminal, text, gp_room(&printer->terminal, used));
    gp_ink(&printer->terminal, GP_INK_PLAIN);
    putc('\n', printer->terminal.stream);
}

static void write_title(const struct printer *printer, gp_id id)
{
    const struct gp_view *view = printer->view;
    const struct gp_view_symbol *symbol = &view->symbols.items[id];
    gp_text kind = view->profile->functions.items[symbol->function].kind;
    char text[LONGEST_TEXT];
    gp_ink(&printer->terminal, GP_INK_BOLD);
    end_row(printer, 0, symbol->shown);
    size_t used = snprintf(text, sizeof text, "self %s, total %s",
                           gp_percent_label(gp_view_percent(view, symbol->self)).text,
                           gp_percent_label(gp_view_percent(view, symbol->total)).text);
    if (symbol->calls)
        used += sprintf(text + used, ", %s call%s", gp_grouped(symbol->calls).text,
                        symbol->calls == 1 ? "" : "s");
    snprintf(text + used, sizeof text - used, ", in %s%s%s", symbol->shown_module, kind ? ", " : "",
             gp_or_empty(kind));
    end_row(printer, 0, text);
    gp_ink(&printer->terminal, GP_INK_BOLD);
    fprintf(printer->terminal.stream, " %7s  %*s  %*s", "Share", printer->width, "Self",
            printer->width, "Callees");
    end_row(printer, 0, "");
}

/* ---- Instructions ---- */

static void write_place(struct printer *printer, gp_id at)
{
    const gp_profile *profile = printer->view->profile;
    const struct gp_profile_location *location = &profile->locations.items[at];
    const struct gp_profile_file *file = &profile->files.items[location->file];
    const char *line = gp_source_line(&printer->cursor, file->source, location->line);
    line = line ? line + strspn(line, " \t") : "";
    char text[LONGEST_TEXT];
    snprintf(text, sizeof text, "%s:%u%s%s  %.*s", basename(gp_or_empty(file->path)),
             location->line, location->inlined_into ? " in " : "",
             location->inlined_into
                 ? printer->view->symbols.items[gp_view_symbol_at(printer->view, at)].shown
                 : "",
             (int)strcspn(line, "\n"), line);
    size_t used = write_cost(printer, &(struct gp_spot_cost){});
    gp_ink(&printer->terminal, GP_INK_CYAN);
    end_row(printer, used, text);
}

static void write_instruction(const struct printer *printer, const struct gp_listing_row *row,
                              gp_id function)
{
    const struct gp_view *view = printer->view;
    gp_id symbol = view->symbol_of[function];
    char text[LONGEST_TEXT], calls[128] = "", offset[32] = "";
    if (row->jumps_within)
        sprintf(offset, "+0x%" PRIx64,
                row->target - view->profile->functions.items[function].start);
    if (row->cost.calls)
        sprintf(calls, "  %s call%s, %s per invocation", gp_grouped(row->cost.calls).text,
                row->cost.calls == 1 ? "" : "s",
                gp_frequency_label(gp_per_invocation(view, symbol, row->cost.calls)).text);
    gp_id target = row->jumps_within ? symbol : row->cost.callee;
    snprintf(text, sizeof text, "  %" PRIx64 ":  %s%s%.200s%s%s%s", row->address, row->text,
             target ? " <" : "", target ? view->symbols.items[target].shown : "", offset,
             target ? ">" : "", calls);
    size_t used = write_cost(printer, &row->cost);
    if (!row->cost.self && !row->cost.callees)
        gp_ink(&printer->terminal, GP_INK_FAINT);
    end_row(printer, used, text);
}

static void write_gap(const struct printer *printer, size_t count, const char *what)
{
    write_cost(printer, &(struct gp_spot_cost){});
    gp_ink(&printer->terminal, GP_INK_FAINT);
    fprintf(printer->terminal.stream, "  ... %s %s with no cost", gp_grouped(count).text, what);
    end_row(printer, 0, "");
}

static bool write_function(struct printer *printer, gp_id function)
{
    const struct gp_profile_location *locations = printer->view->profile->locations.items;
    if (!gp_list_function(&printer->lister, function))
        return false;
    const struct gp_listing_row *rows = printer->lister.rows.items;
    size_t count = printer->lister.rows.count;
    uint64_t self = 0;
    for (size_t i = 0; i < count; i++)
        self += rows[i].cost.self;
    measure(printer, self, printer->lister.function_costs[function]);
    write_title(printer, printer->view->symbol_of[function]);
    struct gp_profile_location last = {};
    for (size_t i = 0, costly = 0, after_costly = 0; i < count; i++) {
        for (costly = MAX(costly, i);
             costly < count && !rows[costly].cost.self && !rows[costly].cost.callees;)
            costly++;
        if (!printer->options->all && i == after_costly + CONTEXT &&
            costly > i + LONGEST_SHOWN_GAP) {
            write_gap(printer, costly - CONTEXT - i, "instructions");
            i = costly - CONTEXT;
        }
        after_costly = i == costly ? i + 1 : after_costly;
        const struct gp_profile_location *place = &locations[rows[i].location];
        if (place->line && (place->line != last.line || place->file != last.file))
            write_place(printer, rows[i].location);
        last = *place;
        write_instruction(printer, &rows[i], function);
    }
    putc('\n', printer->terminal.stream);
    return true;
}

/* ---- Source alone ---- */

static int compare_lines(const void *left, const void *right)
{
    const struct line_cost *a = left, *b = right;
    return a->file != b->file ? (a->file < b->file ? -1 : 1)
                              : (a->line > b->line) - (a->line < b->line);
}

static void write_line(struct printer *printer, const struct line_cost *line)
{
    const struct gp_profile_file *file = &printer->view->profile->files.items[line->file];
    const char *text = gp_source_line(&printer->cursor, file->source, line->line);
    if (!text && !line->cost.self && !line->cost.callees)
        return;
    size_t used = write_cost(printer, &line->cost);
    used += fprintf(printer->terminal.stream, "%5u  ", line->line);
    end_row(printer, used,
            text         ? text
            : line->line ? "(source not kept)"
                         : "(no line information)");
}

static void write_lines(struct printer *printer, const struct line_cost *lines, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct gp_profile_file *file = &printer->view->profile->files.items[lines[i].file];
        bool opens = !i || lines[i].file != lines[i - 1].file;
        bool closes = i + 1 == count || lines[i + 1].file != lines[i].file;
        if (opens && file->path) {
            gp_ink(&printer->terminal, GP_INK_CYAN);
            end_row(printer, 0, file->path);
        }
        uint32_t from = opens ? MAX(lines[i].line, CONTEXT + 1) - CONTEXT : lines[i - 1].line + 1;
        for (uint64_t line = from; file->source && line < lines[i].line; line++) {
            if (!gp_source_line(&printer->cursor, file->source, line))
                break;
            if (!printer->options->all && line == from + CONTEXT &&
                lines[i].line > line + LONGEST_SHOWN_GAP) {
                write_gap(printer, lines[i].line - CONTEXT - line, "lines");
                line = lines[i].line - CONTEXT;
            }
            write_line(printer, &(struct line_cost){lines[i].file, line, {}});
        }
        write_line(printer, &lines[i]);
        if (closes)
            write_line(printer, &(struct line_cost){lines[i].file, lines[i].line + 1, {}});
    }
}

/* Inlined code is a callee of the line that it was inlined at. */
static bool write_source(struct printer *printer, gp_id symbol)
{
    const struct gp_view *view = printer->view;
    const struct gp_profile_location *locations = view->profile->locations.items;
    GP_SET(struct line_cost) lines = {};
    bool good = true;
    for (gp_id id = 1; good && id < view->profile->locations.count; id++) {
        const struct gp_spot_cost *cost = &printer->lister.costs[id];
        gp_id at = cost->self || cost->callees ? id : 0;
        while (at && gp_view_symbol_at(view, at) != symbol)
            at = locations[at].inlined_into;
        struct line_cost key = {locations[at].file, locations[at].line, {}};
        gp_id line = at ? gp_set_add(&lines, &key, line) : 0;
        good = line || !at;
        if (line) {
            lines.items[line].cost.self += at == id ? cost->self : 0;
            lines.items[line].cost.callees += cost->callees + (at == id ? 0 : cost->self);
        }
    }
    /* Recursive calls on one line overlap. */
    GP_ARRAY_EACH (line, &lines)
        line->cost.callees = MIN(line->cost.callees, view->symbols.items[symbol].total);
    if (good && lines.count) {
        qsort(lines.items + 1, lines.count - 1, sizeof *lines.items, compare_lines);
        measure(printer, view->symbols.items[symbol].self, view->symbols.items[symbol].total);
        write_title(printer, symbol);
        write_lines(printer, lines.items + 1, lines.count - 1);
        putc('\n', printer->terminal.stream);
    }
    gp_set_free(&lines);
    return good;
}

/* ---- Choosing ---- */

enum { NAMED = 1, HOLDS_NAMED = 2 };

static bool mark_functions(const struct printer *printer, uint8_t *marks, gp_error *error)
{
    const struct gp_view *view = printer->view;
    const gp_profile *profile = view->profile;
    const char *pattern = printer->options->function;
    bool found = false, has_cost = false;
    for (gp_id id = 1; id < profile->functions.count; id++) {
        marks[id] = gp_function_matches(&profile->functions.items[id], pattern) ? NAMED : 0;
        found |= marks[id];
        has_cost |= marks[id] && view->symbols.items[view->symbol_of[id]].used;
    }
    if (!found)
        return gp_no_such_function(profile, pattern, error);
    for (gp_id id = 1; id < profile->locations.count; id++) {
        const struct gp_spot_cost *cost = &printer->lister.costs[id];
        gp_id holder = profile->locations.items[gp_outermost_location(profile, id)].function;
        for (gp_id at = id; at && (cost->self || cost->callees);
             at = profile->locations.items[at].inlined_into)
            marks[holder] |= marks[profile->locations.items[at].function] & NAMED ? HOLDS_NAMED : 0;
    }
    return has_cost || gp_fail(error, GP_ERROR_NOT_FOUND, "nothing was counted in '%s'", pattern);
}

static bool write_all(struct printer *printer, const uint8_t *marks)
{
    const struct gp_view *view = printer->view;
    gp_write_heading(&printer->terminal, view);
    for (gp_id id = 1; id < view->profile->functions.count; id++) {
        gp_id symbol = view->symbol_of[id];
        if (printer->options->source_only
                ? marks[id] & NAMED && view->symbols.items[symbol].function == id &&
                      !write_source(printer, symbol)
                : marks[id] & HOLDS_NAMED && !write_function(printer, id))
            return false;
    }
    return true;
}

bool gp_profile_annotate(const gp_profile *profile, const gp_annotate_options *options,
                         FILE *stream, gp_error *error)
{
    if (!options->function)
        return gp_fail(error, GP_ERROR_USAGE, "no function was named");
    struct gp_view view;
    struct printer printer = {
        .terminal = {stream, options->style}, .options = options, .view = &view};
    gp_filter filter = options->filter;
    filter.no_inlined = false;
    uint8_t *marks = calloc(profile->functions.count, 1);
    bool good = gp_view_open(&view, profile, &filter, error) &&
                ((marks && gp_lister_open(&printer.lister, &view)) || gp_out_of_memory(error)) &&
                mark_functions(&printer, marks, error) &&
                (write_all(&printer, marks) || gp_out_of_memory(error));
    gp_lister_close(&printer.lister);
    gp_view_close(&view);
    free(marks);
    return good;
}
