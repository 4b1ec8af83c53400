/* The least a glibc program does: its profile is all start-up. */
#include <stdio.h>

int main(void)
{
    puts("Hello, world");
    return 0;
}
