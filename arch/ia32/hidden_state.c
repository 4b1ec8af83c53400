#include "arch/ia32/hidden_state.h"

#include "arch/ia32/lift.h"
#include "arch/ia32/prefixes.h"

enum { FLAGS_OFFSET, FPU_OFFSET };

/* The flags are worked out when they are wanted, from the last operation and its operands. */
struct saved_flags {
    uint64_t eip, eflags, result, source, second_source;
    uint32_t operation;
};

struct soft_float {
    uint8_t tininess, rounding, raised, precision, flush_to_zero, other_modes[3];
};

struct saved_fpu {
    uint16_t last_opcode, last_selectors[2];
    uint64_t last_instruction, last_operand;
    struct soft_float x87;
    uint64_t temporary[2];
    struct soft_float mmx, sse;
    uint32_t mxcsr;
};

static bool find_field(struct gp_unicorn *unicorn, unsigned field, int id, size_t offset)
{
    const uint64_t mark = 0x1badf00d;
    uc_context_save(unicorn->uc, unicorn->scratch);
    uc_context_reg_write(unicorn->scratch, id, &mark);
    const uint8_t *context = (const uint8_t *)unicorn->scratch;
    const uint8_t *found = memmem(context, uc_context_size(unicorn->uc), &mark, sizeof mark);
    if (found)
        unicorn->context_offsets[field] = found - context - offset;
    return found;
}

bool gp_ia32_find_hidden_state(struct gp_unicorn *unicorn)
{
    if (!find_field(unicorn, FLAGS_OFFSET, UC_X86_REG_EIP, offsetof(struct saved_flags, eip)) ||
        !find_field(unicorn, FPU_OFFSET, UC_X86_REG_FIP,
                    offsetof(struct saved_fpu, last_instruction)))
        return false;
    const struct saved_fpu *fpu = gp_unicorn_saved_field(unicorn, FPU_OFFSET);
    return fpu->mxcsr == gp_unicorn_get(unicorn, UC_X86_REG_MXCSR);
}

/* ---- Floating point ------------------------------------------------------------------------ */

static unsigned take_raised(struct soft_float *unit)
{
    enum { FLUSHED = 0x80, UNDERFLOW_AND_INEXACT = 0x30 };
    unsigned raised = unit->raised;
    unit->raised = 0;
    return (raised & GP_IA32_RAISED_FLAGS) | (raised & FLUSHED ? UNDERFLOW_AND_INEXACT : 0);
}

/* Unicorn's arithmetic gathers exception flags, but shows them to nobody, and the MXCSR's flush to
 * zero reaches the x87 instead of SSE. It also notes the last x87 instruction, which translated
 * code does not. The one flag that it does show it sets for 0/0 too, so the hidden one stays. */
void gp_ia32_sync_float(struct gp_unicorn *unicorn)
{
    enum { DIVIDE_BY_ZERO = 4, FLUSH_BIT = 15 };
    struct saved_fpu *fpu = gp_unicorn_saved_field(unicorn, FPU_OFFSET), before;
    memcpy(&before, fpu, sizeof before);
    uint64_t shown = gp_unicorn_get(unicorn, UC_X86_REG_FPSW);
    if (unicorn->owes_sync)
        fpu->x87.raised = (fpu->x87.raised & ~DIVIDE_BY_ZERO) | (shown & DIVIDE_BY_ZERO);
    unicorn->owes_sync = false;
    /* Nothing traps, so no trap is pending either. */
    uint64_t status = (shown & ~(DIVIDE_BY_ZERO | GP_X87_TRAP_PENDING)) | take_raised(&fpu->x87);
    fpu->x87.raised = status & DIVIDE_BY_ZERO;
    fpu->mxcsr |= take_raised(&fpu->sse);
    fpu->x87.flush_to_zero = false;
    fpu->sse.flush_to_zero = gp_bits(fpu->mxcsr, FLUSH_BIT, 1);
    memset(fpu, 0, offsetof(struct saved_fpu, x87));
    if (memcmp((const uint8_t *)&before, (const uint8_t *)fpu, sizeof before) != 0)
        uc_context_restore(unicorn->uc, unicorn->scratch);
    if (status != shown)
        gp_unicorn_set(unicorn, UC_X86_REG_FPSW, status);
}

/* ---- Flags --------------------------------------------------------------------------------- */

/* Whether Unicorn knew the operation while it translated the instruction with this index. It does
 * not at the start of a block, nor after a shift whose count may be 0. */
static bool knew_operation(const struct gp_arch *arch, const uint8_t *bytes, const uint8_t *lengths,
                           unsigned index)
{
    struct gp_decoder *decoder = gp_decoder_create(arch, true);
    bool knew = false;
    for (unsigned i = 0; decoder && i < index; bytes += lengths[i++]) {
        struct gp_instruction ir;
        gp_lift(decoder, 0, 0, bytes, lengths[i], &ir);
        for (const struct gp_ir_op *op = ir.ops; op < ir.ops + ir.op_count; op++)
            if (op->code == GP_IR_SET && op->number == GP_IA32_LESS)
                knew = ir.ops[op->a].code != GP_IR_SELECT;
    }
    gp_decoder_destroy(decoder);
    return knew;
}

/* Whether an instruction has Unicorn work out all the flags before it touches memory. */
static bool works_out_flags(const struct gp_arch *arch, const uint8_t *block,
                            const uint8_t *lengths, unsigned index, unsigned operation)
{
    enum { SETCC = 0x90, SHIFT_BY_CONSTANT = 0xc0, SHIFT = 0xd0, RCL = 2, RCR = 3 };
    enum { FIRST_SUBTRACTION = 14, LAST_SUBTRACTION = 17, FIRST_WITH_OWN_OVERFLOW = 46 };
    const uint8_t *bytes = block;
    for (unsigned i = 0; i < index; i++)
        bytes += lengths[i];
    unsigned prefixes = gp_ia32_prefix_length(bytes, lengths[index]);
    if (lengths[index] - prefixes < 2)
        return false;
    bytes += prefixes;
    if ((bytes[0] & ~1) == SHIFT_BY_CONSTANT || (bytes[0] & ~3) == SHIFT)
        return gp_bits(bytes[1], 3, 3) == RCL || gp_bits(bytes[1], 3, 3) == RCR;
    unsigned condition = bytes[1] & 0x0e;
    if (bytes[0] != TWO_BYTE_ESCAPE || (bytes[1] & 0xf0) != SETCC || condition == IF_BELOW)
        return false;
    if (condition == IF_PARITY || !knew_operation(arch, block, lengths, index))
        return true;
    if (condition == IF_OVERFLOW)
        return operation < FIRST_WITH_OWN_OVERFLOW;
    return condition != IF_EQUAL && condition != IF_SIGN &&
           (operation < FIRST_SUBTRACTION || operation > LAST_SUBTRACTION);
}

/* Flags that are worked out take the place of `source`, and at a fault Unicorn reads them as an
 * operand again. Unicorn 2.1.2 works them out after each call of the instruction hook too. */
void gp_ia32_restore_flags(struct gp_unicorn *unicorn, const uint8_t *bytes, const uint8_t *lengths,
                           unsigned index, bool was_hooked)
{
    enum { ARITHMETIC_FLAGS = 0x8d5 };
    const struct saved_flags *flags = gp_unicorn_saved_field(unicorn, FLAGS_OFFSET);
    if ((was_hooked && !GP_UNICORN_IS_BEFORE_2_1_2) ||
        works_out_flags(unicorn->arch, bytes, lengths, index, flags->operation))
        gp_unicorn_set(unicorn, UC_X86_REG_EFLAGS,
                       (gp_unicorn_get(unicorn, UC_X86_REG_EFLAGS) & ~ARITHMETIC_FLAGS) |
                           (flags->source & ARITHMETIC_FLAGS));
}
