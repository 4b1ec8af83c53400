/* Built apart from caller.c, as an object or a shared library. */
#include "stacks.h"

DISTINCT static void hidden_relay(void (*callback)(void))
{
    volatile char frame[64];
    frame[0] = 0;
    callback();
    frame[1] = frame[0];
}

void relay(void (*callback)(void))
{
    hidden_relay(callback);
    KEEP_FRAME();
}
