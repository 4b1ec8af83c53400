/* The number is in w0 and the rounds left in w19. */
#ifdef __aarch64__
#include "vm.h"

uint8_t *emit_enter(uint8_t *at, uint16_t rounds)
{
    at = put_word(at, 0xa9be7bfd);                 /* stp x29, x30, [sp, #-32]! */
    at = put_word(at, 0x910003fd);                 /* mov x29, sp */
    at = put_word(at, 0xf9000bf3);                 /* str x19, [sp, #16] */
    return put_word(at, 0x52800013 | rounds << 5); /* mov w19, #rounds */
}

uint8_t *emit_add(uint8_t *at, uint8_t amount)
{
    return put_word(at, 0x11000000 | amount << 10); /* add w0, w0, #amount */
}

uint8_t *emit_call(uint8_t *at, code_type *const *entry)
{
    uintptr_t address = (uintptr_t)entry;
    at = put_word(at, 0xd2800010 | (address & 0xffff) << 5);       /* movz x16, ... */
    at = put_word(at, 0xf2a00010 | (address >> 16 & 0xffff) << 5); /* movk x16, ..., lsl #16 */
    at = put_word(at, 0xf2c00010 | (address >> 32 & 0xffff) << 5); /* movk x16, ..., lsl #32 */
    at = put_word(at, 0xf9400210);                                 /* ldr x16, [x16] */
    return put_word(at, 0xd63f0200);                               /* blr x16 */
}

uint8_t *emit_repeat_and_leave(uint8_t *at, const uint8_t *top)
{
    at = put_word(at, 0x51000673);                                   /* sub w19, w19, #1 */
    at = put_word(at, 0x35000013 | ((top - at) / 4 & 0x7ffff) << 5); /* cbnz w19, top */
    at = put_word(at, 0xf9400bf3);                                   /* ldr x19, [sp, #16] */
    at = put_word(at, 0xa8c27bfd);                                   /* ldp x29, x30, [sp], #32 */
    return emit_stub_return(at);
}

uint8_t *emit_stub_return(uint8_t *at)
{
    return put_word(at, 0xd65f03c0); /* ret */
}
#endif
