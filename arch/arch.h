/* All that differs between instruction sets. Code outside arch/ never asks which one it has. */
#pragma once

#include "arch/cpu.h"

#include <stddef.h>

struct gp_decoder;
struct gp_instruction;

struct gp_arch {
    const char *name;
    const char *variant; /* NULL, or what sets this apart from the one in gp_arches */
    const char *triplet; /* of Debian's cross toolchain */
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t address_bits; /* guest memory spans 2^address_bits bytes */
    bool big_endian;

    /* Registers, as indexes of gp_cpu.reg. */
    uint8_t general_count;
    const char *const *register_names; /* GP_REGISTER_COUNT of them; NULL where unused */
    uint8_t sp;
    uint8_t lr; /* GP_NO_REGISTER where calls push the return address */
    /* gp_cpu keeps each flag apart; these give and take the ISA's own status word, if any. */
    uint32_t (*status)(const struct gp_cpu *cpu);
    void (*set_status)(struct gp_cpu *cpu, uint32_t status);

    /* Instructions. */
    uint8_t mode_mask; /* the bits of a code address that choose the instruction set */
    struct gp_capstone_mode {
        int arch, mode;
        int extensions; /* more modes, in which to show what that one cannot decode */
    } capstone[2];      /* by a code address's mode bits */
    /* The length of the instruction at a code address, from at most `available` bytes. Never 0. */
    unsigned (*length)(struct gp_decoder *decoder, uint64_t pc, const uint8_t *bytes,
                       size_t available);
    /* NULL on ISAs without delay slots. */
    bool (*has_delay_slot)(const struct gp_arch *arch, const uint8_t *bytes);

    const struct gp_unicorn_port *unicorn; /* arch/unicorn_port.h */
    const struct gp_linux_abi *linux_abi;  /* arch/linux_abi.h */
    const struct gp_frame_abi *frame_abi;  /* arch/frame_abi.h */
    const struct gp_bare_abi *bare_abi;    /* arch/bare_abi.h */
    const struct gp_call_abi *call_abi;    /* arch/call_abi.h */
    const struct gp_lifter *lifter;        /* arch/lifter.h */
};

/* Ends in NULL. */
extern const struct gp_arch *const gp_arches[];

/* NULL if there is none. */
const struct gp_arch *gp_arch_by_name(const char *name);
const struct gp_arch *gp_arch_by_elf(unsigned machine, unsigned word_size, bool big_endian);

static inline bool gp_same_isa(const struct gp_arch *left, const struct gp_arch *right)
{
    return left->elf_machine == right->elf_machine && left->big_endian == right->big_endian;
}

/* A general register by its own name, or "sp" or "lr"; GP_NO_REGISTER if there is none. */
unsigned gp_register_by_name(const struct gp_arch *arch, const char *name);

/* Where the bytes of a code address are. */
static inline uint64_t gp_code_location(const struct gp_arch *arch, uint64_t pc)
{
    return pc & ~(uint64_t)arch->mode_mask;
}
