/* The clocks of a Cortex-M count instructions, and devices are what the options say. */
#include "../../../samples/bare/cortex_m.h"

#include <stdio.h>

#ifndef POLLS
#define POLLS 1000
#endif

#define STATUS REGISTER(0x40001000)
#define CONSOLE (*(volatile uint8_t *)0x40001004)

void systick_handler(void)
{
    SYSTICK_CONTROL = 0;
}

/* The difference between two reads with seven instructions between them. */
static unsigned measure(const volatile uint32_t *counter)
{
    unsigned before, after;
    __asm__ volatile("ldr %0, [%2]\n .rept 7\n nop\n .endr\n ldr %1, [%2]"
                     : "=&r"(before), "=r"(after)
                     : "r"(counter));
    return after - before;
}

__attribute__((noinline)) static void send(char character)
{
    while (!(STATUS & 0x80))
        continue;
    STATUS = 0;
    CONSOLE = character;
}

int main(void)
{
    DWT_CONTROL |= 1;
    start_systick(1 << 24, SYSTICK_RUN);
    printf("%d %d\n", measure(&DWT_CYCLES), measure(&SYSTICK_VALUE));
    start_systick(10000000, SYSTICK_RUN | SYSTICK_INTERRUPT);
    DWT_CYCLES = 0;
    __asm__ volatile("wfi");
    printf("slept %u\n", (unsigned)(DWT_CYCLES + 500) / 1000);
    fflush(stdout);
    for (int i = 0; i < POLLS; i++)
        (void)DWT_CYCLES;
    for (const char *text = "sent\n"; *text; text++)
        send(*text);
    for (;;)
        __asm__ volatile("wfi");
}
