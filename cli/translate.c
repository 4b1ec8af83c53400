#include "cli/destination.h"
#include "cli/guest.h"

#include <signal.h>

struct translate {
    struct guest guest;
    const char *function;
    struct destination destination;
};

enum { KEY_PRINT_C = 0x100, KEY_SAMPLED_ONLY };

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct translate *translate = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &translate->guest;
        return 0;
    case KEY_PRINT_C:
        translate->function = argument;
        return 0;
    case 'o':
        translate->destination.path = argument;
        return 0;
    case KEY_SAMPLED_ONLY:
        translate->guest.options.one_translation = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp translate_argp = {
    .options =
        (const struct argp_option[]){
            {"sampled-only", KEY_SAMPLED_ONLY, nullptr, 0,
             "Leave out the translation for record --exact, which halves the time", 0},
            {"print-c", KEY_PRINT_C, "FUNCTION", 0,
             "After the run, print the C for what ran of this function, and compile nothing", 0},
            {"output", 'o', "FILE", 0, "Write that C here, apart from what the guest prints", 0},
            {}},
    .parser = parse_option,
    .args_doc = GUEST_USAGE,
    .doc = "Runs a guest once, and translates its hot code into the cache, so that later runs are "
           "fast from their start. Other commands do the same in the background.\v"
           "Examples:\n"
           "  guestprof translate ./program typical-input.txt\n"
           "  guestprof translate --print-c checksum -o translated.c ./program\n\n"
           "The status is as for 'guestprof run'.",
    .children = guest_children,
};

/* Sampling makes the walker analyse the code that has no unwind tables, which is cached too. */
static int run_sampled(struct guest *guest)
{
    gp_error error;
    gp_sampler *sampler = gp_sampler_create(guest->machine, &(gp_sampler_options){}, &error);
    gp_recording *recording = sampler ? gp_sampler_start(sampler, &error) : nullptr;
    if (!recording)
        fail("%s", error.message);
    int status = run_guest(guest);
    gp_profile_destroy(gp_sampler_stop(recording, nullptr));
    gp_sampler_destroy(sampler);
    return status;
}

static void print_c(struct translate *translate)
{
    gp_error error;
    struct destination *destination = &translate->destination;
    open_destination(destination);
    bool written = gp_machine_write_translation(translate->guest.machine, translate->function,
                                                destination->stream, &error);
    close_destination(destination, written, &error);
}

static int translate_main(int argc, char **argv)
{
    struct translate translate = {};
    struct guest *guest = &translate.guest;
    parse_arguments(&translate_argp, argc, argv, &translate);
    if (guest->options.engine == GP_ENGINE_UNICORN)
        fail("--engine unicorn uses no translated code");
    if (translate.destination.path && !translate.function)
        fail("--output takes what --print-c prints; translated code goes to the cache");
    check_output_path(translate.destination.path, guest->program.path);
    guest->options.engine = translate.function ? GP_ENGINE_UNICORN : GP_ENGINE_UP_FRONT;
    load_guest(guest);
    int status = translate.function ? run_guest(guest) : run_sampled(guest);
    /* Compiling takes long, there is no guest left to pass these to, and the cache outlives them.
     */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGHUP, SIG_DFL);

    gp_error error;
    if (translate.function && !is_forked(guest))
        print_c(&translate);
    bool worked = translate.function || gp_machine_translate(guest->machine, &error);
    if (!worked)
        say("%s", error.message);
    close_guest(guest);
    return worked ? status : STATUS_FAILED;
}

const struct command translate_command = {"translate",
                                          "Run a guest once, and fill the cache of translated code",
                                          &translate_argp, translate_main, STATUS_FAILED};
