/* Host signals and the timeout, which end a run in good order so that its results are kept. */
#pragma once

#include "cli/cli.h"

#include <signal.h>

#define TIMEOUT_SIGNAL (SIGRTMIN + 1)

/* `timeout` is in seconds, or 0. It holds for the processes that the guest forks too. */
void catch_interrupts(gp_machine *machine, double timeout);
/* Returns the signal that stopped the machine, or 0. */
int end_interrupts(void);
