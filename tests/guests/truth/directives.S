/* A function with hand-written unwind directives. Each macro makes one of them wrong:
 *   FORGET_ADJUST   from `deeper` until `back`, the CFA
 *   WRONG_SLOT      from `saved` until `restored`, a callee-saved register
 *   FORGET_SAVE     the same, from `changed` on
 */
#if defined(__i386__)
#define KEPT %esi
#define PUSHED 4
#define MOVE_SP(bytes) add $(bytes), %esp
#define STORE(reg, offset) mov reg, offset(%esp)
#define LOAD(reg, offset) mov offset(%esp), reg
#define CHANGE(reg) not reg
#define RETURN ret
#elif defined(__aarch64__)
#define KEPT x19
#define LINK x30
#define MOVE_SP(bytes) add sp, sp, bytes
#define STORE(reg, offset) str reg, [sp, offset]
#define LOAD(reg, offset) ldr reg, [sp, offset]
#define CHANGE(reg) mvn reg, reg
#define RETURN ret
#elif defined(__arm__)
    .syntax unified
    .cfi_sections .debug_frame
#ifdef __thumb__
    .thumb
#endif
#define KEPT r5
#define LINK lr
#define MOVE_SP(bytes) add sp, sp, $(bytes)
#define STORE(reg, offset) str reg, [sp, $(offset)]
#define LOAD(reg, offset) ldr reg, [sp, $(offset)]
#define CHANGE(reg) mvn reg, reg
#define RETURN bx lr
#else
    .set noreorder
#define KEPT $17
#define LINK $31
#define MOVE_SP(bytes) addiu $sp, $sp, bytes
#define STORE(reg, offset) sw reg, offset($sp)
#define LOAD(reg, offset) lw reg, offset($sp)
#define CHANGE(reg) not reg, reg
#define RETURN jr $31; nop
#endif
#ifndef PUSHED
#define PUSHED 0
#endif

    .text
    .globl subject, saved, changed, deeper, back, restored
    .type subject, %function
subject:
    .cfi_startproc
    MOVE_SP(-32)
    .cfi_adjust_cfa_offset 32
#ifdef LINK
    STORE(LINK, 24)
    .cfi_offset LINK, -8
#endif
    CHANGE(KEPT)
    .cfi_undefined KEPT
    STORE(KEPT, 0)
    CHANGE(KEPT)
    .cfi_restore KEPT
    STORE(KEPT, 8)
#if defined(WRONG_SLOT)
    .cfi_offset KEPT, -32 - PUSHED
#elif !defined(FORGET_SAVE)
    .cfi_offset KEPT, -24 - PUSHED
#endif
saved:
    CHANGE(KEPT)
changed:
    MOVE_SP(-16)
#ifndef FORGET_ADJUST
    .cfi_adjust_cfa_offset 16
#endif
deeper:
    CHANGE(KEPT)
    CHANGE(KEPT)
    MOVE_SP(16)
#ifndef FORGET_ADJUST
    .cfi_adjust_cfa_offset -16
#endif
back:
    LOAD(KEPT, 8)
    .cfi_restore KEPT
restored:
    MOVE_SP(32)
#ifdef LINK
    .cfi_restore LINK
#endif
    .cfi_adjust_cfa_offset -32
    RETURN
    .cfi_endproc
    .size subject, . - subject

    .section .note.GNU-stack, "", %progbits
