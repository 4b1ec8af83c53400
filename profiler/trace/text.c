/* A trace as indented lines. */
#include "profiler/trace/writer.h"

#include <inttypes.h>
#include <sys/param.h>

/* Deeper levels show their number instead, so that a line's length is bounded. */
enum { INDENT = 2, MOST_LEVELS = 40 };

static void close_line(struct gp_trace_writer *writer, bool)
{
    if (writer->line_is_open)
        fputs(writer->open.kind == GP_EVENT_ENTRY ? " {\n" : "\n", writer->stream);
    writer->line_is_open = false;
}

static bool continues_line(const struct gp_trace_writer *writer, const struct gp_event *event)
{
    const struct gp_event *open = &writer->open;
    return writer->line_is_open && writer->open_stack == event->call->stack &&
           writer->open_depth == event->call->depth && open->name == event->name &&
           ((open->kind == GP_EVENT_ENTRY && event->kind == GP_EVENT_EXIT) ||
            (open->kind == GP_EVENT_PROBE && event->kind == GP_EVENT_RESULT));
}

static void begin_line(struct gp_trace_writer *writer, const struct gp_event *event)
{
    close_line(writer, false);
    if (!writer->started)
        fputs("instructions thread\n", writer->stream);
    writer->started = true;
    fprintf(writer->stream, "%12" PRIu64 " %6" PRIu32 "  %*s", event->call->instructions,
            event->call->thread, (int)MIN(event->level, (size_t)MOST_LEVELS) * INDENT, "");
    if (event->level > MOST_LEVELS)
        fprintf(writer->stream, "[%zu] ", event->level);
    fprintf(writer->stream, event->kind == GP_EVENT_EXIT ? "} %s" : "%s", event->name);
}

static void write_event(struct gp_trace_writer *writer, const struct gp_event *event)
{
    FILE *stream = writer->stream;
    if (!continues_line(writer, event))
        begin_line(writer, event);
    if (event->kind == GP_EVENT_ENTRY) {
        fputs("()", stream);
    } else if (event->kind == GP_EVENT_PROBE) {
        fprintf(stream, "(%s)", event->values);
    } else if (event->kind == GP_EVENT_RESULT) {
        fprintf(stream, " = %s", event->values);
    } else if (event->kind == GP_EVENT_TRANSITION) {
        fprintf(stream, "  in %s", event->values);
    } else {
        uint64_t length = event->call->instructions - event->entered_at;
        fprintf(stream, "  %" PRIu64 " instruction%s", length, length == 1 ? "" : "s");
    }
    if (event->remark)
        fprintf(stream, " [%s]", event->remark);

    writer->line_is_open = event->kind == GP_EVENT_ENTRY || event->kind == GP_EVENT_PROBE;
    writer->open = *event;
    writer->open_stack = event->call->stack;
    writer->open_depth = event->call->depth;
    if (!writer->line_is_open)
        fputc('\n', stream);
}

const struct gp_trace_syntax gp_text_trace = {.event = write_event, .pause = close_line};
