/* A trace in Chrome's Trace Event Format. Each stack is a track, since only there do calls nest. */
#include "profiler/trace/writer.h"

#include <inttypes.h>
#include <jansson.h>

enum { INSTRUCTIONS_PER_MICROSECOND = 1000 };

static void begin_list(struct gp_trace_writer *writer)
{
    if (!writer->started)
        fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", writer->stream);
}

static bool write_string(FILE *stream, const char *text)
{
    json_t *string = json_string(text);
    json_dumpf(string, stream, JSON_ENCODE_ANY);
    json_decref(string);
    return string;
}

/* The key and the value are optional. */
static bool write_record(struct gp_trace_writer *writer, const gp_call *call, char phase,
                         const char *name, const char *key, const char *value)
{
    FILE *stream = writer->stream;
    begin_list(writer);
    fprintf(stream,
            "%s\n{\"ph\":\"%c\",\"pid\":1,\"tid\":%" PRIu32 ",\"ts\":%" PRIu64 ".%03" PRIu64
            ",\"name\":",
            writer->started ? "," : "", phase, call->stack,
            call->instructions / INSTRUCTIONS_PER_MICROSECOND,
            call->instructions % INSTRUCTIONS_PER_MICROSECOND);
    writer->started = true;
    bool written = write_string(stream, name);
    if (value) {
        fprintf(stream, ",\"args\":{\"%s\":", key);
        written &= write_string(stream, value);
        fputc('}', stream);
    }
    fputc('}', stream);
    return written;
}

static bool write_stack(struct gp_trace_writer *writer, const gp_call *call,
                        const char *thread_name)
{
    return write_record(writer, call, 'M', "thread_name", "name", thread_name);
}

static bool write_event(struct gp_trace_writer *writer, const struct gp_event *event)
{
    static const struct {
        char phase;
        const char *key;
    } kinds[] = {
        [GP_EVENT_ENTRY] = {'B', "entered"},    [GP_EVENT_EXIT] = {'E', "left"},
        [GP_EVENT_PROBE] = {'i', "arguments"},  [GP_EVENT_RESULT] = {'i', "result"},
        [GP_EVENT_TRANSITION] = {'i', "stack"},
    };
    return write_record(writer, event->call, kinds[event->kind].phase, event->name,
                        kinds[event->kind].key, event->values ? event->values : event->remark);
}

static void end_list(struct gp_trace_writer *writer, bool last)
{
    if (last) {
        begin_list(writer);
        fputs("\n]}\n", writer->stream);
    }
}

const struct gp_trace_syntax gp_chrome_trace = {write_stack, write_event, end_list};
