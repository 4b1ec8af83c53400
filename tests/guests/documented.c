/* Has each function that the examples in the docs and in --help name. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): gcc builds this guest
#define FUNCTION __attribute__((noipa, used))

static volatile unsigned sum;

FUNCTION void checksum(unsigned rounds)
{
    while (rounds--)
        sum += rounds;
}

FUNCTION void my_assembly(void)
{
    checksum(100);
}

FUNCTION void json_value(void)
{
    void *volatile value = malloc(64);
    free(value);
}

FUNCTION void parse(void)
{
    json_value();
    my_assembly();
    sum++;
}

FUNCTION void *benchmark(void *unused)
{
    for (int i = 0; i < 20; i++)
        parse();
    return unused;
}

FUNCTION void idle(void)
{
    sum++;
}

int main(void)
{
#ifdef __linux__
    pthread_t thread;
    pthread_create(&thread, NULL, benchmark, NULL);
    pthread_join(thread, NULL);
#endif
    idle();
    FILE *input = fopen("input.txt", "r");
    if (!input)
        return EXIT_FAILURE;
    fclose(input);
    return puts("done") == EOF;
}
