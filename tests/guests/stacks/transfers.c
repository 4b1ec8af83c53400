/* Control that goes elsewhere than calls and returns lead. The argument chooses which way. */
#include "stacks.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STEPS = 2000, PAGE = 4096, STACK_SIZE = 65536 };

static char other_stack[STACK_SIZE];
static volatile int steps = STEPS;

DISTINCT static void work(void)
{
    SPIN(steps);
}

/* ---- A signal that interrupts a leaf ---- */

static char *page;

DISTINCT static void handler(int number)
{
    (void)number;
    work();
    mprotect(page, PAGE, PROT_READ | PROT_WRITE); // NOLINT(bugprone-signal-handler)
    KEEP_FRAME();
}

DISTINCT static void faulting_leaf(volatile char *byte)
{
    *byte = 1;
}

DISTINCT static void take_signal(int flags)
{
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = STACK_SIZE}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    faulting_leaf(page);
    KEEP_FRAME();
}

/* ---- longjmp out of depth 20 ---- */

static jmp_buf top;

DISTINCT static void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    else if (steps)
        work(), longjmp(top, 1);
    KEEP_FRAME();
}

DISTINCT static void jump_often(void)
{
    for (volatile int round = 0; round < 10; round++) {
        if (!setjmp(top))
            descend(20);
        work();
    }
}

/* ---- Two chains of tail calls into one leaf ---- */

DISTINCT static void short_chain(void)
{
    work();
}

DISTINCT static void long_chain(void)
{
    short_chain();
}

/* ---- A coroutine ---- */

static ucontext_t main_context, coroutine_context;

DISTINCT static void coroutine(void)
{
    work();
    swapcontext(&coroutine_context, &main_context);
    work();
    KEEP_FRAME();
}

DISTINCT static void switch_stacks(void)
{
    getcontext(&coroutine_context);
    coroutine_context.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = STACK_SIZE};
    coroutine_context.uc_link = &main_context;
    makecontext(&coroutine_context, coroutine, 0);
    swapcontext(&main_context, &coroutine_context);
    work();
    swapcontext(&main_context, &coroutine_context);
    KEEP_FRAME();
}

/* ---- A call back from the C library ---- */

DISTINCT static int compare(const void *left, const void *right)
{
    work();
    return *(const int *)left - *(const int *)right;
}

int main(int argc, char **argv)
{
    const char *way = argv[argc - 1];
    if (strcmp(way, "signal") == 0) {
        take_signal(0);
        take_signal(SA_SIGINFO);
        take_signal(SA_ONSTACK);
    } else if (strcmp(way, "longjmp") == 0) {
        jump_often();
    } else if (strcmp(way, "tail") == 0) {
        short_chain();
        long_chain();
    } else if (strcmp(way, "coroutine") == 0) {
        switch_stacks();
    } else {
        int numbers[] = {3, 1, 2};
        qsort(numbers, 3, sizeof *numbers, compare);
    }
    KEEP_FRAME();
    return 0;
}
