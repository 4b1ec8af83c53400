/* Every way that C has of leaving a function other than by returning. */
#include "mark.h"

#include <alloca.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { ROUNDS = 5, DEPTH = 20, STACK_SIZE = 32768, PAGE = 4096 };

/* ---- Tail calls, which only an optimiser makes. ---- */

APART static void leaf(void)
{
#ifdef TAIL_CALLS
    MARK("main;tails;leaf");
#else
    MARK("main;tails;*;leaf");
#endif
}

APART static void left(void)
{
    STAY();
    leaf();
}

static void (*volatile to_leaf)(void) = leaf;

APART static void right(void)
{
    STAY();
    to_leaf();
}

APART static void tails(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        left();
        right();
        MARK("main;tails");
    }
}

/* ---- longjmp ---- */

static jmp_buf *target;

APART static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else if (target)
        longjmp(*target, 1);
    STAY();
}

APART static void jumps(void)
{
    jmp_buf buffer;
    for (volatile int i = 0; i < ROUNDS; i++) {
        target = &buffer;
        if (!setjmp(buffer))
            descend(DEPTH);
        MARK("main;jumps");
    }
    target = NULL;
}

/* One setjmp, active three times over, with the outermost as the target. */
APART static void protect(int level)
{
    jmp_buf buffer;
    if (level == 0)
        target = &buffer;
    if (setjmp(buffer)) {
        MARK("main;nested_jumps;protect");
    } else if (level < 2) {
        protect(level + 1);
    } else {
        MARK("main;nested_jumps;protect;protect;protect");
        longjmp(*target, 1);
    }
    target = NULL;
}

APART static void nested_jumps(void)
{
    protect(0);
    MARK("main;nested_jumps");
}

/* ---- Frames that change size, jump tables, and results that ia32's callee pops. ---- */

struct big {
    int words[8];
};

APART static struct big make_big(int seed)
{
    MARK("main;frames;choose;make_big");
    return (struct big){{seed, sink}};
}

APART static void choose(int choice)
{
    volatile char *space = alloca(PAGE * (choice + 1));
    space[0] = 1;
    switch (choice) {
    case 0:
        sink += 3;
        break;
    case 1:
        sink = make_big(choice).words[1];
        break;
    case 2:
        sink ^= 7;
        break;
    case 3:
        sink *= 5;
        break;
    case 4:
        sink >>= 1;
        break;
    default:
        sink = -sink;
    }
    MARK("main;frames;choose");
}

APART static int compare(const void *first, const void *second)
{
    MARK("main;frames;*;compare");
    return *(const int *)first - *(const int *)second;
}

APART static void frames(void)
{
    for (int i = 0; i < 2 * ROUNDS; i++)
        choose(i % (ROUNDS + 1));
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
    MARK("main;frames");
}

/* ---- Signals ---- */

static sigjmp_buf escape;
static char *guarded;

APART static void on_signal(int number)
{
    MARK("main;signals;*;on_signal");
    if (number == SIGUSR2)
        siglongjmp(escape, 1);
}

APART static void on_fault(int number)
{
    (void)number;
    MARK("main;signals;touch;on_fault");
    mprotect(guarded, PAGE, PROT_READ | PROT_WRITE);
    STAY();
}

APART static void touch(volatile char *byte)
{
    *byte = 1;
}

APART static void signals(void)
{
    char other_stack[STACK_SIZE]; /* above the frames that it interrupts */
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
    guarded = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (volatile int i = 0; i < ROUNDS; i++) {
        struct sigaction action = {.sa_handler = on_signal, .sa_flags = i % 2 ? SA_ONSTACK : 0};
        sigaction(SIGUSR1, &action, NULL);
        sigaction(SIGUSR2, &action, NULL);
        raise(SIGUSR1);
        MARK("main;signals");
        if (!sigsetjmp(escape, 1))
            raise(SIGUSR2);
        MARK("main;signals");
        mprotect(guarded, PAGE, PROT_NONE);
        touch(guarded);
        MARK("main;signals");
    }
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

/* ---- Coroutines, which all switch at one call site. ---- */

static ucontext_t contexts[3];

APART static void pass(int from, int to, const char *stack)
{
    swapcontext(&contexts[from], &contexts[to]);
    MARK(stack);
}

APART static void ping(void)
{
    for (int i = 0; i < ROUNDS; i++)
        pass(1, 2, "ping;pass");
    MARK("ping");
}

APART static void pong(void)
{
    while (sink != -1) {
        MARK("pong");
        pass(2, 0, "pong;pass");
    }
}

static inline __attribute__((always_inline)) void prepare(int index, void (*start)(void),
                                                          char *stack)
{
    contexts[index].uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    contexts[index].uc_link = &contexts[0];
    makecontext(&contexts[index], start, 0);
}

APART static void coroutines(void)
{
    static char in_data[STACK_SIZE];
    char in_frame[STACK_SIZE];
    getcontext(&contexts[1]);
    getcontext(&contexts[2]);
    prepare(1, ping, in_frame);
    prepare(2, pong, in_data);
    for (int i = 0; i <= ROUNDS; i++)
        pass(0, 1, "main;coroutines;pass");
    MARK("main;coroutines");
}

/* ---- Threads, which longjmp and are switched at any depth. ---- */

APART static void spin(jmp_buf buffer, int depth)
{
    for (int i = 0; i < 100; i++)
        STAY();
    if (depth)
        spin(buffer, depth - 1);
    else if (target == NULL)
        longjmp(buffer, 1);
    STAY();
}

APART static void *worker(void *unused)
{
    jmp_buf buffer;
    for (volatile int i = 0; i < ROUNDS; i++) {
        if (!setjmp(buffer))
            spin(buffer, DEPTH);
        sched_yield();
        MARK("*;worker");
    }
    return unused;
}

APART static void threads(void)
{
    pthread_t workers[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&workers[i], NULL, worker, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(workers[i], NULL);
    MARK("main;threads");
}

/* ---- A call that never returns, as its function's last instruction. ---- */

APART __attribute__((noreturn)) static void finish(void)
{
    MARK("main;give_up;finish");
    exit(0);
}

APART __attribute__((noreturn)) static void give_up(void)
{
    STAY();
    finish();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"tails", tails},     {"jumps", jumps},     {"nested_jumps", nested_jumps},
                 {"frames", frames},   {"signals", signals}, {"coroutines", coroutines},
                 {"threads", threads}, {"give_up", give_up}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (argc < 2 || strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
        MARK("main");
    }
    return 0;
}
