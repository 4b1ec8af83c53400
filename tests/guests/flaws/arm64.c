/* The atomic minima and maxima of less than 64 bits, which Unicorn gets wrong by itself. */
#include <stdint.h>
#include <stdio.h>

enum { ROUNDS = 3000 };

#define CHECK(instruction, type, relation)                                                         \
    for (uint32_t round = 0; round < ROUNDS; round++) {                                            \
        type before = (type)(round * 0x9e3779b9), memory = before, old;                            \
        uint32_t operand = round * 0x85ebca6b;                                                     \
        __asm__(".arch armv8.1-a;" #instruction " %w2, %w0, %1"                                    \
                : "=r"(old), "+Q"(memory)                                                          \
                : "r"(operand));                                                                   \
        wrong +=                                                                                   \
            old != before || memory != (before relation(type) operand ? before : (type)operand);   \
    }
#define CHECK_SIZE(suffix, bits)                                                                   \
    CHECK(ldsmax##suffix, int##bits##_t, >)                                                        \
    CHECK(ldsmin##suffix, int##bits##_t, <)                                                        \
    CHECK(ldumax##suffix, uint##bits##_t, >)                                                       \
    CHECK(ldumin##suffix, uint##bits##_t, <)

int main(void)
{
    unsigned wrong = 0;
    CHECK_SIZE(b, 8)
    CHECK_SIZE(h, 16)
    CHECK_SIZE(, 32)
    puts(wrong ? "wrong" : "done");
}
