/* For guests that tell guestprof what it cannot see: the code they generate, what their VM is busy
 * with, and how their objects change. Include it and call it; there is nothing to link but libc.
 *
 * A report is a prctl() with an option that Linux does not have. On real hardware or under
 * qemu-user the first one fails, errno is put back, and the rest of that source file's cost a test
 * each. Outside Linux, or with GP_GUEST_OFF defined, they compile to nothing.
 *
 * Texts are copied, may be NULL, and are cut at 4,095 bytes. A Thumb code address has bit 0 set. */
#ifndef GUESTPROF_GUEST_H
#define GUESTPROF_GUEST_H

#include <stddef.h>
#include <stdint.h>

/* In the order of gp_vm_state. */
enum gp_guest_state {
    GP_GUEST_RUNNING,
    GP_GUEST_GC, /* no stacks are taken meanwhile */
    GP_GUEST_COMPILER,
    GP_GUEST_EXTERNAL,
    GP_GUEST_IDLE,
    GP_GUEST_OTHER
};

/* ---- The protocol: prctl(GP_GUEST_OPTION, verb, words, 0, 0), where `words` points at an array of
 * GP_GUEST_WORDS longs in the reporting function's frame. They are the arguments below, in order.
 */

enum { GP_GUEST_OPTION = 0x47505246 /* "GPRF" */, GP_GUEST_WORDS = 6 };

enum gp_guest_verb {
    GP_GUEST_CODE_CREATED = 1,
    GP_GUEST_CODE_MOVED,
    GP_GUEST_CODE_DELETED,
    GP_GUEST_CODE_ALIAS,
    GP_GUEST_SET_STATE,
    GP_GUEST_REGION_START,
    GP_GUEST_REGION_STOP,
    GP_GUEST_BACKTRACE,
    GP_GUEST_TRANSITION
};

#define GP_GUEST_INLINE static __inline__ __attribute__((always_inline, unused))

#if defined(__linux__) && !defined(GP_GUEST_OFF)
#include <errno.h>
#include <sys/prctl.h>

GP_GUEST_INLINE int gp_guest_send(enum gp_guest_verb verb, const uintptr_t *words)
{
    static int nobody_listens;
    int saved, answer;
    if (__atomic_load_n(&nobody_listens, __ATOMIC_RELAXED))
        return 0;
    saved = errno;
    answer = prctl(GP_GUEST_OPTION, (unsigned long)verb, words, 0UL, 0UL);
    errno = saved;
    if (answer >= 0)
        return answer;
    __atomic_store_n(&nobody_listens, 1, __ATOMIC_RELAXED);
    return 0;
}
#else
GP_GUEST_INLINE int gp_guest_send(enum gp_guest_verb verb, const uintptr_t *words)
{
    (void)verb, (void)words;
    return 0;
}
#endif

/* ---- Generated code ------------------------------------------------------------------------ */

/* Call once the code is written. `kind` is in your own words, such as "baseline" or "stub". Any
 * code that it overlaps is taken to be gone. */
GP_GUEST_INLINE void gp_guest_code_created(const void *code, size_t size, const char *kind,
                                           const char *name, const char *source, unsigned line)
{
    const uintptr_t words[GP_GUEST_WORDS] = {
        (uintptr_t)code, size, (uintptr_t)kind, (uintptr_t)name, (uintptr_t)source, line};
    gp_guest_send(GP_GUEST_CODE_CREATED, words);
}

/* These two take the start of some code, or of an alias. */
GP_GUEST_INLINE void gp_guest_code_moved(const void *from, const void *to)
{
    const uintptr_t words[GP_GUEST_WORDS] = {(uintptr_t)from, (uintptr_t)to};
    gp_guest_send(GP_GUEST_CODE_MOVED, words);
}

GP_GUEST_INLINE void gp_guest_code_deleted(const void *code)
{
    const uintptr_t words[GP_GUEST_WORDS] = {(uintptr_t)code};
    gp_guest_send(GP_GUEST_CODE_DELETED, words);
}

/* A function object, or an entry trampoline, goes by the name of its code from now on. */
GP_GUEST_INLINE void gp_guest_code_alias(const void *object, size_t size, const void *code)
{
    const uintptr_t words[GP_GUEST_WORDS] = {(uintptr_t)object, size, (uintptr_t)code};
    gp_guest_send(GP_GUEST_CODE_ALIAS, words);
}

/* ---- States and regions -------------------------------------------------------------------- */

/* For the calling thread. Returns the state before, to be put back afterwards. */
GP_GUEST_INLINE enum gp_guest_state gp_guest_set_state(enum gp_guest_state state)
{
    const uintptr_t words[GP_GUEST_WORDS] = {(uintptr_t)state};
    return (enum gp_guest_state)gp_guest_send(GP_GUEST_SET_STATE, words);
}

/* `record --region NAME` counts only what the calling thread does between these. They may nest. */
GP_GUEST_INLINE void gp_guest_region_start(const char *name)
{
    const uintptr_t words[GP_GUEST_WORDS] = {(uintptr_t)name};
    gp_guest_send(GP_GUEST_REGION_START, words);
}

GP_GUEST_INLINE void gp_guest_region_stop(const char *name)
{
    const uintptr_t words[GP_GUEST_WORDS] = {(uintptr_t)name};
    gp_guest_send(GP_GUEST_REGION_STOP, words);
}

/* ---- For `verify` and `trace` -------------------------------------------------------------- */

/* A backtrace for `verify` to judge: the calling function's return address, then its caller's, and
 * so on. From glibc's backtrace(), leave out the first. */
GP_GUEST_INLINE void gp_guest_backtrace(void *const *return_addresses, size_t count)
{
    const uintptr_t words[GP_GUEST_WORDS] = {(uintptr_t)return_addresses, count};
    gp_guest_send(GP_GUEST_BACKTRACE, words);
}

/* An object has changed its kind, and perhaps its storage. `trace --transitions` prints it. */
GP_GUEST_INLINE void gp_guest_transition(const void *object, const char *old_kind,
                                         const void *old_storage, const char *new_kind,
                                         const void *new_storage)
{
    const uintptr_t words[GP_GUEST_WORDS] = {(uintptr_t)object, (uintptr_t)old_kind,
                                             (uintptr_t)old_storage, (uintptr_t)new_kind,
                                             (uintptr_t)new_storage};
    gp_guest_send(GP_GUEST_TRANSITION, words);
}

#endif
