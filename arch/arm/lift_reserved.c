/* Encodings that the manual calls unpredictable, which Capstone decodes and Unicorn may refuse. */
#include "arch/arm/lift.h"

/* The first row that matches gives the bits that must be zero, and those that must be one. */
struct fixed_bits {
    uint32_t mask, match, zeros, ones;
};

static const struct fixed_bits a32[] = {
    {0xf0000000, 0xf0000000, 0, 0},       /* the unconditional instructions */
    {0x0fe000f0, 0x00000090, 0xf000, 0},  /* mul */
    {0x0f9000f0, 0x01900090, 0, 0xc0f},   /* ldrex */
    {0x0f9000f0, 0x01800090, 0, 0xc00},   /* strex */
    {0x0e0000f0, 0x00000090, 0, 0},       /* the other multiplications */
    {0x0e400090, 0x00000090, 0xf00, 0},   /* ldrh, ldrd, ... with an index */
    {0x0e400090, 0x00400090, 0, 0},       /* the same with a constant */
    {0x0d900000, 0x01100000, 0xf000, 0},  /* tst, teq, cmp, cmn */
    {0x0da00000, 0x01a00000, 0xf0000, 0}, /* mov, mvn, shifts */
    {0x0f9000f0, 0x01000050, 0xf00, 0},   /* qadd, qdsub, ... */
    {0x0ff00090, 0x01600080, 0xf000, 0},  /* smulbb, ... */
    {0x0ff000b0, 0x012000a0, 0xf000, 0},  /* smulwb, smulwt */
    {0x0f800010, 0x06000010, 0, 0xf00},   /* uadd8, ... */
    {0x0fb000f0, 0x06a00030, 0, 0xf00},   /* ssat16, usat16 */
    {0x0ff000f0, 0x068000b0, 0, 0xf00},   /* sel */
    {0x0f8000f0, 0x06800070, 0x300, 0},   /* uxtb, sxtah, ... */
    {},
};

static const struct fixed_bits thumb[] = {
    {0xffffff00, 0x00004700, 0x7, 0},        /* bx, blx */
    {0xfe000000, 0xea000000, 0x8000, 0},     /* those with a shifted register */
    {0xff80f080, 0xfa00f080, 0x40, 0},       /* uxtb, sxtah, ... */
    {0xfff000e0, 0xe8d00000, 0xf00, 0xf000}, /* tbb, tbh */
    {0xfff000f0, 0xe8d00070, 0, 0xf},        /* ldrexd */
    {0xfff000e0, 0xe8d00040, 0, 0xf0f},      /* ldrexb, ldrexh */
    {0xfff000e0, 0xe8c00040, 0, 0xf00},      /* strexb, strexh */
    {0xfff00000, 0xe8500000, 0, 0xf00},      /* ldrex */
    {0xfb70f0c0, 0xf3200000, 0x04000030, 0}, /* ssat16, usat16 */
    {0xfb008000, 0xf3000000, 0x04000020, 0}, /* ssat, ubfx, bfi, ... */
    {0xffffd000, 0xf3bf8000, 0x2000, 0xf00}, /* barriers */
    {},
};

static bool breaks_a_thumb_rule(const struct gp_instruction *ir, uint32_t word)
{
    unsigned base = gp_bits(word, 16, 4);
    if ((word & 0xfe400000) == 0xe8000000) /* ldm, stm */
        return __builtin_popcount(gp_bits(word, 0, 16)) < 2 || (bit(word, 21) && bit(word, base));
    if ((word & 0xffd0f0c0) == 0xfa90f080) /* rev, rbit and clz name their source twice */
        return base != gp_bits(word, 0, 4);
    bool is_conditional_branch = (word & 0xfffff000) == 0xd000 || (word & 0xf800d000) == 0xf0008000;
    return ir->state && is_conditional_branch && ir->flow == GP_FLOW_JUMP;
}

bool gp_arm_is_unpredictable(const struct gp_instruction *ir, uint32_t word)
{
    const struct fixed_bits *row = is_thumb(ir) ? thumb : a32;
    while ((word & row->mask) != row->match)
        row++;
    return word & row->zeros || ~word & row->ones ||
           (is_thumb(ir) && breaks_a_thumb_rule(ir, word));
}
