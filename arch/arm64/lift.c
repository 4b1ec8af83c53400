/* The general instructions are decoded from their bits: Capstone shows most of them as aliases
 * with other operands, and version 4 lacks the newer ones. */
#include "arch/arm64/lift.h"

static void lift_unmodelled(const cs_insn *decoded, uint32_t word, struct gp_instruction *ir)
{
    ir->undecoded = !decoded;
    /* Capstone lacks some vector extensions that the CPU has. */
    bool is_vector = gp_bits(word, 25, 3) == 7;
    leave_to_unicorn(ir, decoded || is_vector ? GP_FLOW_NEXT : GP_FLOW_TRAP);
    if (!decoded)
        return;
    const cs_arm64 *detail = &decoded->detail->arm64;
    const char *first = decoded->op_str;
    bool is_store = decoded->mnemonic[0] == 's' && decoded->mnemonic[1] == 't';
    if (!is_store && (first[0] == 'x' || first[0] == 'w'))
        set_x(ir, DOUBLE, word, RD, gp_ir_unknown(ir));
    if (detail->writeback && !is_vector)
        gp_ir_set(ir, DOUBLE, register_at(word, RN), gp_ir_unknown(ir));
}

static void lift(struct gp_decoder *decoder, const uint8_t *bytes, struct gp_instruction *ir)
{
    static const struct gp_arm_encoding *const classes[] = {
        gp_arm64_integer, gp_arm64_memory,       gp_arm64_control, gp_arm64_atomics,
        gp_arm64_float,   gp_arm64_vector_moves, gp_arm64_hashes,  gp_arm64_polynomials};
    uint32_t word = gp_get_integer(bytes, INSTRUCTION_SIZE, false);
    for (size_t i = 0; i < GP_COUNT(classes); i++) {
        if (lift_encoding(ir, classes[i], word))
            return;
        start_again(ir);
    }
    const cs_insn *decoded = gp_decode(decoder, ir->pc, bytes, INSTRUCTION_SIZE);
    if (decoded && gp_arm64_lift_vector(ir, decoded->id, word))
        return;
    start_again(ir);
    lift_unmodelled(decoded, word, ir);
}

static void raise_float_flags(struct gp_cpu *cpu, unsigned flags)
{
    cpu->reg[GP_ARM64_FLOAT_STICKY] |= gp_arm_sticky_flags(flags);
}

const struct gp_lifter gp_arm64_lifter = {
    .lift = lift,
    .busiest = {0, 1, 2, 3, 4, 5, 19},
    .flags = UINT64_C(0xf) << GP_ARM64_NZCV,
    .monitor = UINT64_C(7) << GP_ARM64_EXCLUSIVE_ADDRESS,
    .float_status = UINT64_C(1) << GP_ARM64_FLOAT_STICKY,
    .raise_float_flags = raise_float_flags,
};
