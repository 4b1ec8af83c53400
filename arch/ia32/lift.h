/* What the parts of the ia32 lifter share. Flags that the manual leaves undefined are given the
 * values that Unicorn gives them. */
#pragma once

#include "arch/ia32/registers.h"
#include "arch/lifter.h"
#include "arch/unicorn_port.h"
#include "base/bytes.h"

/* Our processor has popcnt and pclmulqdq, and takes tzcnt and lzcnt for bsf and bsr. Unicorn 2.0
 * ignores the model that it is asked for, and has all that the other way round. */
#define GP_IA32_FIXED_FEATURES GP_UNICORN_IS_2_0

enum { DWORD = 4, QWORD = 8 };
enum {
    TWO_BYTE_ESCAPE = 0x0f,
    PREFIX_REPNE = 0xf2,
    PREFIX_REP = 0xf3,
    FIRST_REGISTER_MODRM = 0xc0
};

/* An instruction being lifted. */
struct gp_ia32_lifting {
    struct gp_instruction *ir;
    const uint8_t *opcode;     /* its bytes after the prefixes */
    const cs_x86_op *operands; /* the destination first */
    unsigned operand_count;
    unsigned size;      /* of the first operand */
    unsigned word_size; /* 2 under an operand-size prefix, else 4 */
    uint8_t repeat;     /* PREFIX_REP, PREFIX_REPNE or 0 */
    uint8_t last_byte;
    bool locked;
    bool is_mmx; /* it names one of mm0-7 */
    bool short_addresses;
    gp_value written[GP_IA32_EDI + 1]; /* the general registers' new values so far */
};

/* A table of these ends in an empty one. */
struct gp_ia32_form {
    x86_insn id;
    unsigned variant;
    void (*lift)(struct gp_ia32_lifting *in, const struct gp_ia32_form *form);
    const char *host; /* for GP_IR_HOST */
};

// clang-format off
#define FORM(name, function, number) {X86_INS_##name, number, function, nullptr}
// clang-format on

extern const struct gp_ia32_form gp_ia32_move_forms[], gp_ia32_integer_forms[], gp_ia32_bit_forms[],
    gp_ia32_control_forms[], gp_ia32_string_forms[], gp_ia32_system_forms[], gp_ia32_sse_forms[],
    gp_ia32_sse_float_forms[], gp_ia32_mmx_forms[];
extern const struct gp_lifter gp_ia32_lifter;

unsigned gp_ia32_length(struct gp_decoder *decoder, uint64_t pc, const uint8_t *bytes,
                        size_t available);
void gp_ia32_lift_x87(struct gp_ia32_lifting *in);

/* ---- Operands: lift_operands.c ------------------------------------------------------------- */

/* A memory operand's address, without and with its segment's base. */
gp_value gp_ia32_offset(struct gp_ia32_lifting *in, const cs_x86_op *operand);
gp_value gp_ia32_address(struct gp_ia32_lifting *in, const cs_x86_op *operand);
/* An integer operand, by its place. What is read may have other bits above the operand's size. */
gp_value gp_ia32_read(struct gp_ia32_lifting *in, unsigned place);
void gp_ia32_write(struct gp_ia32_lifting *in, unsigned place, gp_value value);
/* Writes the low bytes of a general register. */
void gp_ia32_set(struct gp_ia32_lifting *in, unsigned size, unsigned reg, gp_value value);
void gp_ia32_set_named(struct gp_ia32_lifting *in, x86_reg name, gp_value value);
/* Two registers, or parts of them, as one number of twice the size. */
gp_value gp_ia32_pair(struct gp_ia32_lifting *in, unsigned size, gp_value high, gp_value low);
void gp_ia32_push(struct gp_ia32_lifting *in, gp_value value);
/* Also releases `extra` bytes above the value. */
gp_value gp_ia32_pop(struct gp_ia32_lifting *in, unsigned extra);
/* Says that so many bytes are written with what is not modelled. */
void gp_ia32_clobber(struct gp_ia32_lifting *in, gp_value address, unsigned size);

/* Whether it is a register of SSE or MMX. The latter count as vectors with zeros on top. */
bool gp_ia32_is_vector(const struct gp_ia32_lifting *in, unsigned place);
/* An SSE instruction's operand of any kind: as a vector, or its low bytes as a scalar. */
gp_value gp_ia32_read_sse(struct gp_ia32_lifting *in, unsigned place, unsigned size);
/* The same as a vector, of which only so many bytes are read from memory. */
gp_value gp_ia32_read_vector(struct gp_ia32_lifting *in, unsigned place, unsigned size);
void gp_ia32_write_vector(struct gp_ia32_lifting *in, unsigned place, gp_value vector);
gp_value gp_ia32_lane(struct gp_ia32_lifting *in, gp_value vector, unsigned size, unsigned lane);
gp_value gp_ia32_with_lane(struct gp_ia32_lifting *in, gp_value vector, unsigned size,
                           unsigned lane, gp_value scalar);

/* ---- Flags: lift_flags.c ------------------------------------------------------------------- */

/* New values for the slots of registers.h; GP_IR_NONE leaves one as it is. */
struct gp_ia32_flags {
    gp_value carry, zero, sign, less, parity, adjust;
};

/* The opcodes' own numbers. Adding 1 negates one. */
enum gp_ia32_condition {
    IF_OVERFLOW = 0,
    IF_BELOW = 2,
    IF_EQUAL = 4,
    IF_BELOW_OR_EQUAL = 6,
    IF_SIGN = 8,
    IF_PARITY = 10,
    IF_LESS = 12,
    IF_LESS_OR_EQUAL = 14,
};

/* One form for each condition, whose names start with a stem. */
#define CONDITIONAL_FORMS(stem, function)                                                          \
    FORM(stem##O, function, IF_OVERFLOW), FORM(stem##NO, function, IF_OVERFLOW + 1),               \
        FORM(stem##B, function, IF_BELOW), FORM(stem##AE, function, IF_BELOW + 1),                 \
        FORM(stem##E, function, IF_EQUAL), FORM(stem##NE, function, IF_EQUAL + 1),                 \
        FORM(stem##BE, function, IF_BELOW_OR_EQUAL),                                               \
        FORM(stem##A, function, IF_BELOW_OR_EQUAL + 1), FORM(stem##S, function, IF_SIGN),          \
        FORM(stem##NS, function, IF_SIGN + 1), FORM(stem##P, function, IF_PARITY),                 \
        FORM(stem##NP, function, IF_PARITY + 1), FORM(stem##L, function, IF_LESS),                 \
        FORM(stem##GE, function, IF_LESS + 1), FORM(stem##LE, function, IF_LESS_OR_EQUAL),         \
        FORM(stem##G, function, IF_LESS_OR_EQUAL + 1)

/* 0 or 1. */
gp_value gp_ia32_condition(struct gp_ia32_lifting *in, unsigned condition);
/* ZF, SF and PF from a result, and the other flags clear. */
struct gp_ia32_flags gp_ia32_logic_flags(struct gp_ia32_lifting *in, unsigned size,
                                         gp_value result);
/* Of a GP_IR_ADD or GP_IR_SUB. */
struct gp_ia32_flags gp_ia32_sum_flags(struct gp_ia32_lifting *in, enum gp_ir_code code,
                                       unsigned size, gp_value left, gp_value right);
/* ZF and CF as given, and the other flags clear. */
struct gp_ia32_flags gp_ia32_order_flags(struct gp_ia32_lifting *in, gp_value zero, gp_value carry);
void gp_ia32_set_flags(struct gp_ia32_lifting *in, struct gp_ia32_flags flags);
void gp_ia32_set_flags_if(struct gp_ia32_lifting *in, struct gp_ia32_flags flags,
                          gp_value condition);
