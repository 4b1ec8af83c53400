#include "cli/processes.h"
#include "cli/reporting.h"

#include <signal.h>
#include <stdlib.h>

enum { KEY_CLOCK = 0x100, KEY_PERIOD, KEY_WALKER, KEY_EXACT, KEY_REGION, TOP_FUNCTIONS = 10 };

struct record {
    struct guest guest;
    gp_sampler_options sampling;
    const char *output, *region;
    bool quiet, exact;
};

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "Write the profile here (default: " DEFAULT_PROFILE ")", 0},
    {"clock", KEY_CLOCK, "CLOCK", 0, "instructions (default) or time; the first is repeatable", 0},
    {"period", KEY_PERIOD, "N", 0,
     "Take one sample in N instructions, or microseconds (default: grows with the run)", 0},
    {"walker", KEY_WALKER, "WALKER", 0, WALKER_CHOICES, 0},
    {"exact", KEY_EXACT, nullptr, 0, "Count every instruction and call, instead of sampling", 0},
    {"region", KEY_REGION, "NAME", 0,
     "Count exactly, but only inside this function, or this region that the guest marks", 0},
    {"quiet", 'q', nullptr, 0, "Show neither progress nor the top functions", 0},
    {},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    static const char *const clocks[] = {
        [GP_CLOCK_INSTRUCTIONS] = "instructions", [GP_CLOCK_TIME] = "time", nullptr};
    struct record *record = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &record->guest;
        return 0;
    case 'o':
        record->output = argument;
        return 0;
    case KEY_CLOCK:
        record->sampling.clock = parse_choice("--clock", argument, clocks);
        return 0;
    case KEY_PERIOD:
        record->sampling.period = parse_count("--period", argument);
        if (record->sampling.period > GP_LONGEST_PERIOD)
            fail("--period must be at most %g", (double)GP_LONGEST_PERIOD);
        return 0;
    case KEY_WALKER:
        record->sampling.walker = parse_walker(argument);
        return 0;
    case KEY_REGION:
        record->region = argument;
        [[fallthrough]];
    case KEY_EXACT:
        record->exact = true;
        return 0;
    case 'q':
        record->quiet = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp record_argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = GUEST_USAGE,
    .doc = "Runs a guest program, writes its profile and shows the top functions.\v"
           "Examples:\n"
           "  guestprof record ./program input.txt\n"
           "  guestprof record -o server.gpf --clock time --timeout 30 ./server\n"
           "  guestprof record --exact --region benchmark ./program\n\n"
           "The profile is written however the run ends. Each process that the guest forks writes "
           "its own, NAME.PID.gpf. The status is as for 'guestprof run'.",
    .children = guest_children,
};

static void show_top(const struct record *record, const gp_profile *profile)
{
    gp_error error;
    gp_report_options top = {.limit = TOP_FUNCTIONS, .style = style_of(stderr)};
    if (!gp_profile_report(profile, &top, stderr, &error))
        say("%s", error.message);
    say("wrote %s", record->output);
}

/* These two run the guest, and give its status and its profile, or NULL and an error. */
static gp_profile *sample(struct record *record, int *status, gp_error *error)
{
    gp_sampler *sampler = gp_sampler_create(record->guest.machine, &record->sampling, error);
    gp_recording *recording = sampler ? gp_sampler_start(sampler, error) : nullptr;
    if (!recording)
        fail("%s", error->message);
    *status = run_guest(&record->guest);
    gp_profile *profile = gp_sampler_stop(recording, error);
    gp_sampler_destroy(sampler);
    return profile;
}

static gp_profile *count(struct record *record, int *status, gp_error *error)
{
    gp_counter *counter = gp_counter_start(record->guest.machine, record->region, error);
    if (!counter)
        fail("%s", error->message);
    atomic_bool *found = shared_by_processes(sizeof *found);
    *status = run_guest(&record->guest);
    /* An empty profile would pass any gate, so it does not replace the last. */
    if (!found_by_some_process(&record->guest, found, gp_counter_found_region(counter, error),
                               error))
        exit(STATUS_FAILED);
    return gp_counter_stop(counter, error);
}

static void carry_on(int)
{
}

static int record_main(int argc, char **argv)
{
    struct record record = {.output = DEFAULT_PROFILE};
    struct guest *guest = &record.guest;
    parse_arguments(&record_argp, argc, argv, &record);
    if (record.exact && (record.sampling.clock || record.sampling.period || record.sampling.walker))
        fail(
            "--exact and --region take no samples, so --clock, --period and --walker do not apply");
    check_profile_path(record.output, guest->program.path);
    guest->shows_progress = !record.quiet;
    load_guest(guest);
    signal(SIGPIPE, carry_on); /* a message that nobody reads must not cost the profile */

    gp_error error;
    int status;
    gp_profile *profile = (record.exact ? count : sample)(&record, &status, &error);
    if (profile)
        gp_profile_set_run(profile, guest->program.arguments, &guest->outcome);
    char *path = path_for_process(guest, record.output);
    if (!profile || !gp_profile_save(profile, path, &error)) {
        say("%s", error.message);
        status = STATUS_FAILED;
    } else if (!is_forked(guest) && !record.quiet) {
        show_top(&record, profile);
    }
    free(path);
    gp_profile_destroy(profile);
    close_guest(guest);
    return status;
}

const struct command record_command = {"record", "Run a guest and write its profile", &record_argp,
                                       record_main, STATUS_FAILED};
