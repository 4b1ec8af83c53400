/* Guests that state their own stacks. A "*" stands for any frames of the C library's. */
#pragma once

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

static volatile int sink;

/* After a call, keeps it from being a tail call. */
#define STAY() ((void)(sink = sink + 1))

APART static void mark(const char *stack)
{
    __asm__ volatile("" : : "r"(stack) : "memory");
}

#define MARK(stack) (mark(stack), STAY())
