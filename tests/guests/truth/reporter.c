/* Reports a backtrace, states, a region and a transition through guest.h.
 *
 * Usage: reporter [short|skip [fork]], to spoil the backtrace and to do it all in a child. */
#include "mark.h"

#include <execinfo.h>
#include <guestprof/guest.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_FRAMES = 32 };

APART static void step(void)
{
    STAY();
}

APART static void steps(int count)
{
    while (count--)
        step();
    STAY();
}

APART static void report_backtrace(const char *mistake)
{
    void *frames[MOST_FRAMES], **first = frames + 1;
    int count = backtrace(frames, MOST_FRAMES) - 1;
    if (strcmp(mistake, "short") == 0)
        count = 1;
    if (strcmp(mistake, "skip") == 0)
        first++, count--;
    gp_guest_backtrace(first, count);
    STAY();
}

APART static void collect(void)
{
    enum gp_guest_state before = gp_guest_set_state(GP_GUEST_GC);
    steps(5);
    gp_guest_transition((void *)0x10, "small", (void *)0x20, "dou\"ble\n", (void *)0x30);
    gp_guest_set_state(before);
    STAY();
}

int main(int argc, char **argv)
{
    if (argc > 2 && fork() > 0) {
        MARK("main");
        return wait(NULL) < 0;
    }
    report_backtrace(argc > 1 ? argv[1] : "");
    steps(100);
    gp_guest_region_start("measured");
    steps(7);
    gp_guest_region_stop("measured");
    collect();
    MARK("main");
    return 0;
}
