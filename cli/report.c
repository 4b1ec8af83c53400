#include "cli/reporting.h"

#include <string.h>
#include <unistd.h>

enum { SORT = 0x100, MIN_PERCENT, BY_THREAD };
enum { TERMINAL_ROWS = 30 };
static const double tree_percent = 0.1;

struct arguments {
    const char *profile;
    struct destination destination;
    gp_report_options options;
    bool has_limit, has_sort, has_min_percent;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    static const char *const sorts[] = {[GP_SORT_SELF] = "self",
                                        [GP_SORT_TOTAL] = "total",
                                        [GP_SORT_CALLS] = "calls",
                                        [GP_SORT_NAME] = "name",
                                        nullptr};
    struct arguments *arguments = state->input;
    gp_report_options *options = &arguments->options;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->destination;
        state->child_inputs[1] = &options->filter;
        return 0;
    case 'f':
        options->format = argument;
        return 0;
    case 'n':
        options->limit = parse_limit(argument);
        arguments->has_limit = true;
        return 0;
    case SORT:
        options->sort = parse_choice("--sort", argument, sorts);
        arguments->has_sort = true;
        return 0;
    case MIN_PERCENT:
        options->min_percent = parse_real("--min-percent", argument, "%");
        arguments->has_min_percent = true;
        return 0;
    case BY_THREAD:
        options->filter.by_thread = true;
        return 0;
    case ARGP_KEY_ARG:
        if (arguments->profile)
            fail("report reads one profile; 'guestprof merge' adds several up");
        arguments->profile = argument;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static char *filter_help(int key, const char *text, void *)
{
    return describe_formats(gp_report_format, key, text);
}

static const struct argp_option report_options[] = {
    {"format", 'f', "FORMAT", 0, "by default what OUT's ending asks for, else top", 0},
    {"limit", 'n', "N", 0, "List N functions, or all for 0 (default: 30 on a terminal)", 0},
    {"sort", SORT, "KEY", 0, "self, total, calls or name", 0},
    {"min-percent", MIN_PERCENT, "PERCENT", 0, "Leave out smaller totals (tree: 0.1)", 0},
    {"by-thread", BY_THREAD, nullptr, 0, "Start each stack with its thread", 0},
    {},
};

static const struct argp report_argp = {
    .options = report_options,
    .parser = parse_option,
    .args_doc = "[FILE]",
    .doc = "Shows or exports a profile, by default " DEFAULT_PROFILE ".\v"
           "Examples:\n"
           "  guestprof report -o profile.html\n"
           "  guestprof report --format callers --function malloc\n"
           "  guestprof report --format tree --thread 2 --min-percent 1",
    .children = reporting_children,
    .help_filter = filter_help,
};

static int report_main(int argc, char **argv)
{
    struct arguments arguments = {};
    parse_arguments(&report_argp, argc, argv, &arguments);
    gp_report_options *options = &arguments.options;
    struct destination *destination = &arguments.destination;
    const gp_format *format = choose_format(gp_report_format, options->format, destination->path);
    if (format->binary && !destination->path && isatty(STDOUT_FILENO))
        fail("%s is not for a terminal; name a file with -o", format->name);
    gp_profile *profile = load_profile(arguments.profile ? arguments.profile : DEFAULT_PROFILE);
    open_destination(destination);

    options->format = format->name;
    options->style = destination->style;
    if (!arguments.has_limit && options->style.width)
        options->limit = TERMINAL_ROWS;
    if (!arguments.has_sort && strcmp(format->name, "callers") == 0)
        options->sort = GP_SORT_TOTAL;
    if (!arguments.has_min_percent && strcmp(format->name, "tree") == 0)
        options->min_percent = tree_percent;
    gp_error error;
    close_destination(destination, gp_profile_report(profile, options, destination->stream, &error),
                      &error);
    gp_profile_destroy(profile);
    return STATUS_OK;
}

const struct command report_command = {"report", "Show a profile, or export it", &report_argp,
                                       report_main, STATUS_BAD_INPUT};
