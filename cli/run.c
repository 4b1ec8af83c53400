#include "cli/guest.h"

static const struct argp run_argp = {
    .options = (const struct argp_option[]){{}}, /* or argp would not hand the guest down */
    .args_doc = GUEST_USAGE,
    .doc = "Runs a guest program, and nothing else. The file decides the target.\v"
           "Examples:\n"
           "  guestprof run ./program input.txt\n"
           "  guestprof run -L rootfs -E LANG=C --timeout 10 rootfs/bin/busybox ls -l\n\n"
           "The status is the guest's, or 128+N if signal N ended it; 124 at a limit, 125 for bad "
           "usage or our own failure, 126 if the file cannot be run, 127 if it is not found.",
    .children = guest_children,
};

static int run_main(int argc, char **argv)
{
    struct guest guest = {};
    parse_arguments(&run_argp, argc, argv, &guest);
    load_guest(&guest);
    int status = run_guest(&guest);
    close_guest(&guest);
    return status;
}

const struct command run_command = {"run", "Run a guest, and nothing else", &run_argp, run_main,
                                    STATUS_FAILED};
