/* The x87. It is decoded from its two opcode bytes, since Capstone's versions disagree on the
 * names, operands and sizes. Like Unicorn it never checks for a stack overflow, and it does not
 * record the last instruction's address. The transcendental functions are left to Unicorn. */
#include "arch/ia32/lift.h"

enum { EXTENDED = GP_IR_EXTENDED, STACK_MASK = 7 };
enum { C0 = 0x0100, C1 = 0x0200, C2 = 0x0400, C3 = 0x4000, TOP_SHIFT = 11 };
enum { MODE_BITS = 0x0f3f, PLAIN_MODE = 0x033f, ROUNDING_SHIFT = 10, MXCSR_FLUSH = 0x8000 };

/* A variant is a size or a number, with any of these. */
enum {
    NUMBER = 0xff,
    INTEGER = 0x100, /* the operand in memory is one */
    POP = 0x200,
    POP_TWICE = 0x400,
    TRUNCATE = 0x800,
    INTO_OTHER = 0x1000, /* the result goes to st(i) */
};

struct x87 {
    struct gp_ia32_lifting *in;
    struct gp_instruction *ir;
    unsigned reg, other; /* ModRM's fields: an operation, and i of st(i) */
    gp_value address;    /* GP_IR_NONE without a memory operand */
};

/* ---- The register stack -------------------------------------------------------------------- */

static gp_value physical(const struct x87 *x, int depth)
{
    gp_value top = gp_ir_get(x->ir, GP_IA32_X87_TOP);
    if (depth)
        top = gp_ir_with(x->ir, GP_IR_ADD, DWORD, top, depth);
    return gp_ir_with(x->ir, GP_IR_AND, DWORD, top, STACK_MASK);
}

/* Gets, or sets to a value, bytes of st(depth). */
static gp_value access(const struct x87 *x, int depth, unsigned offset, unsigned size,
                       gp_value value)
{
    gp_value index = gp_ir_with(x->ir, GP_IR_MUL, DWORD, physical(x, depth), GP_IA32_BANK_STRIDE);
    return gp_ir_add(x->ir, (struct gp_ir_op){.code = value ? GP_IR_SET_BANK : GP_IR_GET_BANK,
                                              .size = size,
                                              .a = value,
                                              .b = index,
                                              .number = GP_IA32_BANK_X87 + offset});
}

static gp_value get(const struct x87 *x, int depth)
{
    return access(x, depth, 0, EXTENDED, GP_IR_NONE);
}

static void set(const struct x87 *x, int depth, gp_value value)
{
    access(x, depth, 0, EXTENDED, value);
}

static gp_value use_bit(const struct x87 *x, int depth)
{
    return gp_ir_binary(x->ir, GP_IR_SHL, DWORD, gp_ir_constant(x->ir, 1), physical(x, depth));
}

static void grow(const struct x87 *x)
{
    gp_value in_use = gp_ir_get(x->ir, GP_IA32_X87_IN_USE);
    gp_ir_set(x->ir, DWORD, GP_IA32_X87_IN_USE,
              gp_ir_binary(x->ir, GP_IR_OR, DWORD, in_use, use_bit(x, -1)));
    gp_ir_set(x->ir, DWORD, GP_IA32_X87_TOP, physical(x, -1));
}

static void push(const struct x87 *x, gp_value value)
{
    set(x, -1, value);
    grow(x);
}

/* Pops as the variant says, and frees any other registers whose bits are given. */
static void release(const struct x87 *x, unsigned variant, gp_value freed)
{
    struct gp_instruction *ir = x->ir;
    int count = variant & POP_TWICE ? 2 : !!(variant & POP);
    for (int depth = 0; depth < count; depth++)
        freed =
            freed ? gp_ir_binary(ir, GP_IR_OR, DWORD, freed, use_bit(x, depth)) : use_bit(x, depth);
    if (freed)
        gp_ir_set(ir, DWORD, GP_IA32_X87_IN_USE,
                  gp_ir_binary(ir, GP_IR_AND, DWORD, gp_ir_get(ir, GP_IA32_X87_IN_USE),
                               gp_ir_with(ir, GP_IR_XOR, DWORD, freed, -1)));
    if (count)
        gp_ir_set(ir, DWORD, GP_IA32_X87_TOP, physical(x, count));
}

/* ---- Numbers ------------------------------------------------------------------------------- */

static gp_value whole_number(const struct x87 *x, unsigned number)
{
    return gp_ir_unary(x->ir, GP_IR_FROM_INT, EXTENDED, gp_ir_constant(x->ir, number));
}

/* Needed wherever a result is rounded. Unicorn lets the MXCSR's flush to zero apply here too. */
static void require_plain_mode(const struct x87 *x)
{
    struct gp_instruction *ir = x->ir;
    gp_value mode = gp_ir_binary(
        ir, GP_IR_OR, DWORD,
        gp_ir_with(ir, GP_IR_AND, DWORD, gp_ir_get(ir, GP_IA32_X87_CONTROL), MODE_BITS),
        gp_ir_with(ir, GP_IR_AND, DWORD, gp_ir_get(ir, GP_IA32_MXCSR), MXCSR_FLUSH));
    gp_ir_defer(ir, gp_ir_with(ir, GP_IR_NE, DWORD, mode, PLAIN_MODE));
}

/* What is in memory, or else st(i). */
static gp_value source(const struct x87 *x, unsigned variant)
{
    unsigned size = variant & NUMBER;
    if (!x->address)
        return get(x, x->other);
    gp_value value = gp_ir_load(x->ir, size, x->address);
    if (variant & INTEGER)
        return gp_ir_unary(x->ir, GP_IR_FROM_INT, EXTENDED,
                           gp_ir_sign_extend(x->ir, QWORD, value, size));
    return size == EXTENDED ? value : gp_ir_convert(x->ir, GP_IR_FCONVERT, EXTENDED, value, size);
}

/* The control word numbers its modes as gp_ir_rounding does. */
static gp_value rounding(const struct x87 *x)
{
    gp_value control = gp_ir_get(x->ir, GP_IA32_X87_CONTROL);
    return gp_ir_with(x->ir, GP_IR_AND, DWORD,
                      gp_ir_with(x->ir, GP_IR_SHR, DWORD, control, ROUNDING_SHIFT), 3);
}

/* st(0) made whole if the mode is below `limit`, or else `rest`. */
static gp_value rounded(const struct x87 *x, enum gp_ir_rounding limit, gp_value rest)
{
    for (unsigned mode = GP_ROUND_NEAREST; mode < limit; mode++)
        rest = gp_ir_select(x->ir, EXTENDED, gp_ir_with(x->ir, GP_IR_EQ, DWORD, rounding(x), mode),
                            gp_ir_convert(x->ir, GP_IR_FROUND, EXTENDED, get(x, 0), mode), rest);
    return rest;
}

static gp_value to_integer(const struct x87 *x, unsigned variant)
{
    struct gp_instruction *ir = x->ir;
    unsigned size = variant & NUMBER;
    gp_value value = get(x, 0);
    if (!(variant & TRUNCATE))
        value = rounded(x, GP_ROUND_ZERO, value);
    value =
        gp_ir_convert(x->ir, GP_IR_TO_INT, EXTENDED, value, size == QWORD ? GP_INT64 : GP_INT32);
    if (size < DWORD)
        gp_ir_defer(ir, gp_ir_binary(ir, GP_IR_NE, DWORD, value,
                                     gp_ir_sign_extend(ir, DWORD, value, size)));
    return value;
}

/* ---- Instructions -------------------------------------------------------------------------- */

static void load(const struct x87 *x, unsigned variant)
{
    push(x, source(x, variant));
}

static void store(const struct x87 *x, unsigned variant)
{
    unsigned size = variant & NUMBER;
    gp_value value = get(x, 0);
    if (variant & INTEGER) {
        value = to_integer(x, variant);
    } else if (x->address && size != EXTENDED) {
        require_plain_mode(x);
        value = gp_ir_convert(x->ir, GP_IR_FCONVERT, size, value, EXTENDED);
    }
    if (x->address)
        gp_ir_store(x->ir, size, x->address, value);
    else if (x->other)
        set(x, x->other, value);
    release(x, variant, GP_IR_NONE);
}

static void load_constant(const struct x87 *x, unsigned unused)
{
    (void)unused;
    static const struct {
        uint64_t significand;
        uint16_t exponent;
    } constants[] = {
        {0x8000000000000000, 0x3fff}, /* 1 */
        {0xd49a784bcd1b8afe, 0x4000}, /* log2(10) */
        {0xb8aa3b295c17f0bc, 0x3fff}, /* log2(e) */
        {0xc90fdaa22168c235, 0x4000}, /* pi */
        {0x9a209a84fbcff799, 0x3ffd}, /* log10(2) */
        {0xb17217f7d1cf79ac, 0x3ffe}, /* ln(2) */
        {0, 0},
    };
    access(x, -1, 0, QWORD, gp_ir_constant(x->ir, constants[x->other].significand));
    access(x, -1, QWORD, 2, gp_ir_constant(x->ir, constants[x->other].exponent));
    grow(x);
}

static void exchange(const struct x87 *x, unsigned unused)
{
    (void)unused;
    set(x, 0, get(x, x->other));
    set(x, x->other, get(x, 0));
}

static void move_if(const struct x87 *x, unsigned negated)
{
    static const uint8_t conditions[] = {IF_BELOW, IF_EQUAL, IF_BELOW_OR_EQUAL, IF_PARITY};
    gp_value condition = gp_ia32_condition(x->in, conditions[x->reg] + negated);
    set(x, 0, gp_ir_select(x->ir, EXTENDED, condition, get(x, x->other), get(x, 0)));
}

static void free_register(const struct x87 *x, unsigned variant)
{
    release(x, variant, use_bit(x, x->other));
}

static void set_condition_codes(const struct x87 *x, unsigned changed, gp_value codes)
{
    gp_value status = gp_ir_get(x->ir, GP_IA32_X87_STATUS);
    gp_value kept = gp_ir_with(x->ir, GP_IR_AND, DWORD, status, ~changed);
    gp_ir_set(x->ir, DWORD, GP_IA32_X87_STATUS, gp_ir_binary(x->ir, GP_IR_OR, DWORD, kept, codes));
}

static void compare_with(const struct x87 *x, gp_value right)
{
    struct gp_instruction *ir = x->ir;
    gp_value less = gp_ir_binary(ir, GP_IR_FLT, EXTENDED, get(x, 0), right);
    gp_value equal = gp_ir_binary(ir, GP_IR_FEQ, EXTENDED, get(x, 0), right);
    set_condition_codes(x, C0 | C2 | C3,
                        gp_ir_binary(ir, GP_IR_OR, DWORD,
                                     gp_ir_with(ir, GP_IR_MUL, DWORD, less, C0),
                                     gp_ir_with(ir, GP_IR_MUL, DWORD, equal, C3)));
}

static void compare(const struct x87 *x, unsigned variant)
{
    compare_with(x, source(x, variant));
    release(x, variant, GP_IR_NONE);
}

static void compare_with_number(const struct x87 *x, unsigned number)
{
    compare_with(x, whole_number(x, number));
}

/* Unicorn leaves OF, SF and AF alone, where the processor clears them. */
static void compare_into_flags(const struct x87 *x, unsigned variant)
{
    gp_value left = get(x, 0), right = get(x, x->other);
    struct gp_ia32_flags flags = {.parity = gp_ir_constant(x->ir, 1)};
    flags.carry = gp_ir_binary(x->ir, GP_IR_FLT, EXTENDED, left, right);
    flags.zero = gp_ir_binary(x->ir, GP_IR_FEQ, EXTENDED, left, right);
    gp_ia32_set_flags(x->in, flags);
    release(x, variant, GP_IR_NONE);
}

static void arithmetic(const struct x87 *x, unsigned variant)
{
    enum { FCOM = 2, FCOMP = 3, FSUBR = 5, FDIVR = 7 };
    static const enum gp_ir_code codes[] = {GP_IR_FADD, GP_IR_FMUL, GP_IR_NOTHING, GP_IR_NOTHING,
                                            GP_IR_FSUB, GP_IR_FSUB, GP_IR_FDIV,    GP_IR_FDIV};
    struct gp_instruction *ir = x->ir;
    if (x->reg == FCOM || x->reg == FCOMP) {
        compare(x, x->reg == FCOMP ? variant | POP : variant);
        return;
    }
    require_plain_mode(x);
    gp_value top = get(x, 0), other = source(x, variant);
    bool reversed = x->reg == FSUBR || x->reg == FDIVR;
    gp_value left = reversed ? other : top, right = reversed ? top : other;
    if (codes[x->reg] == GP_IR_FDIV)
        gp_ir_defer(ir, gp_ir_binary(ir, GP_IR_FEQ, EXTENDED, right, whole_number(x, 0)));
    set(x, variant & INTO_OTHER ? x->other : 0,
        gp_ir_binary(ir, codes[x->reg], EXTENDED, left, right));
    release(x, variant, GP_IR_NONE);
}

static void change_sign(const struct x87 *x, unsigned code)
{
    set(x, 0, gp_ir_unary(x->ir, code, EXTENDED, get(x, 0)));
}

static gp_value sign_and_exponent(const struct x87 *x, int depth)
{
    return access(x, depth, QWORD, 2, GP_IR_NONE);
}

static void square_root(const struct x87 *x, unsigned code)
{
    require_plain_mode(x);
    /* Unicorn sets condition codes for whatever is negative, even zero. */
    gp_ir_defer(x->ir, gp_ir_with(x->ir, GP_IR_LTS, 2, sign_and_exponent(x, 0), 0));
    set(x, 0, gp_ir_unary(x->ir, code, EXTENDED, get(x, 0)));
}

static void round_to_whole(const struct x87 *x, unsigned last_mode)
{
    set(x, 0,
        rounded(x, last_mode, gp_ir_convert(x->ir, GP_IR_FROUND, EXTENDED, get(x, 0), last_mode)));
}

/* Zeros and normal numbers; the other classes are rare. */
static void examine(const struct x87 *x, unsigned unused)
{
    (void)unused;
    enum { EXPONENT_MASK = 0x7fff };
    struct gp_instruction *ir = x->ir;
    gp_value head = sign_and_exponent(x, 0);
    gp_value exponent = gp_ir_with(ir, GP_IR_AND, 2, head, EXPONENT_MASK);
    gp_value in_use =
        gp_ir_binary(ir, GP_IR_AND, DWORD, gp_ir_get(ir, GP_IA32_X87_IN_USE), use_bit(x, 0));
    gp_ir_defer(ir, gp_ir_with(ir, GP_IR_EQ, DWORD, in_use, 0));
    gp_ir_defer(ir, gp_ir_with(ir, GP_IR_EQ, 2, exponent, EXPONENT_MASK));
    gp_ir_defer(ir, gp_ir_select(ir, QWORD, exponent, gp_ir_constant(ir, 0),
                                 access(x, 0, 0, QWORD, GP_IR_NONE)));
    gp_value kind =
        gp_ir_select(ir, DWORD, exponent, gp_ir_constant(ir, C2), gp_ir_constant(ir, C3));
    gp_value sign = gp_ir_with(ir, GP_IR_MUL, DWORD, gp_ir_with(ir, GP_IR_LTS, 2, head, 0), C1);
    set_condition_codes(x, C0 | C1 | C2 | C3, gp_ir_binary(ir, GP_IR_OR, DWORD, kind, sign));
}

static void load_control(const struct x87 *x, unsigned size)
{
    gp_ir_set(x->ir, size, GP_IA32_X87_CONTROL, gp_ir_load(x->ir, size, x->address));
}

static void store_control(const struct x87 *x, unsigned size)
{
    gp_ir_store(x->ir, size, x->address, gp_ir_get(x->ir, GP_IA32_X87_CONTROL));
}

static void store_status(const struct x87 *x, unsigned size)
{
    gp_value top = gp_ir_with(x->ir, GP_IR_SHL, size, physical(x, 0), TOP_SHIFT);
    gp_value word = gp_ir_binary(x->ir, GP_IR_OR, size, gp_ir_get(x->ir, GP_IA32_X87_STATUS), top);
    if (x->address)
        gp_ir_store(x->ir, size, x->address, word);
    else
        gp_ia32_set(x->in, size, GP_IA32_EAX, word);
}

static void keep_status_bits(const struct x87 *x, unsigned kept)
{
    set_condition_codes(x, ~kept, gp_ir_constant(x->ir, 0));
}

static void store_unmodelled(const struct x87 *x, unsigned size)
{
    gp_ia32_clobber(x->in, x->address, size);
}

/* ---- Decoding ------------------------------------------------------------------------------ */

/* An opcode byte with a range of ModRM bytes, or of their middle fields for a memory operand. */
struct form {
    uint8_t opcode, first, last;
    unsigned variant;
    void (*lift)(const struct x87 *x, unsigned variant);
};

static const struct form forms[] = {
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
    {0xd9, 5, 5, 2, load_control},
    {0xd9, 7, 7, 2, store_control},
    {0xdd, 7, 7, 2, store_status},
    {0xd9, 6, 6, 28, store_unmodelled},  /* fnstenv */
    {0xdd, 6, 6, 108, store_unmodelled}, /* fnsave */
    {0xdf, 6, 6, 10, store_unmodelled},  /* fbstp */

    {0xde, 0xd9, 0xd9, POP_TWICE, compare}, /* fcompp */
    {0xda, 0xe9, 0xe9, POP_TWICE, compare}, /* fucompp */
    {0xd8, 0xc0, 0xff, 0, arithmetic},
    {0xdc, 0xc0, 0xff, INTO_OTHER, arithmetic},
    {0xde, 0xc0, 0xcf, INTO_OTHER | POP, arithmetic},
    {0xde, 0xe0, 0xff, INTO_OTHER | POP, arithmetic},
    {0xd9, 0xc0, 0xc7, 0, load},
    {0xd9, 0xc8, 0xcf, 0, exchange},
    {0xdd, 0xd0, 0xd7, 0, store},
    {0xdd, 0xd8, 0xdf, POP, store},
    {0xdd, 0xc0, 0xc7, 0, free_register},
    {0xdf, 0xc0, 0xc7, POP, free_register},
    {0xda, 0xc0, 0xdf, false, move_if},
    {0xdb, 0xc0, 0xdf, true, move_if},
    {0xdd, 0xe0, 0xe7, 0, compare},              /* fucom */
    {0xdd, 0xe8, 0xef, POP, compare},            /* fucomp */
    {0xdb, 0xe8, 0xf7, 0, compare_into_flags},   /* fucomi, fcomi */
    {0xdf, 0xe8, 0xf7, POP, compare_into_flags}, /* fucomip, fcomip */
    {0xd9, 0xe0, 0xe0, GP_IR_FNEG, change_sign},
    {0xd9, 0xe1, 0xe1, GP_IR_FABS, change_sign},
    {0xd9, 0xe4, 0xe4, 0, compare_with_number}, /* ftst */
    {0xd9, 0xe5, 0xe5, 0, examine},
    {0xd9, 0xe8, 0xee, 0, load_constant},
    {0xd9, 0xfa, 0xfa, GP_IR_FSQRT, square_root},
    {0xd9, 0xfc, 0xfc, GP_ROUND_ZERO, round_to_whole},
    {0xdb, 0xe2, 0xe2, 0x7f00, keep_status_bits}, /* fnclex */
    {0xdf, 0xe0, 0xe0, 2, store_status},
    {.lift = NULL},
};

void gp_ia32_lift_x87(struct gp_ia32_lifting *in)
{
    enum { FIRST_REGISTER_MODRM = 0xc0 };
    uint8_t modrm = in->opcode[1];
    struct x87 x = {
        .in = in, .ir = in->ir, .reg = gp_bits(modrm, 3, 3), .other = modrm & STACK_MASK};
    if (modrm < FIRST_REGISTER_MODRM)
        x.address = gp_ia32_address(in, &in->operands[0]);
    unsigned key = modrm < FIRST_REGISTER_MODRM ? x.reg : modrm;
    for (const struct form *form = forms; form->lift; form++) {
        if (form->opcode == in->opcode[0] && key >= form->first && key <= form->last) {
            form->lift(&x, form->variant);
            return;
        }
    }
    gp_ir_unknown(in->ir);
}
