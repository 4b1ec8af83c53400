#include "arch/decoder.h"
#include "arch/ia32/lift.h"
#include "arch/ia32/linux.h"
#include "arch/ia32/registers.h"

#include <elf.h>

extern const struct gp_bare_abi gp_ia32_bare_abi;
extern const struct gp_call_abi gp_ia32_call_abi;
extern const struct gp_frame_abi gp_ia32_frame_abi;

enum { CF = 0, PF = 2, AF = 4, ZF = 6, SF = 7, DF = 10, OF = 11 };

static uint32_t status(const struct gp_cpu *cpu)
{
    const uint64_t *reg = cpu->reg;
    return reg[GP_IA32_OTHER_FLAGS] | reg[GP_IA32_CF] << CF |
           !__builtin_parity((uint8_t)reg[GP_IA32_PARITY]) << PF | (reg[GP_IA32_ADJUST] & 1 << AF) |
           reg[GP_IA32_ZF] << ZF | reg[GP_IA32_SF] << SF | reg[GP_IA32_DF] << DF |
           (reg[GP_IA32_SF] ^ reg[GP_IA32_LESS]) << OF;
}

static void set_status(struct gp_cpu *cpu, uint32_t eflags)
{
    uint64_t *reg = cpu->reg;
    reg[GP_IA32_CF] = eflags >> CF & 1;
    reg[GP_IA32_PARITY] = ~eflags >> PF & 1;
    reg[GP_IA32_ADJUST] = eflags & 1 << AF;
    reg[GP_IA32_ZF] = eflags >> ZF & 1;
    reg[GP_IA32_SF] = eflags >> SF & 1;
    reg[GP_IA32_DF] = eflags >> DF & 1;
    reg[GP_IA32_LESS] = (eflags >> SF ^ eflags >> OF) & 1;
    reg[GP_IA32_OTHER_FLAGS] =
        eflags & ~(1 << CF | 1 << PF | 1 << AF | 1 << ZF | 1 << SF | 1 << DF | 1 << OF);
}

extern const struct gp_unicorn_port gp_ia32_unicorn;

const struct gp_arch gp_ia32 = {
    .name = "ia32",
    .triplet = "i686-linux-gnu",
    .elf_machine = EM_386,
    .word_size = 4,
    .address_bits = 32,
    .general_count = GP_IA32_EDI + 1,
    .register_names = (const char *const[GP_REGISTER_COUNT]){"eax", "ecx", "edx", "ebx", "esp",
                                                             "ebp", "esi", "edi"},
    .sp = GP_IA32_ESP,
    .lr = GP_NO_REGISTER,
    .status = status,
    .set_status = set_status,
    .capstone = {{CS_ARCH_X86, CS_MODE_32, 0}},
    .length = gp_ia32_length,
    .unicorn = &gp_ia32_unicorn,
    .lifter = &gp_ia32_lifter,
    .linux_abi = &gp_ia32_linux_abi,
    .frame_abi = &gp_ia32_frame_abi,
    .bare_abi = &gp_ia32_bare_abi,
    .call_abi = &gp_ia32_call_abi,
};
