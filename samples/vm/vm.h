/* A small virtual machine that tells guestprof all it does. Its functions take and give one number,
 * and are compiled to the target's own machine code before they run. */
#pragma once

#include <guestprof/guest.h>

/* On ia32 the number travels in eax. */
#ifdef __i386__
#define VM_CALL __attribute__((regparm(1)))
#else
#define VM_CALL
#endif

typedef VM_CALL uint32_t code_type(uint32_t value);

/* Generated code calls through `entry`, so code can move without its callers knowing. */
struct function {
    code_type *entry;
    size_t size;
    const char *name;
};

/* ---- compiler.c ---- */

/* A function runs its body `rounds` times. A stub runs it once, calls nothing and has no frame. */
struct step {
    enum { END, ADD, CALL } operation;
    uint8_t amount;
    const struct function *callee;
};

void compile(struct function *function, unsigned line, uint16_t rounds, const struct step *body);
void compile_stub(struct function *stub, unsigned line, const struct step *body);

/* ---- code_space.c ---- */

/* Copies code in, collecting first if the space is full. No generated code may be running. */
void install(struct function *function, const void *code, size_t size);
/* The function's code is garbage from now on. */
void release(struct function *function);

/* ---- arrays.c ---- */

/* Appends to the current array, whose elements get more general as they need to. */
VM_CALL uint32_t store(uint32_t value);
void new_array(void);

/* ---- The target's emit_*.c. Each writes at `at` and returns the end. ---- */

uint8_t *emit_enter(uint8_t *at, uint16_t rounds);
uint8_t *emit_add(uint8_t *at, uint8_t amount);
uint8_t *emit_call(uint8_t *at, code_type *const *entry);
/* Goes back to `top` until the rounds are done, then returns. */
uint8_t *emit_repeat_and_leave(uint8_t *at, const uint8_t *top);
uint8_t *emit_stub_return(uint8_t *at);

static inline uint8_t *put_word(uint8_t *at, uint32_t word)
{
    __builtin_memcpy(at, &word, sizeof word);
    return at + sizeof word;
}
