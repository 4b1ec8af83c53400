#include "arch/ia32/lift.h"

enum { PREFIX_OPERAND_SIZE = 0x66, PREFIX_ADDRESS_SIZE = 0x67, PREFIX_LOCK = 0xf0 };
enum { CET_HINT_LENGTH = 4 };
enum { FIRST_X87_OPCODE = 0xd8, LAST_X87_OPCODE = 0xdf };

/* Capstone reports only some of the prefixes, and its versions differ in which. */
static void read_prefixes(struct gp_ia32_lifting *in)
{
    static const uint8_t segments[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65};
    for (const uint8_t *last = in->opcode + in->ir->length - 1; in->opcode < last; in->opcode++) {
        uint8_t byte = *in->opcode;
        if (byte == PREFIX_OPERAND_SIZE)
            in->word_size = 2;
        else if (byte == PREFIX_ADDRESS_SIZE)
            in->short_addresses = true;
        else if (byte == PREFIX_LOCK)
            in->locked = true;
        else if (byte == PREFIX_REP || byte == PREFIX_REPNE)
            in->repeat = in->repeat == PREFIX_REPNE ? PREFIX_REPNE : byte;
        else if (!memchr(segments, byte, sizeof segments))
            return;
    }
}

static bool names_register_in(const struct gp_ia32_lifting *in, x86_reg first, x86_reg last)
{
    for (unsigned place = 0; place < in->operand_count; place++) {
        const cs_x86_op *operand = &in->operands[place];
        if (operand->type == X86_OP_REG && operand->reg >= first && operand->reg <= last)
            return true;
    }
    return false;
}

/* From memory, these name no SSE register. */
static bool converts_to_integer(const struct gp_ia32_lifting *in)
{
    enum { TRUNCATING = 0x2c, ROUNDING = 0x2d };
    return in->opcode[0] == TWO_BYTE_ESCAPE &&
           (in->opcode[1] == TRUNCATING || in->opcode[1] == ROUNDING);
}

/* SSE shares names with MMX, and with two string instructions. */
static const struct gp_ia32_form *find_form(const struct gp_ia32_lifting *in, x86_insn id)
{
    static const struct gp_ia32_form *const general[] = {gp_ia32_move_forms,
                                                         gp_ia32_integer_forms,
                                                         gp_ia32_control_forms,
                                                         gp_ia32_bit_forms,
                                                         gp_ia32_string_forms,
                                                         gp_ia32_system_forms,
                                                         nullptr};
    static const struct gp_ia32_form *const sse[] = {gp_ia32_sse_forms, gp_ia32_sse_float_forms,
                                                     gp_ia32_system_forms, nullptr};
    static const struct gp_ia32_form *const mmx[] = {gp_ia32_mmx_forms, gp_ia32_sse_forms,
                                                     gp_ia32_system_forms, nullptr};
    bool is_sse = names_register_in(in, X86_REG_XMM0, X86_REG_XMM7) || converts_to_integer(in);
    const struct gp_ia32_form *const *tables = in->is_mmx ? mmx : is_sse ? sse : general;
    for (const struct gp_ia32_form *const *table = tables; *table; table++)
        for (const struct gp_ia32_form *form = *table; form->lift; form++)
            if (form->id == id)
                return form;
    return nullptr;
}

/* Capstone gives some far transfers the near ones' names, has many names for one comparison, and
 * knows a second encoding of test that Unicorn does not. */
static x86_insn true_name(const struct gp_ia32_lifting *in, x86_insn id)
{
    enum { SSE_COMPARE = 0xc2, GROUP_3 = 0xf7, GROUP_5 = 0xff, FAR_CALL = 3, FAR_JUMP = 5 };
    if (in->opcode[0] == TWO_BYTE_ESCAPE && in->opcode[1] == SSE_COMPARE)
        return X86_INS_CMPPS;
    if (id == X86_INS_TEST && (in->opcode[0] | 1) == GROUP_3 && gp_bits(in->opcode[1], 3, 3))
        return X86_INS_UD2;
    unsigned member = in->opcode[0] == GROUP_5 ? gp_bits(in->opcode[1], 3, 3) : 0;
    return member == FAR_CALL ? X86_INS_LCALL : member == FAR_JUMP ? X86_INS_LJMP : id;
}

/* Capstone 4 drops a repeat prefix that makes an SSE instruction invalid, and an operand-size
 * prefix that comes before a repeat prefix. */
static bool may_be_misread(const struct gp_ia32_lifting *in)
{
    static const char after_rep[] =
        "\x10\x11\x12\x16\x2a\x2c\x2d\x51\x58\x59\x5a\x5b\x5c\x5d\x5e\x5f\x6f\x70\x7e\x7f\xc2\xe6";
    static const char after_repne[] =
        "\x10\x11\x12\x2a\x2c\x2d\x51\x58\x59\x5a\x5c\x5d\x5e\x5f\x70\x7c\x7d\xc2\xd0\xe6\xf0";
    enum { BETWEEN_MMX_AND_SSE = 0xd6 };
    if (!in->repeat)
        return in->is_mmx && in->word_size != DWORD;
    if (in->word_size != DWORD)
        return in->ir->flow == GP_FLOW_NEXT; /* a string instruction finds its own size */
    if (in->is_mmx)
        return in->opcode[1] != BETWEEN_MMX_AND_SSE;
    return names_register_in(in, X86_REG_XMM0, X86_REG_XMM7) &&
           !strchr(in->repeat == PREFIX_REP ? after_rep : after_repne, in->opcode[1]);
}

static void lift_decoded(struct gp_ia32_lifting *in, x86_insn id)
{
    if (*in->opcode >= FIRST_X87_OPCODE && *in->opcode <= LAST_X87_OPCODE) {
        gp_ia32_lift_x87(in);
        return;
    }
    const struct gp_ia32_form *form = find_form(in, true_name(in, id));
    if (form) {
        form->lift(in, form);
        return;
    }
    /* Capstone's notes on access are unreliable, but what the tables omit has this shape. */
    gp_value unknown = gp_ir_unknown(in->ir);
    if (in->operand_count)
        gp_ia32_write(in, 0, unknown);
}

/* MMX takes over the x87's registers. Unicorn forgets that for SSSE3's three-byte opcodes. */
static void enter_mmx(struct gp_ia32_lifting *in)
{
    enum { THREE_BYTE_38 = 0x38, THREE_BYTE_3A = 0x3a };
    if (in->opcode[1] == THREE_BYTE_38 || in->opcode[1] == THREE_BYTE_3A)
        return;
    gp_ir_set(in->ir, DWORD, GP_IA32_X87_TOP, gp_ir_constant(in->ir, 0));
    gp_ir_set(in->ir, DWORD, GP_IA32_X87_IN_USE, gp_ir_constant(in->ir, UINT8_MAX));
}

/* endbr32 and rdssp, which do nothing without CET. Capstone 4 does not know the second. */
static bool is_cet_hint(const uint8_t *bytes, size_t available)
{
    enum { HINT = 0x1e };
    return available >= CET_HINT_LENGTH && bytes[0] == PREFIX_REP && bytes[1] == TWO_BYTE_ESCAPE &&
           bytes[2] == HINT && bytes[3] >= FIRST_REGISTER_MODRM;
}

unsigned gp_ia32_length(struct gp_decoder *decoder, uint64_t pc, const uint8_t *bytes,
                        size_t available)
{
    if (is_cet_hint(bytes, available))
        return CET_HINT_LENGTH;
    const cs_insn *instruction = gp_decode(decoder, pc, bytes, available);
    return instruction ? instruction->size : 1;
}

static void lift(struct gp_decoder *decoder, const uint8_t *bytes, struct gp_instruction *ir)
{
    if (is_cet_hint(bytes, ir->length))
        return;
    const cs_insn *decoded = gp_decode(decoder, ir->pc, bytes, ir->length);
    if (!decoded) {
        ir->undecoded = true;
        ir->flow = GP_FLOW_TRAP;
        return;
    }
    const cs_x86 *x86 = &decoded->detail->x86;
    struct gp_ia32_lifting in = {.ir = ir,
                                 .opcode = bytes,
                                 .operands = x86->operands,
                                 .operand_count = x86->op_count,
                                 .size = x86->operands[0].size,
                                 .word_size = DWORD,
                                 .last_byte = bytes[ir->length - 1]};
    read_prefixes(&in);
    in.is_mmx = names_register_in(&in, X86_REG_MM0, X86_REG_MM7);
    if (in.is_mmx)
        enter_mmx(&in);
    lift_decoded(&in, decoded->id);
    /* Threads take turns, so a lock changes nothing where it is allowed at all. */
    if (in.short_addresses || may_be_misread(&in) ||
        (in.locked && x86->operands[0].type != X86_OP_MEM))
        gp_ir_unknown(ir);
    for (unsigned reg = 0; reg <= GP_IA32_EDI; reg++)
        if (in.written[reg])
            gp_ir_set(ir, DWORD, reg, in.written[reg]);
}

static void raise_float_flags(struct gp_cpu *cpu, unsigned flags)
{
    enum { DIVIDE_BY_ZERO_BIT = 2 }; /* the others follow, in the same order */
    cpu->reg[GP_IA32_SSE_STICKY] |= flags << DIVIDE_BY_ZERO_BIT;
}

const struct gp_lifter gp_ia32_lifter = {
    .lift = lift,
    .busiest = {0, 2, 4, 1, 6, 7, 3},
    .flags = 1 << GP_IA32_CF | 1 << GP_IA32_ZF | 1 << GP_IA32_SF | 1 << GP_IA32_LESS |
             1 << GP_IA32_PARITY | 1 << GP_IA32_ADJUST,
    .float_status = UINT64_C(1) << GP_IA32_SSE_STICKY,
    .extended_mode = GP_IA32_X87_CONTROL,
    .extended_status = GP_IA32_X87_STATUS,
    .raise_float_flags = raise_float_flags,
};
