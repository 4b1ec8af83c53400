/* Two tasks that SysTick and PendSV switch between, on a Cortex-M4F:
 *
 *     arm-none-eabi-gcc -O2 -g -mcpu=cortex-m4 -mfloat-abi=hard -T mps2.ld --specs=rdimon.specs \
 *         startup.c scheduler.c -o scheduler
 *     guestprof record scheduler
 *
 * Both use the floating-point unit, so a switch that lost a register would change what they print.
 */
#include "cortex_m.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef ROUNDS
#define ROUNDS 20000
#endif

enum { TASKS = 2, STACK_WORDS = 256, TICK = 1000 };

/* As pendsv_handler() leaves it, on top of the CPU's own frame. */
struct context {
    uint32_t r4_to_r11[8], exception_return;
    uint32_t r0_to_r3[4], r12, lr, pc, xpsr;
};

static uint64_t stacks[TASKS][STACK_WORDS];
static struct context *saved[TASKS];
static volatile bool finished[TASKS];
static volatile float results[TASKS];
static volatile unsigned switches;
static int current = -1;

__attribute__((noinline)) static float leibniz_term(int n)
{
    return (n % 2 ? -4.0F : 4.0F) / (float)(2 * n + 1);
}

__attribute__((noinline)) static float basel_term(int n)
{
    return 6.0F / ((float)n * (float)n);
}

/* The supervisor call that ends a task. */
__attribute__((noinline, noreturn)) static void finish(float result)
{
    results[current] = result;
    for (;;)
        __asm__ volatile("svc 0" ::: "memory");
}

static void leibniz_task(void)
{
    float sum = 0;
    for (int n = 0; n < ROUNDS; n++)
        sum += leibniz_term(n);
    finish(sum);
}

static void basel_task(void)
{
    float sum = 0;
    for (int n = 3 * ROUNDS; n > 0; n--)
        sum += basel_term(n);
    finish(sum);
}

__attribute__((noinline)) static void report(void)
{
    printf("pi is about %.4f, and its square %.4f\n", results[0], results[1]);
    puts(switches > TASKS + 1 ? "the tasks took turns" : "the tasks ran one after the other");
    exit(0);
}

void svc_handler(void)
{
    finished[current] = true;
    if (finished[0] && finished[1])
        report();
    ICSR = PEND_PENDSV;
}

void systick_handler(void)
{
    ICSR = PEND_PENDSV;
}

__attribute__((used, noinline)) static struct context *choose_task(struct context *old)
{
    if (current >= 0)
        saved[current] = old;
    int next = (current + 1) % TASKS;
    if (!finished[next]) {
        current = next;
        switches++;
    }
    return saved[current];
}

/* Bit 4 of the return value is clear if the task has used floating point. */
__attribute__((naked)) void pendsv_handler(void)
{
    __asm__("mrs r0, psp\n"
            "tst lr, #16\n it eq\n vstmdbeq r0!, {s16-s31}\n"
            "stmdb r0!, {r4-r11, lr}\n"
            "bl choose_task\n"
            "ldmia r0!, {r4-r11, lr}\n"
            "tst lr, #16\n it eq\n vldmiaeq r0!, {s16-s31}\n"
            "msr psp, r0\n"
            "bx lr");
}

static void create_task(int index, void (*task)(void))
{
    const uint32_t to_thread_on_psp = 0xfffffffd, thumb_state = 1 << 24;
    saved[index] = (struct context *)(stacks[index] + STACK_WORDS) - 1;
    *saved[index] = (struct context){
        .exception_return = to_thread_on_psp, .pc = (uintptr_t)task & ~1, .xpsr = thumb_state};
}

int main(void)
{
    static uint64_t discarded[STACK_WORDS]; /* where the first switch saves main's registers */
    create_task(0, leibniz_task);
    create_task(1, basel_task);
    __asm__ volatile("msr psp, %0" ::"r"(discarded + STACK_WORDS));
    SYSTEM_PRIORITIES = 0xff << 16; /* PendSV waits for every other handler */
    start_systick(TICK, SYSTICK_RUN | SYSTICK_INTERRUPT);
    for (;;)
        __asm__ volatile("wfi");
}
