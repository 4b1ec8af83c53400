/* What commands need when a guest forks, since each of its processes is one of ours. */
#pragma once

#include "cli/guest.h"

#include <stdatomic.h>

/* Zeros that stay shared across forks. */
void *shared_by_processes(size_t size);

/* Call in each process, after its run. If none has found what the user named, the first process
 * gives the error and this is false. */
bool found_by_some_process(const struct guest *guest, atomic_bool *shared, bool found,
                           const gp_error *error);

/* The path itself, or in a forked process NAME.PID.EXTENSION. The caller frees it. */
char *path_for_process(const struct guest *guest, const char *path);
