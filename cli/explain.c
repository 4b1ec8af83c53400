#include "cli/destination.h"
#include "cli/processes.h"

#include <stdlib.h>
#include <string.h>

enum { KEY_AT = 0x100, KEY_STEP, KEY_WALKER, KEY_FORMAT };
enum { DEFAULT_STEPS = 200 };

static const struct argp_option options[] = {
    {"at", KEY_AT, "FUNCTION[+OFFSET][:N]", 0, "Stop here, the first (Nth) time", 0},
    {"step", KEY_STEP, "N", OPTION_ARG_OPTIONAL,
     "Go on to the function's return, stepping over calls, for at most N (200) instructions", 0},
    {"walker", KEY_WALKER, "WALKER", 0, WALKER_CHOICES, 0},
    {"output", 'o', "FILE", 0, "Write here instead of to standard output", 0},
    {"format", KEY_FORMAT, "FORMAT", 0,
     "text or html; the second is the default if FILE ends in .html", 0},
    {},
};

struct request {
    struct guest guest;
    gp_explain_options options;
    const char *path, *format;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    gp_explain_options *chosen = &request->options;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->guest;
        return 0;
    case KEY_AT:
        chosen->occurrence = split_occurrence("--at", argument);
        chosen->at = argument;
        return 0;
    case KEY_STEP:
        chosen->steps = argument ? parse_count("--step", argument) : DEFAULT_STEPS;
        return 0;
    case KEY_WALKER:
        chosen->walker = parse_walker(argument);
        return 0;
    case 'o':
        request->path = argument;
        return 0;
    case KEY_FORMAT:
        request->format = argument;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp explain_argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "--at FUNCTION[+OFFSET] " GUEST_USAGE,
    .doc = "Stops a guest at one instruction, and shows how its stack is found there.\v"
           "Examples:\n"
           "  guestprof explain --at parse+0x10 ./program\n"
           "  guestprof explain --at parse:3 --step -o parse.html ./program\n\n"
           "The status is 0, or 2 for bad usage or input, or if the guest never gets there.",
    .children = guest_children,
};

static gp_explain_format choose_format(const struct request *request)
{
    static const char *const formats[] = {
        [GP_EXPLAIN_TEXT] = "text", [GP_EXPLAIN_HTML] = "html", nullptr};
    if (request->format)
        return parse_choice("--format", request->format, formats);
    const char *extension = request->path ? strrchr(request->path, '.') : nullptr;
    return extension && strncasecmp(extension, ".htm", strlen(".htm")) == 0 ? GP_EXPLAIN_HTML
                                                                            : GP_EXPLAIN_TEXT;
}

static void write_explanation(const gp_explainer *explainer, gp_explain_format format,
                              const char *path)
{
    gp_error error;
    struct destination destination = {.path = path};
    open_destination(&destination);
    gp_explainer_write(explainer, format, destination.stream);
    close_destination(&destination, true, &error);
}

static int explain_main(int argc, char **argv)
{
    struct request request = {};
    struct guest *guest = &request.guest;
    gp_error error;
    parse_arguments(&explain_argp, argc, argv, &request);
    gp_explain_format format = choose_format(&request);
    if (!request.options.at)
        fail("say where to stop, with --at FUNCTION[+OFFSET]");
    check_output_path(request.path, guest->program.path);
    load_guest(guest);
    gp_explainer *explainer = gp_explainer_create(guest->machine, &request.options, &error);
    if (!explainer)
        fail("%s", error.message);
    atomic_bool *explained = shared_by_processes(sizeof *explained);

    int status = run_guest(guest);
    bool arrived = gp_explainer_arrived(explainer, &error);
    if (arrived && !atomic_exchange(explained, true))
        write_explanation(explainer, format, request.path);
    if (!is_forked(guest) && !guest->failed)
        status =
            found_by_some_process(guest, explained, arrived, &error) ? STATUS_OK : STATUS_BAD_INPUT;
    gp_explainer_destroy(explainer);
    close_guest(guest);
    return status;
}

const struct command explain_command = {"explain", "Show how one stack is walked, step by step",
                                        &explain_argp, explain_main, STATUS_BAD_INPUT};
