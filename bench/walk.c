/* Stops a guest in mid-run and times walks of its stack, beside glibc's backtrace() of a stack as
 * deep on the host. Prints the depth and the nanoseconds that each takes for a frame.
 *
 * Usage: walk PROGRAM [ARG...]
 */
#include "emu/machine.h"
#include "profiler/walk/walker.h"

#include <execinfo.h>
#include <math.h>
#include <time.h>

enum { STOP_AFTER = 500000, MOST_FRAMES = 1024, WALKS = 200, ROUNDS = 50 };

static size_t walk_guest(void *context)
{
    gp_machine *machine = context;
    struct gp_walk_request request =
        gp_machine_walk_request(machine, gp_engine_pc(machine->engine));
    struct gp_walk walk;
    size_t depth = 1;
    gp_walk_begin(&walk, gp_machine_walker(machine), &request);
    while (gp_walk_next(&walk))
        depth++;
    return walk.end == GP_WALK_ROOT ? depth : 0;
}

static size_t walk_host(void *context)
{
    return backtrace(context, MOST_FRAMES);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e9 * time.tv_sec + time.tv_nsec;
}

static double best_time_for_a_frame(size_t (*walk)(void *context), void *context)
{
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        size_t frames = 0;
        double start = now();
        for (int count = 0; count < WALKS; count++)
            frames += walk(context);
        best = fmin(best, (now() - start) / frames);
    }
    return best;
}

[[gnu::noinline]] static double time_host_at_depth(size_t depth)
{
    static void *frames[MOST_FRAMES];
    volatile double time =
        depth ? time_host_at_depth(depth - 1) : best_time_for_a_frame(walk_host, frames);
    return time;
}

int main(int argc, char **argv)
{
    gp_error error = {.message = "the guest's stack cannot be walked"};
    gp_outcome outcome;
    gp_machine *machine = gp_machine_create(
        &(gp_machine_options){.engine = GP_ENGINE_UNICORN, .max_instructions = STOP_AFTER}, &error);
    size_t depth = 0;
    if (argc > 1 && machine &&
        gp_machine_load_program(machine, &(gp_program){.path = argv[1], .arguments = argv + 1},
                                &error) &&
        gp_machine_run(machine, &outcome, &error) && gp_machine_walker(machine))
        depth = walk_guest(machine);
    if (depth)
        printf("%zu %f %f\n", depth, best_time_for_a_frame(walk_guest, machine),
               time_host_at_depth(depth));
    else
        fprintf(stderr, "walk: %s\n", error.message);
    gp_machine_destroy(machine);
    return !depth;
}
