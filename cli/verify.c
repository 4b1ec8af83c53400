#include "cli/destination.h"
#include "cli/processes.h"

#include <inttypes.h>
#include <stdlib.h>

enum { KEY_WALKER = 0x100, KEY_ONLY, KEY_EVERY, KEY_MIN_RIGHT, KEY_ACCEPT, KEY_SITES, KEY_OUTPUT };

enum { FORMAT_COUNT = GP_VERIFY_SITES + 1 };

static const struct argp_option options[] = {
    {"walker", KEY_WALKER, "WALKER", 0, WALKER_CHOICES "; cfi also checks callee-saved registers",
     0},
    {"only", KEY_ONLY, "FUNCTION|MODULE", 0, "Check, and force the walker, only in this code", 0},
    {"every", KEY_EVERY, "N", 0, "Check every Nth instruction", 0},
    {"min-right", KEY_MIN_RIGHT, "PERCENT", 0,
     "Fail if fewer stacks are right, instead of if any is wrong", 0},
    {"accept", KEY_ACCEPT, "FILE", 0, "Do not fail for the sites, functions and modules in FILE",
     0},
    {"sites", KEY_SITES, "N", 0, "Show the N worst sites (default 10)", 0},
    {"output", 'o', "FILE", 0, "Write the findings here instead of to standard error", 0},
    {"json", KEY_OUTPUT + GP_VERIFY_JSON, "FILE", 0, "Also write all findings as JSON", 0},
    {"junit", KEY_OUTPUT + GP_VERIFY_JUNIT, "FILE", 0, "Also write them as JUnit XML", 0},
    {"write-sites", KEY_OUTPUT + GP_VERIFY_SITES, "FILE", 0, "Also list them, for --accept", 0},
    {},
};

struct request {
    struct guest guest;
    gp_verify_options options;
    size_t sites;
    const char *paths[FORMAT_COUNT];
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    gp_verify_options *chosen = &request->options;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->guest;
        return 0;
    case KEY_WALKER:
        chosen->walker = parse_walker(argument);
        return 0;
    case KEY_ONLY:
        chosen->only = argument;
        return 0;
    case KEY_EVERY:
        chosen->every = parse_count("--every", argument);
        return 0;
    case KEY_MIN_RIGHT:
        chosen->has_min_right = true;
        chosen->min_right = parse_real("--min-right", argument, "%");
        if (chosen->min_right > 100)
            fail("--min-right cannot be more than 100");
        return 0;
    case KEY_ACCEPT:
        chosen->accepted = argument;
        return 0;
    case KEY_SITES:
        request->sites = parse_count("--sites", argument);
        return 0;
    case 'o':
        request->paths[GP_VERIFY_TEXT] = argument;
        return 0;
    case KEY_OUTPUT + 1 ... KEY_OUTPUT + FORMAT_COUNT - 1:
        request->paths[key - KEY_OUTPUT] = argument;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp verify_argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = GUEST_USAGE,
    .doc = "Checks the stack walker against the calls that a guest really makes, before every "
           "instruction.\v"
           "Examples:\n"
           "  guestprof verify ./program\n"
           "  guestprof verify --walker cfi --only my_assembly --junit cfi.xml ./test\n"
           "  guestprof verify --every 101 --min-right 99.99 ./long-run\n\n"
           "The status is 0 if the check passes, 1 if it fails, and 2 for bad usage or input.",
    .children = guest_children,
};

static void write_findings(const struct request *request, const gp_verifier *verifier,
                           gp_verify_format format)
{
    gp_error error;
    char *path = path_for_process(&request->guest, request->paths[format]);
    struct destination destination = {.path = path};
    open_destination(&destination);
    bool written = gp_verifier_write(verifier, format, request->sites, destination.stream, &error);
    close_destination(&destination, written, &error);
    free(path);
}

/* A child that has nothing to show keeps quiet. */
static void report(const struct request *request, const gp_verifier *verifier)
{
    gp_error error;
    gp_verify_totals totals = gp_verifier_totals(verifier);
    if (is_forked(&request->guest) && totals.right == totals.checked)
        return;
    for (unsigned format = 0; format < FORMAT_COUNT; format++)
        if (request->paths[format])
            write_findings(request, verifier, format);
    if (!request->paths[GP_VERIFY_TEXT] && totals.checked &&
        !gp_verifier_write(verifier, GP_VERIFY_TEXT, request->sites, stderr, &error))
        fail("%s", error.message);
}

static void add_totals(gp_verify_totals *all, gp_verify_totals own)
{
    __atomic_fetch_add(&all->checked, own.checked, __ATOMIC_RELAXED);
    __atomic_fetch_add(&all->right, own.right, __ATOMIC_RELAXED);
    __atomic_fetch_add(&all->accepted, own.accepted, __ATOMIC_RELAXED);
    __atomic_fetch_add(&all->newly_wrong, own.newly_wrong, __ATOMIC_RELAXED);
}

static int judge(const struct request *request, const gp_verifier *verifier,
                 const gp_verify_totals *all)
{
    gp_error error;
    uint64_t elsewhere = all->checked - gp_verifier_totals(verifier).checked;
    if (elsewhere)
        say("with the %" PRIu64 " checks in forked processes, %" PRIu64 " of %" PRIu64
            " were right",
            elsewhere, all->right, all->checked);
    if (all->checked)
        return gp_verify_passes(&request->options, all) ? STATUS_OK : STATUS_CHECK_FAILED;
    say("nothing was checked: %s",
        gp_verifier_found_code(verifier, &error) ? "too little of that code ran" : error.message);
    return STATUS_BAD_INPUT;
}

static int verify_main(int argc, char **argv)
{
    struct request request = {};
    struct guest *guest = &request.guest;
    gp_error error;
    parse_arguments(&verify_argp, argc, argv, &request);
    for (unsigned format = 0; format < FORMAT_COUNT; format++)
        check_output_path(request.paths[format], guest->program.path);
    load_guest(guest);
    gp_verifier *verifier = gp_verifier_create(guest->machine, &request.options, &error);
    if (!verifier)
        fail("%s", error.message);
    gp_verify_totals *all = shared_by_processes(sizeof *all);

    int status = run_guest(guest);
    report(&request, verifier);
    add_totals(all, gp_verifier_totals(verifier));
    if (!is_forked(guest) && !guest->failed) {
        if (guest->outcome.end == GP_END_EXITED && status)
            say("the guest exited with status %d", status);
        bool interrupted = guest->outcome.end == GP_END_STOPPED && status > STATUS_SIGNAL_BASE;
        int verdict = judge(&request, verifier, all);
        status = interrupted && !verdict ? status : verdict;
        /* The verdict is worth more than running a host program in the guest's place. */
        if (guest->outcome.end == GP_END_EXEC && status)
            guest->outcome.end = GP_END_EXITED;
    }
    gp_verifier_destroy(verifier);
    close_guest(guest);
    return status;
}

const struct command verify_command = {"verify", "Check the stack walker against the true stack",
                                       &verify_argp, verify_main, STATUS_BAD_INPUT};
