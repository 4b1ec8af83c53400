/* Builds a unit's C with the host's compiler. */
#pragma once

#include <guestprof/guestprof.h>
#include <semaphore.h>
#include <stdatomic.h>

/* One compiler process at a time, which another thread may cancel. All starts at zero. */
struct gp_aot_compiler {
    /* The thread that compiles has this from its start to its end, except while it waits for the
     * process. So whoever takes it knows that the thread holds no lock. */
    sem_t turn;
    pid_t running;
    atomic_bool cancelled;
};

void gp_aot_compiler_take_turn(struct gp_aot_compiler *compiler);
void gp_aot_compiler_end_turn(struct gp_aot_compiler *compiler);

/* Whether the host's CPU has all that generated code uses. */
bool gp_aot_host_is_fit(void);

/* Works in an empty folder, and leaves files there. Returns the image, which the caller frees. The
 * error is GP_ERROR_NOT_FOUND if there is no compiler. */
void *gp_aot_compile(struct gp_aot_compiler *compiler, const char *folder, const char *source,
                     size_t source_size, size_t *image_size, gp_error *error);
/* Kills the process, and fails every later gp_aot_compile(). */
void gp_aot_compiler_cancel(struct gp_aot_compiler *compiler);
