/* Visits the parts of libc that lean on the processor's state and the kernel. Whatever a sample
 * disturbs shows in the output. */
#include <errno.h>
#include <fenv.h>
#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum { NUMBERS = 40, LARGE = 1 << 20, EXIT_STATUS = 42 };

static _Thread_local uint64_t state = 88172645463325252U;
static jmp_buf escape;

static uint64_t next(void)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 11;
}

/* Carries, conditional moves and Thumb's IT blocks all keep state between instructions. */
static void integers(int rounds)
{
    int64_t sum = 0;
    uint32_t least = UINT32_MAX;
    atomic_uint counter = 0;
    for (int i = 0; i < rounds; i++) {
        uint64_t value = next();
        sum += value & 1 ? (int64_t)(value / (i + 3U)) >> 16 : -(int64_t)(value % 1000003);
        least = (uint32_t)value < least ? (uint32_t)value : least;
        atomic_fetch_add(&counter, __builtin_popcountll(value));
    }
    printf("%" PRId64 " %" PRIu32 " %u\n", sum, least, atomic_load(&counter));
}

static void floats(int rounds)
{
    double sum = 0;
    for (int i = 1; i <= rounds; i++) {
        double x = (double)(next() % 1000) / 37;
        sum += x > 10 ? sin(x) * sqrt(x) : exp(-x) + logf((float)i);
    }
    volatile double one = 1;
    fesetround(FE_UPWARD);
    volatile double third = one / 3;
    fesetround(FE_TONEAREST);
    printf("%.6f %a %g\n", sum, third, strtod("6.02214076e23", NULL));
}

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void strings_and_files(void)
{
    char words[NUMBERS][24];
    FILE *file = tmpfile();
    char *large = calloc(1, LARGE);
    if (!file || !large)
        abort();
    for (int i = 0; i < NUMBERS; i++)
        (void)fprintf(file, "%" PRIx64 "\n", next() >> i);
    rewind(file);
    for (int i = 0; i < NUMBERS; i++) {
        if (!fgets(words[i], sizeof words[i], file))
            abort();
    }
    qsort(words, NUMBERS, sizeof words[0], compare);
    char *end = large;
    for (int i = 0; i < NUMBERS; i++)
        end = stpcpy(end, words[i]);
    memmove(large + 3, large, end - large + 1);
    printf("%zu %ld %.60s\n", strlen(large), ftell(file), large);
    free(large);
    (void)fclose(file);
    if (!fopen("/no/such/file", "r"))
        puts(strerror(errno));
}

__attribute__((noinline)) static int descend(int depth)
{
    if (depth == 0)
        longjmp(escape, 1);
    return depth > 0 ? descend(depth - 1) ^ (int)next() : 0;
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
    const char *greeting = getenv("GREETING");
    printf("%d %s %s %lu\n", argc, argv[argc - 1], greeting ? greeting : "", getauxval(AT_PAGESZ));
    integers(rounds);
    floats(rounds);
    strings_and_files();
    if (!setjmp(escape))
        descend(20);
    for (int letter = getchar(); letter != EOF; letter = getchar())
        putchar(letter);
    return EXIT_STATUS;
}
