/* The o32 convention. */
#include "arch/call_abi.h"
#include "arch/mips/registers.h"

#include <elf.h>

/* f12 and f14 take the first two arguments, as long as no integer has come before. */
static bool place_float(struct gp_call_layout *layout, unsigned, uint32_t *offset)
{
    enum { FIRST_REGISTER = 12, REGISTER_COUNT = 2 };
    unsigned stride = layout->cpu_state & GP_MIPS_WIDE_FPRS ? 8 : 4;
    *offset = (FIRST_REGISTER + 2 * layout->float_count) * stride;
    return layout->float_count == layout->count && layout->float_count < REGISTER_COUNT;
}

static bool is_soft_float(uint32_t, const uint8_t segment[GP_FLOAT_ABI_BYTES])
{
    return segment[offsetof(Elf_MIPS_ABIFlags_v0, fp_abi)] == Val_GNU_MIPS_ABI_FP_SOFT;
}

const struct gp_call_abi gp_mips_call_abi = {
    .first_argument = GP_MIPS_A0,
    .argument_count = 4,
    .results = {GP_MIPS_V0, GP_MIPS_V1},
    .home_area = 16,
    .stack_alignment = 8,
    .aligned_pairs = true,
    .callee_register = GP_MIPS_T9,
    .place_float = place_float,
    .floats_shadow_integers = true,
    .variadic_arguments_soft = true,
    .is_soft_float = is_soft_float,
    .float_segment = PT_MIPS_ABIFLAGS,
    .breakpoints = {{4, 0x0000000d}}, /* break */
    /* Just above user space: Unicorn 2.0 loses the pc at a jump into the kernel's segments. */
    .host_return_address = 0x7ffff000,
};
