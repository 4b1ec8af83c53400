/* The deepest stack is main;wide;inner's, and the worker's is its own. */
#include "mark.h"

#include <alloca.h>
#include <pthread.h>

#ifndef INNER_BYTES
#define INNER_BYTES 20000
#endif

APART static void inner(void)
{
    volatile char buffer[INNER_BYTES];
    buffer[0] = 1;
    sink = buffer[0];
}

APART static void wide(int bytes)
{
    volatile char *buffer = alloca(bytes);
    buffer[0] = 1;
    inner();
    STAY();
}

APART static void deep(int depth)
{
    if (depth)
        deep(depth - 1);
    STAY();
}

APART static void *worker(void *unused)
{
    volatile char buffer[9000];
    buffer[0] = 1;
    sink = buffer[0];
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    deep(100);
    wide(30000);
    MARK("main");
    return 0;
}
