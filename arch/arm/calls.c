/* AAPCS, and its VFP variant. */
#include "arch/arm/registers.h"
#include "arch/call_abi.h"
#include "base/bytes.h"

#include <elf.h>

/* float_marks has a bit for each of s0-s15 that is taken. A float may fill the gap that a double's
 * alignment left, but not once any has gone on the stack. */
static bool place_float(struct gp_call_layout *layout, unsigned size, uint32_t *offset)
{
    enum { SINGLES = 16, SINGLE_SIZE = 4 };
    unsigned width = size / SINGLE_SIZE;
    for (unsigned single = 0; single < SINGLES; single += width) {
        if (!gp_bits(layout->float_marks, single, width)) {
            layout->float_marks |= gp_low_bits(width) << single;
            *offset = single * SINGLE_SIZE;
            return true;
        }
    }
    layout->float_marks = gp_low_bits(SINGLES);
    return false;
}

static bool is_soft_float(uint32_t elf_flags, const uint8_t[GP_FLOAT_ABI_BYTES])
{
    return !(elf_flags & EF_ARM_ABI_FLOAT_HARD);
}

const struct gp_call_abi gp_arm_call_abi = {
    .first_argument = GP_ARM_R0,
    .argument_count = 4,
    .results = {GP_ARM_R0, GP_ARM_R0 + 1},
    .stack_alignment = 8,
    .aligned_pairs = true,
    .callee_register = GP_NO_REGISTER,
    .place_float = place_float,
    .floats_spill_to_stack = true,
    .variadic_arguments_soft = true,
    .variadic_result_soft = true,
    .is_soft_float = is_soft_float,
    .breakpoints = {{4, 0xe1200070}, {2, 0xbe00}}, /* bkpt #0 */
};
