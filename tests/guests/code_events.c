/* Sends as many code events as its argument says, or without one, events that make no sense. */
#include <guestprof/guest.h>
#include <stdio.h>
#include <string.h>

#include "../../samples/work.h"

static void send_nonsense(void)
{
    static char long_name[100000];
    const char *const bad = (const char *)8, *const last = (const char *)UINTPTR_MAX;
    memset(long_name, 'x', sizeof long_name - 1);
    gp_guest_code_created(last, SIZE_MAX, bad, bad, bad, 0);
    gp_guest_code_created(bad, 0, NULL, NULL, NULL, 0);
    gp_guest_code_created(bad, 64, "k", "n", "/dev/zero", 1);
    gp_guest_code_alias(bad, 64, bad);
    gp_guest_code_moved(bad, last);
    gp_guest_code_deleted(NULL);
    gp_guest_transition(bad, bad, bad, NULL, NULL);
    gp_guest_backtrace((void *const *)bad, SIZE_MAX);
    gp_guest_region_stop(bad);
    gp_guest_set_state(gp_guest_set_state((enum gp_guest_state)99));
    prctl(GP_GUEST_OPTION, GP_GUEST_CODE_CREATED, bad, 0, 0);
    prctl(GP_GUEST_OPTION, 999, long_name, 0, 0);
    gp_guest_code_created((void *)work, 128, "\033[2J", long_name, NULL, 0);
}

int main(int argc, char **argv)
{
    enum { SLOTS = 100000, SIZE = 32 };
    static char space[2][SLOTS][SIZE];
    long count = argument_or(argc, argv, 1, 0);
    for (long i = 0; i < count / 4; i++) {
        long slot = i * 7919LL % SLOTS;
        gp_guest_code_created(space[0][slot], SIZE, "function", "made", "made.js", i);
        gp_guest_code_deleted(space[1][slot]);
        gp_guest_code_moved(space[0][slot], space[1][slot]);
        gp_guest_code_alias(space[0][slot], 1, space[1][slot]);
    }
    errno = EDOM;
    if (!count)
        send_nonsense();
    gp_guest_set_state(GP_GUEST_RUNNING);
    printf("%08x\n", (unsigned)work(1, 100000));
    return count && errno != EDOM;
}
