#include "profiler/report/formats.h"
#include "profiler/report/terminal.h"

#include <string.h>
#include <sys/param.h>

/* Deeper rows give their level as a number. */
enum { MOST_INDENTS = 64, INDENT = 2, ROOMY_NAME = 28 };

struct printer {
    struct gp_terminal terminal;
    const struct gp_view *view;
    double min_percent;
    int weight_width, calls_width;
    size_t most_indents;
    GP_ARRAY(gp_id) path; /* the first frame of each row above this one */
};

/* Frames of a function that calls itself and nothing else worth showing share a row. */
struct row {
    gp_id first, last;
    uint64_t self, calls;
};

static bool is_shown(const struct printer *printer, gp_id id, gp_id parent)
{
    const struct gp_view_frame *frames = printer->view->frames.items;
    return id < frames[parent].end &&
           gp_view_percent(printer->view, frames[id].total) >= printer->min_percent;
}

static bool has_later_sibling(const struct printer *printer, gp_id id)
{
    const struct gp_view_frame *frame = &printer->view->frames.items[id];
    return is_shown(printer, frame->end, frame->parent);
}

static struct row row_from(const struct printer *printer, gp_id first)
{
    const struct gp_view_frame *frames = printer->view->frames.items;
    struct row row = {first, first, frames[first].self, frames[first].calls};
    while (is_shown(printer, row.last + 1, row.last) && !has_later_sibling(printer, row.last + 1) &&
           frames[row.last + 1].symbol == frames[first].symbol) {
        row.last++;
        row.self += frames[row.last].self;
        row.calls += frames[row.last].calls;
    }
    return row;
}

static size_t write_guides(const struct printer *printer, gp_id id)
{
    static const char *const guides[2][4] = {{"  ", "| ", "`-", "|-"}, {"  ", "│ ", "└ ", "├ "}};
    const struct gp_terminal *terminal = &printer->terminal;
    size_t level = printer->path.count, shown = MIN(level, printer->most_indents);
    for (size_t i = 1; i <= shown; i++) {
        gp_id frame = i < level ? printer->path.items[i] : id;
        fputs(guides[terminal->style.unicode][2 * (i == level) + has_later_sibling(printer, frame)],
              terminal->stream);
    }
    return shown * INDENT + (level > shown ? fprintf(terminal->stream, "[%zu] ", level) : 0);
}

static size_t write_figures(const struct printer *printer, const char *total, const char *self,
                            const char *weight, const char *calls)
{
    FILE *stream = printer->terminal.stream;
    size_t used = fprintf(stream, "%7s %7s  %*s  ", total, self, printer->weight_width, weight);
    return used +
           (printer->calls_width ? fprintf(stream, "%*s  ", printer->calls_width, calls) : 0);
}

static void write_row(const struct printer *printer, const struct row *row)
{
    const struct gp_terminal *terminal = &printer->terminal;
    const struct gp_view *view = printer->view;
    const struct gp_view_frame *frame = &view->frames.items[row->first];
    double self = gp_view_percent(view, row->self);
    gp_ink(terminal, gp_heat(self));
    size_t used =
        write_figures(printer, gp_percent_label(gp_view_percent(view, frame->total)).text,
                      row->self ? gp_percent_label(self).text : "", gp_grouped(frame->total).text,
                      row->calls ? gp_grouped(row->calls).text : "");
    gp_ink(terminal, GP_INK_FAINT);
    used += write_guides(printer, row->first);
    gp_ink(terminal, GP_INK_PLAIN);

    char suffix[64] = "";
    if (row->last > row->first)
        sprintf(suffix, " (%s deep)", gp_grouped(row->last - row->first + 1).text);
    else if (frame->inlined)
        sprintf(suffix, " (inlined)");
    gp_write_name(terminal, view->symbols.items[frame->symbol].shown,
                  gp_room(terminal, used + strlen(suffix)));
    gp_ink(terminal, GP_INK_FAINT);
    fputs(suffix, terminal->stream);
    gp_ink(terminal, GP_INK_PLAIN);
    putc('\n', terminal->stream);
}

static void write_titles(struct printer *printer)
{
    const struct gp_view *view = printer->view;
    uint64_t most_calls = 0;
    GP_ARRAY_EACH (symbol, &view->symbols)
        most_calls = MAX(most_calls, symbol->calls);
    printer->weight_width = MAX(strlen(gp_grouped(view->total).text), strlen("Total"));
    if (view->profile->run.exact)
        printer->calls_width = MAX(strlen(gp_grouped(most_calls).text), strlen("Calls"));
    gp_ink(&printer->terminal, GP_INK_BOLD);
    size_t used = write_figures(printer, "Total%", "Self%", "Total", "Calls");
    fputs("Function", printer->terminal.stream);
    gp_ink(&printer->terminal, GP_INK_PLAIN);
    putc('\n', printer->terminal.stream);
    size_t width = printer->terminal.style.width, taken = used + ROOMY_NAME;
    printer->most_indents = !width ? MOST_INDENTS : width > taken ? (width - taken) / INDENT : 0;
}

bool gp_write_tree(const struct gp_view *view, const gp_report_options *options, FILE *stream)
{
    struct printer printer = {
        .terminal = {stream, options->style}, .view = view, .min_percent = options->min_percent};
    const struct gp_view_frame *frames = view->frames.items;
    gp_write_heading(&printer.terminal, view);
    write_titles(&printer);
    bool good = true, hid = false;
    for (gp_id id = 1; good && id < view->frames.count;) {
        if (!is_shown(&printer, id, frames[id].parent)) {
            hid = true;
            id = frames[frames[id].parent].end;
            continue;
        }
        while (printer.path.count && frames[printer.path.items[printer.path.count - 1]].end <= id)
            printer.path.count--;
        struct row row = row_from(&printer, id);
        write_row(&printer, &row);
        good = gp_array_push(&printer.path, id);
        id = row.last + 1;
    }
    if (hid)
        fprintf(stream, "\nCalls under %g%% are left out.\n", options->min_percent);
    gp_array_free(&printer.path);
    return good;
}
