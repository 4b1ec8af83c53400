/* A whole program, short enough to single-step, with the instructions that are awkward to count:
 * delay slots, annulled ones, skipped conditionals and repeated string moves. */
#include "mark.h"

#include <asm/unistd.h>

#ifndef EXTRA
#define EXTRA ""
#endif

enum { ROUNDS = 100 };

__attribute__((noreturn)) static void leave(void)
{
#if defined(__i386__)
    __asm__ volatile("int $0x80" : : "a"(__NR_exit), "b"(0));
#elif defined(__aarch64__)
    __asm__ volatile("mov x0, 0; mov x8, %0; svc 0" : : "i"(__NR_exit));
#elif defined(__arm__)
    __asm__ volatile("mov r0, #0; mov r7, %0; svc 0" : : "i"(__NR_exit));
#else
    __asm__ volatile("li $4, 0; li $2, %0; syscall" : : "i"(__NR_exit));
#endif
    __builtin_unreachable();
}

APART static int awkward(int value)
{
#if defined(__i386__)
    char bytes[8], *to = bytes;
    int count = value % 8;
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
#elif defined(__arm__)
    __asm__ volatile("tst %0, #1; itte eq; addeq %0, #3; addeq %0, #5; subne %0, #1"
                     : "+r"(value)
                     :
                     : "cc");
#elif defined(__mips__)
    __asm__ volatile(
        ".set push; .set noreorder; beqzl %1, 1f; addiu %0, 3; addiu %0, 5; 1: .set pop"
        : "+r"(value)
        : "r"(value & 1));
#endif
    return value;
}

APART static int fibonacci(int n)
{
    if (n < 2)
        return n;
    int first = fibonacci(n - 1), second = fibonacci(n - 2);
    STAY();
    return first + second;
}

APART static void hot(void)
{
#pragma GCC unroll 1
    for (int i = 0; i < ROUNDS; i++) {
        __asm__ volatile(EXTRA);
        sink = awkward(i);
    }
}

void start(void)
{
    hot();
    sink = fibonacci(10);
    MARK("start");
    leave();
}
