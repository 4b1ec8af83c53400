/* What a guest tells us through guestprof/guest.h. */
#pragma once

#include "emu/machine.h"

#include <guestprof/guest.h>

/* For observers. Code events reach them as code changes instead. */
struct gp_guest_report {
    enum gp_guest_verb verb;
    /* An address in the frame of the function that reports. The frames below it are libc's. */
    uint64_t frame;
    gp_vm_state old_state, new_state;
    const char *region;
    uint64_t backtrace, backtrace_count; /* an array of words in guest memory */
    uint64_t object, old_storage, new_storage;
    const char *old_kind, *new_kind;
};

/* Acts on a report and returns the guest's answer, which is never negative: one that cannot be read
 * or is of a later version is passed over. */
int gp_take_guest_report(gp_machine *machine, uint64_t verb, uint64_t words_address);
