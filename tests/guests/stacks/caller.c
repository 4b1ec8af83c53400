#include "stacks.h"

void relay(void (*callback)(void));

DISTINCT static void callback(void)
{
    SPIN(50);
}

int main(void)
{
    for (int round = 0; round < 200; round++)
        relay(callback);
    return 0;
}
