/* Hot code that prints all that could tell one engine from another. With an argument it faults. */
#include "linux/check.h"

#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <ucontext.h>

#define OPAQUE __attribute__((noinline, aligned(64)))

static volatile uint32_t digest;

static void absorb(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.*): bytes of an int
        digest = digest * 31 + ((const unsigned char *)bytes)[i];
}

static void show(const char *what)
{
    printf("%s %08x\n", what, digest);
    fflush(stdout);
}

static atomic_uint tickets;

static void *take_tickets(void *who)
{
    for (int i = 0; i < 60000; i++)
        digest = digest * 33 + atomic_fetch_add(&tickets, 1) * (uintptr_t)who;
    return NULL;
}

static void on_timer(int signal, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    digest = digest * 7 + tickets + signal;
}

static void thread_order(void)
{
    catch(SIGALRM, on_timer, SA_RESTART);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 70}, {0, 70}}, NULL);
    pthread_t first = start(take_tickets, (void *)3), second = start(take_tickets, (void *)5);
    take_tickets((void *)7);
    finish(first);
    finish(second);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    CHECK(tickets == 180000);
    show("threads");
}

static void floating_point(void)
{
    static volatile double values[] = {0, -0.0, 1, 3, -1e308, 1e-308, 0x1p-1022, INFINITY, NAN};
    static const int modes[] = {FE_TONEAREST, FE_TONEAREST, FE_UPWARD, FE_TOWARDZERO};
    enum { VALUES = sizeof values / sizeof *values };
    for (unsigned i = 0; i < 40 * VALUES * VALUES; i++) {
        fesetround(modes[i / VALUES / VALUES % 4]);
        feclearexcept(FE_ALL_EXCEPT);
        double a = values[i % VALUES], b = values[i / VALUES % VALUES];
        volatile double results[] = {a + b, a * b, a / b, (float)a, a < b};
        int raised = fetestexcept(FE_ALL_EXCEPT);
        absorb((const void *)results, sizeof results);
        absorb(&raised, sizeof raised);
    }
    fesetround(FE_TONEAREST);
    show("floats");
}

static jmp_buf way_out;

OPAQUE static unsigned descend(unsigned depth, int jumps)
{
    if (depth == 0 && jumps)
        longjmp(way_out, 1);
    if (depth == 0)
        return 0;
    digest += descend(depth - 1, jumps);
    return depth;
}

static void unwinding(void)
{
    descend(100000, 0);
    for (volatile unsigned i = 0; i < 200; i++)
        if (!setjmp(way_out))
            descend(i % 30, i % 3 > 0);
    show("unwinding");
}

OPAQUE static int triple(int value)
{
    return 3 * value;
}

OPAQUE static int negate(int value)
{
    return -value;
}

static void changed_code(void)
{
    enum { LENGTH = 32 };
    int (*volatile function)(int) = triple;
    char *code = (char *)((uintptr_t)triple & ~1U), *page = code - (uintptr_t)code % PAGE;
    for (int i = 0; i < 1000; i++)
        CHECK(function(i) == 3 * i);
    CHECK(mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    memcpy(code, (char *)((uintptr_t)negate & ~1U), LENGTH);
    CHECK(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0);
    __builtin___clear_cache(code, code + LENGTH);
    for (int i = 0; i < 1000; i++)
        CHECK(function(i) == -i);
    show("changed code");
}

/* Two conditional moves, as Thumb makes a truth value. The comparison leaves their flags dead. */
OPAQUE static unsigned flag_if_none(const unsigned *word, unsigned more)
{
#ifdef __arm__
    register unsigned flag __asm__("r3");
    __asm__("ldr %0, [%1]; and %0, #64; orrs %0, %2; ite eq; moveq %0, #1; movne %0, #0;"
            "lsl %0, #3; orr %0, #20; cmp %1, #1"
            : "=&r"(flag)
            : "r"(word), "r"(more), "m"(*word)
            : "cc");
    return flag;
#else
    return !((*word & 64) | more) << 3 | 20;
#endif
}

static void conditional_moves(void)
{
    for (unsigned i = 0; i < 1000; i++)
        digest = digest * 31 + flag_if_none(&i, i % 3);
    show("conditional moves");
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
    absorb(&((ucontext_t *)context)->uc_mcontext, sizeof(mcontext_t));
    absorb(&info->si_addr, sizeof info->si_addr);
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % PAGE;
    CHECK(signal == SIGSEGV && mprotect(page, PAGE, PROT_READ | PROT_WRITE) == 0);
}

OPAQUE static void sweep(volatile unsigned *words, size_t count)
{
    unsigned sum = 1;
    for (size_t i = 0; i < count; i += 7) {
        if (sum & 4)
            words[i] = sum;
        sum = sum * 3 + words[i + 1] + (sum > i);
    }
    digest += sum;
}

int main(int argc, char **argv)
{
    enum { PAGES = 100 };
    (void)argv;
    unsigned *words = (unsigned *)map_pages(PAGES + 1, PROT_NONE, MAP_PRIVATE);
    if (argc > 1) {
        catch(SIGSEGV, on_fault, 0);
        sweep(words, (size_t)PAGES * PAGE / sizeof *words);
        show("faults");
        return 0;
    }
    thread_order();
    floating_point();
    unwinding();
    conditional_moves();
    changed_code();
    CHECK(mprotect(words, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE) == 0);
    sweep(words, SIZE_MAX);
}
