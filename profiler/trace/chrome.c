/* A trace in Chrome's Trace Event Format. Each stack is a track, since only there do calls nest. */
#include "base/json_writer.h"
#include "profiler/trace/writer.h"

#include <inttypes.h>

enum { INSTRUCTIONS_PER_MICROSECOND = 1000 };

static void begin_list(struct gp_trace_writer *writer)
{
    if (!writer->started)
        fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", writer->stream);
}

/* The key and the value are optional. */
static void write_record(struct gp_trace_writer *writer, const gp_call *call, char phase,
                         const char *name, const char *key, const char *value)
{
    char time[sizeof "18446744073709551.615"];
    snprintf(time, sizeof time, "%" PRIu64 ".%03" PRIu64,
             call->instructions / INSTRUCTIONS_PER_MICROSECOND,
             call->instructions % INSTRUCTIONS_PER_MICROSECOND);
    begin_list(writer);
    struct gp_json json = {.stream = writer->stream, .needs_comma = writer->started};
    writer->started = true;
    gp_json_open_line(&json);
    gp_json_string(&json, "ph", (char[]){phase, '\0'});
    gp_json_number(&json, "pid", 1);
    gp_json_number(&json, "tid", call->stack);
    gp_json_raw(&json, "ts", time);
    gp_json_string(&json, "name", name);
    if (value) {
        gp_json_open(&json, "args", '{');
        gp_json_string(&json, key, value);
        gp_json_close(&json, '}');
    }
    gp_json_close(&json, '}');
}

static void write_stack(struct gp_trace_writer *writer, const gp_call *call,
                        const char *thread_name)
{
    write_record(writer, call, 'M', "thread_name", "name", thread_name);
}

static void write_event(struct gp_trace_writer *writer, const struct gp_event *event)
{
    static const struct {
        char phase;
        const char *key;
    } kinds[] = {
        [GP_EVENT_ENTRY] = {'B', "entered"},    [GP_EVENT_EXIT] = {'E', "left"},
        [GP_EVENT_PROBE] = {'i', "arguments"},  [GP_EVENT_RESULT] = {'i', "result"},
        [GP_EVENT_TRANSITION] = {'i', "stack"},
    };
    write_record(writer, event->call, kinds[event->kind].phase, event->name, kinds[event->kind].key,
                 event->values ? event->values : event->remark);
}

static void end_list(struct gp_trace_writer *writer, bool last)
{
    if (last) {
        begin_list(writer);
        fputs("\n]}\n", writer->stream);
    }
}

const struct gp_trace_syntax gp_chrome_trace = {write_stack, write_event, end_list};
