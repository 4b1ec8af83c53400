/* The registers that every Cortex-M has, and the handlers that startup.c puts in its table. */
#pragma once

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define DWT_CONTROL REGISTER(0xe0001000)
#define DWT_CYCLES REGISTER(0xe0001004)
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define SYSTICK_VALUE REGISTER(0xe000e018)
#define NVIC_ENABLE REGISTER(0xe000e100)
#define NVIC_PEND REGISTER(0xe000e200)
#define NVIC_PRIORITIES REGISTER(0xe000e400)
#define ICSR REGISTER(0xe000ed04)
#define SYSTEM_PRIORITIES REGISTER(0xe000ed20)
#define CPACR REGISTER(0xe000ed88)

enum { SYSTICK_RUN = 5, SYSTICK_INTERRUPT = 2, SYSTICK_COUNTED = 1 << 16, PEND_PENDSV = 1 << 28 };

void reset_handler(void);
void svc_handler(void);
void pendsv_handler(void);
void systick_handler(void);
void irq0_handler(void);
void irq1_handler(void);

static inline void barrier(void)
{
    __asm__ volatile("dsb\n isb" ::: "memory");
}

static inline void start_systick(uint32_t period, uint32_t control)
{
    SYSTICK_RELOAD = period - 1;
    SYSTICK_VALUE = 0;
    SYSTICK_CONTROL = control;
}
