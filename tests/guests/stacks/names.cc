// Names of several kinds, and calls that are inlined.
#include "stacks.h"

namespace outer
{
template <typename Number> struct Box {
    __attribute__((always_inline)) static void innermost(Number steps)
    {
        SPIN(steps);
    }

    __attribute__((always_inline)) static void between(Number steps)
    {
        innermost(steps);
    }

    DISTINCT static void method(Number steps)
    {
        between(steps);
    }
};
} // namespace outer

DISTINCT void old_rust(int steps) __asm__("_ZN4core3fmt5write17h0123456789abcdefE");
DISTINCT void new_rust(int steps) __asm__("_RNvNtCs1234_7mycrate3foo3bar");

void old_rust(int steps)
{
    SPIN(steps);
}

void new_rust(int steps)
{
    SPIN(steps);
}

extern "C" {
DISTINCT void __internal_name(int steps) // NOLINT(bugprone-reserved-identifier)
{
    SPIN(steps);
}
void public_name(int steps) __attribute__((weak, alias("__internal_name")));
}

int main(int argc, char **)
{
    outer::Box<int>::method(2000 * argc);
    old_rust(2000 * argc);
    new_rust(2000 * argc);
    public_name(2000 * argc);
    return 0;
}
