/* A line on the terminal that shows a long run getting on. It appears only while the guest is busy
 * and silent at the start of a line, and is gone before the guest's next output. */
#pragma once

#include "cli/cli.h"

/* Does nothing unless stderr is a terminal. `limit` is --max-instructions, or 0. */
void start_progress(gp_machine *machine, uint64_t limit);
void stop_progress(void);
/* For gp_program.before_output. */
void make_way_for_output(void *context, int descriptor, char last);
