/* Host signals, which are passed on to the guest, and the timeout. Either way a run ends in good
 * order, so that its results are kept. */
#pragma once

#include "cli/cli.h"

#include <signal.h>

#define TIMEOUT_SIGNAL (SIGRTMIN + 1)

/* Call before loading: the library must see SIGABRT first, and passes on all but Unicorn's. */
void catch_abort(void);
/* `timeout` is in seconds, or 0. It holds for the processes that the guest forks too. */
void catch_interrupts(gp_machine *machine, double timeout);
/* The signal that stopped the machine, or 0. */
int last_interrupt(void);
/* Call before the machine is destroyed. */
void end_interrupts(void);
void die_of(int number);
