#include "cli/reporting.h"

#include <stdlib.h>
#include <string.h>

enum { METRIC = 0x100, FAIL_ABOVE };
enum { USUAL_ROWS = 30 };

struct arguments {
    struct destination destination;
    gp_diff_options options;
    gp_gate *gates;
};

/* [FUNCTION=]PERCENT. A C++ name may hold an equals sign too. */
static gp_gate parse_gate(char *text)
{
    char *equals = strrchr(text, '=');
    if (equals)
        *equals = '\0';
    return (gp_gate){equals ? text : nullptr,
                     parse_real("--fail-above", equals ? equals + 1 : text, "%")};
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    static const char *const metrics[] = {[GP_METRIC_INSTRUCTIONS] = "instructions",
                                          [GP_METRIC_SIZE] = "size",
                                          [GP_METRIC_STACK] = "stack",
                                          nullptr};
    struct arguments *arguments = state->input;
    gp_diff_options *options = &arguments->options;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->destination;
        state->child_inputs[1] = &options->filter;
        return 0;
    case 'f':
        options->format = strcmp(argument, "md") == 0 ? "markdown" : argument;
        return 0;
    case 'n':
        options->limit = parse_limit(argument);
        return 0;
    case METRIC:
        options->metric = parse_choice("--metric", argument, metrics);
        return 0;
    case FAIL_ABOVE:
        arguments->gates[options->gate_count++] = parse_gate(argument);
        return 0;
    case ARGP_KEY_ARG:
        if (options->new_name)
            fail("diff compares two profiles, and '%s' is a third", argument);
        *(options->old_name ? &options->new_name : &options->old_name) = argument;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static char *filter_help(int key, const char *text, void *)
{
    return describe_formats(gp_diff_format, key, text);
}

static const struct argp_option diff_options[] = {
    {"metric", METRIC, "METRIC", 0, "instructions (default), size or stack", 0},
    {"fail-above", FAIL_ABOVE, "[FUNCTION=]PERCENT", 0,
     "Status 1 if the total, or a function with its callees, grew by more; may be repeated", 0},
    {"format", 'f', "FORMAT", 0, "by default what OUT's ending asks for, else text", 0},
    {"limit", 'n', "N", 0, "List N changes in a table, or all for 0 (default: 30)", 0},
    {},
};

static const struct argp diff_argp = {
    .options = diff_options,
    .parser = parse_option,
    .args_doc = "OLD NEW",
    .doc = "Shows what changed between two profiles, by function, largest change first.\v"
           "Examples:\n"
           "  guestprof diff --fail-above 1 --fail-above parse=0 main.gpf branch.gpf\n"
           "  guestprof diff --metric stack main.gpf branch.gpf\n"
           "  guestprof diff -o diff.html main.gpf branch.gpf",
    .children = reporting_children,
    .help_filter = filter_help,
};

static int diff_main(int argc, char **argv)
{
    struct arguments arguments = {.options.limit = USUAL_ROWS,
                                  .gates = allocated(calloc(argc, sizeof(gp_gate)))};
    parse_arguments(&diff_argp, argc, argv, &arguments);
    gp_diff_options *options = &arguments.options;
    struct destination *destination = &arguments.destination;
    if (!options->new_name)
        fail("diff needs two profiles: OLD and NEW");
    options->format = choose_format(gp_diff_format, options->format, destination->path)->name;
    options->gates = arguments.gates;
    gp_profile *old = load_profile(options->old_name), *new = load_profile(options->new_name);
    open_destination(destination);
    options->style = destination->style;

    gp_error error;
    bool passed = false;
    close_destination(destination,
                      gp_profile_diff(old, new, options, destination->stream, &passed, &error),
                      &error);
    if (!passed && (destination->output || strcmp(options->format, "text") != 0))
        say("%s grew by more than --fail-above allows", options->new_name);
    gp_profile_destroy(old);
    gp_profile_destroy(new);
    free(arguments.gates);
    return passed ? STATUS_OK : STATUS_CHECK_FAILED;
}

const struct command diff_command = {"diff", "Compare two profiles, and gate on growth", &diff_argp,
                                     diff_main, STATUS_BAD_INPUT};
