#include "arch/mips/lift.h"

gp_value gp_mips_get(const struct gp_mips_fields *in, unsigned reg)
{
    return reg == GP_MIPS_ZERO ? gp_ir_constant(in->ir, 0) : gp_ir_get(in->ir, reg);
}

void gp_mips_set(const struct gp_mips_fields *in, unsigned reg, gp_value value)
{
    if (reg != GP_MIPS_ZERO)
        gp_ir_set(in->ir, WORD, reg, value);
}

gp_value gp_mips_displaced(const struct gp_mips_fields *in)
{
    return gp_ir_with(in->ir, GP_IR_ADD, WORD, gp_mips_get(in, in->rs), in->immediate);
}

static const struct gp_mips_form *find_form(uint32_t word)
{
    static const struct gp_mips_form *const tables[] = {gp_mips_memory_forms, gp_mips_integer_forms,
                                                        gp_mips_control_forms, gp_mips_float_forms,
                                                        nullptr};
    for (const struct gp_mips_form *const *table = tables; *table; table++)
        for (const struct gp_mips_form *form = *table; form->lift; form++)
            if ((word & form->mask) == form->match)
                return form;
    return nullptr;
}

static void lift(struct gp_decoder *decoder, const uint8_t *bytes, struct gp_instruction *ir)
{
    bool big_endian = gp_decoder_arch(decoder)->big_endian;
    uint32_t word = gp_get_integer(bytes, WORD, big_endian);
    const struct gp_mips_form *form = find_form(word);
    if (!form || ir->pc % WORD) {
        ir->undecoded = true;
        ir->flow = GP_FLOW_TRAP;
        return;
    }
    const struct gp_mips_fields fields = {.ir = ir,
                                          .word = word,
                                          .rs = gp_bits(word, 21, 5),
                                          .rt = gp_bits(word, 16, 5),
                                          .rd = gp_bits(word, 11, 5),
                                          .sa = gp_bits(word, 6, 5),
                                          .immediate = (int16_t)word,
                                          .big_endian = big_endian};
    form->lift(&fields, form->variant);
}

const struct gp_lifter gp_mips_lifter = {
    .lift = lift,
    .busiest = {2, 3, 4, 5, 6, 7, 16},
    .flags = ((UINT64_C(1) << GP_MIPS_FCC_COUNT) - 1) << GP_MIPS_FCC,
    .monitor = UINT64_C(1) << GP_MIPS_LINKED_ADDRESS | UINT64_C(1) << GP_MIPS_LINKED_VALUE,
    .float_status = UINT64_C(1) << GP_MIPS_FLOAT_STATUS,
    .note = GP_MIPS_LAST_OPERATION,
    .note_in_bank = GP_MIPS_BANK_OPERANDS,
    .raise_float_flags = gp_mips_raise_float_flags,
};
