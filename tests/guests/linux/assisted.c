/* Instructions and addresses that work only with the kernel's help. Prints how far the cycle
 * counter moves in a millisecond's sleep. */
#include "check.h"

#if defined(__i386__)
static uint64_t cycles(void)
{
    return __builtin_ia32_rdtsc();
}

static void check_target(void)
{
    unsigned processor = 1;
    CHECK(__builtin_ia32_rdtscp(&processor) && processor == 0);
}
#elif defined(__aarch64__)
static uint64_t cycles(void)
{
    uint64_t count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
}

static void check_target(void)
{
    uint64_t frequency, features;
    __asm__ volatile("mrs %0, cntfrq_el0; mrs %1, id_aa64pfr0_el1"
                     : "=r"(frequency), "=r"(features));
    CHECK(frequency == 1000000000 && (features >> 32 & 15) == 0); /* no SVE */
}
#elif defined(__arm__)
static uint64_t cycles(void)
{
    uint64_t count;
    __asm__ volatile("mrrc p15, 1, %Q0, %R0, c14" : "=r"(count));
    return count;
}

static void check_target(void)
{
    int (*exchange)(int, int, int *) = (int (*)(int, int, int *))0xffff0fc0;
    int (*exchange_wide)(const int64_t *, const int64_t *, int64_t *) =
        (int (*)(const int64_t *, const int64_t *, int64_t *))0xffff0f60;
    int word = 1;
    int64_t wide = INT64_C(1) << 40, old = wide, new = -3;
    CHECK(*(const int *)0xffff0ffc == 5);
    CHECK(exchange(1, 2, &word) == 0 && word == 2 && exchange(1, 3, &word) != 0 && word == 2);
    CHECK(exchange_wide(&old, &new, &wide) == 0 && wide == new &&
          exchange_wide(&old, &old, &wide) != 0);
    ((void (*)(void))0xffff0fa0)();
    CHECK(((void *(*)(void))0xffff0fe0)() == __builtin_thread_pointer());
}
#else
static uint64_t cycles(void)
{
    uint32_t count;
    __asm__ volatile("rdhwr %0, $2" : "=r"(count));
    return count;
}

static void check_target(void)
{
    static _Alignas(8) char bytes[32];
    char *volatile odd = bytes + 1;
    int word, taken = 1;
    *(volatile int *)odd = 0x11223344;
    *(volatile short *)(odd + 4) = -2;
    *(volatile double *)(odd + 8) = 2.5;
    CHECK(memcmp(odd, &(int){0x11223344}, 4) == 0 && memcmp(odd + 8, &(double){2.5}, 8) == 0);
    CHECK(*(volatile short *)(odd + 4) == -2 && *(volatile double *)(odd + 8) == 2.5);
    __asm__ volatile(".set push; .set noreorder; bnez %2, 1f; lw %0, 0(%2); li %1, 0; 1: .set pop"
                     : "=&r"(word), "+r"(taken)
                     : "r"(odd)
                     : "memory");
    CHECK(word == 0x11223344 && taken);
}
#endif

int main(void)
{
    check_target();
    uint32_t before = cycles();
    nap(1);
    printf("%u\n", (uint32_t)cycles() - before);
    return 0;
}
