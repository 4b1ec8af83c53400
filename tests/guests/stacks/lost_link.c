/* On ARM, clang saves no return address in a function that cannot return. */
#include "stacks.h"

#include <stdlib.h>

DISTINCT static void leaf(void)
{
    SPIN(100);
}

DISTINCT static void relay(void)
{
    leaf();
    KEEP_FRAME();
}

DISTINCT _Noreturn static void forgetful(void)
{
    relay();
    SPIN(100);
    _Exit(0);
}

int main(void)
{
    forgetful();
}
