/* Builds a unit's C with the host's compiler. */
#pragma once

#include <guestprof/guestprof.h>
#include <pthread.h>

/* One compiler process at a time, which another thread may cancel. Set `lock` up and zero the rest.
 */
struct gp_aot_compiler {
    pthread_mutex_t lock;
    pid_t running;
    bool cancelled;
};

/* Whether the host's CPU has all that generated code uses. */
bool gp_aot_host_is_fit(void);

/* Works in an empty folder, and leaves files there. Returns the image, which the caller frees. The
 * error is GP_ERROR_NOT_FOUND if there is no compiler. */
void *gp_aot_compile(struct gp_aot_compiler *compiler, const char *folder, const char *source,
                     size_t source_size, size_t *image_size, gp_error *error);
/* Kills the process, and fails every later gp_aot_compile(). */
void gp_aot_compiler_cancel(struct gp_aot_compiler *compiler);
