/* Chooses which calls a trace shows, and passes them and its probes to a writer. */
#include "base/error.h"
#include "emu/code_events.h"
#include "profiler/spot.h"
#include "profiler/trace/hooks.h"
#include "profiler/trace/transitions.h"
#include "profiler/trace/writer.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

enum visibility { OUTSIDE, SHOWN, HIDDEN };

struct name {
    struct gp_table_entry entry;
    struct gp_code_point point; /* retained */
    enum visibility visibility; /* that the filters give it; OUTSIDE if they say nothing */
    char text[];
};

struct open_call {
    const struct name *name;
    uint64_t entered_at;
    enum visibility visibility;
    size_t levels; /* of shown calls, with this one */
    size_t depth;
};

/* What is open on one stack. */
struct lane {
    struct gp_table_entry entry;
    uint32_t stack, thread;
    bool announced;
    GP_ARRAY(struct open_call) calls;
    enum visibility handed_on; /* by a function that has just made a tail call */
};

struct traced_probe {
    gp_tracer *tracer;
    gp_probe *probe;
    char place[GP_SPOT_TEXT_SIZE];
};

struct gp_tracer {
    gp_machine *machine;
    struct gp_shadow *shadow;
    gp_trace_options options;
    const struct gp_trace_syntax *syntax;
    struct gp_trace_writer writer;
    struct gp_table names, lanes;
    struct gp_observer observer;
    gp_hook *hook;
    size_t probe_count;
    struct traced_probe probes[];
};

static void *out_of_memory(gp_tracer *tracer, void *half_made)
{
    free(half_made);
    gp_out_of_memory(&tracer->machine->failure);
    gp_machine_stop(tracer->machine);
    return nullptr;
}

static bool matches(const char *const *patterns, const char *name)
{
    while (patterns && *patterns && strcmp(*patterns, name) != 0 && fnmatch(*patterns, name, 0))
        patterns++;
    return patterns && *patterns;
}

static const struct name *find_name(gp_tracer *tracer, uint64_t function)
{
    struct gp_code_point point = gp_machine_code_at(tracer->machine, function);
    struct name *name = gp_table_find(&tracer->names, &point, sizeof point);
    if (name)
        return name;
    struct gp_description description;
    gp_describe(gp_machine_walker(tracer->machine), point, &description);
    size_t size = gp_escape(nullptr, 0, description.name) + 1;
    if (!(name = malloc(sizeof *name + size)))
        return out_of_memory(tracer, nullptr);
    name->point = point;
    name->visibility = matches(tracer->options.hidden, description.name)      ? HIDDEN
                       : matches(tracer->options.functions, description.name) ? SHOWN
                                                                              : OUTSIDE;
    gp_escape(name->text, size, description.name);
    if (!gp_table_add(&tracer->names, name, &name->point, sizeof point))
        return out_of_memory(tracer, name);
    gp_code_retain(point.code);
    return name;
}

static struct lane *find_lane(gp_tracer *tracer, const gp_call *call)
{
    struct lane *lane = gp_table_find(&tracer->lanes, &call->stack, sizeof call->stack);
    if (lane)
        return lane;
    if (!(lane = malloc(sizeof *lane)))
        return out_of_memory(tracer, nullptr);
    *lane = (struct lane){.stack = call->stack, .thread = call->thread};
    if (!gp_table_add(&tracer->lanes, lane, &lane->stack, sizeof lane->stack))
        return out_of_memory(tracer, lane);
    return lane;
}

static struct open_call innermost(const gp_tracer *tracer, const struct lane *lane)
{
    bool filtered = tracer->options.functions && *tracer->options.functions;
    return lane->calls.count ? lane->calls.items[lane->calls.count - 1]
                             : (struct open_call){.visibility = filtered ? OUTSIDE : SHOWN};
}

static bool check_stream(const gp_tracer *tracer, gp_error *error)
{
    return !ferror(tracer->writer.stream) ||
           gp_fail(error, GP_ERROR_SYSTEM, "cannot write the trace: %s", strerror(errno));
}

static void emit(gp_tracer *tracer, struct lane *lane, const struct gp_event *event)
{
    if (!tracer->writer.stream)
        return;
    if (!lane->announced && tracer->syntax->stack) {
        const struct gp_thread *thread = tracer->machine->thread;
        char name[GP_SPOT_TEXT_SIZE];
        gp_escape(name, sizeof name, thread ? thread->name : "");
        tracer->syntax->stack(&tracer->writer, event->call, name);
    }
    lane->announced = true;
    tracer->syntax->event(&tracer->writer, event);
    if (!check_stream(tracer, &tracer->machine->failure))
        gp_machine_stop(tracer->machine);
}

static bool is_written(const gp_tracer *tracer, const struct open_call *open)
{
    return open->visibility == SHOWN &&
           (!tracer->options.depth || open->levels <= tracer->options.depth);
}

static void emit_call(gp_tracer *tracer, struct lane *lane, enum gp_event_kind kind,
                      const struct open_call *open, const gp_call *call, const char *remark)
{
    if (is_written(tracer, open))
        emit(tracer, lane,
             &(struct gp_event){kind, call, open->levels - 1, open->name->text, nullptr, remark,
                                open->entered_at});
}

static void entered(void *context, const gp_call *call, gp_entry_kind how)
{
    gp_tracer *tracer = context;
    struct lane *lane = find_lane(tracer, call);
    struct open_call open = {find_name(tracer, call->function), call->instructions, OUTSIDE, 0,
                             call->depth};
    if (!lane || !open.name)
        return;
    struct open_call outer = innermost(tracer, lane);
    enum visibility inherited = lane->handed_on ? lane->handed_on : outer.visibility;
    open.visibility = inherited > open.name->visibility ? inherited : open.name->visibility;
    open.levels = outer.levels + (open.visibility == SHOWN);
    lane->handed_on = OUTSIDE;
    if (gp_array_push(&lane->calls, open))
        emit_call(tracer, lane, GP_EVENT_ENTRY, &open, call,
                  how == GP_ENTERED_BY_SIGNAL ? "signal" : nullptr);
    else
        out_of_memory(tracer, nullptr);
}

static void left(void *context, const gp_call *call, gp_exit_kind how)
{
    static const char *const remarks[] = {[GP_LEFT_BY_TAIL_CALL] = "tail call",
                                          [GP_LEFT_BY_UNWINDING] = "unwound"};
    gp_tracer *tracer = context;
    struct lane *lane = find_lane(tracer, call);
    if (!lane || !lane->calls.count)
        return;
    const struct open_call *open = &lane->calls.items[--lane->calls.count];
    lane->handed_on = how == GP_LEFT_BY_TAIL_CALL ? open->visibility : OUTSIDE;
    emit_call(tracer, lane, GP_EVENT_EXIT, open, call, remarks[how]);
}

/* Of an event inside the innermost call that is shown. */
static size_t level_within(const gp_tracer *tracer, const struct lane *lane)
{
    size_t level = innermost(tracer, lane).levels, deepest = tracer->options.depth;
    return deepest && level > deepest ? deepest : level;
}

static void probed(void *context, const gp_probe_hit *hit)
{
    struct traced_probe *traced = context;
    gp_tracer *tracer = traced->tracer;
    struct lane *lane = find_lane(tracer, &hit->call);
    if (!lane)
        return;
    if (!*traced->place)
        gp_escape(traced->place, sizeof traced->place, hit->place);
    emit(tracer, lane,
         &(struct gp_event){.kind = hit->is_result ? GP_EVENT_RESULT : GP_EVENT_PROBE,
                            .call = &hit->call,
                            .level = level_within(tracer, lane),
                            .name = traced->place,
                            .values = hit->text});
}

static void guest_reported(void *context, const struct gp_guest_report *report)
{
    gp_tracer *tracer = context;
    if (!tracer->options.transitions || !tracer->shadow->stack || !gp_is_transition(report))
        return;
    gp_call call = gp_describe_call(tracer->shadow, gp_stack_top(tracer->shadow->stack)->entry->pc);
    call.instructions = gp_machine_instructions(tracer->machine);
    struct lane *lane = find_lane(tracer, &call);
    char *text = lane ? gp_describe_transition(tracer->shadow, report) : nullptr;
    if (text)
        emit(tracer, lane,
             &(struct gp_event){.kind = GP_EVENT_TRANSITION,
                                .call = &call,
                                .level = level_within(tracer, lane),
                                .name = text,
                                .values = text + strlen(text) + 1});
    else
        out_of_memory(tracer, nullptr);
    free(text);
}

static void close_lane(gp_tracer *tracer, struct lane *lane)
{
    gp_call call = {.instructions = gp_machine_instructions(tracer->machine),
                    .thread = lane->thread,
                    .stack = lane->stack};
    while (lane->calls.count) {
        const struct open_call *open = &lane->calls.items[--lane->calls.count];
        call.depth = open->depth;
        emit_call(tracer, lane, GP_EVENT_EXIT, open, &call, "unfinished");
    }
    gp_table_remove(&tracer->lanes, lane);
    gp_array_free(&lane->calls);
    free(lane);
}

static void thread_ended(void *context, const struct gp_thread *thread)
{
    gp_tracer *tracer = context;
    for (struct lane *lane = (struct lane *)tracer->lanes.head, *next; lane; lane = next) {
        next = gp_table_next(lane);
        if (!thread || lane->thread == thread->number)
            close_lane(tracer, lane);
    }
}

static void forking(void *context)
{
    gp_tracer *tracer = context;
    if (tracer->writer.stream) {
        tracer->syntax->pause(&tracer->writer, false);
        fflush(tracer->writer.stream);
    }
}

/* A child with a stream of its own starts it with the calls that it has inherited. */
static void forked(void *context, bool in_child)
{
    gp_tracer *tracer = context;
    const gp_trace_options *options = &tracer->options;
    if (!in_child || (!options->child_stream && options->format == GP_TRACE_TEXT))
        return;
    tracer->writer = (struct gp_trace_writer){
        .stream = options->child_stream ? options->child_stream(options->context) : nullptr};
    GP_TABLE_EACH (struct lane, lane, &tracer->lanes) {
        lane->announced = false;
        GP_ARRAY_EACH (open, &lane->calls) {
            gp_call call = {
                .instructions = open->entered_at, .thread = lane->thread, .stack = lane->stack};
            emit_call(tracer, lane, GP_EVENT_ENTRY, open, &call, nullptr);
        }
    }
}

/* The hook comes first, which puts a probe's lines inside its call's. */
static bool attach(gp_tracer *tracer, gp_error *error)
{
    gp_machine *machine = tracer->machine;
    gp_hook_options hooks = {entered, left, tracer};
    if (!(tracer->shadow = gp_machine_shadow(machine, error)))
        return false;
    if (tracer->options.calls && !(tracer->hook = gp_hook_create(machine, &hooks, error)))
        return false;
    for (size_t i = 0; i < tracer->probe_count; i++) {
        struct traced_probe *traced = &tracer->probes[i];
        traced->tracer = tracer;
        traced->probe = gp_probe_create(machine, tracer->options.probes[i], probed, traced, error);
        if (!traced->probe)
            return false;
    }
    return true;
}

static void release_name(void *item)
{
    gp_code_release(((struct name *)item)->point.code);
    free(item);
}

static void destroy(gp_tracer *tracer)
{
    gp_machine_unobserve(tracer->machine, &tracer->observer);
    gp_hook_destroy(tracer->hook);
    for (size_t i = 0; i < tracer->probe_count; i++)
        gp_probe_destroy(tracer->probes[i].probe);
    gp_table_clear(&tracer->names, release_name);
    free(tracer);
}

gp_tracer *gp_tracer_start(gp_machine *machine, const gp_trace_options *options, FILE *stream,
                           gp_error *error)
{
    size_t count = 0;
    while (options->probes && options->probes[count])
        count++;
    gp_tracer *tracer = calloc(1, sizeof *tracer + count * sizeof *tracer->probes);
    if (!tracer) {
        gp_out_of_memory(error);
        return nullptr;
    }
    tracer->machine = machine;
    tracer->options = *options;
    tracer->syntax = options->format == GP_TRACE_CHROME ? &gp_chrome_trace : &gp_text_trace;
    tracer->writer.stream = stream;
    tracer->probe_count = count;
    if (!attach(tracer, error)) {
        destroy(tracer);
        return nullptr;
    }
    tracer->observer = (struct gp_observer){.context = tracer,
                                            .guest_reported = guest_reported,
                                            .thread_ended = thread_ended,
                                            .forking = forking,
                                            .forked = forked};
    gp_machine_observe(machine, &tracer->observer);
    return tracer;
}

bool gp_tracer_found_code(const gp_tracer *tracer, gp_error *error)
{
    for (size_t i = 0; i < tracer->probe_count; i++)
        if (!gp_probe_found_code(tracer->probes[i].probe, error))
            return false;
    return true;
}

bool gp_tracer_stop(gp_tracer *tracer, gp_error *error)
{
    thread_ended(tracer, nullptr);
    bool written = true;
    if (tracer->writer.stream) {
        tracer->syntax->pause(&tracer->writer, true);
        fflush(tracer->writer.stream);
        written = check_stream(tracer, error);
    }
    destroy(tracer);
    return written;
}
