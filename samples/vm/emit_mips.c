/* The number is in $a0, but for a result in $v0, and the rounds left in $s0. */
#ifdef __mips__
#include "vm.h"

uint8_t *emit_enter(uint8_t *at, uint16_t rounds)
{
    at = put_word(at, 0x27bdffe8);            /* addiu $sp, $sp, -24 */
    at = put_word(at, 0xafbf0014);            /* sw $ra, 20($sp) */
    at = put_word(at, 0xafb00010);            /* sw $s0, 16($sp) */
    return put_word(at, 0x34100000 | rounds); /* li $s0, rounds */
}

uint8_t *emit_add(uint8_t *at, uint8_t amount)
{
    return put_word(at, 0x24840000 | amount); /* addiu $a0, $a0, amount */
}

uint8_t *emit_call(uint8_t *at, code_type *const *entry)
{
    uintptr_t address = (uintptr_t)entry;
    at = put_word(at, 0x3c190000 | (address + 0x8000) >> 16); /* lui $t9, %hi(entry) */
    at = put_word(at, 0x8f390000 | (address & 0xffff));       /* lw $t9, %lo(entry)($t9) */
    at = put_word(at, 0x0320f809);                            /* jalr $t9 */
    at = put_word(at, 0x00000000);                            /* nop */
    return put_word(at, 0x00402025);                          /* move $a0, $v0 */
}

uint8_t *emit_repeat_and_leave(uint8_t *at, const uint8_t *top)
{
    at = put_word(at, 0x2610ffff);                                 /* addiu $s0, $s0, -1 */
    at = put_word(at, 0x16000000 | ((top - at - 4) / 4 & 0xffff)); /* bnez $s0, top */
    at = put_word(at, 0x00000000);                                 /* nop */
    at = put_word(at, 0x8fbf0014);                                 /* lw $ra, 20($sp) */
    at = put_word(at, 0x8fb00010);                                 /* lw $s0, 16($sp) */
    at = put_word(at, 0x27bd0018);                                 /* addiu $sp, $sp, 24 */
    return emit_stub_return(at);
}

uint8_t *emit_stub_return(uint8_t *at)
{
    at = put_word(at, 0x03e00008);   /* jr $ra */
    return put_word(at, 0x00801025); /* move $v0, $a0 */
}
#endif
