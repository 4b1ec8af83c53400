// Throws through a frame that has something to destroy.
#include "stacks.h"

extern "C" {
DISTINCT static void thrower(int value)
{
    if (value)
        throw value;
}

DISTINCT static void cleaner(int value)
{
    const struct Guard {
        __attribute__((always_inline, nodebug)) ~Guard()
        {
            KEEP_FRAME();
        }
    } guard;
    thrower(value);
}

DISTINCT static int catcher(int value)
{
    try {
        cleaner(value);
    } catch (int caught) {
        return caught - value;
    }
    return 1;
}
}

int main(int argc, char **)
{
    const int status = catcher(argc);
    KEEP_FRAME();
    return status;
}
