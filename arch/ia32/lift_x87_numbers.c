/* The x87's loads, stores, comparisons and arithmetic. Trigonometry is left to Unicorn. */
#include "arch/ia32/lift_x87.h"
#include "arch/ia32/lift_x87_hosted.h"

/* ---- Numbers ------------------------------------------------------------------------------- */

static gp_value whole_number(const struct gp_x87 *x, unsigned number)
{
    return gp_ir_unary(x->ir, GP_IR_FROM_INT, EXTENDED, gp_ir_constant(x->ir, number));
}

/* What is in memory, or else st(i). */
static gp_value source(const struct gp_x87 *x, unsigned variant)
{
    unsigned size = variant & NUMBER;
    if (!x->address)
        return gp_x87_get(x, x->other);
    gp_value value = gp_ir_load(x->ir, size, x->address);
    if (variant & INTEGER)
        return gp_ir_unary(x->ir, GP_IR_FROM_INT, EXTENDED,
                           gp_ir_sign_extend(x->ir, QWORD, value, size));
    return size == EXTENDED ? value : gp_ir_convert(x->ir, GP_IR_FCONVERT, EXTENDED, value, size);
}

/* fisttp truncates, whatever the mode. */
static gp_value truncated(const struct gp_x87 *x)
{
    static const char assembly[] =
        "push %%rax; fisttpq (%%rsp); fstp %%st; fildq (%%rsp); pop %%rax";
    gp_value value = gp_x87_get(x, 0);
    return gp_ir_add(
        x->ir,
        (struct gp_ir_op){
            .code = GP_IR_HOST_X87, .size = EXTENDED, .a = value, .b = value, .text = assembly});
}

static gp_value to_integer(const struct gp_x87 *x, unsigned variant)
{
    struct gp_instruction *ir = x->ir;
    unsigned size = variant & NUMBER;
    /* Before the host, which converts to 64 bits, can call it inexact. */
    if (size < QWORD)
        gp_ir_defer(ir, gp_ir_binary(ir, GP_IR_FLT, EXTENDED, whole_number(x, INT32_MAX),
                                     gp_ir_unary(ir, GP_IR_FABS, EXTENDED, gp_x87_get(x, 0))));
    gp_value value = variant & TRUNCATE ? truncated(x) : gp_x87_get(x, 0);
    value =
        gp_ir_convert(x->ir, GP_IR_TO_INT, EXTENDED, value, size == QWORD ? GP_INT64 : GP_INT32);
    if (size < DWORD)
        gp_ir_defer(ir, gp_ir_binary(ir, GP_IR_NE, DWORD, value,
                                     gp_ir_sign_extend(ir, DWORD, value, size)));
    return value;
}

/* ---- Instructions -------------------------------------------------------------------------- */

static void load(const struct gp_x87 *x, unsigned variant)
{
    gp_x87_push(x, source(x, variant));
}

static void store(const struct gp_x87 *x, unsigned variant)
{
    unsigned size = variant & NUMBER;
    gp_value value = gp_x87_get(x, 0);
    if (variant & INTEGER) {
        value = to_integer(x, variant);
    } else if (x->address && size != EXTENDED) {
        value = gp_ir_convert(x->ir, GP_IR_FCONVERT, size, value, EXTENDED);
    }
    if (x->address)
        gp_ir_store(x->ir, size, x->address, value);
    else if (x->other)
        gp_x87_set(x, x->other, value);
    gp_x87_pop(x, variant);
}

static void move_if(const struct gp_x87 *x, unsigned negated)
{
    static const uint8_t conditions[] = {IF_BELOW, IF_EQUAL, IF_BELOW_OR_EQUAL, IF_PARITY};
    gp_value condition = gp_ia32_condition(x->in, conditions[x->reg] + negated);
    gp_x87_set(x, 0,
               gp_ir_select(x->ir, EXTENDED, condition, gp_x87_get(x, x->other), gp_x87_get(x, 0)));
}

static void compare_with(const struct gp_x87 *x, gp_value right)
{
    struct gp_instruction *ir = x->ir;
    gp_value less = gp_ir_binary(ir, GP_IR_FLT, EXTENDED, gp_x87_get(x, 0), right);
    gp_value equal = gp_ir_binary(ir, GP_IR_FEQ, EXTENDED, gp_x87_get(x, 0), right);
    gp_x87_set_condition_codes(x, GP_X87_C0 | GP_X87_C2 | GP_X87_C3,
                               gp_ir_binary(ir, GP_IR_OR, DWORD,
                                            gp_ir_with(ir, GP_IR_MUL, DWORD, less, GP_X87_C0),
                                            gp_ir_with(ir, GP_IR_MUL, DWORD, equal, GP_X87_C3)));
}

static void compare(const struct gp_x87 *x, unsigned variant)
{
    compare_with(x, source(x, variant));
    gp_x87_pop(x, variant);
}

static void compare_with_number(const struct gp_x87 *x, unsigned number)
{
    compare_with(x, whole_number(x, number));
}

/* Unicorn leaves OF, SF and AF alone, where the processor clears them. */
static void compare_into_flags(const struct gp_x87 *x, unsigned variant)
{
    gp_value left = gp_x87_get(x, 0), right = gp_x87_get(x, x->other);
    struct gp_ia32_flags flags = {.parity = gp_ir_constant(x->ir, 1)};
    flags.carry = gp_ir_binary(x->ir, GP_IR_FLT, EXTENDED, left, right);
    flags.zero = gp_ir_binary(x->ir, GP_IR_FEQ, EXTENDED, left, right);
    gp_ia32_set_flags(x->in, flags);
    gp_x87_pop(x, variant);
}

static void arithmetic(const struct gp_x87 *x, unsigned variant)
{
    enum { FCOM = 2, FCOMP = 3, FSUBR = 5, FDIVR = 7 };
    static const enum gp_ir_code codes[] = {GP_IR_FADD, GP_IR_FMUL, GP_IR_NOTHING, GP_IR_NOTHING,
                                            GP_IR_FSUB, GP_IR_FSUB, GP_IR_FDIV,    GP_IR_FDIV};
    struct gp_instruction *ir = x->ir;
    if (x->reg == FCOM || x->reg == FCOMP) {
        compare(x, x->reg == FCOMP ? variant | POP : variant);
        return;
    }
    gp_value top = gp_x87_get(x, 0), other = source(x, variant);
    bool reversed = x->reg == FSUBR || x->reg == FDIVR;
    gp_value left = reversed ? other : top, right = reversed ? top : other;
    if (codes[x->reg] == GP_IR_FDIV)
        gp_ir_defer(ir, gp_ir_binary(ir, GP_IR_FEQ, EXTENDED, right, whole_number(x, 0)));
    gp_x87_set(x, variant & INTO_OTHER ? x->other : 0,
               gp_ir_binary(ir, codes[x->reg], EXTENDED, left, right));
    gp_x87_pop(x, variant);
}

static void unary(const struct gp_x87 *x, unsigned code)
{
    gp_x87_set(x, 0, gp_ir_unary(x->ir, code, EXTENDED, gp_x87_get(x, 0)));
}

static void square_root(const struct gp_x87 *x, unsigned code)
{
    /* Unicorn sets condition codes for whatever is negative, even zero. */
    gp_ir_defer(x->ir, gp_ir_with(x->ir, GP_IR_LTS, 2, gp_x87_sign_and_exponent(x, 0), 0));
    unary(x, code);
}

#define ASSEMBLY(name, modrm, pops, sets_codes)                                                    \
    [(modrm) % 16] = GP_X87_ASSEMBLY(name, pops, sets_codes),
#define HOSTED_FORM(name, modrm, pops, sets_codes)                                                 \
    {GP_X87_HOSTED_OPCODE, modrm, modrm, (pops) * POP | (sets_codes), on_host},

/* The variant's number says whether it sets the condition codes. */
static void on_host(const struct gp_x87 *x, unsigned variant)
{
    static const char *const texts[] = {GP_X87_HOSTED(ASSEMBLY)};
    struct gp_instruction *ir = x->ir;
    struct gp_ir_op op = {
        .code = GP_IR_HOST_X87, .size = EXTENDED, .text = texts[x->in->last_byte % 16]};
    op.a = gp_x87_get(x, 0);
    op.b = gp_x87_get(x, 1);
    gp_x87_set(x, variant & POP ? 1 : 0, gp_ir_add(ir, op));
    op.size = 2;
    if (variant & NUMBER)
        gp_x87_set_condition_codes(x, GP_X87_CODES,
                                   gp_ir_with(ir, GP_IR_AND, 2, gp_ir_add(ir, op), GP_X87_CODES));
    gp_x87_pop(x, variant);
    if (ir->length != 2) /* with a prefix, it is Unicorn's */
        gp_ir_unknown(ir);
}

const struct gp_x87_form gp_x87_number_forms[] = {
    {0xd8, 0, 7, DWORD, arithmetic},
    {0xdc, 0, 7, QWORD, arithmetic},
    {0xda, 0, 7, DWORD | INTEGER, arithmetic},
    {0xde, 0, 7, 2 | INTEGER, arithmetic},
    {0xd9, 0, 0, DWORD, load},
    {0xd9, 2, 2, DWORD, store},
    {0xd9, 3, 3, DWORD | POP, store},
    {0xdd, 0, 0, QWORD, load},
    {0xdd, 2, 2, QWORD, store},
    {0xdd, 3, 3, QWORD | POP, store},
    {0xdb, 5, 5, EXTENDED, load},
    {0xdb, 7, 7, EXTENDED | POP, store},
    {0xdf, 0, 0, 2 | INTEGER, load},
    {0xdf, 1, 1, 2 | INTEGER | TRUNCATE | POP, store},
    {0xdf, 2, 2, 2 | INTEGER, store},
    {0xdf, 3, 3, 2 | INTEGER | POP, store},
    {0xdb, 0, 0, DWORD | INTEGER, load},
    {0xdb, 1, 1, DWORD | INTEGER | TRUNCATE | POP, store},
    {0xdb, 2, 2, DWORD | INTEGER, store},
    {0xdb, 3, 3, DWORD | INTEGER | POP, store},
    {0xdf, 5, 5, QWORD | INTEGER, load},
    {0xdd, 1, 1, QWORD | INTEGER | TRUNCATE | POP, store},
    {0xdf, 7, 7, QWORD | INTEGER | POP, store},

    {0xde, 0xd9, 0xd9, POP_TWICE, compare}, /* fcompp */
    {0xda, 0xe9, 0xe9, POP_TWICE, compare}, /* fucompp */
    {0xd8, 0xc0, 0xff, 0, arithmetic},
    {0xdc, 0xc0, 0xff, INTO_OTHER, arithmetic},
    {0xde, 0xc0, 0xcf, INTO_OTHER | POP, arithmetic},
    {0xde, 0xe0, 0xff, INTO_OTHER | POP, arithmetic},
    {0xd9, 0xc0, 0xc7, 0, load},
    {0xdd, 0xd0, 0xd7, 0, store},
    {0xdd, 0xd8, 0xdf, POP, store},
    {0xda, 0xc0, 0xdf, false, move_if},
    {0xdb, 0xc0, 0xdf, true, move_if},
    {0xdd, 0xe0, 0xe7, 0, compare},              /* fucom */
    {0xdd, 0xe8, 0xef, POP, compare},            /* fucomp */
    {0xdb, 0xe8, 0xf7, 0, compare_into_flags},   /* fucomi, fcomi */
    {0xdf, 0xe8, 0xf7, POP, compare_into_flags}, /* fucomip, fcomip */
    {0xd9, 0xe0, 0xe0, GP_IR_FNEG, unary},
    {0xd9, 0xe1, 0xe1, GP_IR_FABS, unary},
    {0xd9, 0xe4, 0xe4, 0, compare_with_number}, /* ftst */
    {0xd9, 0xfa, 0xfa, GP_IR_FSQRT, square_root},
    {0xd9, 0xfc, 0xfc, GP_IR_FROUND, unary},
    GP_X87_HOSTED(HOSTED_FORM){.lift = nullptr},
};
