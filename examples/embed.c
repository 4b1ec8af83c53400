/* Runs a Linux program for any target, and prints its costliest functions.
 *
 *     cc embed.c $(pkg-config --cflags --libs guestprof) -o embed
 *     ./embed PROGRAM [ARG...]
 */
#include <guestprof/guestprof.h>
#include <stdlib.h>

static gp_error error;

static void check(bool worked)
{
    if (worked)
        return;
    gp_write_escaped(stderr, error.message);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: embed PROGRAM [ARG...]\n", stderr);
        return EXIT_FAILURE;
    }
    gp_machine *machine = gp_machine_create(nullptr, &error);
    check(machine);
    gp_program program = {.path = argv[1], .arguments = argv + 1};
    check(gp_machine_load_program(machine, &program, &error));

    gp_sampler *sampler = gp_sampler_create(machine, nullptr, &error);
    check(sampler);
    gp_recording *recording = gp_sampler_start(sampler, &error);
    check(recording);
    gp_outcome outcome;
    check(gp_machine_run(machine, &outcome, &error));
    gp_profile *profile = gp_sampler_stop(recording, &error);
    check(profile);

    check(gp_profile_report(profile, &(gp_report_options){.limit = 5}, stdout, &error));
    gp_profile_destroy(profile);
    gp_sampler_destroy(sampler);
    gp_machine_destroy(machine);
    return outcome.status;
}
