#include "cli/reporting.h"

struct arguments {
    const char *profile;
    struct destination destination;
    gp_annotate_options options;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    gp_annotate_options *options = &arguments->options;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->destination;
        state->child_inputs[1] = &options->filter;
        return 0;
    case 's':
        options->source_only = true;
        return 0;
    case 'a':
        options->all = true;
        return 0;
    case ARGP_KEY_ARG:
        if (arguments->profile)
            fail("annotate takes one function and one profile, and '%s' is more", argument);
        *(options->function ? &arguments->profile : &options->function) = argument;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option annotate_options[] = {
    {"source", 's', nullptr, 0, "Cost by source line, with no instructions", 0},
    {"all", 'a', nullptr, 0, "Also show long stretches that have no cost", 0},
    {},
};

static const struct argp annotate_argp = {
    .options = annotate_options,
    .parser = parse_option,
    .args_doc = "FUNCTION [FILE]",
    .doc = "Shows a function's source and disassembly with their costs. It needs only the profile, "
           "by default " DEFAULT_PROFILE ".\v"
           "Examples:\n"
           "  guestprof annotate parse\n"
           "  guestprof annotate --source 'json_*' run.gpf",
    .children = reporting_children,
};

static int annotate_main(int argc, char **argv)
{
    struct arguments arguments = {};
    parse_arguments(&annotate_argp, argc, argv, &arguments);
    gp_annotate_options *options = &arguments.options;
    struct destination *destination = &arguments.destination;
    if (!options->function)
        fail("annotate needs a function; 'guestprof report' lists them");
    gp_profile *profile = load_profile(arguments.profile ? arguments.profile : DEFAULT_PROFILE);
    open_destination(destination);
    options->style = destination->style;
    gp_error error;
    close_destination(destination,
                      gp_profile_annotate(profile, options, destination->stream, &error), &error);
    gp_profile_destroy(profile);
    return STATUS_OK;
}

const struct command annotate_command = {"annotate", "Show a function's code with its costs",
                                         &annotate_argp, annotate_main, STATUS_BAD_INPUT};
