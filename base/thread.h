#pragma once

#include <guestprof/guestprof.h>
#include <pthread.h>

/* Starts a thread that takes no signals, since those are the embedder's or the guest's. */
bool gp_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                     gp_error *error);
