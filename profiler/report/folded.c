#include "base/buffer.h"
#include "base/text.h"
#include "profiler/report/formats.h"

#include <string.h>

static void add_frame(struct gp_buffer *line, const char *name, bool inlined)
{
    if (line->count)
        gp_buffer_add(line, ";", 1);
    size_t start = line->count;
    gp_buffer_add(line, name, strlen(name));
    /* The format has no way to quote its separator. */
    for (size_t i = start; i < line->count; i++)
        if (line->items[i] == ';')
            line->items[i] = ':';
    if (inlined)
        gp_buffer_add(line, "_[i]", strlen("_[i]"));
}

bool gp_write_folded(const struct gp_view *view, const gp_report_options *, FILE *stream)
{
    struct gp_buffer line = {};
    size_t *length_at_depth = calloc(view->frames.count, sizeof *length_at_depth);
    line.failed = !length_at_depth;
    for (gp_id id = 1; !line.failed && id < view->frames.count; id++) {
        const struct gp_view_frame *frame = &view->frames.items[id];
        line.count = length_at_depth[frame->depth - 1];
        add_frame(&line, view->symbols.items[frame->symbol].shown, frame->inlined);
        length_at_depth[frame->depth] = line.count;
        if (frame->self && !line.failed) {
            fwrite_unlocked(line.items, 1, line.count, stream);
            putc_unlocked(' ', stream);
            gp_write_number(stream, frame->self);
            putc_unlocked('\n', stream);
        }
    }
    free(length_at_depth);
    gp_array_free(&line);
    return !line.failed;
}
