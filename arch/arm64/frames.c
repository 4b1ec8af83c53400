#include "arch/arm64/registers.h"
#include "arch/frame_abi.h"

#include <elf.h>

enum { WORD = 4, PAGE = 4096 };

static bool scan_starts(const struct gp_code_bytes *code, gp_start_found *found, void *context)
{
    enum { BL = 0x25 };
    for (size_t i = 0; i < code->size / WORD; i++) {
        uint32_t word = gp_code_word(code, i);
        if (gp_bits(word, 26, 6) == BL &&
            !found(context, code->address + WORD * (i + gp_sign_extend(word, 26))))
            return false;
    }
    return true;
}

/* [bti c;] adrp x16, slot; ldr x17, [x16, :lo12:slot] */
static struct gp_plt_stub plt_stub(const struct gp_code_bytes *code, uint64_t)
{
    const uint32_t bti_c = 0xd503245f, adrp_x16 = 0x90000010, adrp_mask = 0x9f00001f,
                   ldr_x17 = 0xf9400211, ldr_mask = 0xffc003ff;
    unsigned first = gp_code_word(code, 0) == bti_c;
    uint32_t adrp = gp_code_word(code, first), ldr = gp_code_word(code, first + 1);
    if ((adrp & adrp_mask) != adrp_x16 || (ldr & ldr_mask) != ldr_x17)
        return (struct gp_plt_stub){};
    int64_t pages = gp_sign_extend(gp_bits(adrp, 5, 19) << 2 | gp_bits(adrp, 29, 2), 21);
    uint64_t slot = gp_align_down(code->address + first * WORD, PAGE) + pages * PAGE +
                    gp_bits(ldr, 10, 12) * sizeof(uint64_t);
    return (struct gp_plt_stub){.slot = slot, .length = (first + 2) * WORD};
}

const struct gp_frame_abi gp_arm64_frame_abi = {
    .preserved = 0x3ff80000, /* x19-x29 */
    .return_column = GP_ARM64_LR,
    .alignment = WORD,
    .call_lengths = {WORD},
    .signs_returns = true,
    .record_count = 1,
    .records = {{GP_ARM64_FP, .saved_fp = 0, .return_address = 8, .cfa = 16}},
    .resolver_relocation = R_AARCH64_IRELATIVE,
    .scan_starts = scan_starts,
    .plt_stub = plt_stub,
};
