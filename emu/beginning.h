/* What is known of how a thread or a handler began, beyond its first pc and sp. Zero is nothing. */
#pragma once

#include "arch/cpu.h"

struct gp_beginning {
    uint64_t link;     /* where its first function returns to */
    bool entered_once; /* nothing calls that function, so a frame in it is the last */
    /* For a handler that the CPU has entered. Its frame cannot be relied on for this: halfway
     * through a task switch, the registers lead to the next task's. */
    const struct gp_interruption *interruption;
};

struct gp_interruption {
    struct gp_cpu cpu;
    uint64_t entry_pc, entry_sp;
    struct gp_beginning beginning;
};
