/* What a trace says of the changes that a guest reports. */
#pragma once

#include "emu/guest_reports.h"
#include "profiler/shadow/shadow.h"

bool gp_is_transition(const struct gp_guest_report *report);

/* Two escaped strings, one after the other: the change, and the stack of the function that reports
 * it. The caller frees them. NULL if memory is short. */
char *gp_describe_transition(const struct gp_shadow *shadow, const struct gp_guest_report *report);
