#include "cli/guest.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEY_DETERMINISTIC = 0x1000,
    KEY_ENGINE,
    KEY_ENGINE_STATS,
    KEY_MAX_INSTRUCTIONS,
    KEY_TIMEOUT,
    KEY_UNTIL,
    KEY_STRACE
};

static const struct argp_option options[] = {
    {"sysroot", 'L', "DIR", 0,
     "Look absolute paths up here first (default: $QEMU_LD_PREFIX, else the cross toolchain's)", 0},
    {"env", 'E', "NAME=VALUE", 0, "Set a variable for the guest", 0},
    {"deterministic", KEY_DETERMINISTIC, nullptr, 0,
     "Give the guest a virtual clock, seeded entropy, fixed process ids and only --env variables",
     0},
    {"engine", KEY_ENGINE, "ENGINE", 0,
     "auto (default) or unicorn; the first also uses translated code", 0},
    {"engine-stats", KEY_ENGINE_STATS, nullptr, 0,
     "At the end, show the share that ran as translated code, and where that left for Unicorn", 0},
    {"max-instructions", KEY_MAX_INSTRUCTIONS, "N", 0, "Stop after N instructions, with status 124",
     0},
    {"until", KEY_UNTIL, "FUNCTION[:N]", 0, "Stop at its first (Nth) entry, with status 0", 0},
    {"timeout", KEY_TIMEOUT, "SECONDS", 0, "Stop after this long, with status 124", 0},
    {"strace", KEY_STRACE, nullptr, 0, "Show each system call and signal on stderr", 0},
    {},
};

static void add_setting(struct guest *guest, char *setting)
{
    if (setting[0] == '=' || !strchr(setting, '='))
        fail("--env takes NAME=VALUE, not '%s'", setting);
    guest->settings =
        allocated(reallocarray(guest->settings, guest->setting_count + 1, sizeof(char *)));
    guest->settings[guest->setting_count++] = setting;
}

static void show_system_call(void *, const char *line)
{
    fprintf(stderr, "%s\n", line);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    static const char *const engines[] = {
        [GP_ENGINE_AUTO] = "auto", [GP_ENGINE_UNICORN] = "unicorn", nullptr};
    struct guest *guest = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &guest->firmware;
        state->child_inputs[1] = &guest->call;
        return 0;
    case 'L':
        guest->program.sysroot = argument;
        return 0;
    case 'E':
        add_setting(guest, argument);
        return 0;
    case KEY_DETERMINISTIC:
        guest->options.deterministic = true;
        return 0;
    case KEY_ENGINE:
        guest->options.engine = parse_choice("--engine", argument, engines);
        return 0;
    case KEY_ENGINE_STATS:
        guest->engine_stats = true;
        return 0;
    case KEY_MAX_INSTRUCTIONS:
        guest->options.max_instructions = parse_count("--max-instructions", argument);
        return 0;
    case KEY_UNTIL:
        guest->until.occurrence = split_occurrence("--until", argument);
        guest->until.function = argument;
        return 0;
    case KEY_TIMEOUT:
        guest->timeout = parse_real("--timeout", argument, "s");
        if (guest->timeout == 0)
            fail("--timeout must be more than 0");
        return 0;
    case KEY_STRACE:
        guest->program.trace = show_system_call;
        return 0;
    case ARGP_KEY_ARG:
        guest->program.path = argument;
        guest->program.arguments = state->argv + state->next - 1;
        state->next = state->argc; /* the rest is the guest's */
        return 0;
    case ARGP_KEY_NO_ARGS:
        fail("no program given; see '%s --help'", state->name);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp guest_argp = {
    .options = options,
    .parser = parse_option,
    .children = (const struct argp_child[]){
        {.argp = &firmware_argp, .header = "Without an operating system:", .group = 2},
        {.argp = &call_argp, .header = "One function:", .group = 3},
        {}}};

const struct argp_child guest_children[] = {
    {.argp = &guest_argp, .header = "Guest options:", .group = 1},
    {},
};
