#include "profiler/report/formats.h"
#include "profiler/report/select.h"
#include "profiler/report/terminal.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { PERCENT = 7, GAP = 2, BAR = 10, WIDEST_NAME = 56, WIDEST_MODULE = 24, ROOMY_NAME = 32 };

/* In columns; 0 for one that is left out. */
struct layout {
    int weight, calls, bar;
    size_t name, module;
};

static const char *suffix_of(const struct gp_view_symbol *symbol)
{
    return symbol->out_of_line ? "" : " (inlined)";
}

static bool is_listed(const struct gp_view *view, const gp_report_options *options, gp_id id)
{
    const struct gp_view_symbol *symbol = &view->symbols.items[id];
    gp_id module = view->profile->functions.items[symbol->function].module;
    return gp_view_percent(view, symbol->total) >= options->min_percent &&
           (!view->filter.module ||
            gp_module_matches(&view->profile->modules.items[module], view->filter.module));
}

static size_t figures_width(const struct layout *layout)
{
    return 2 * (PERCENT + GAP) + (layout->weight ? 2 * (layout->weight + GAP) : 0) +
           (layout->calls ? layout->calls + GAP : 0) + (layout->bar ? layout->bar + GAP : 0);
}

static struct layout lay_out(const struct gp_view *view, const gp_text_style *style,
                             const gp_id *rows, size_t count)
{
    struct layout layout = {.weight = MAX(strlen(gp_grouped(view->total).text), strlen("Total")),
                            .bar = style->unicode && style->width ? BAR : 0,
                            .name = strlen("Function"),
                            .module = strlen("Module")};
    uint64_t most_calls = 0;
    for (size_t i = 0; i < count; i++) {
        const struct gp_view_symbol *symbol = &view->symbols.items[rows[i]];
        layout.name = MAX(layout.name, gp_columns(symbol->shown) + strlen(suffix_of(symbol)));
        layout.module = MAX(layout.module, MIN(gp_columns(symbol->shown_module), WIDEST_MODULE));
        most_calls = MAX(most_calls, symbol->calls);
    }
    if (view->profile->run.exact)
        layout.calls = MAX(strlen(gp_grouped(most_calls).text), strlen("Calls"));
    if (!style->width) {
        layout.name = MIN(layout.name, WIDEST_NAME);
        return layout;
    }
    /* A narrow terminal gives up the bar, then the module, then the weights. */
    size_t wanted = MIN(layout.name, ROOMY_NAME);
    if (figures_width(&layout) + wanted + GAP + layout.module > style->width)
        layout.bar = 0;
    if (figures_width(&layout) + MIN(wanted, ROOMY_NAME / 2 + 4) + GAP + layout.module >
        style->width)
        layout.module = 0;
    if (figures_width(&layout) + MIN(wanted, ROOMY_NAME / 2) > style->width)
        layout.weight = 0;
    size_t others = figures_width(&layout) + (layout.module ? GAP + layout.module : 0);
    layout.name = MIN(layout.name, gp_room(&(struct gp_terminal){.style = *style}, others));
    return layout;
}

static void write_bar(const struct gp_terminal *terminal, double share)
{
    static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    long left = lround(share * BAR * 8);
    for (int i = 0; i < BAR; i++, left -= 8)
        fputs(eighths[MAX(0, MIN(left, 8))], terminal->stream);
    gp_pad(terminal, 0, GAP);
}

static void write_figure(const struct gp_terminal *terminal, int width, const char *text)
{
    if (width)
        fprintf(terminal->stream, "%*s%*s", width, text, GAP, "");
}

static void write_titles(const struct gp_terminal *terminal, const struct layout *layout)
{
    gp_ink(terminal, GP_INK_BOLD);
    write_figure(terminal, PERCENT, "Self%");
    write_figure(terminal, layout->bar, "");
    write_figure(terminal, layout->weight, "Self");
    write_figure(terminal, PERCENT, "Total%");
    write_figure(terminal, layout->weight, "Total");
    write_figure(terminal, layout->calls, "Calls");
    if (layout->module)
        fprintf(terminal->stream, "%-*sModule", (int)layout->name + GAP, "Function");
    else
        fputs("Function", terminal->stream);
    gp_ink(terminal, GP_INK_PLAIN);
    putc('\n', terminal->stream);
}

static void write_row(const struct gp_terminal *terminal, const struct gp_view *view,
                      const struct layout *layout, const struct gp_view_symbol *symbol)
{
    double self = gp_view_percent(view, symbol->self);
    gp_ink(terminal, gp_heat(self));
    write_figure(terminal, PERCENT, gp_percent_label(self).text);
    if (layout->bar)
        write_bar(terminal, self / 100);
    gp_ink(terminal, GP_INK_PLAIN);
    write_figure(terminal, layout->weight, gp_grouped(symbol->self).text);
    write_figure(terminal, PERCENT, gp_percent_label(gp_view_percent(view, symbol->total)).text);
    write_figure(terminal, layout->weight, gp_grouped(symbol->total).text);
    write_figure(terminal, layout->calls, symbol->calls ? gp_grouped(symbol->calls).text : "-");

    size_t room = terminal->style.width ? layout->name : 0;
    size_t used = gp_write_name(terminal, symbol->shown, room);
    gp_ink(terminal, GP_INK_FAINT);
    if (!room || used + strlen(suffix_of(symbol)) <= room)
        used += gp_write_cut(terminal, suffix_of(symbol), 0);
    if (layout->module && *symbol->module) {
        gp_pad(terminal, MIN(used, layout->name), layout->name + GAP);
        gp_write_cut(terminal, symbol->shown_module, room ? layout->module : 0);
    }
    gp_ink(terminal, GP_INK_PLAIN);
    putc('\n', terminal->stream);
}

bool gp_write_top(const struct gp_view *view, const gp_report_options *options, FILE *stream)
{
    const struct gp_terminal terminal = {stream, options->style};
    gp_id *rows = gp_view_sort(view, options->sort);
    if (!rows)
        return false;
    size_t count = 0, hidden = 0;
    uint64_t hidden_weight = 0;
    for (const gp_id *id = rows; *id; id++) {
        if (is_listed(view, options, *id) && (!options->limit || count < options->limit)) {
            rows[count++] = *id;
        } else {
            hidden++;
            hidden_weight += view->symbols.items[*id].self;
        }
    }

    gp_write_heading(&terminal, view);
    struct layout layout = lay_out(view, &options->style, rows, count);
    if (count)
        write_titles(&terminal, &layout);
    else if (!hidden)
        fputs("Nothing was counted.\n", stream);
    for (size_t i = 0; i < count; i++)
        write_row(&terminal, view, &layout, &view->symbols.items[rows[i]]);
    if (hidden) {
        gp_ink(&terminal, GP_INK_FAINT);
        write_figure(&terminal, PERCENT,
                     gp_percent_label(gp_view_percent(view, hidden_weight)).text);
        fprintf(stream, "in %s more function%s", gp_grouped(hidden).text, hidden == 1 ? "" : "s");
        gp_ink(&terminal, GP_INK_PLAIN);
        putc('\n', stream);
    }
    free(rows);
    return true;
}
