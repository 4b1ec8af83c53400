/* Does some work, and then ends in the way that its argument names. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../samples/work.h"

enum { STEPS = 100000 };

static volatile uint32_t sink;
static int *volatile nowhere;
static const char *last_argument;

static inline __attribute__((always_inline)) void poke(volatile int *address)
{
    *address = 1; /* the crash */
}

DISTINCT static void crash(void)
{
    poke(nowhere);
    sink = 1;
}

DISTINCT static void overflow(void)
{
    if (!nowhere)
        overflow();
    sink = 1;
}

DISTINCT static void in_child(void)
{
    sink = work(1, 2 * STEPS);
}

DISTINCT static void *in_thread(void *name)
{
    prctl(PR_SET_NAME, name);
    sink = work(1, STEPS * (long)strlen(name));
    return NULL;
}

static void run_threads(void)
{
    pthread_t first, second;
    pthread_create(&first, NULL, in_thread, "ox");
    pthread_create(&second, NULL, in_thread, "ferret");
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

DISTINCT static void nap(void)
{
    usleep(strtoul(last_argument, NULL, 0));
    sink = 1;
}

static void spin_for_ever(void)
{
    puts("spinning");
    fflush(stdout);
    for (;;)
        sink = work(1, STEPS);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } endings[] = {{"crash", crash},         {"overflow", overflow}, {"abort", abort},
                   {"threads", run_threads}, {"nap", nap},           {"spin", spin_for_ever}};
    sink = work(1, STEPS);
    last_argument = argv[argc - 1];
    const char *how = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (strcmp(how, endings[i].name) == 0)
            endings[i].run();
    if (strcmp(how, "exec") == 0)
        execv(argv[2], argv + 2);
    if (strcmp(how, "fork") == 0 && fork() == 0)
        in_child();
    wait(NULL);
    return 0;
}
