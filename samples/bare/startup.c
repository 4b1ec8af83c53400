/* A vector table, and a reset handler that copies the data to RAM and goes on to newlib's start-up
 * code. Link with -T mps2.ld --specs=rdimon.specs. */
#include "cortex_m.h"

extern uint32_t data_start[], data_end[], data_in_flash[], stack_top[] __asm__("__stack");
__attribute__((noreturn)) void start_newlib(void) __asm__("_start");

static void unexpected(void)
{
    __builtin_trap();
}

#define OPTIONAL __attribute__((weak, alias("unexpected")))
OPTIONAL void svc_handler(void);
OPTIONAL void pendsv_handler(void);
OPTIONAL void systick_handler(void);
OPTIONAL void irq0_handler(void);
OPTIONAL void irq1_handler(void);

__attribute__((used, section(".vectors"))) static const void *const vectors[] = {
    stack_top,       reset_handler,      unexpected,
    unexpected,      [11] = svc_handler, [14] = pendsv_handler,
    systick_handler, irq0_handler,       irq1_handler};

void reset_handler(void)
{
#ifdef __ARM_FP
    CPACR |= 0xf << 20;
    barrier();
#endif
    for (int i = 0; data_start + i != data_end; i++)
        data_start[i] = data_in_flash[i];
    start_newlib();
}
