#include "cli/reporting.h"

#include <stdlib.h>

struct arguments {
    const char *output;
    const char **profiles;
    size_t count;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    if (key == 'o')
        arguments->output = argument;
    else if (key == ARGP_KEY_ARG)
        arguments->profiles[arguments->count++] = argument;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp_option merge_options[] = {
    {"output", 'o', "OUT", 0, "Where to write the sum; it may be one of the FILEs", 0},
    {},
};

static const struct argp merge_argp = {
    .options = merge_options,
    .parser = parse_option,
    .args_doc = "-o OUT FILE...",
    .doc = "Adds up profiles of one target and one kind, such as those of a guest's processes or "
           "of CI shards.\v"
           "Examples:\n"
           "  guestprof merge -o all.gpf shard-*.gpf\n"
           "  guestprof merge -o family.gpf guestprof.gpf guestprof.*.gpf",
};

static int merge_main(int argc, char **argv)
{
    struct arguments arguments = {.profiles = allocated(calloc(argc, sizeof(char *)))};
    parse_arguments(&merge_argp, argc, argv, &arguments);
    if (!arguments.output || !arguments.count)
        fail("merge needs -o OUT and the profiles to add up");
    gp_error error;
    if (!gp_output_check(arguments.output, &error))
        fail("%s", error.message);
    gp_profile *sum = load_profile(arguments.profiles[0]);
    for (size_t i = 1; i < arguments.count; i++) {
        gp_profile *added = load_profile(arguments.profiles[i]);
        if (!gp_profile_merge(sum, added, &error))
            fail("cannot merge %s with %s: %s", arguments.profiles[i], arguments.profiles[0],
                 error.message);
        gp_profile_destroy(added);
    }
    if (!gp_profile_save(sum, arguments.output, &error))
        fail("%s", error.message);
    gp_profile_destroy(sum);
    free(arguments.profiles);
    return STATUS_OK;
}

const struct command merge_command = {"merge", "Add profiles up", &merge_argp, merge_main,
                                      STATUS_BAD_INPUT};
