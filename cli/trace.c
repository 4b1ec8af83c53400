#include "cli/destination.h"
#include "cli/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    KEY_CALLS = 0x100,
    KEY_PROBE,
    KEY_TRANSITIONS,
    KEY_FUNCTION,
    KEY_HIDE,
    KEY_DEPTH,
    KEY_FORMAT
};

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "Write here instead of to standard error", 0},
    {"format", KEY_FORMAT, "FORMAT", 0,
     "text or chrome; the second is for Perfetto, and the default if FILE ends in .json", 0},
    {"calls", KEY_CALLS, nullptr, 0, "Show the nested calls (the default)", 0},
    {"function", KEY_FUNCTION, "PATTERN", 0, "Show only these calls, and those within them", 0},
    {"hide", KEY_HIDE, "PATTERN", 0, "Leave out these calls, and those within them", 0},
    {"depth", KEY_DEPTH, "N", 0, "Show only N levels of calls", 0},
    {"probe", KEY_PROBE, "SPEC", 0,
     "Show arguments and results, as in 'open(str, hex)' or 'pow(double, double)->double'", 0},
    {"transitions", KEY_TRANSITIONS, nullptr, 0,
     "Show the changes of VM state and object kind that the guest reports", 0},
    {},
};

struct list {
    const char **items; /* ends in NULL */
    size_t count;
};

struct request {
    struct guest guest;
    gp_trace_options options;
    struct list functions, hidden, probes;
    const char *path;
    bool has_format;
    FILE *stream;
};

static const char *const *add(struct list *list, const char *item)
{
    list->items = allocated(reallocarray(list->items, list->count + 2, sizeof item));
    list->items[list->count++] = item;
    list->items[list->count] = nullptr;
    return list->items;
}

static void choose_defaults(struct request *request)
{
    gp_trace_options *chosen = &request->options;
    const char *extension = request->path ? strrchr(request->path, '.') : nullptr;
    if (!request->has_format && extension && strcasecmp(extension, ".json") == 0)
        chosen->format = GP_TRACE_CHROME;
    chosen->calls |= chosen->functions || chosen->hidden || chosen->depth ||
                     (!chosen->probes && !chosen->transitions);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    static const char *const formats[] = {
        [GP_TRACE_TEXT] = "text", [GP_TRACE_CHROME] = "chrome", nullptr};
    struct request *request = state->input;
    gp_trace_options *chosen = &request->options;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->guest;
        return 0;
    case 'o':
        request->path = argument;
        return 0;
    case KEY_FORMAT:
        chosen->format = parse_choice("--format", argument, formats);
        request->has_format = true;
        return 0;
    case KEY_CALLS:
        chosen->calls = true;
        return 0;
    case KEY_FUNCTION:
        chosen->functions = add(&request->functions, argument);
        return 0;
    case KEY_HIDE:
        chosen->hidden = add(&request->hidden, argument);
        return 0;
    case KEY_DEPTH:
        chosen->depth = parse_count("--depth", argument);
        return 0;
    case KEY_PROBE:
        chosen->probes = add(&request->probes, argument);
        return 0;
    case KEY_TRANSITIONS:
        chosen->transitions = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp trace_argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = GUEST_USAGE,
    .doc = "Shows a guest's calls, arguments and results as they happen, without its noticing.\v"
           "Examples:\n"
           "  guestprof trace --function main --depth 3 ./program\n"
           "  guestprof trace --calls -o calls.json ./program\n"
           "  guestprof trace --probe 'malloc(size_t)->ptr' --probe 'puts(str)' ./program\n\n"
           "The status is as for 'guestprof run'.",
    .children = guest_children,
};

/* A trace is there to be read while it grows, so it is written in place. Standard error gets a
 * stream of its own, for the sake of a buffer. */
static FILE *open_stream(void *context)
{
    struct request *request = context;
    if (request->stream)
        fclose(request->stream);
    char *path = request->path ? path_for_process(&request->guest, request->path) : nullptr;
    request->stream =
        path ? fopen(path, "we") : fdopen(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), "w");
    if (!request->stream)
        fail("cannot write to %s: %s", path ? path : "standard error", strerror(errno));
    free(path);
    return request->stream;
}

static int trace_main(int argc, char **argv)
{
    struct request request = {.options.context = &request};
    struct guest *guest = &request.guest;
    gp_error error;
    parse_arguments(&trace_argp, argc, argv, &request);
    choose_defaults(&request);
    check_output_path(request.path, guest->program.path);
    if (request.path)
        request.options.child_stream = open_stream;
    load_guest(guest);
    gp_tracer *tracer =
        gp_tracer_start(guest->machine, &request.options, open_stream(&request), &error);
    if (!tracer)
        fail("%s", error.message);
    atomic_bool *found_any = shared_by_processes(sizeof *found_any);

    int status = run_guest(guest);
    gp_error missing;
    bool found = gp_tracer_found_code(tracer, &missing);
    if (!gp_tracer_stop(tracer, &error) && !guest->failed)
        fail("%s", error.message);
    if (!found_by_some_process(guest, found_any, found, &missing))
        status = STATUS_FAILED;
    fclose(request.stream);
    close_guest(guest);
    free(request.functions.items);
    free(request.hidden.items);
    free(request.probes.items);
    return status;
}

const struct command trace_command = {"trace", "Show calls, arguments and results as they happen",
                                      &trace_argp, trace_main, STATUS_FAILED};
