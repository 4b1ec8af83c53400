/* C++ exceptions, through destructors, recursion and a rethrow. */
extern "C" {
#include "mark.h"
}

namespace
{
constexpr int rounds = 3, depth = 2;
}

class Guard
{
    const char *stack;

  public:
    explicit Guard(const char *stated) : stack(stated)
    {
    }
    __attribute__((always_inline)) ~Guard()
    {
        MARK(stack);
    }
};

extern "C" APART void thrower(int level, long, long, long, long, long, long, long, long)
{
    static const char *const stacks[] = {"main;relay;thrower;thrower;thrower",
                                         "main;relay;thrower;thrower", "main;relay;thrower"};
    const Guard guard{stacks[level]};
    if (level == 0)
        throw level;
    thrower(level - 1, 1, 2, 3, 4, 5, 6, 7, sink);
}

extern "C" APART void relay()
{
    try {
        thrower(depth, 1, 2, 3, 4, 5, 6, 7, 8);
    } catch (int) {
        MARK("main;relay");
        throw;
    }
}

int main()
{
    for (int i = 0; i < rounds; i++) {
        try {
            relay();
        } catch (...) {
            MARK("main");
        }
    }
}
