/* A32, even if the VM itself is Thumb. The number is in r0 and the rounds left in r4. */
#ifdef __arm__
#include "vm.h"

static uint32_t halfword(uint32_t value)
{
    return (value & 0xf000) << 4 | (value & 0xfff);
}

uint8_t *emit_enter(uint8_t *at, uint16_t rounds)
{
    at = put_word(at, 0xe92d4010);                      /* push {r4, lr} */
    return put_word(at, 0xe3004000 | halfword(rounds)); /* movw r4, #rounds */
}

uint8_t *emit_add(uint8_t *at, uint8_t amount)
{
    return put_word(at, 0xe2800000 | amount); /* add r0, r0, #amount */
}

uint8_t *emit_call(uint8_t *at, code_type *const *entry)
{
    at = put_word(at, 0xe300c000 | halfword((uintptr_t)entry));       /* movw ip, ... */
    at = put_word(at, 0xe340c000 | halfword((uintptr_t)entry >> 16)); /* movt ip, ... */
    at = put_word(at, 0xe59cc000);                                    /* ldr ip, [ip] */
    return put_word(at, 0xe12fff3c);                                  /* blx ip */
}

uint8_t *emit_repeat_and_leave(uint8_t *at, const uint8_t *top)
{
    at = put_word(at, 0xe2544001);                                   /* subs r4, r4, #1 */
    at = put_word(at, 0x1a000000 | ((top - at - 8) / 4 & 0xffffff)); /* bne top */
    return put_word(at, 0xe8bd8010);                                 /* pop {r4, pc} */
}

uint8_t *emit_stub_return(uint8_t *at)
{
    return put_word(at, 0xe12fff1e); /* bx lr */
}
#endif
