/* The moves, shuffles and integer arithmetic of MMX, and of SSE up to 4.2. */
#include "arch/ia32/lift.h"

enum { VECTOR = GP_IR_VECTOR_SIZE };

/* A variant is a size, with an operation or any of these. */
enum { SIZE = 0x1f, UNARY = 0x20, SWAPPED = 0x40, UPPER = 0x80, OPERATION_SHIFT = 8 };
#define LANES(code, size) (GP_IR_##code << OPERATION_SHIFT | (size))

static gp_value vector(struct gp_ia32_lifting *in, unsigned place)
{
    return gp_ia32_read_sse(in, place, VECTOR);
}

static gp_value widen(struct gp_ia32_lifting *in, unsigned size, gp_value scalar)
{
    return gp_ir_lanes(in->ir, GP_IR_WIDEN, size, scalar, GP_IR_NONE);
}

static gp_value zeros(struct gp_ia32_lifting *in)
{
    return widen(in, QWORD, gp_ir_constant(in->ir, 0));
}

static unsigned immediate(const struct gp_ia32_lifting *in)
{
    const cs_x86_op *last = &in->operands[in->operand_count - 1];
    return last->type == X86_OP_IMM ? (uint8_t)last->imm : 0;
}

static gp_value on_host(struct gp_ia32_lifting *in, const char *text, gp_value a, gp_value b)
{
    return gp_ir_add(in->ir, (struct gp_ir_op){.code = GP_IR_HOST,
                                               .size = 1,
                                               .vector = true,
                                               .a = a,
                                               .b = b,
                                               .number = immediate(in),
                                               .text = text});
}

/* ---- Moves --------------------------------------------------------------------------------- */

static void put(struct gp_ia32_lifting *in, unsigned size, gp_value value)
{
    if (in->operands[0].type == X86_OP_MEM)
        gp_ir_store(in->ir, size, gp_ia32_address(in, &in->operands[0]), value);
    else if (gp_ia32_is_vector(in, 0))
        gp_ia32_write_vector(in, 0, size == VECTOR ? value : widen(in, size, value));
    else
        gp_ia32_write(in, 0, value);
}

/* Clears what it does not fill. */
static void move(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    put(in, form->variant, gp_ia32_read_sse(in, 1, form->variant));
}

static void replace_lane(struct gp_ia32_lifting *in, unsigned size, unsigned lane, gp_value scalar)
{
    gp_ia32_write_vector(in, 0, gp_ia32_with_lane(in, vector(in, 0), size, lane, scalar));
}

static void move_scalar(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    if (gp_ia32_is_vector(in, 0) && gp_ia32_is_vector(in, 1))
        replace_lane(in, form->variant, 0, gp_ia32_read_sse(in, 1, form->variant));
    else
        move(in, form);
}

/* Between a lane of a register and a scalar somewhere else. */
static void move_lane(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    unsigned size = form->variant & SIZE;
    unsigned lane =
        form->variant & UPPER ? 1 : immediate(in) % ((in->is_mmx ? QWORD : VECTOR) / size);
    if (gp_ia32_is_vector(in, 0))
        replace_lane(in, size, lane, gp_ia32_read_sse(in, 1, size));
    else
        put(in, size, gp_ia32_lane(in, vector(in, 1), size, lane));
}

static void insert_single(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    unsigned size = form->variant, choice = immediate(in);
    gp_value scalar = gp_ia32_is_vector(in, 1) ? gp_ia32_lane(in, vector(in, 1), size, choice >> 6)
                                               : gp_ia32_read_sse(in, 1, size);
    gp_value result = gp_ia32_with_lane(in, vector(in, 0), size, gp_bits(choice, 4, 2), scalar);
    for (unsigned lane = 0; lane < VECTOR / size; lane++)
        if (choice >> lane & 1)
            result = gp_ia32_with_lane(in, result, size, lane, gp_ir_constant(in->ir, 0));
    gp_ia32_write_vector(in, 0, result);
}

/* ---- Arithmetic ---------------------------------------------------------------------------- */

static void lanewise(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    enum gp_ir_code code = form->variant >> OPERATION_SHIFT;
    gp_value left = vector(in, 0), right = vector(in, 1);
    bool swapped = form->variant & SWAPPED;
    gp_ia32_write_vector(in, 0,
                         code == GP_IR_XOR && left == right
                             ? zeros(in)
                             : gp_ir_lanes(in->ir, code, form->variant & SIZE,
                                           swapped ? right : left, swapped ? left : right));
}

/* The size is what it reads of memory. */
static void host(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value source = gp_ia32_read_vector(in, 1, form->variant & SIZE);
    gp_ia32_write_vector(
        in, 0, on_host(in, form->host, form->variant & UNARY ? source : vector(in, 0), source));
}

static void shift(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    if (in->operands[1].type != X86_OP_IMM) {
        gp_ia32_write_vector(in, 0, on_host(in, form->host, vector(in, 0), vector(in, 1)));
        return;
    }
    enum gp_ir_code code = form->variant >> OPERATION_SHIFT;
    unsigned size = form->variant & SIZE, count = immediate(in);
    if (count >= 8 * size && code == GP_IR_SAR)
        count = 8 * size - 1;
    gp_ia32_write_vector(in, 0,
                         count >= 8 * size ? zeros(in)
                                           : gp_ir_lanes(in->ir, code, size, vector(in, 0),
                                                         gp_ir_constant(in->ir, count)));
}

static void shift_bytes(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_ia32_write_vector(in, 0, on_host(in, form->host, vector(in, 0), vector(in, 0)));
}

/* The sign bits of xmm0 choose. */
static void blend(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    gp_value kept = vector(in, 0), other = vector(in, 1);
    gp_value chosen = gp_ir_lanes(ir, GP_IR_LTS, form->variant,
                                  gp_ir_get_bank(ir, VECTOR, GP_IA32_BANK_XMM), zeros(in));
    gp_value changes = gp_ir_lanes(ir, GP_IR_XOR, QWORD, kept, other);
    changes = gp_ir_lanes(ir, GP_IR_AND, QWORD, changes, chosen);
    gp_ia32_write_vector(in, 0, gp_ir_lanes(ir, GP_IR_XOR, QWORD, kept, changes));
}

/* ---- Results in general registers and flags ------------------------------------------------ */

static void sign_mask(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value source = vector(in, 1);
    gp_ia32_write(in, 0, gp_ia32_lane(in, on_host(in, form->host, source, source), DWORD, 0));
}

static gp_value is_zero(struct gp_ia32_lifting *in, gp_value bits)
{
    gp_value either = gp_ir_binary(in->ir, GP_IR_OR, QWORD, gp_ia32_lane(in, bits, QWORD, 0),
                                   gp_ia32_lane(in, bits, QWORD, 1));
    return gp_ir_with(in->ir, GP_IR_EQ, QWORD, either, 0);
}

static void test(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value right = vector(in, 1);
    gp_value both = gp_ir_lanes(in->ir, GP_IR_AND, form->variant, vector(in, 0), right);
    gp_value right_only = gp_ir_lanes(in->ir, GP_IR_XOR, form->variant, both, right);
    gp_ia32_set_flags(in, gp_ia32_order_flags(in, is_zero(in, both), is_zero(in, right_only)));
}

/* With a form's `host`, it gives a mask in xmm0 rather than an index in ecx. */
static void compare_strings(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    enum { INDEX, CARRY, ZERO, SIGN, LESS, SUBSTRING_SEARCH = 0x0c };
    static const char summarise[] = "pcmpistri %2, %1, %0; setc %%ch; setz %%al; sets %%ah; "
                                    "setl %%dl; movd %%ecx, %0; pinsrw $1, %%eax, %0; "
                                    "pinsrb $4, %%edx, %0";
    gp_value left = vector(in, 0), right = vector(in, 1);
    if ((immediate(in) & SUBSTRING_SEARCH) == SUBSTRING_SEARCH)
        gp_ir_unknown(in->ir); /* Unicorn misses a match that runs off the end */
    gp_value summary = on_host(in, summarise, left, right);
    struct gp_ia32_flags flags = gp_ia32_order_flags(in, gp_ia32_lane(in, summary, 1, ZERO),
                                                     gp_ia32_lane(in, summary, 1, CARRY));
    flags.sign = gp_ia32_lane(in, summary, 1, SIGN);
    flags.less = gp_ia32_lane(in, summary, 1, LESS);
    gp_ia32_set_flags(in, flags);
    if (form->host)
        gp_ir_set_bank(in->ir, VECTOR, GP_IA32_BANK_XMM, on_host(in, form->host, left, right));
    else
        gp_ia32_set(in, DWORD, GP_IA32_ECX, gp_ia32_lane(in, summary, 1, INDEX));
}

/* The host's assembler takes the names in upper case. */
// clang-format off
#define HOSTED(name, function, variant, operands) {X86_INS_##name, variant, function, #name operands}
#define BINARY(name) HOSTED(name, host, VECTOR, " %1, %0")
#define WITH_IMMEDIATE(name, variant) HOSTED(name, host, VECTOR | (variant), " %2, %1, %0")
#define FROM_BYTES(name, size) HOSTED(name, host, (size) | UNARY, " %1, %0")
#define SHIFT(name, code, size) HOSTED(name, shift, LANES(code, size), " %1, %0")
#define SIGN_MASK(name) HOSTED(name, sign_mask, 0, " %1, %%eax; movd %%eax, %0")

const struct gp_ia32_form gp_ia32_sse_forms[] = {
    FORM(MOVDQA, move, VECTOR), FORM(MOVAPS, move, VECTOR), FORM(MOVAPD, move, VECTOR),
    FORM(MOVDQU, move, VECTOR), FORM(MOVUPS, move, VECTOR), FORM(MOVUPD, move, VECTOR),
    FORM(MOVNTDQ, move, VECTOR), FORM(MOVNTPS, move, VECTOR), FORM(MOVNTPD, move, VECTOR),
    FORM(MOVNTDQA, move, VECTOR), FORM(LDDQU, move, VECTOR),
    FORM(MOVD, move, DWORD), FORM(MOVQ, move, QWORD),
    FORM(MOVSS, move_scalar, DWORD), FORM(MOVSD, move_scalar, QWORD),
    FORM(MOVLPS, move_lane, QWORD), FORM(MOVLPD, move_lane, QWORD),
    FORM(MOVHPS, move_lane, QWORD | UPPER), FORM(MOVHPD, move_lane, QWORD | UPPER),
    FORM(PINSRB, move_lane, 1), FORM(PINSRW, move_lane, 2), FORM(PINSRD, move_lane, 4),
    FORM(PEXTRB, move_lane, 1), FORM(PEXTRW, move_lane, 2), FORM(PEXTRD, move_lane, 4),
    FORM(EXTRACTPS, move_lane, DWORD), FORM(INSERTPS, insert_single, DWORD),

    FORM(PAND, lanewise, LANES(AND, 8)), FORM(POR, lanewise, LANES(OR, 8)),
    FORM(ANDPS, lanewise, LANES(AND, 8)), FORM(ORPS, lanewise, LANES(OR, 8)),
    FORM(ANDPD, lanewise, LANES(AND, 8)), FORM(ORPD, lanewise, LANES(OR, 8)),
    FORM(PXOR, lanewise, LANES(XOR, 8)), BINARY(PANDN),
    FORM(XORPS, lanewise, LANES(XOR, 8)), BINARY(ANDNPS),
    FORM(XORPD, lanewise, LANES(XOR, 8)), BINARY(ANDNPD),
    FORM(PADDB, lanewise, LANES(ADD, 1)), FORM(PSUBB, lanewise, LANES(SUB, 1)),
    FORM(PADDW, lanewise, LANES(ADD, 2)), FORM(PSUBW, lanewise, LANES(SUB, 2)),
    FORM(PADDD, lanewise, LANES(ADD, 4)), FORM(PSUBD, lanewise, LANES(SUB, 4)),
    FORM(PADDQ, lanewise, LANES(ADD, 8)), FORM(PSUBQ, lanewise, LANES(SUB, 8)),
    FORM(PMULLW, lanewise, LANES(MUL, 2)), FORM(PMULLD, lanewise, LANES(MUL, 4)),
    FORM(PCMPEQB, lanewise, LANES(EQ, 1)), FORM(PCMPGTB, lanewise, LANES(LTS, 1) | SWAPPED),
    FORM(PCMPEQW, lanewise, LANES(EQ, 2)), FORM(PCMPGTW, lanewise, LANES(LTS, 2) | SWAPPED),
    FORM(PCMPEQD, lanewise, LANES(EQ, 4)), FORM(PCMPGTD, lanewise, LANES(LTS, 4) | SWAPPED),
    FORM(PCMPEQQ, lanewise, LANES(EQ, 8)), FORM(PCMPGTQ, lanewise, LANES(LTS, 8) | SWAPPED),
    SHIFT(PSLLW, SHL, 2), SHIFT(PSRLW, SHR, 2), SHIFT(PSRAW, SAR, 2),
    SHIFT(PSLLD, SHL, 4), SHIFT(PSRLD, SHR, 4), SHIFT(PSRAD, SAR, 4),
    SHIFT(PSLLQ, SHL, 8), SHIFT(PSRLQ, SHR, 8),
    HOSTED(PSLLDQ, shift_bytes, 0, " %2, %0"), HOSTED(PSRLDQ, shift_bytes, 0, " %2, %0"),

    BINARY(PADDSB), BINARY(PADDSW), BINARY(PADDUSB), BINARY(PADDUSW),
    BINARY(PSUBSB), BINARY(PSUBSW), BINARY(PSUBUSB), BINARY(PSUBUSW),
    BINARY(PMINUB), BINARY(PMINUW), BINARY(PMINUD), BINARY(PMINSB), BINARY(PMINSW), BINARY(PMINSD),
    BINARY(PMAXUB), BINARY(PMAXUW), BINARY(PMAXUD), BINARY(PMAXSB), BINARY(PMAXSW), BINARY(PMAXSD),
    BINARY(PMULHW), BINARY(PMULHUW), BINARY(PMULHRSW), BINARY(PMULUDQ), BINARY(PMULDQ),
    BINARY(PMADDWD), BINARY(PMADDUBSW), BINARY(PAVGB), BINARY(PAVGW), BINARY(PSADBW),
    BINARY(PHADDW), BINARY(PHADDD), BINARY(PHADDSW), BINARY(PHSUBW), BINARY(PHSUBD), BINARY(PHSUBSW),
    BINARY(PSIGNB), BINARY(PSIGNW), BINARY(PSIGND), WITH_IMMEDIATE(MPSADBW, 0),
    FROM_BYTES(PABSB, 16), FROM_BYTES(PABSW, 16), FROM_BYTES(PABSD, 16), FROM_BYTES(PHMINPOSUW, 16),

    BINARY(PUNPCKLBW), BINARY(PUNPCKLWD), BINARY(PUNPCKLDQ), BINARY(PUNPCKLQDQ),
    BINARY(PUNPCKHBW), BINARY(PUNPCKHWD), BINARY(PUNPCKHDQ), BINARY(PUNPCKHQDQ),
    BINARY(UNPCKLPS), BINARY(UNPCKLPD), BINARY(UNPCKHPS), BINARY(UNPCKHPD),
    BINARY(PACKSSWB), BINARY(PACKSSDW), BINARY(PACKUSWB), BINARY(PACKUSDW),
    BINARY(MOVHLPS), BINARY(MOVLHPS), BINARY(PSHUFB), WITH_IMMEDIATE(PALIGNR, 0),
    WITH_IMMEDIATE(PSHUFD, UNARY), WITH_IMMEDIATE(PSHUFLW, UNARY), WITH_IMMEDIATE(PSHUFHW, UNARY),
    WITH_IMMEDIATE(SHUFPS, 0), WITH_IMMEDIATE(SHUFPD, 0),
    WITH_IMMEDIATE(PBLENDW, 0), WITH_IMMEDIATE(BLENDPS, 0), WITH_IMMEDIATE(BLENDPD, 0),
    FORM(PBLENDVB, blend, 1), FORM(BLENDVPS, blend, 4), FORM(BLENDVPD, blend, 8),
    FROM_BYTES(MOVDDUP, 8), FROM_BYTES(MOVSLDUP, 16), FROM_BYTES(MOVSHDUP, 16),
    FROM_BYTES(PMOVZXBW, 8), FROM_BYTES(PMOVZXBD, 4), FROM_BYTES(PMOVZXBQ, 2),
    FROM_BYTES(PMOVZXWD, 8), FROM_BYTES(PMOVZXWQ, 4), FROM_BYTES(PMOVZXDQ, 8),
    FROM_BYTES(PMOVSXBW, 8), FROM_BYTES(PMOVSXBD, 4), FROM_BYTES(PMOVSXBQ, 2),
    FROM_BYTES(PMOVSXWD, 8), FROM_BYTES(PMOVSXWQ, 4), FROM_BYTES(PMOVSXDQ, 8),

    BINARY(AESENC), BINARY(AESENCLAST), BINARY(AESDEC), BINARY(AESDECLAST), FROM_BYTES(AESIMC, 16),
    WITH_IMMEDIATE(AESKEYGENASSIST, UNARY),
#if !GP_IA32_FIXED_FEATURES
    WITH_IMMEDIATE(PCLMULQDQ, 0),
#endif

    SIGN_MASK(PMOVMSKB), SIGN_MASK(MOVMSKPS), SIGN_MASK(MOVMSKPD), FORM(PTEST, test, QWORD),
    FORM(PCMPISTRI, compare_strings, 0),
    HOSTED(PCMPISTRM, compare_strings, 0, " %2, %1, %0; movdqa %%xmm0, %0"),
    {.lift = nullptr},
};

/* MMX's other instructions do to the lower half what their namesakes in SSE do. */
#define MMX(name, variant, text) {X86_INS_##name, VECTOR | (variant), host, text}
#define UPPER_HALF(name, lower) MMX(name, 0, #lower " %1, %0; psrldq $8, %0")
#define SIDE_BY_SIDE(name) MMX(name, 0, "punpcklqdq %1, %0; " #name " %0, %0")

const struct gp_ia32_form gp_ia32_mmx_forms[] = {
    FORM(MOVNTQ, move, QWORD), FORM(MOVQ2DQ, move, QWORD), FORM(MOVDQ2Q, move, QWORD),
    UPPER_HALF(PUNPCKHBW, punpcklbw), UPPER_HALF(PUNPCKHWD, punpcklwd), UPPER_HALF(PUNPCKHDQ, punpckldq),
    SIDE_BY_SIDE(PACKSSWB), SIDE_BY_SIDE(PACKSSDW), SIDE_BY_SIDE(PACKUSWB),
    SIDE_BY_SIDE(PHADDW), SIDE_BY_SIDE(PHADDD), SIDE_BY_SIDE(PHADDSW),
    SIDE_BY_SIDE(PHSUBW), SIDE_BY_SIDE(PHSUBD), SIDE_BY_SIDE(PHSUBSW),
    MMX(PSHUFW, UNARY, "pshuflw %2, %1, %0"), MMX(PSHUFB, 0, "punpcklqdq %0, %0; pshufb %1, %0"),
    MMX(PALIGNR, 0, "shufpd $0, %1, %0; shufpd $1, %0, %0; psrldq %2, %0"),
    {.lift = nullptr},
};
// clang-format on
