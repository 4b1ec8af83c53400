#include "arch/decoder.h"
#include "arch/mips/lift.h"
#include "arch/mips/linux.h"
#include "arch/mips/registers.h"
#include "base/bytes.h"

#include <elf.h>

extern const struct gp_bare_abi gp_mips_bare_abi, gp_mipsel_bare_abi;
extern const struct gp_call_abi gp_mips_call_abi;
extern const struct gp_frame_abi gp_mips_frame_abi;

static bool has_delay_slot(const struct gp_arch *arch, const uint8_t *bytes)
{
    enum { SPECIAL = 0, REGIMM = 1, J = 2, BGTZ = 7, COP1 = 17, BEQL = 20, BGTZL = 23 };
    enum { JR = 8, JALR = 9, BC1 = 8, REGIMM_NOT_BRANCH = 0x0c };
    uint32_t word = gp_get_integer(bytes, 4, arch->big_endian);
    unsigned opcode = gp_bits(word, 26, 6), function = gp_bits(word, 0, 6);
    switch (opcode) {
    case SPECIAL:
        return function == JR || function == JALR;
    case REGIMM:
        return !(gp_bits(word, 16, 5) & REGIMM_NOT_BRANCH);
    case COP1:
        return gp_bits(word, 21, 5) == BC1;
    default:
        return (opcode >= J && opcode <= BGTZ) || (opcode >= BEQL && opcode <= BGTZL);
    }
}

static const char *const register_names[GP_REGISTER_COUNT] = {
    "zero", "at", "v0", "v1", "a0", "a1", "a2", "a3", "t0", "t1", "t2", "t3",
    "t4",   "t5", "t6", "t7", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7",
    "t8",   "t9", "k0", "k1", "gp", "sp", "fp", "ra", "hi", "lo"};

extern const struct gp_unicorn_port gp_mips_unicorn;

#define EITHER_BYTE_ORDER                                                                          \
    .elf_machine = EM_MIPS, .word_size = 4, .address_bits = 32, .general_count = GP_MIPS_RA + 1,   \
    .register_names = register_names, .sp = GP_MIPS_SP, .call_abi = &gp_mips_call_abi,             \
    .frame_abi = &gp_mips_frame_abi, .lr = GP_MIPS_RA, .length = gp_word_length,                   \
    .has_delay_slot = has_delay_slot, .unicorn = &gp_mips_unicorn,                                 \
    .linux_abi = &gp_mips_linux_abi, .lifter = &gp_mips_lifter

const struct gp_arch gp_mips = {
    EITHER_BYTE_ORDER,
    .name = "mips",
    .triplet = "mips-linux-gnu",
    .big_endian = true,
    .bare_abi = &gp_mips_bare_abi,
    .capstone = {{CS_ARCH_MIPS, CS_MODE_MIPS32 | CS_MODE_BIG_ENDIAN, 0}},
};

const struct gp_arch gp_mipsel = {
    EITHER_BYTE_ORDER,
    .name = "mipsel",
    .triplet = "mipsel-linux-gnu",
    .bare_abi = &gp_mipsel_bare_abi,
    .capstone = {{CS_ARCH_MIPS, CS_MODE_MIPS32, 0}},
};
