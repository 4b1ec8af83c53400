#include "arch/arm64/lift.h"
#include "arch/arm64/linux.h"
#include "arch/decoder.h"
#include "arch/nzcv.h"

#include <elf.h>

extern const struct gp_bare_abi gp_arm64_bare_abi;
extern const struct gp_call_abi gp_arm64_call_abi;
extern const struct gp_frame_abi gp_arm64_frame_abi;

static uint32_t status(const struct gp_cpu *cpu)
{
    return gp_nzcv_pack(cpu->reg, GP_ARM64_FLAGS);
}

static void set_status(struct gp_cpu *cpu, uint32_t pstate)
{
    gp_nzcv_unpack(cpu->reg, GP_ARM64_FLAGS, pstate);
}

extern const struct gp_unicorn_port gp_arm64_unicorn;

uint32_t gp_arm64_fpsr(const struct gp_cpu *cpu)
{
    return cpu->reg[GP_ARM64_FLOAT_STICKY] | cpu->reg[GP_ARM64_SATURATED] << GP_ARM_SATURATED_BIT;
}

void gp_arm64_set_fpsr(struct gp_cpu *cpu, uint32_t fpsr)
{
    cpu->reg[GP_ARM64_FLOAT_STICKY] = fpsr & (GP_NZCV_MASK | GP_ARM_EXCEPTION_FLAGS);
    cpu->reg[GP_ARM64_SATURATED] = gp_bits(fpsr, GP_ARM_SATURATED_BIT, 1);
}

const struct gp_arch gp_arm64 = {
    .name = "arm64",
    .triplet = "aarch64-linux-gnu",
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .address_bits = 39,
    .general_count = GP_ARM64_SP + 1,
    .register_names =
        (const char *const[GP_REGISTER_COUNT]){
            "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
            "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
            "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp"},
    .sp = GP_ARM64_SP,
    .lr = GP_ARM64_LR,
    .status = status,
    .set_status = set_status,
    .capstone = {{CS_ARCH_ARM64, CS_MODE_ARM, 0}},
    .length = gp_word_length,
    .unicorn = &gp_arm64_unicorn,
    .linux_abi = &gp_arm64_linux_abi,
    .lifter = &gp_arm64_lifter,
    .frame_abi = &gp_arm64_frame_abi,
    .bare_abi = &gp_arm64_bare_abi,
    .call_abi = &gp_arm64_call_abi,
};
