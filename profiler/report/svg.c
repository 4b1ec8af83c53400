/* A still flame graph with tooltips, which needs no script and so shows wherever images do. */
#include "base/text.h"
#include "profiler/report/formats.h"
#include "profiler/report/terminal.h"

#include <string.h>
#include <sys/param.h>

/* In tenths of a pixel, so that every number is whole whatever the locale. */
enum {
    WIDTH = 12000,
    MARGIN = 100,
    TOP = 440,
    ROW = 170,
    LETTER = 70,
    PADDING = 30,
    GAP = 10,
    NARROWEST = 5
};
enum { FIRST_HUE = 32, HUE_STEP = 137, LONGEST_LABEL = WIDTH / LETTER * 4 };

static uint64_t scale(const struct gp_view *view, uint64_t weight)
{
    return view->total ? (unsigned __int128)weight * (WIDTH - 2 * MARGIN) / view->total : 0;
}

/* The program's own code, where the costliest stack starts, is warm. */
static unsigned hue_of(const struct gp_view *view, gp_id module)
{
    const struct gp_view_symbol *first = &view->symbols.items[view->frames.items[1].symbol];
    gp_id distance = module ^ view->profile->functions.items[first->function].module;
    return (FIRST_HUE + distance * HUE_STEP) % 360;
}

static void write_label(FILE *stream, const char *name, size_t letters)
{
    char label[LONGEST_LABEL + sizeof ".."];
    size_t room = gp_columns(name) <= letters ? letters : letters - strlen("..");
    size_t length = 0;
    uint32_t character;
    for (; name[length] && room; room--)
        length += MAX(gp_decode_utf8(name + length, &character), 1);
    snprintf(label, sizeof label, "%.*s%s", (int)length, name, name[length] ? ".." : "");
    gp_write_markup(stream, label);
}

static void write_frame(const struct gp_view *view, FILE *stream, gp_id id, uint64_t before,
                        size_t y)
{
    const struct gp_view_frame *frame = &view->frames.items[id];
    const struct gp_view_symbol *symbol = &view->symbols.items[frame->symbol];
    const char *name = id ? symbol->shown : "all";
    size_t x = MARGIN + scale(view, before), width = scale(view, frame->total);
    gp_id module = view->profile->functions.items[symbol->function].module;
    fputs("<g><title>", stream);
    gp_write_markup(stream, name);
    fprintf(stream, "%s (%s %s, %s)</title>", frame->inlined ? " (inlined)" : "",
            gp_grouped(frame->total).text, gp_unit_name(view->profile->run.clock),
            frame->total * 2000 < view->total
                ? "under 0.1%"
                : gp_percent_label(gp_view_percent(view, frame->total)).text);
    fprintf(stream,
            "<rect x=\"%zu\" y=\"%zu\" width=\"%zu\" height=\"%d\" fill=\"hsl(%u,%d%%,%u%%)\"/>", x,
            y, width > 3 * GAP ? width - GAP : width, ROW - GAP, module ? hue_of(view, module) : 0,
            module ? 78 : 0, 68 + frame->symbol * 5 % 12);
    if (width > 4 * LETTER + 2 * PADDING) {
        fprintf(stream, "<text x=\"%zu\" y=\"%zu\">", x + PADDING, y + ROW - 50);
        write_label(stream, name, (width - 2 * PADDING) / LETTER);
        fputs("</text>", stream);
    }
    fputs("</g>\n", stream);
}

bool gp_write_svg(const struct gp_view *view, const gp_report_options *, FILE *stream)
{
    const struct gp_view_frame *frames = view->frames.items;
    uint64_t *before = calloc(view->depth + 2, sizeof *before); /* the next frame, by depth */
    if (!before)
        return false;
    size_t depth = 0;
    GP_ARRAY_EACH (frame, &view->frames)
        depth = scale(view, frame->total) >= NARROWEST ? MAX(depth, frame->depth) : depth;
    size_t height = TOP + (depth + 1) * ROW + MARGIN;
    fprintf(stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
            "viewBox=\"0 0 %d %zu\" font-family=\"monospace\" font-size=\"115\" fill=\"#1d1b18\">\n"
            /* Without a title of its own, Chromium searches for one at each tooltip. */
            "<title>Flame graph</title>\n"
            "<style>g:hover rect{stroke:#1d1b18;stroke-width:10}</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#faf8f4\"/>\n"
            "<text x=\"%d\" y=\"260\" font-size=\"150\">",
            WIDTH / 10, height / 10, WIDTH, height, MARGIN);
    gp_write_markup(stream, gp_or_empty(view->profile->run.command));
    fputs(" (", stream);
    gp_write_markup(stream, gp_or_empty(view->profile->run.target));
    fputs(")</text>\n", stream);
    for (gp_id id = 0; id < view->frames.count;) {
        const struct gp_view_frame *frame = &frames[id];
        bool shows = scale(view, frame->total) >= NARROWEST;
        if (shows)
            write_frame(view, stream, id, before[frame->depth], TOP + frame->depth * ROW);
        before[frame->depth + 1] = before[frame->depth];
        before[frame->depth] += frame->total;
        id = shows ? id + 1 : frame->end;
    }
    fputs("</svg>\n", stream);
    free(before);
    return true;
}
