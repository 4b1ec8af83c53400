/* Adds up 1000 + 999 + ... + 1, and runs off its end with 500500 in the result register.
 *
 *     aarch64-linux-gnu-gcc -c loop.S
 *     aarch64-linux-gnu-objcopy -O binary -j .text loop.o loop.bin
 *     guestprof record --exact --raw arm64 --base 0x1000 --show x0 loop.bin
 *
 * On every target it takes 2 + 3 * 1000 instructions, and then the 3 of `done`. */
    .text
    .globl sum
#if defined __i386__
sum:
    xor %eax, %eax
    mov $1000, %ecx
again:
    add %ecx, %eax
    dec %ecx
    jnz again
#elif defined __arm__
    .syntax unified
#ifdef __thumb__
    .thumb
#endif
    .type sum, %function
sum:
    movs r0, #0
    movw r1, #1000
again:
    adds r0, r0, r1
    subs r1, r1, #1
    bne again
#elif defined __aarch64__
sum:
    mov x0, #0
    mov x1, #1000
again:
    add x0, x0, x1
    subs x1, x1, #1
    b.ne again
#elif defined __mips__
    .set noreorder
sum:
    li $v0, 1000
    li $t0, 1000
again:
    addiu $t0, $t0, -1
    bnez $t0, again
    addu $v0, $v0, $t0 /* in the delay slot */
#endif
done: /* these fill up what some assemblers would pad */
    nop
    nop
    nop
