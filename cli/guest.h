/* What the commands that run a guest share: its options, loading it, and how its run ends. */
#pragma once

#include "cli/call.h"
#include "cli/firmware.h"
#include "cli/until.h"

#include <sys/types.h>

#define GUEST_USAGE "[--] PROGRAM [ARG...]"

/* Starts as zeros. */
struct guest {
    gp_machine_options options;
    gp_program program;
    struct until until;
    struct firmware firmware;
    struct call call;
    char **settings; /* of --env */
    size_t setting_count;
    bool engine_stats;
    double timeout;      /* in seconds; 0 for none */
    bool shows_progress; /* for the command to set: on a terminal, once the run has been long */

    gp_machine *machine; /* after load_guest() */
    pid_t first_process;
    uint64_t start_up_count; /* of the instructions before a --call */
    gp_outcome outcome;      /* after run_guest() */
    bool failed;             /* the run has: the status is ours, not the guest's */
};

/* For a command's argp.children. On ARGP_KEY_INIT, set state->child_inputs[0] to the guest. */
extern const struct argp_child guest_children[];

/* Makes the machine and loads the program, or says why not and exits. */
void load_guest(struct guest *guest);
/* Runs until the guest ends or a limit or signal stops it, and says so unless it simply exited.
 * Returns the status for the shell. */
int run_guest(struct guest *guest);
/* Whether this process is one that the guest has forked. */
bool is_forked(const struct guest *guest);
void show_engine_statistics(gp_machine *machine);
/* Call last: this is where the process becomes the host program that the guest asked for, or a
 * forked one dies of its signal. */
void close_guest(struct guest *guest);
