/* For guests whose true stacks can be read off their source. */
#pragma once

/* A function that stays one, under its own name. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline, used))
#else
#define DISTINCT __attribute__((noipa))
#endif

/* After a call, keeps it from becoming a tail call. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

/* Takes time without a call, a frame or an inlined function. */
#define SPIN(steps)                                                                                \
    for (int left_ = (steps); left_ > 0; left_--)                                                  \
    __asm__ volatile("" : "+r"(left_))
