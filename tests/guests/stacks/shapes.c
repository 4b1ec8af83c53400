/* Frames of every shape that compilers make. test_stacks.py holds the call graph. */
#include "stacks.h"

#include <alloca.h>
#include <stdarg.h>
#include <stdlib.h>

#if defined(__arm__) && defined(__thumb__)
#define OTHER_MODE __attribute__((target("arm")))
#elif defined(__arm__)
#define OTHER_MODE __attribute__((target("thumb")))
#else
#define OTHER_MODE
#endif

struct pair {
    int first[4], second[4];
};

static volatile int sink, one = 1;

DISTINCT static void leaf(int steps)
{
    SPIN(steps);
}

DISTINCT static void touch(volatile char *bytes)
{
    bytes[0] = 1;
}

DISTINCT static void light_caller(void)
{
    leaf(100 * one);
    KEEP_FRAME();
}

DISTINCT static void heavy_caller(void)
{
    leaf(300 * one);
    KEEP_FRAME();
}

DISTINCT static void same_mode(void)
{
    touch((volatile char *)&sink);
    KEEP_FRAME();
}

OTHER_MODE DISTINCT static void other_mode(void)
{
    same_mode();
    KEEP_FRAME();
}

/* Only the second path needs a frame. */
DISTINCT static int shrink_wrapped(int round)
{
    if (round % 2)
        return round;
    char buffer[40];
    touch(buffer);
    return buffer[0] + round;
}

DISTINCT static void with_alloca(int round)
{
    for (int i = 0; i < round % 3; i++)
        touch(alloca(16 + round));
    KEEP_FRAME();
}

DISTINCT static void with_array(int round)
{
    for (int i = 1; i < 3; i++) {
        char bytes[round + i];
        touch(bytes);
    }
}

DISTINCT static void realigned(int round)
{
    _Alignas(128) char bytes[128];
    touch(bytes);
    touch(alloca(round + 1));
    KEEP_FRAME();
}

DISTINCT static void huge_frame(void)
{
    char bytes[70000];
    touch(bytes);
}

DISTINCT static int variadic(int count, ...)
{
    va_list arguments;
    va_start(arguments, count);
    char first = (char)va_arg(arguments, int);
    va_end(arguments);
    touch(&first);
    return first + count;
}

DISTINCT static int with_switch(int round)
{
    char byte = 0;
    switch (round % 7) {
    case 0:
        return variadic(2, round, 3) + 1;
    case 1:
        touch(&byte);
        return byte;
    case 2:
        return sink * 3;
    case 3:
        sink = round;
        return 4;
    case 4:
        return shrink_wrapped(round) * 5;
    case 5:
        return sink ^ round;
    default:
        return 9;
    }
}

DISTINCT static void with_computed_goto(int round)
{
    static const void *const labels[] = {&&count, &&call, &&done};
    char byte;
    goto *labels[round % 2];
count:
    sink++;
    goto *labels[one];
call:
    touch(&byte);
    goto *labels[one + 1];
done:
    KEEP_FRAME();
}

/* On ia32 this pops its hidden argument, which a caller through a pointer cannot be seen to. */
DISTINCT static struct pair make_pair(int round)
{
    return (struct pair){.first[0] = round, .second[3] = sink};
}

static struct pair (*volatile pair_maker)(int round) = make_pair;

DISTINCT static int with_structure(int round)
{
    struct pair pair = pair_maker(round);
    touch((char *)&pair);
    return pair.first[0] + make_pair(round).second[3];
}

/* These two seem able to return, or clang would not save their link register on ARM. */
DISTINCT static void finish(void)
{
    leaf(1000 * one);
    if (one)
        _Exit(0);
}

DISTINCT static void ends_in_call(void)
{
    if (__builtin_expect(!one, 1))
        return;
    finish();
    __builtin_unreachable();
}

/* Nothing calls this directly, so only its code shows where it starts. */
DISTINCT static void neighbour(void)
{
    char byte;
    touch(&byte);
}

static void (*volatile neighbour_pointer)(void) = neighbour;

int main(void)
{
    for (int round = 0; round < 28; round++) {
        light_caller();
        heavy_caller();
        other_mode();
        sink = shrink_wrapped(round) + with_switch(round) + with_structure(round);
        with_alloca(round);
        with_array(round);
        realigned(round);
        huge_frame();
        with_computed_goto(round);
        neighbour_pointer();
    }
    ends_in_call();
    return 1;
}
