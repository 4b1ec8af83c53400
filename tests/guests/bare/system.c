/* Start-up code that touches system registers, and prints "ok" on a console at 0x10000000, or by
 * semihosting on arm64. MIPS reaches its data through both kseg0 and kseg1. */
#include <stdint.h>

static volatile unsigned seven = 7;

__attribute__((noinline)) static void print(char character)
{
#ifdef __aarch64__
    register uintptr_t operation __asm__("x0") = 3, argument __asm__("x1") = (uintptr_t)&character;
    __asm__ volatile("hlt 0xf000" : "+r"(operation) : "r"(argument) : "memory");
#else
    *(volatile char *)0x10000000 = character;
#endif
}

void boot(void)
{
    uintptr_t kept = 0x1000;
#if defined __i386__
    __asm__ volatile("cli");
#define HALT "hlt"
#elif defined __arm__
    __asm__ volatile("mcr p15, 0, %1, c12, c0, 0\n mrc p15, 0, %0, c12, c0, 0"
                     : "=&r"(kept)
                     : "r"(kept));
#define HALT "wfi"
#elif defined __aarch64__
    __asm__ volatile("msr daifset, 2\n msr vbar_el1, %1\n tlbi vmalle1\n mrs %0, vbar_el1"
                     : "=&r"(kept)
                     : "r"(kept));
#define HALT "wfi"
#else
    __asm__ volatile(
        "di\n mtc0 %1, $14\n .set push\n .set noreorder\n b 1f\n mfc0 %0, $14\n 1: .set pop"
        : "=&r"(kept)
        : "r"(kept));
    *(volatile unsigned *)((uintptr_t)&seven | 0x20000000) += 1;
    seven--;
#define HALT "wait"
#endif
    print(kept == 0x1000 ? 'o' : '?');
    print(seven == 7 ? 'k' : '?');
#ifdef __aarch64__
    static const uint64_t exit_with_0[] = {0x20026, 0};
    __asm__ volatile("mov x0, 0x18\n mov x1, %0\n hlt 0xf000\n brk 0" ::"r"(exit_with_0)
                     : "x0", "x1", "memory");
#endif
    for (;;)
        __asm__ volatile(HALT);
}
