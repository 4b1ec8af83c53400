/* An ordinary C program, for newlib or picolibc with semihosting:
 *
 *     arm-none-eabi-gcc -O2 -g --specs=rdimon.specs primes.c -o primes
 *     guestprof record primes 5000
 */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static int sieve(char *composite, int limit)
{
    int count = 0;
    for (int n = 2; n < limit; n++) {
        if (composite[n])
            continue;
        count++;
        for (int multiple = 2 * n; multiple < limit; multiple += n)
            composite[multiple] = 1;
    }
    return count;
}

int main(int argc, char **argv)
{
    int limit = argc > 1 ? (int)strtol(argv[argc - 1], NULL, 10) : 0;
    limit = limit > 0 ? limit : 1000;
    char *composite = calloc(limit, 1);
    if (!composite)
        return 1;
    int count = sieve(composite, limit);
    printf("%d primes below %d, or %.2f%%\n", count, limit, 100.0 * count / limit);
    free(composite);
    return 0;
}
