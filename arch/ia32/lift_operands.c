/* Reading and writing the operands that Capstone has decoded. */
#include "arch/ia32/lift.h"

/* Which bytes of which general register a name means. The size is 0 for other registers. */
struct part {
    uint8_t reg, size, shift;
};

#define WORD_PARTS(name)                                                                           \
    [X86_REG_E##name] = {GP_IA32_E##name, 4, 0}, [X86_REG_##name] = {GP_IA32_E##name, 2, 0}
#define ALL_PARTS(letter)                                                                          \
    WORD_PARTS(letter##X), [X86_REG_##letter##L] = {GP_IA32_E##letter##X, 1, 0},                   \
                           [X86_REG_##letter##H] = {GP_IA32_E##letter##X, 1, 8}

static const struct part parts[X86_REG_ENDING] = {
    ALL_PARTS(A),   ALL_PARTS(C),   ALL_PARTS(D),   ALL_PARTS(B),
    WORD_PARTS(SP), WORD_PARTS(BP), WORD_PARTS(SI), WORD_PARTS(DI),
};

static gp_value get_named(struct gp_ia32_lifting *in, x86_reg name)
{
    struct part part = parts[name];
    if (!part.size)
        return gp_ir_unknown(in->ir);
    gp_value whole = gp_ir_get(in->ir, part.reg);
    return part.shift ? gp_ir_with(in->ir, GP_IR_SHR, DWORD, whole, part.shift) : whole;
}

static void set_part(struct gp_ia32_lifting *in, struct part part, gp_value value)
{
    struct gp_instruction *ir = in->ir;
    gp_value *written = &in->written[part.reg];
    if (part.size < DWORD) {
        uint64_t mask = gp_low_bits(part.size * 8) << part.shift;
        gp_value whole = *written ? *written : gp_ir_get(ir, part.reg);
        value = gp_ir_unary(ir, GP_IR_ZERO_EXTEND, part.size, value);
        if (part.shift)
            value = gp_ir_with(ir, GP_IR_SHL, DWORD, value, part.shift);
        value = gp_ir_binary(ir, GP_IR_OR, DWORD, gp_ir_with(ir, GP_IR_AND, DWORD, whole, ~mask),
                             value);
    }
    *written = value;
}

void gp_ia32_set(struct gp_ia32_lifting *in, unsigned size, unsigned reg, gp_value value)
{
    set_part(in, (struct part){.reg = reg, .size = size}, value);
}

void gp_ia32_set_named(struct gp_ia32_lifting *in, x86_reg name, gp_value value)
{
    if (parts[name].size)
        set_part(in, parts[name], value);
    else
        gp_ir_unknown(in->ir);
}

gp_value gp_ia32_pair(struct gp_ia32_lifting *in, unsigned size, gp_value high, gp_value low)
{
    return gp_ir_binary(in->ir, GP_IR_OR, 2 * size,
                        gp_ir_with(in->ir, GP_IR_SHL, 2 * size, high, 8 * size),
                        gp_ir_unary(in->ir, GP_IR_ZERO_EXTEND, size, low));
}

static gp_value add(struct gp_instruction *ir, gp_value sum, gp_value term)
{
    return sum ? gp_ir_binary(ir, GP_IR_ADD, DWORD, sum, term) : term;
}

gp_value gp_ia32_offset(struct gp_ia32_lifting *in, const cs_x86_op *operand)
{
    struct gp_instruction *ir = in->ir;
    const x86_op_mem *memory = &operand->mem;
    if (in->short_addresses)
        return gp_ir_unknown(ir);
    gp_value sum = memory->base ? get_named(in, memory->base) : GP_IR_NONE;
    if (memory->index && memory->index != X86_REG_EIZ) {
        gp_value index = get_named(in, memory->index);
        if (memory->scale > 1)
            index = gp_ir_with(ir, GP_IR_SHL, DWORD, index, __builtin_ctz(memory->scale));
        sum = add(ir, sum, index);
    }
    return sum && !memory->disp ? sum : add(ir, sum, gp_ir_constant(ir, (uint32_t)memory->disp));
}

gp_value gp_ia32_address(struct gp_ia32_lifting *in, const cs_x86_op *operand)
{
    gp_value offset = gp_ia32_offset(in, operand);
    x86_reg segment = operand->mem.segment;
    if (segment != X86_REG_FS && segment != X86_REG_GS)
        return offset;
    return add(in->ir, gp_ir_get(in->ir, segment == X86_REG_FS ? GP_IA32_FS_BASE : GP_IA32_GS_BASE),
               offset);
}

static gp_value read_sized(struct gp_ia32_lifting *in, const cs_x86_op *operand, unsigned size)
{
    switch (operand->type) {
    case X86_OP_REG:
        return get_named(in, operand->reg);
    case X86_OP_IMM:
        return gp_ir_constant(in->ir, (uint32_t)operand->imm);
    case X86_OP_MEM:
        return gp_ir_load(in->ir, size, gp_ia32_address(in, operand));
    default:
        return gp_ir_unknown(in->ir);
    }
}

gp_value gp_ia32_read(struct gp_ia32_lifting *in, unsigned place)
{
    return read_sized(in, &in->operands[place], in->operands[place].size);
}

void gp_ia32_write(struct gp_ia32_lifting *in, unsigned place, gp_value value)
{
    const cs_x86_op *operand = &in->operands[place];
    if (operand->type == X86_OP_REG)
        gp_ia32_set_named(in, operand->reg, value);
    else if (operand->type == X86_OP_MEM && in->ir->ops[value].code == GP_IR_UNKNOWN)
        gp_ia32_clobber(in, gp_ia32_address(in, operand), operand->size);
    else if (operand->type == X86_OP_MEM)
        gp_ir_store(in->ir, operand->size, gp_ia32_address(in, operand), value);
}

void gp_ia32_push(struct gp_ia32_lifting *in, gp_value value)
{
    gp_value *sp = &in->written[GP_IA32_ESP];
    *sp = gp_ir_with(in->ir, GP_IR_SUB, DWORD, *sp ? *sp : gp_ir_get(in->ir, GP_IA32_ESP),
                     in->word_size);
    gp_ir_store(in->ir, in->word_size, *sp, value);
}

gp_value gp_ia32_pop(struct gp_ia32_lifting *in, unsigned extra)
{
    gp_value *sp = &in->written[GP_IA32_ESP];
    gp_value top = *sp ? *sp : gp_ir_get(in->ir, GP_IA32_ESP);
    gp_value value = gp_ir_load(in->ir, in->word_size, top);
    *sp = gp_ir_with(in->ir, GP_IR_ADD, DWORD, top, in->word_size + extra);
    return value;
}

void gp_ia32_clobber(struct gp_ia32_lifting *in, gp_value address, unsigned size)
{
    gp_value unknown = gp_ir_unknown(in->ir);
    for (unsigned done = 0, piece = GP_IR_VECTOR_SIZE; done < size; done += piece) {
        while (piece > size - done)
            piece /= 2;
        gp_value at = done ? gp_ir_with(in->ir, GP_IR_ADD, DWORD, address, done) : address;
        gp_ir_store(in->ir, piece, at, unknown);
    }
}

/* Registers are only ever read and written whole, since the host stalls on a read that spans a
 * narrower write. */

static bool is_mm(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG && operand->reg >= X86_REG_MM0 &&
           operand->reg <= X86_REG_MM7;
}

static unsigned bank_offset(const cs_x86_op *operand)
{
    return is_mm(operand) ? GP_IA32_BANK_X87 + (operand->reg - X86_REG_MM0) * GP_IA32_BANK_STRIDE
                          : GP_IA32_BANK_XMM + (operand->reg - X86_REG_XMM0) * GP_IA32_BANK_STRIDE;
}

bool gp_ia32_is_vector(const struct gp_ia32_lifting *in, unsigned place)
{
    const cs_x86_op *operand = &in->operands[place];
    return is_mm(operand) || (operand->type == X86_OP_REG && operand->reg >= X86_REG_XMM0 &&
                              operand->reg <= X86_REG_XMM7);
}

gp_value gp_ia32_read_sse(struct gp_ia32_lifting *in, unsigned place, unsigned size)
{
    const cs_x86_op *operand = &in->operands[place];
    if (in->is_mmx && size == GP_IR_VECTOR_SIZE)
        return gp_ir_lanes(in->ir, GP_IR_WIDEN, QWORD, gp_ia32_read_sse(in, place, QWORD),
                           GP_IR_NONE);
    if (!gp_ia32_is_vector(in, place))
        return read_sized(in, operand, size);
    if (is_mm(operand))
        return gp_ir_unary(in->ir, GP_IR_ZERO_EXTEND, size,
                           gp_ir_get_bank(in->ir, QWORD, bank_offset(operand)));
    gp_value vector = gp_ir_get_bank(in->ir, GP_IR_VECTOR_SIZE, bank_offset(operand));
    return size == GP_IR_VECTOR_SIZE ? vector : gp_ia32_lane(in, vector, size, 0);
}

gp_value gp_ia32_read_vector(struct gp_ia32_lifting *in, unsigned place, unsigned size)
{
    if (size == GP_IR_VECTOR_SIZE || gp_ia32_is_vector(in, place))
        return gp_ia32_read_sse(in, place, GP_IR_VECTOR_SIZE);
    return gp_ir_lanes(in->ir, GP_IR_WIDEN, size, gp_ia32_read_sse(in, place, size), GP_IR_NONE);
}

void gp_ia32_write_vector(struct gp_ia32_lifting *in, unsigned place, gp_value vector)
{
    const cs_x86_op *operand = &in->operands[place];
    if (is_mm(operand))
        gp_ir_set_bank(in->ir, QWORD, bank_offset(operand), gp_ia32_lane(in, vector, QWORD, 0));
    else
        gp_ir_set_bank(in->ir, GP_IR_VECTOR_SIZE, bank_offset(operand), vector);
}

gp_value gp_ia32_lane(struct gp_ia32_lifting *in, gp_value vector, unsigned size, unsigned lane)
{
    return gp_ir_add(
        in->ir,
        (struct gp_ir_op){
            .code = GP_IR_EXTRACT, .size = size, .vector = true, .a = vector, .number = lane});
}

gp_value gp_ia32_with_lane(struct gp_ia32_lifting *in, gp_value vector, unsigned size,
                           unsigned lane, gp_value scalar)
{
    return gp_ir_add(in->ir, (struct gp_ir_op){.code = GP_IR_INSERT,
                                               .size = size,
                                               .vector = true,
                                               .a = vector,
                                               .b = scalar,
                                               .number = lane});
}
