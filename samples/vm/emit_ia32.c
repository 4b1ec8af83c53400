/* The number is in eax and the rounds left in esi. */
#ifdef __i386__
#include "vm.h"

#define PUT(at, bytes)                                                                             \
    ((uint8_t *)__builtin_memcpy(at, bytes, sizeof(bytes) - 1) + sizeof(bytes) - 1)

uint8_t *emit_enter(uint8_t *at, uint16_t rounds)
{
    at = PUT(at, "\x55");                     /* push ebp */
    at = PUT(at, "\x89\xe5");                 /* mov ebp, esp */
    at = PUT(at, "\x56\x56");                 /* push esi, twice to align the stack */
    return put_word(PUT(at, "\xbe"), rounds); /* mov esi, rounds */
}

uint8_t *emit_add(uint8_t *at, uint8_t amount)
{
    return put_word(PUT(at, "\x05"), amount); /* add eax, amount */
}

uint8_t *emit_call(uint8_t *at, code_type *const *entry)
{
    return put_word(PUT(at, "\xff\x15"), (uintptr_t)entry); /* call [entry] */
}

uint8_t *emit_repeat_and_leave(uint8_t *at, const uint8_t *top)
{
    at = PUT(at, "\x4e\x0f\x85"); /* dec esi; jnz top */
    at = put_word(at, top - (at + sizeof(uint32_t)));
    return emit_stub_return(PUT(at, "\x5e\x5e\x5d")); /* pop esi, twice; pop ebp */
}

uint8_t *emit_stub_return(uint8_t *at)
{
    return PUT(at, "\xc3"); /* ret */
}
#endif
