/* Makes hot code of a generated program, whose main() has been renamed. It is free of undefined
 * behaviour only from its first state, so the globals are put back for each round. */
#undef main
#include <stdlib.h>
#include <string.h>

/* The linker's names. NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern char __data_start[], _end[];
int generated_main(int argc, char **argv);

int main(int argc, char **argv)
{
    size_t size = _end - __data_start;
    char *first_state = malloc(size);
    memcpy(first_state, __data_start, size);
    for (int rounds = atoi(argv[argc - 1]); rounds > 0; rounds--) {
        generated_main(1, argv);
        memcpy(__data_start, first_state, size);
    }
    free(first_state);
    return 0;
}
