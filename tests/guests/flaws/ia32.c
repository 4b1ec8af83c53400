/* Instructions that Unicorn gets wrong by itself. It names those that come out wrong. */
#include <float.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <xmmintrin.h>

enum { ROUNDS = 3000, PAGE = 4096, ARITHMETIC_FLAGS = 0xd501 };

static uint8_t *page;

static void unprotect(int signal)
{
    (void)signal;
    mprotect(page, PAGE, PROT_READ | PROT_WRITE);
}

#define FLAGS_AFTER(code, round)                                                                   \
    ({                                                                                             \
        unsigned flags = (round) * 0x9e3779b9, other = round;                                      \
        __asm__ volatile(code "; lahf; seto %%al"                                                  \
                         : "+a"(flags), "+d"(other)                                                \
                         : "S"(page), "b"(round), "c"(round)                                       \
                         : "memory");                                                              \
        flags & ARITHMETIC_FLAGS;                                                                  \
    })

static bool locked_negation(unsigned round)
{
    return FLAGS_AFTER("mov %0, (%2); lock negl (%2)", round) == FLAGS_AFTER("neg %0", round);
}

static bool pair_exchange(unsigned round)
{
    enum { ZERO_FLAG = 0x4000 };
    return (FLAGS_AFTER("cmp %0, %1; lock cmpxchg8b (%2)", round) | ZERO_FLAG) ==
           (FLAGS_AFTER("cmp %0, %1", round) | ZERO_FLAG);
}

/* The same flags come of it whether or not it faults first. */
#define FAULTING(name, code)                                                                       \
    static bool name(unsigned round)                                                               \
    {                                                                                              \
        *page = round;                                                                             \
        unsigned expected = FLAGS_AFTER(code, round);                                              \
        *page = round;                                                                             \
        if (round % 50 == 0)                                                                       \
            mprotect(page, PAGE, PROT_READ);                                                       \
        return FLAGS_AFTER(code, round) == expected;                                               \
    }
FAULTING(faulting_condition, "add %0, %1; setle (%2)")
FAULTING(faulting_rotation, "cmp %0, %1; rclb (%2)")
/* The status word brings in Unicorn's instruction hook. */
FAULTING(fault_under_hook, "cmp %0, %1; fnstsw (%2)")

static bool long_return(unsigned round)
{
    (void)round;
    unsigned distance;
    __asm__ volatile("mov %%esp, %0; sub $40000, %%esp; call 1f; jmp 2f; 1: ret $40000;"
                     "2: xchg %%esp, %0; sub %%esp, %0"
                     : "=&r"(distance));
    return distance == 0;
}

__attribute__((target("sse2"))) static bool flush_to_zero(unsigned round)
{
    static volatile double tiny = DBL_MIN, stored;
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | (round % 2 ? _MM_FLUSH_ZERO_ON : 0));
    double by_sse = tiny;
    __asm__ volatile("mulsd %1, %0" : "+x"(by_sse) : "x"(0.25));
    stored = (double)(tiny / 4.0L);
    _mm_setcsr(mode);
    return (by_sse == 0) == round % 2 && stored != 0;
}

static void check(const char *name, bool (*is_right)(unsigned))
{
    bool always = true;
    for (unsigned round = 0; round < ROUNDS; round++)
        always &= is_right(round);
    if (!always)
        puts(name);
}
#define CHECK(function) check(#function, function)

int main(void)
{
    page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = unprotect}, NULL);
    CHECK(locked_negation);
    CHECK(pair_exchange);
    CHECK(faulting_condition);
    CHECK(faulting_rotation);
    CHECK(fault_under_hook);
    CHECK(long_return);
    CHECK(flush_to_zero);
    puts("done");
}
