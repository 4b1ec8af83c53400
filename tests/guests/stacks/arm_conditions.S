/* Conditional instructions take the frame down and leave, as clang's do. Half the calls do. */
    .syntax unified
    .text
#ifdef __thumb__
    .thumb
#endif

    .macro function name
    .type \name, %function
\name:
    .endm

function leaves_early
    push {r4, lr}
    sub sp, #16
    cmp r0, #2
    itttt gt
    addgt sp, #16
    movgt r0, #0
    popgt {r4, lr}
    bgt leaf
    bl leaf
    add sp, #16
    pop {r4, pc}
    .size leaves_early, . - leaves_early

function leaf
    bx lr
    .size leaf, . - leaf

    .globl main
function main
    push {r4, lr}
    .rept 6 /* so that the wrong rule finds a return address too */
    push {lr}
    .endr
    movs r4, #4
1:  mov r0, r4
    bl leaves_early
    subs r4, #1
    bne 1b
    movs r0, #0
    add sp, #24
    pop {r4, pc}
    .size main, . - main

    .section .note.GNU-stack, "", %progbits
