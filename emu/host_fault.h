/* The host's SIGSEGV and SIGBUS from touching guest memory, and SIGABRT from inside Unicorn. */
#pragma once

#include <signal.h>
#include <ucontext.h>

/* Returns whether it has dealt with the fault. It runs in a signal handler. */
struct gp_fault_handler {
    bool (*recover)(struct gp_fault_handler *handler, const siginfo_t *fault, ucontext_t *host);
};

/* Takes the signals, unless they are ours already. Other faults go to whoever had them. */
void gp_host_faults_install(void);
/* Sets the calling thread's handler, which may be NULL, and returns the one before. */
struct gp_fault_handler *gp_host_faults_route(struct gp_fault_handler *handler);

/* Reads a byte, and says whether that worked. */
bool gp_host_can_read(const void *address);
