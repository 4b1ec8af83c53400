#include "arch/arm/lift.h"
#include "arch/arm/linux.h"
#include "arch/decoder.h"
#include "arch/nzcv.h"
#include "base/bytes.h"

#include <elf.h>

extern const struct gp_bare_abi gp_arm_bare_abi;
extern const struct gp_call_abi gp_arm_call_abi;
extern const struct gp_frame_abi gp_arm_frame_abi;

/* ITSTATE lies in the CPSR in two pieces. */
enum { T_BIT = 5, IT_HIGH = 10, IT_HIGH_BITS = 6, IT_LOW = 25, IT_LOW_BITS = 2 };
enum { EXECUTION_STATE = 1 << T_BIT | 0x3f << IT_HIGH | 3 << IT_LOW };
enum { GE = 16, GE_BITS = 4, GE_MASK = 0xf << GE };

static uint32_t status(const struct gp_cpu *cpu)
{
    uint32_t ge = 0;
    for (unsigned i = 0; i < GE_BITS; i++)
        ge |= gp_bits(cpu->reg[GP_ARM_GE], i * 8, 1) << (GE + i);
    return cpu->reg[GP_ARM_OTHER_STATUS] | ge | gp_nzcv_pack(cpu->reg, GP_ARM_FLAGS) |
           (cpu->pc & GP_ARM_THUMB) << T_BIT | gp_bits(cpu->state, 0, IT_LOW_BITS) << IT_LOW |
           gp_bits(cpu->state, IT_LOW_BITS, IT_HIGH_BITS) << IT_HIGH;
}

/* Also moves the T bit into pc, so set pc first. */
static void set_status(struct gp_cpu *cpu, uint32_t cpsr)
{
    gp_nzcv_unpack(cpu->reg, GP_ARM_FLAGS, cpsr);
    cpu->reg[GP_ARM_OTHER_STATUS] = cpsr & ~(GP_NZCV_MASK | GE_MASK | EXECUTION_STATE);
    cpu->reg[GP_ARM_GE] = 0;
    for (unsigned i = 0; i < GE_BITS; i++)
        cpu->reg[GP_ARM_GE] |= gp_bits(cpsr, GE + i, 1) * UINT8_MAX << i * 8;
    cpu->pc = (cpu->pc & ~(uint64_t)GP_ARM_THUMB) | gp_bits(cpsr, T_BIT, 1);
    cpu->state =
        gp_bits(cpsr, IT_HIGH, IT_HIGH_BITS) << IT_LOW_BITS | gp_bits(cpsr, IT_LOW, IT_LOW_BITS);
}

uint32_t gp_arm_fpscr(const struct gp_cpu *cpu)
{
    return cpu->reg[GP_ARM_FLOAT_CONTROL] | cpu->reg[GP_ARM_FLOAT_STICKY] |
           cpu->reg[GP_ARM_SATURATED] << GP_ARM_SATURATED_BIT |
           gp_nzcv_pack(cpu->reg, GP_ARM_FLOAT_FLAGS);
}

void gp_arm_set_fpscr(struct gp_cpu *cpu, uint32_t fpscr)
{
    cpu->reg[GP_ARM_FLOAT_CONTROL] = fpscr & ~GP_ARM_FLOAT_STATUS;
    cpu->reg[GP_ARM_FLOAT_STICKY] = fpscr & GP_ARM_EXCEPTION_FLAGS;
    cpu->reg[GP_ARM_SATURATED] = gp_bits(fpscr, GP_ARM_SATURATED_BIT, 1);
    gp_nzcv_unpack(cpu->reg, GP_ARM_FLOAT_FLAGS, fpscr);
}

static unsigned length(struct gp_decoder *, uint64_t pc, const uint8_t *bytes, size_t available)
{
    enum { FIRST_WIDE_OPCODE = 0xe8 };
    return pc & GP_ARM_THUMB && (available < 2 || bytes[1] < FIRST_WIDE_OPCODE) ? 2 : 4;
}

extern const struct gp_unicorn_port gp_arm_unicorn, gp_cortex_m_unicorn;

static const char *const register_names[GP_REGISTER_COUNT] = {
    "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "sp", "lr"};

#define EITHER_PROFILE                                                                             \
    .name = "arm", .triplet = "arm-linux-gnueabihf", .elf_machine = EM_ARM, .word_size = 4,        \
    .address_bits = 32, .general_count = GP_ARM_LR + 1, .register_names = register_names,          \
    .sp = GP_ARM_SP, .lr = GP_ARM_LR, .status = status, .set_status = set_status,                  \
    .mode_mask = GP_ARM_THUMB, .length = length, .linux_abi = &gp_arm_linux_abi,                   \
    .frame_abi = &gp_arm_frame_abi, .bare_abi = &gp_arm_bare_abi, .call_abi = &gp_arm_call_abi,    \
    .capstone = {{CS_ARCH_ARM, CS_MODE_ARM, 0},                                                    \
                 {CS_ARCH_ARM, CS_MODE_THUMB, CS_MODE_MCLASS | CS_MODE_V8}}

const struct gp_arch gp_arm = {
    EITHER_PROFILE,
    .lifter = &gp_arm_lifter,
    .unicorn = &gp_arm_unicorn,
};

const struct gp_arch gp_cortex_m = {
    EITHER_PROFILE,
    .variant = "cortex-m",
    .lifter = &gp_cortex_m_lifter,
    .unicorn = &gp_cortex_m_unicorn,
};
