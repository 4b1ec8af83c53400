/* Semihosting's files, console, command line, clock, heap and status, through the C library. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
    char line[32] = "";
    printf("last argument: %s\n", argv[argc - 1]);
    FILE *file = fopen("made.txt", "w+");
    if (!file)
        return 1;
    fputs("first line\nsecond line\n", file);
    fseek(file, 0, SEEK_END);
    printf("%ld bytes\n", ftell(file));
    fseek(file, 11, SEEK_SET);
    fputs(fgets(line, sizeof line, file), stdout);
    fclose(file);
    printf("removed: %d\n", remove("made.txt"));
    file = fopen("made.txt", "r");
    printf("missing: %d\n", !file && errno == ENOENT);
    printf("time goes on: %d\n", clock() != (clock_t)-1 && time(NULL) > 1000000000);
    char *volatile block = malloc(20000);
    printf("heap: %d\n", block != NULL);
    free(block);
    return 42;
}
