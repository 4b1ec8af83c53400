/* What one guest instruction does, in terms that hold for every ISA.
 *
 * An instruction is a short list of operations. Each may yield a value, named by its index, which
 * later operations of the same instruction use. A value is one of:
 *   a scalar    up to 64 bits. An operation reads the low `size` bytes of its operands and
 *               zero-extends its result. A float is its bit pattern.
 *   a vector    128 bits, in lanes of `size` bytes, when the operation has `vector` set.
 *   an extended x87 number, when `size` is GP_IR_EXTENDED.
 *
 * An instruction that faults or defers is run again from its start by Unicorn. So GP_IR_SET and
 * GP_IR_SET_BANK take effect together at the end of the instruction, and GP_IR_GET and
 * GP_IR_GET_BANK always see the registers as they were before it. Stores happen at once: do all
 * loads, and all that can defer, before the first of them.
 */
#pragma once

#include "arch/cpu.h"

typedef uint16_t gp_value;

enum {
    GP_IR_NONE = 0, /* "no operand": operation 0 of every instruction is a placeholder */
    GP_IR_EXTENDED = 10,
    GP_IR_VECTOR_SIZE = 16,
    GP_IR_MAX_OPS = 320,
};

enum gp_ir_code : uint8_t {
    GP_IR_NOTHING,

    /* Sources and sinks. In the last four, a vector is all 16 bytes, and size may be extended. */
    GP_IR_CONSTANT, /* number; as a vector, `bytes` */
    GP_IR_ADDRESS,  /* number, which moves with the code when that is loaded whole pages away */
    GP_IR_GET,      /* reg[number] */
    GP_IR_SET,      /* reg[number] = a, zero-extended from size */
    GP_IR_GET_BANK, /* size bytes at bank[number + b]; b is optional and the lifter bounds it */
    GP_IR_SET_BANK, /* the same bytes = a; of two that overlap, the later wins */
    GP_IR_LOAD,     /* size bytes at address a, in the guest's byte order */
    GP_IR_STORE,    /* size bytes at address a = b */

    /* Integers: scalars, or vectors lane by lane. */
    GP_IR_ADD,
    GP_IR_SUB,
    GP_IR_MUL,
    GP_IR_AND,
    GP_IR_OR,
    GP_IR_XOR,
    GP_IR_SHL, /* b is a scalar even for vectors, and is below the width in bits */
    GP_IR_SHR,
    GP_IR_SAR,
    GP_IR_EQ, /* comparisons give 0 or 1; on vectors, lanes of all zeros or all ones */
    GP_IR_NE,
    GP_IR_LTU,
    GP_IR_LEU,
    GP_IR_LTS,
    GP_IR_LES,
    GP_IR_SELECT, /* a ? b : c, where a is a scalar, whole; b and c may be of any one kind */

    /* Integers: scalars only. */
    GP_IR_ROR,
    GP_IR_MULHU, /* the high half of the product */
    GP_IR_MULHS,
    GP_IR_DIVU, /* the lifter keeps b from 0, and from -1 when a is the lowest number */
    GP_IR_DIVS,
    GP_IR_REMU,
    GP_IR_REMS,
    GP_IR_ZERO_EXTEND, /* the low size bytes of a */
    GP_IR_SIGN_EXTEND, /* the low `number` bytes of a, sign-extended to size */
    GP_IR_CLZ,         /* these two give the width in bits for 0 */
    GP_IR_CTZ,
    GP_IR_POPCOUNT,
    GP_IR_BYTE_SWAP,

    /* Vectors only. */
    GP_IR_SPLAT,   /* scalar a in every lane */
    GP_IR_WIDEN,   /* scalar a in the lowest lane, zeros above */
    GP_IR_EXTRACT, /* lane `number` of a, as a scalar */
    GP_IR_INSERT,  /* a with scalar b in lane `number` */
    GP_IR_SHUFFLE, /* byte i is byte bytes[i] of a (0-15) or b (16-31) */
    /* What C has no operator for: x86-64 assembly in `text`, up to SSE4.2, AES and PCLMUL, in AT&T
     * syntax. %0 starts as vector a and ends as the result, %1 is vector b, %2 is the constant
     * `number`. It may clobber flags, %%rax, %%rcx, %%rdx and %%xmm0. It must not touch
     * floating-point flags. */
    GP_IR_HOST,

    /* IEEE arithmetic, to nearest, on 4 or 8 bytes (scalars or vectors) or extended. Each defers
     * wherever ISAs disagree: on a NaN, a result that is just normal, or an integer out of range.
     * The exception flags raised reach the guest through gp_lifter.raise_float_flags. Extended
     * numbers round as gp_lifter.extended_mode says instead, even to whole numbers. */
    GP_IR_FADD,
    GP_IR_FSUB,
    GP_IR_FMUL,
    GP_IR_FDIV,
    GP_IR_FSQRT,
    /* Scalars or extended only. */
    GP_IR_FMA, /* a * b + c, rounded once; not extended */
    GP_IR_FEQ,
    GP_IR_FLT,
    GP_IR_FLE,
    GP_IR_FNEG, /* these two only change the sign: they never defer */
    GP_IR_FABS,
    GP_IR_FCONVERT, /* float a of `number` bytes to a float of size */
    GP_IR_FROM_INT, /* a, all 64 bits of it and signed, to a float of size */
    /* x87 assembly in `text`, which finds extended a and b in st(0) and st(1), and leaves one
     * number in their place. That is the result, or else %%ax is if size is 2. */
    GP_IR_HOST_X87,
    GP_IR_FROUND, /* to a whole number by gp_ir_rounding `number`; raises no flag */
    GP_IR_TO_INT, /* float a of size, towards zero, to a gp_ir_integer `number` */

    /* Control. */
    GP_IR_GUARD, /* skips the rest of the instruction unless a; comes before any effect */
    GP_IR_DEFER, /* if a, leaves this instruction to Unicorn: a trap or a rare case */
    GP_IR_JUMP,  /* to code address a, if b (optional); after the delay slot, if there is one */
    /* A value that is not modelled. Whatever has one runs on Unicorn; its other operations still
     * tell which registers and memory it writes, and where it goes. */
    GP_IR_UNKNOWN,
};

enum gp_ir_rounding { GP_ROUND_NEAREST, GP_ROUND_DOWN, GP_ROUND_UP, GP_ROUND_ZERO, GP_ROUND_AWAY };
enum gp_ir_integer { GP_INT32, GP_UINT32, GP_INT64, GP_UINT64 };

struct gp_ir_op {
    enum gp_ir_code code;
    uint8_t size;
    bool vector;
    gp_value a, b, c;
    union {
        struct {
            uint64_t number;
            const char *text; /* always a string literal of ours */
        };
        uint8_t bytes[GP_IR_VECTOR_SIZE];
    };
};

/* What the opcode suggests. Only the addresses and sp prove a call or a return. */
enum gp_flow : uint8_t {
    GP_FLOW_NEXT,
    GP_FLOW_JUMP,
    GP_FLOW_CALL,    /* leaves a return address; some only do so to learn the pc */
    GP_FLOW_RETURN,  /* ret, bx lr, pop {pc}, jr ra; some are used as jumps */
    GP_FLOW_SYSCALL, /* goes on at the next instruction, usually */
    GP_FLOW_TRAP,    /* never goes on: undefined, breakpoint, halt */
};

struct gp_instruction {
    uint64_t pc;     /* code addresses, with their mode bits */
    uint64_t target; /* where it jumps or calls, if `direct` */
    uint8_t length;
    uint8_t state, next_state; /* gp_cpu.state before and after it */
    enum gp_flow flow;
    bool direct;
    bool conditional;  /* its flow may not be taken */
    bool delay_slot;   /* the next instruction runs before the jump does */
    bool annuls_slot;  /* but only if the jump is taken; it counts either way */
    bool fixed_place;  /* the operations hold only at this very address */
    bool opaque;       /* it has a GP_IR_UNKNOWN */
    bool undecoded;    /* not even its effects are known, beyond a guess */
    uint16_t op_count; /* a copy may stop after this many */
    struct gp_ir_op ops[GP_IR_MAX_OPS];
};

/* ---- Building ------------------------------------------------------------------------------ */

/* Appends any operation, or returns an equal or simpler value that is already there. An instruction
 * that runs out of room becomes opaque. */
gp_value gp_ir_add(struct gp_instruction *ir, struct gp_ir_op op);

gp_value gp_ir_constant(struct gp_instruction *ir, uint64_t number);
gp_value gp_ir_address(struct gp_instruction *ir, uint64_t address);
gp_value gp_ir_unknown(struct gp_instruction *ir);
gp_value gp_ir_get(struct gp_instruction *ir, unsigned reg);
void gp_ir_set(struct gp_instruction *ir, unsigned size, unsigned reg, gp_value value);
/* For these four, a size of GP_IR_VECTOR_SIZE means a vector. */
gp_value gp_ir_get_bank(struct gp_instruction *ir, unsigned size, unsigned offset);
void gp_ir_set_bank(struct gp_instruction *ir, unsigned size, unsigned offset, gp_value value);
gp_value gp_ir_load(struct gp_instruction *ir, unsigned size, gp_value address);
void gp_ir_store(struct gp_instruction *ir, unsigned size, gp_value address, gp_value value);

gp_value gp_ir_unary(struct gp_instruction *ir, enum gp_ir_code code, unsigned size, gp_value a);
gp_value gp_ir_binary(struct gp_instruction *ir, enum gp_ir_code code, unsigned size, gp_value a,
                      gp_value b);
/* The same with a constant for b. */
gp_value gp_ir_with(struct gp_instruction *ir, enum gp_ir_code code, unsigned size, gp_value a,
                    uint64_t b);
gp_value gp_ir_sign_extend(struct gp_instruction *ir, unsigned size, gp_value a, unsigned from);
/* For GP_IR_FCONVERT, GP_IR_FROUND and GP_IR_TO_INT, which take a `number`. */
gp_value gp_ir_convert(struct gp_instruction *ir, enum gp_ir_code code, unsigned size, gp_value a,
                       unsigned number);
/* Rounds a float as it says, and raises the inexact flag if that changes it. */
gp_value gp_ir_to_int32(struct gp_instruction *ir, unsigned size, gp_value a,
                        enum gp_ir_rounding rounding);
gp_value gp_ir_select(struct gp_instruction *ir, unsigned size, gp_value condition, gp_value yes,
                      gp_value no);
gp_value gp_ir_lanes(struct gp_instruction *ir, enum gp_ir_code code, unsigned lane_size,
                     gp_value a, gp_value b);

void gp_ir_guard(struct gp_instruction *ir, gp_value condition);
void gp_ir_defer(struct gp_instruction *ir, gp_value condition);
/* Also sets flow, direct, target and conditional. The condition may be GP_IR_NONE. */
void gp_ir_jump(struct gp_instruction *ir, enum gp_flow flow, gp_value target, gp_value condition);

/* ---- Reading ------------------------------------------------------------------------------- */

/* The result of a scalar integer operation on known operands; false for any other operation, and
 * for a division that the lifter should have ruled out. */
bool gp_ir_evaluate(const struct gp_ir_op *op, uint64_t a, uint64_t b, uint64_t c,
                    uint64_t *result);
