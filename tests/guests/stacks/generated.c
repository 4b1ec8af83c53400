/* Writes one function into memory and runs it, then writes another over it with a larger frame.
 * Each calls its argument. */
#include "stacks.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__i386__)
/* sub $n, %esp; call *n+4(%esp); add $n, %esp; ret */
typedef uint8_t unit;
#define CODE(n) 0x83, 0xec, (n) + 12, 0xff, 0x54, 0x24, (n) + 16, 0x83, 0xc4, (n) + 12, 0xc3
#elif defined(__arm__)
/* push {r4, lr}; sub sp, #n; blx r0; add sp, #n; pop {r4, pc} */
typedef uint32_t unit;
#define CODE(n) 0xe92d4010, 0xe24dd000 | (n), 0xe12fff30, 0xe28dd000 | (n), 0xe8bd8010
#elif defined(__aarch64__)
/* sub sp, #n; str x30, [sp]; blr x0; ldr x30, [sp]; add sp, #n; ret */
typedef uint32_t unit;
#define CODE(n)                                                                                    \
    0xd10003ff | (n) << 10, 0xf90003fe, 0xd63f0000, 0xf94003fe, 0x910003ff | (n) << 10, 0xd65f03c0
#else
/* addiu sp, -n; sw ra, 20(sp); move t9, a0; jalr t9; nop; lw ra, 20(sp); jr ra; addiu sp, n */
typedef uint32_t unit;
#define CODE(n)                                                                                    \
    0x27be0000 - (n), 0xafbf0014, 0x0080c825, 0x0320f809, 0, 0x8fbf0014, 0x03e00008,               \
        0x27bd0000 | (n)
#endif

DISTINCT static void callback(void)
{
    SPIN(2000);
}

DISTINCT static void run(char *page, const unit *code, size_t size)
{
    memcpy(page, code, size);
    __builtin___clear_cache(page, page + size);
    ((void (*)(void (*)(void)))page)(callback);
    KEEP_FRAME();
}

int main(void)
{
    static const unit small[] = {CODE(32)}, large[] = {CODE(96)};
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run(page, small, sizeof small);
    run(page, large, sizeof large);
    run(page, small, sizeof small);
    return 0;
}
