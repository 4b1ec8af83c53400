/* Unicorn ends a block at the end of a page, and translated code does not. Here that falls just
 * before the prologue which takes the stack to its peak. */
enum { ROUNDS = 100000, FRAME = 20000 };

__attribute__((noinline, aligned(4096), patchable_function_entry(1026, 1022))) static void
deepest(void)
{
    volatile char frame[FRAME];
    frame[0] = 1;
    frame[1] = frame[0];
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++)
        deepest();
}
