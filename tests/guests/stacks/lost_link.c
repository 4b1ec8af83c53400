/* On ARM, clang saves no return address in a function that cannot return. */
#include "stacks.h"

#include <stdlib.h>

/* Or clang would merge two calls into one. */
#define AS_WRITTEN DISTINCT __attribute__((optnone))

DISTINCT static void leaf(void)
{
    SPIN(100);
}

DISTINCT static void relay(void)
{
    leaf();
    KEEP_FRAME();
}

DISTINCT _Noreturn static void forgetful(int status)
{
    relay();
    SPIN(100);
    _Exit(status);
}

/* Nor does it in one whose only calls cannot return. */
DISTINCT static void returns(void)
{
    KEEP_FRAME();
}

AS_WRITTEN static void from_one_place(int count)
{
    returns();
    if (count == 1)
        forgetful(count - 1);
}

AS_WRITTEN static void from_two_places(int count)
{
    returns();
    if (count == 2)
        forgetful(count - 2);
    if (count == 3)
        forgetful(count - 3);
}

int main(int argc, char **argv)
{
    (void)argv;
    from_one_place(argc);
    from_two_places(argc);
    return 1;
}
