/* Functions for tests/embedder to call, to stand in for, and to sample. */
#include <guestprof/guest.h>
#include <stdlib.h>

// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): gcc builds this guest
#define FUNCTION __attribute__((noipa, used))

/* The host stands in for these two. */
FUNCTION void ready(void)
{
    abort();
}

FUNCTION double scale(int times, double value)
{
    return -times * value;
}

FUNCTION long long weigh(int a, long long b, int c, int d, long long e, int f)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f;
}

FUNCTION float blend(float a, double b, int c, float d)
{
    return (float)(a + 10 * b + 100 * c + 1000 * d);
}

FUNCTION int length(const char *text)
{
    return (int)__builtin_strlen(text);
}

FUNCTION unsigned spin(unsigned rounds)
{
    unsigned state = 1;
    while (rounds--)
        state = state * 31 + rounds;
    return state;
}

FUNCTION unsigned light(unsigned rounds)
{
    return spin(rounds) + 1;
}

FUNCTION unsigned heavy(unsigned rounds)
{
    return spin(3 * rounds) + 1;
}

FUNCTION unsigned both(unsigned rounds)
{
    return light(rounds) + heavy(rounds);
}

FUNCTION double use_scale(int times)
{
    return scale(times, 0.25) + scale(times, 1);
}

FUNCTION double use_pointer(double (*function)(int, double))
{
    return function(6, 7) + 0.5;
}

FUNCTION unsigned in_state(enum gp_guest_state state, unsigned rounds)
{
    enum gp_guest_state before = gp_guest_set_state(state);
    unsigned result = spin(rounds);
    gp_guest_set_state(before);
    return result;
}

FUNCTION void leave(int status)
{
    exit(status);
}

int main(void)
{
    ready();
    return (int)use_scale(8);
}
