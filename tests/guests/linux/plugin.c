/* Built twice, with different names for WORK, into libraries of the same layout. */
#ifndef WORK
#define WORK work
#endif

static __thread volatile long total;

static __attribute__((noinline)) void WORK(void)
{
    for (long i = 0; i < 200000; i++)
        total += i;
}

void enter(void)
{
    WORK();
    total = 0;
}
