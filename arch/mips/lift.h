/* What the parts of the MIPS32r2 lifter share. It decodes from the bits: Capstone's aliases hide
 * operands, it gives add and add.d one name, and it does not know compares into $fcc1 and up. */
#pragma once

#include "arch/lifter.h"
#include "arch/mips/registers.h"
#include "base/bytes.h"

enum { WORD = 4, DOUBLEWORD = 8 };

/* An instruction being lifted, with its fields by the manual's names. */
struct gp_mips_fields {
    struct gp_instruction *ir;
    uint32_t word;
    unsigned rs, rt, rd, sa; /* in the FPU's instructions: fmt, ft, fs, fd */
    int32_t immediate;
    bool big_endian;
};

/* The instructions whose bits under the mask match. A table of them ends in an empty one. */
struct gp_mips_form {
    struct {
        uint32_t mask, match;
    };
    void (*lift)(const struct gp_mips_fields *in, unsigned variant);
    unsigned variant;
};

// clang-format off
#define ENCODING(mask, opcode, bits) {0xfc000000u | (mask), (uint32_t)(opcode) << 26 | (bits)}
// clang-format on
#define RS(number) ((number) << 21)
#define RT(number) ((number) << 16)
#define RD(number) ((number) << 11)
#define SA(number) ((number) << 6)
#define OPCODE(opcode) ENCODING(0, opcode, 0)
#define FUNCTION(opcode, function) ENCODING(0x3f, opcode, function)
#define SPECIAL(function) FUNCTION(0x00, function)
#define REGIMM(rt) ENCODING(RT(31), 0x01, RT(rt))

extern const struct gp_mips_form gp_mips_integer_forms[], gp_mips_memory_forms[],
    gp_mips_control_forms[], gp_mips_float_forms[];
extern const struct gp_lifter gp_mips_lifter;

/* General registers, minding that the first is always zero. */
gp_value gp_mips_get(const struct gp_mips_fields *in, unsigned reg);
void gp_mips_set(const struct gp_mips_fields *in, unsigned reg, gp_value value);
/* rs plus the immediate. */
gp_value gp_mips_displaced(const struct gp_mips_fields *in);
/* Whether the condition code that the rt field names has the value that it asks for. */
gp_value gp_mips_float_condition(const struct gp_mips_fields *in);

/* Call for each instruction that sets the FCSR's cause field. `first` takes the first two operands,
 * which may be GP_IR_NONE. `second` adds or subtracts the third, or takes the reciprocal. */
void gp_mips_note_operation(struct gp_instruction *ir, unsigned size, enum gp_ir_code first,
                            enum gp_ir_code second, const gp_value operands[3]);
void gp_mips_raise_float_flags(struct gp_cpu *cpu, unsigned flags);
