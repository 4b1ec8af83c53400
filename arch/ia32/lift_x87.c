/* The x87's register stack, its control and status words, and the choice of a form. */
#include "arch/ia32/lift_x87.h"

enum { STACK_MASK = 7, TOP_SHIFT = 11 };

/* ---- The register stack -------------------------------------------------------------------- */

static gp_value physical(const struct gp_x87 *x, int depth)
{
    gp_value top = gp_ir_get(x->ir, GP_IA32_X87_TOP);
    if (depth)
        top = gp_ir_with(x->ir, GP_IR_ADD, DWORD, top, depth);
    return gp_ir_with(x->ir, GP_IR_AND, DWORD, top, STACK_MASK);
}

/* Gets, or sets to a value, bytes of st(depth). */
static gp_value part(const struct gp_x87 *x, int depth, unsigned offset, unsigned size,
                     gp_value value)
{
    gp_value index = gp_ir_with(x->ir, GP_IR_MUL, DWORD, physical(x, depth), GP_IA32_BANK_STRIDE);
    return gp_ir_add(x->ir, (struct gp_ir_op){.code = value ? GP_IR_SET_BANK : GP_IR_GET_BANK,
                                              .size = size,
                                              .a = value,
                                              .b = index,
                                              .number = GP_IA32_BANK_X87 + offset});
}

gp_value gp_x87_get(const struct gp_x87 *x, int depth)
{
    return part(x, depth, 0, EXTENDED, GP_IR_NONE);
}

void gp_x87_set(const struct gp_x87 *x, int depth, gp_value value)
{
    part(x, depth, 0, EXTENDED, value);
}

static gp_value use_bit(const struct gp_x87 *x, int depth)
{
    return gp_ir_binary(x->ir, GP_IR_SHL, DWORD, gp_ir_constant(x->ir, 1), physical(x, depth));
}

static void grow(const struct gp_x87 *x)
{
    gp_value in_use = gp_ir_get(x->ir, GP_IA32_X87_IN_USE);
    gp_ir_set(x->ir, DWORD, GP_IA32_X87_IN_USE,
              gp_ir_binary(x->ir, GP_IR_OR, DWORD, in_use, use_bit(x, -1)));
    gp_ir_set(x->ir, DWORD, GP_IA32_X87_TOP, physical(x, -1));
}

void gp_x87_push(const struct gp_x87 *x, gp_value value)
{
    gp_x87_set(x, -1, value);
    grow(x);
}

/* Pops as the variant says, and frees any other registers whose bits are given. */
static void release(const struct gp_x87 *x, unsigned variant, gp_value freed)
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

void gp_x87_pop(const struct gp_x87 *x, unsigned variant)
{
    release(x, variant, GP_IR_NONE);
}

gp_value gp_x87_sign_and_exponent(const struct gp_x87 *x, int depth)
{
    return part(x, depth, QWORD, 2, GP_IR_NONE);
}

static void load_constant(const struct gp_x87 *x, unsigned)
{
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
    part(x, -1, 0, QWORD, gp_ir_constant(x->ir, constants[x->other].significand));
    part(x, -1, QWORD, 2, gp_ir_constant(x->ir, constants[x->other].exponent));
    grow(x);
}

static void exchange(const struct gp_x87 *x, unsigned)
{
    gp_x87_set(x, 0, gp_x87_get(x, x->other));
    gp_x87_set(x, x->other, gp_x87_get(x, 0));
}

static void free_register(const struct gp_x87 *x, unsigned variant)
{
    release(x, variant, use_bit(x, x->other));
}

/* ---- Control and status -------------------------------------------------------------------- */

void gp_x87_set_condition_codes(const struct gp_x87 *x, unsigned changed, gp_value codes)
{
    gp_value status = gp_ir_get(x->ir, GP_IA32_X87_STATUS);
    gp_value kept = gp_ir_with(x->ir, GP_IR_AND, DWORD, status, ~changed);
    gp_ir_set(x->ir, DWORD, GP_IA32_X87_STATUS, gp_ir_binary(x->ir, GP_IR_OR, DWORD, kept, codes));
}

/* Zeros and normal numbers; the other classes are rare. */
static void examine(const struct gp_x87 *x, unsigned)
{
    struct gp_instruction *ir = x->ir;
    gp_value head = gp_x87_sign_and_exponent(x, 0);
    gp_value exponent = gp_ir_with(ir, GP_IR_AND, 2, head, EXPONENT_MASK);
    gp_value in_use =
        gp_ir_binary(ir, GP_IR_AND, DWORD, gp_ir_get(ir, GP_IA32_X87_IN_USE), use_bit(x, 0));
    gp_ir_defer(ir, gp_ir_with(ir, GP_IR_EQ, DWORD, in_use, 0));
    gp_ir_defer(ir, gp_ir_with(ir, GP_IR_EQ, 2, exponent, EXPONENT_MASK));
    gp_ir_defer(ir, gp_ir_select(ir, QWORD, exponent, gp_ir_constant(ir, 0),
                                 part(x, 0, 0, QWORD, GP_IR_NONE)));
    gp_value kind = gp_ir_select(ir, DWORD, exponent, gp_ir_constant(ir, GP_X87_C2),
                                 gp_ir_constant(ir, GP_X87_C3));
    gp_value sign =
        gp_ir_with(ir, GP_IR_MUL, DWORD, gp_ir_with(ir, GP_IR_LTS, 2, head, 0), GP_X87_C1);
    gp_x87_set_condition_codes(x, GP_X87_CODES, gp_ir_binary(ir, GP_IR_OR, DWORD, kind, sign));
}

static void load_control(const struct gp_x87 *x, unsigned size)
{
    gp_ir_set(x->ir, size, GP_IA32_X87_CONTROL, gp_ir_load(x->ir, size, x->address));
}

static void store_control(const struct gp_x87 *x, unsigned size)
{
    gp_ir_store(x->ir, size, x->address, gp_ir_get(x->ir, GP_IA32_X87_CONTROL));
}

/* See gp_lifter.extended_status. */
static gp_value on_hosts_flags(const struct gp_x87 *x, const char *assembly)
{
    gp_value unused = gp_ir_unary(x->ir, GP_IR_FROM_INT, EXTENDED, gp_ir_constant(x->ir, 0));
    return gp_ir_add(
        x->ir, (struct gp_ir_op){
                   .code = GP_IR_HOST_X87, .size = 2, .a = unused, .b = unused, .text = assembly});
}

static void clear_hosts_flags(const struct gp_x87 *x)
{
    on_hosts_flags(x, "fnclex; fstp %%st(1)");
}

static gp_value status_word(const struct gp_x87 *x)
{
    enum { DIVIDE_BY_ZERO_TO_INEXACT = 0x3c };
    struct gp_instruction *ir = x->ir;
    gp_value raised =
        gp_ir_with(ir, GP_IR_AND, DWORD, on_hosts_flags(x, "fnstsw %%ax; fstp %%st(1)"),
                   DIVIDE_BY_ZERO_TO_INEXACT);
    gp_value top = gp_ir_with(ir, GP_IR_SHL, DWORD, physical(x, 0), TOP_SHIFT);
    return gp_ir_binary(ir, GP_IR_OR, DWORD, gp_ir_get(ir, GP_IA32_X87_STATUS),
                        gp_ir_binary(ir, GP_IR_OR, DWORD, raised, top));
}

static void store_status(const struct gp_x87 *x, unsigned size)
{
    gp_value word = status_word(x);
    if (x->address)
        gp_ir_store(x->ir, size, x->address, word);
    else
        gp_ia32_set(x->in, size, GP_IA32_EAX, word);
}

static void keep_status_bits(const struct gp_x87 *x, unsigned kept)
{
    clear_hosts_flags(x);
    gp_x87_set_condition_codes(x, ~kept, gp_ir_constant(x->ir, 0));
}

static void store_unmodelled(const struct gp_x87 *x, unsigned size)
{
    gp_ia32_clobber(x->in, x->address, size);
}

/* What fnstenv stores, in doublewords. The rest tells of the last instruction, which we do not. */
enum { CONTROL_FIELD = 0, STATUS_FIELD = 4, TAG_FIELD = 8, POINTER_FIELDS = 12 };
enum { ENVIRONMENT_SIZE = 28, SAVED_STATE_SIZE = 108 };
enum { TAG_VALID, TAG_ZERO, TAG_SPECIAL, TAG_EMPTY };

static gp_value field(const struct gp_x87 *x, unsigned offset)
{
    return gp_ir_with(x->ir, GP_IR_ADD, DWORD, x->address, offset);
}

static gp_value tag(struct gp_instruction *ir, unsigned index)
{
    unsigned offset = GP_IA32_BANK_X87 + index * GP_IA32_BANK_STRIDE;
    gp_value significand = gp_ir_get_bank(ir, QWORD, offset);
    gp_value exponent =
        gp_ir_with(ir, GP_IR_AND, 2, gp_ir_get_bank(ir, 2, offset + QWORD), EXPONENT_MASK);
    gp_value is_normal = gp_ir_binary(
        ir, GP_IR_AND, 1, gp_ir_with(ir, GP_IR_LTS, QWORD, significand, 0),
        gp_ir_with(ir, GP_IR_LTU, 2, gp_ir_with(ir, GP_IR_SUB, 2, exponent, 1), EXPONENT_MASK - 1));
    gp_value value = gp_ir_select(ir, 1, gp_ir_binary(ir, GP_IR_OR, QWORD, significand, exponent),
                                  gp_ir_constant(ir, TAG_SPECIAL), gp_ir_constant(ir, TAG_ZERO));
    value = gp_ir_select(ir, 1, is_normal, gp_ir_constant(ir, TAG_VALID), value);
    gp_value in_use = gp_ir_with(ir, GP_IR_AND, 1, gp_ir_get(ir, GP_IA32_X87_IN_USE), 1 << index);
    return gp_ir_select(ir, 1, in_use, value, gp_ir_constant(ir, TAG_EMPTY));
}

static void store_environment(const struct gp_x87 *x, unsigned size)
{
    struct gp_instruction *ir = x->ir;
    if (x->in->word_size != DWORD) {
        store_unmodelled(x, size / 2);
        return;
    }
    gp_value tags = gp_ir_constant(ir, 0);
    for (unsigned index = 0; index <= STACK_MASK; index++)
        tags = gp_ir_binary(ir, GP_IR_OR, DWORD,
                            gp_ir_with(ir, GP_IR_SHL, DWORD, tag(ir, index), 2 * index), tags);
    gp_ir_store(ir, DWORD, field(x, CONTROL_FIELD), gp_ir_get(ir, GP_IA32_X87_CONTROL));
    gp_ir_store(ir, DWORD, field(x, STATUS_FIELD), status_word(x));
    gp_ir_store(ir, DWORD, field(x, TAG_FIELD), tags);
    for (unsigned offset = POINTER_FIELDS; offset < size; offset += QWORD)
        gp_ir_store(ir, QWORD, field(x, offset), gp_ir_constant(ir, 0));
}

/* Moves the even bits of a word together. */
static gp_value even_bits(struct gp_instruction *ir, gp_value word)
{
    static const uint16_t masks[] = {0x3333, 0x0f0f, 0x00ff};
    word = gp_ir_with(ir, GP_IR_AND, DWORD, word, 0x5555);
    for (unsigned step = 0; step < sizeof masks / sizeof *masks; step++) {
        gp_value moved = gp_ir_with(ir, GP_IR_SHR, DWORD, word, 1 << step);
        word = gp_ir_with(ir, GP_IR_AND, DWORD, gp_ir_binary(ir, GP_IR_OR, DWORD, word, moved),
                          masks[step]);
    }
    return word;
}

static void load_environment(const struct gp_x87 *x, unsigned size)
{
    struct gp_instruction *ir = x->ir;
    if (x->in->word_size != DWORD)
        gp_ir_unknown(ir);
    gp_value status = gp_ir_load(ir, size, field(x, STATUS_FIELD));
    gp_value tags = gp_ir_load(ir, size, field(x, TAG_FIELD));
    load_control(x, size);
    clear_hosts_flags(x);
    gp_ir_set(
        ir, size, GP_IA32_X87_STATUS,
        gp_ir_with(ir, GP_IR_AND, size, status, ~(STACK_MASK << TOP_SHIFT | GP_X87_TRAP_PENDING)));
    gp_ir_set(ir, size, GP_IA32_X87_TOP,
              gp_ir_with(ir, GP_IR_AND, size, gp_ir_with(ir, GP_IR_SHR, size, status, TOP_SHIFT),
                         STACK_MASK));
    gp_value empty =
        gp_ir_binary(ir, GP_IR_AND, size, tags, gp_ir_with(ir, GP_IR_SHR, size, tags, 1));
    gp_ir_set(ir, 1, GP_IA32_X87_IN_USE, gp_ir_with(ir, GP_IR_XOR, 1, even_bits(ir, empty), -1));
}

static const struct gp_x87_form forms[] = {
    {0xd9, 5, 5, 2, load_control},
    {0xd9, 7, 7, 2, store_control},
    {0xdd, 7, 7, 2, store_status},
    {0xd9, 6, 6, ENVIRONMENT_SIZE, store_environment},
    {0xd9, 4, 4, 2, load_environment},
    {0xdd, 6, 6, SAVED_STATE_SIZE, store_unmodelled}, /* fnsave */
    {0xdf, 6, 6, EXTENDED, store_unmodelled},         /* fbstp */
    {0xd9, 0xc8, 0xcf, 0, exchange},
    {0xdd, 0xc0, 0xc7, 0, free_register},
    {0xdf, 0xc0, 0xc7, POP, free_register},
    {0xd9, 0xe5, 0xe5, 0, examine},
    {0xdb, 0xe2, 0xe2, 0x7f00, keep_status_bits}, /* fnclex */
    {0xdf, 0xe0, 0xe0, 2, store_status},
    {0xd9, 0xe8, 0xee, 0, load_constant},
    {.lift = nullptr},
};

static const struct gp_x87_form *find_form(const struct gp_x87_form *form, unsigned opcode,
                                           unsigned key)
{
    for (; form->lift; form++)
        if (form->opcode == opcode && key >= form->first && key <= form->last)
            return form;
    return nullptr;
}

void gp_ia32_lift_x87(struct gp_ia32_lifting *in)
{
    uint8_t modrm = in->opcode[1];
    struct gp_x87 x = {
        .in = in, .ir = in->ir, .reg = gp_bits(modrm, 3, 3), .other = modrm & STACK_MASK};
    if (modrm < FIRST_REGISTER_MODRM)
        x.address = gp_ia32_address(in, &in->operands[0]);
    unsigned key = modrm < FIRST_REGISTER_MODRM ? x.reg : modrm;
    const struct gp_x87_form *form = find_form(gp_x87_number_forms, in->opcode[0], key);
    if (!form)
        form = find_form(forms, in->opcode[0], key);
    if (form)
        form->lift(&x, form->variant);
    else
        gp_ir_unknown(in->ir);
}
