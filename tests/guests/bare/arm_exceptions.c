/* Cortex-M's exceptions, told as a story that qemu-system-arm must tell too. */
#include "../../../samples/bare/cortex_m.h"

#include <stdio.h>
#include <stdlib.h>

#define READ(name)                                                                                 \
    ({                                                                                             \
        uint32_t value;                                                                            \
        __asm__ volatile("mrs %0, " #name : "=r"(value));                                          \
        value;                                                                                     \
    })
#define WRITE(name, value) __asm__ volatile("msr " #name ", %0\n isb" ::"r"(value) : "memory")

static char story[64];
static volatile unsigned told, ticks, sink;
static uint64_t process_stack[512];
static uint32_t svc_return;

static void tell(char event)
{
    story[told++] = event;
}

static void pend(unsigned irq)
{
    NVIC_PEND = 1 << irq;
    barrier();
}

static void end_chapter(const char *title)
{
    printf("%s: %.*s\n", title, (int)told, story);
    told = 0;
}

void irq0_handler(void)
{
    tell('(');
    pend(1);
    tell(')');
}

void irq1_handler(void)
{
    tell((char)('a' + READ(ipsr)));
}

void systick_handler(void)
{
    ticks++;
}

__attribute__((noinline)) static void serve(void)
{
    for (int i = 0; i < 500; i++)
        sink += i;
}

void svc_handler(void)
{
    svc_return = (uintptr_t)__builtin_return_address(0);
    serve();
    tell('s');
}

__attribute__((noinline)) static void ask_supervisor(void)
{
    __asm__ volatile("svc 1" ::: "memory");
    printf("svc returned by %x, control is %x\n", (unsigned)svc_return & 0x1f,
           (unsigned)READ(control) & 3);
}

__attribute__((noinline, section(".ramfunc"))) static unsigned in_ram(unsigned value)
{
    return value * sink;
}

static void show_priorities(void)
{
    NVIC_PRIORITIES = 0x4080;
    pend(0);
    tell('.');
    NVIC_ENABLE = 3;
    barrier();
    end_chapter("nested");
    NVIC_PRIORITIES = 0x8040;
    pend(0);
    end_chapter("chained");
    __asm__ volatile("cpsid i" ::: "memory");
    pend(1);
    __asm__ volatile("wfi");
    tell('.');
    __asm__ volatile("cpsie i\n isb" ::: "memory");
    end_chapter("primask");
#if __ARM_ARCH >= 7
    WRITE(basepri, 0x80);
    pend(0);
    tell('.');
    WRITE(basepri, 0);
    end_chapter("basepri");
#endif
}

static void show_systick(void)
{
    start_systick(1000, SYSTICK_RUN);
    while (!(SYSTICK_CONTROL & SYSTICK_COUNTED))
        continue;
    start_systick(100000, SYSTICK_RUN | SYSTICK_INTERRUPT);
    while (ticks < 3)
        __asm__ volatile("wfi");
    SYSTICK_CONTROL = 0;
    puts("three ticks");
}

__attribute__((noinline, noreturn)) static void thread(void)
{
    ask_supervisor();
    WRITE(control, 3);
    ask_supervisor();
    WRITE(control, 2); /* refused, now that it has no privilege */
    ask_supervisor();
    end_chapter("calls");
    exit(3);
}

/* It must stay out of the image, and its debug entries, left at address 0, out of the way. */
void discarded(int count)
{
    volatile char large[300];
    for (int i = 0; i < count; i++)
        printf("%d %d %d %d %d", large[i] = (char)i, rand(), rand(), rand(), rand());
}

int main(void)
{
    show_priorities();
    show_systick();
    ask_supervisor();
    printf("from RAM: %u\n", in_ram(3));
#ifdef __ARM_FP
    volatile float x = 2.5F, y = -1;
    printf("%d\n", (int)(__builtin_fmaxf(x, y) * __builtin_floorf(x)));
    ask_supervisor();
#endif
    WRITE(psp, process_stack + sizeof process_stack / sizeof *process_stack);
    __asm__ volatile("msr control, %0\n isb\n blx %1" ::"l"(2), "l"(thread));
}
