/* Loads and stores of general registers. The kernel emulates unaligned ones, so they just happen.
 */
#include "arch/mips/lift.h"

static void load_unsigned(const struct gp_mips_fields *in, unsigned size)
{
    gp_mips_set(in, in->rt, gp_ir_load(in->ir, size, gp_mips_displaced(in)));
}

static void load_signed(const struct gp_mips_fields *in, unsigned size)
{
    gp_value value = gp_ir_load(in->ir, size, gp_mips_displaced(in));
    gp_mips_set(in, in->rt, gp_ir_sign_extend(in->ir, WORD, value, size));
}

static void store(const struct gp_mips_fields *in, unsigned size)
{
    gp_ir_store(in->ir, size, gp_mips_displaced(in), gp_mips_get(in, in->rt));
}

static gp_value containing_word(const struct gp_mips_fields *in)
{
    return gp_ir_with(in->ir, GP_IR_AND, WORD, gp_mips_displaced(in), -WORD);
}

/* `moved`, shifted by the bytes of the word that the address leaves out, and the rest of `kept`. */
static gp_value merge(const struct gp_mips_fields *in, bool left, enum gp_ir_code shift,
                      gp_value moved, gp_value kept)
{
    struct gp_instruction *ir = in->ir;
    gp_value bytes = gp_ir_with(ir, GP_IR_AND, WORD, gp_mips_displaced(in), WORD - 1);
    if (left != in->big_endian)
        bytes = gp_ir_with(ir, GP_IR_XOR, WORD, bytes, WORD - 1);
    gp_value bits = gp_ir_with(ir, GP_IR_SHL, WORD, bytes, 3);
    gp_value taken = gp_ir_binary(ir, shift, WORD, gp_ir_constant(ir, UINT32_MAX), bits);
    kept = gp_ir_binary(ir, GP_IR_AND, WORD, kept, gp_ir_with(ir, GP_IR_XOR, WORD, taken, -1));
    return gp_ir_binary(ir, GP_IR_OR, WORD, gp_ir_binary(ir, shift, WORD, moved, bits), kept);
}

static void load_part(const struct gp_mips_fields *in, unsigned left)
{
    gp_value word = gp_ir_load(in->ir, WORD, containing_word(in));
    gp_mips_set(in, in->rt,
                merge(in, left, left ? GP_IR_SHL : GP_IR_SHR, word, gp_mips_get(in, in->rt)));
}

static void store_part(const struct gp_mips_fields *in, unsigned left)
{
    gp_value word = gp_ir_load(in->ir, WORD, containing_word(in));
    gp_ir_store(in->ir, WORD, containing_word(in),
                merge(in, left, left ? GP_IR_SHR : GP_IR_SHL, gp_mips_get(in, in->rt), word));
}

static void load_linked(const struct gp_mips_fields *in, unsigned size)
{
    gp_value address = gp_mips_displaced(in);
    gp_ir_defer(in->ir, gp_ir_with(in->ir, GP_IR_AND, WORD, address, size - 1));
    gp_value value = gp_ir_load(in->ir, size, address);
    gp_mips_set(in, GP_MIPS_LINKED_ADDRESS, address);
    gp_mips_set(in, GP_MIPS_LINKED_VALUE, value);
    gp_mips_set(in, in->rt, value);
}

/* As in Unicorn, it succeeds if memory still holds what ll saw. */
static void store_conditional(const struct gp_mips_fields *in, unsigned size)
{
    struct gp_instruction *ir = in->ir;
    gp_value address = gp_mips_displaced(in);
    /* The ll may have run on Unicorn, which then knows of it. */
    gp_ir_defer(ir,
                gp_ir_binary(ir, GP_IR_NE, WORD, address, gp_ir_get(ir, GP_MIPS_LINKED_ADDRESS)));
    gp_value old = gp_ir_load(ir, size, address);
    gp_value intact = gp_ir_binary(ir, GP_IR_EQ, size, old, gp_ir_get(ir, GP_MIPS_LINKED_VALUE));
    gp_ir_store(ir, size, address, gp_ir_select(ir, size, intact, gp_mips_get(in, in->rt), old));
    gp_mips_set(in, in->rt, intact);
}

static void hint(const struct gp_mips_fields *, unsigned)
{
}

const struct gp_mips_form gp_mips_memory_forms[] = {
    {OPCODE(0x23), load_unsigned, WORD},     /* lw */
    {OPCODE(0x2b), store, WORD},             /* sw */
    {OPCODE(0x20), load_signed, 1},          /* lb */
    {OPCODE(0x21), load_signed, 2},          /* lh */
    {OPCODE(0x24), load_unsigned, 1},        /* lbu */
    {OPCODE(0x25), load_unsigned, 2},        /* lhu */
    {OPCODE(0x28), store, 1},                /* sb */
    {OPCODE(0x29), store, 2},                /* sh */
    {OPCODE(0x22), load_part, true},         /* lwl */
    {OPCODE(0x26), load_part, false},        /* lwr */
    {OPCODE(0x2a), store_part, true},        /* swl */
    {OPCODE(0x2e), store_part, false},       /* swr */
    {OPCODE(0x30), load_linked, WORD},       /* ll */
    {OPCODE(0x38), store_conditional, WORD}, /* sc */
    {OPCODE(0x33), hint, 0},                 /* pref */
    {FUNCTION(0x13, 0x0f), hint, 0},         /* prefx */
    {SPECIAL(0x0f), hint, 0},                /* sync */
    {REGIMM(0x1f), hint, 0},                 /* synci */
    {.lift = nullptr},
};
