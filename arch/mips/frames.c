#include "arch/frame_abi.h"
#include "arch/mips/registers.h"

enum { WORD = 4 };

/* The upper halves of instructions. */
enum { BAL = 0x0411, LUI_GP = 0x3c1c, ADDIU_GP = 0x279c, LUI_T7 = 0x3c0f, LW_T9_FROM_T7 = 0x8df9 };

/* Position-independent functions start by working out gp from their own address in t9. */
static bool sets_up_gp(const struct gp_code_bytes *code, size_t index)
{
    enum { ADDU_GP_GP_T9 = 0x0399e021 };
    return gp_code_word(code, index) >> 16 == LUI_GP &&
           gp_code_word(code, index + 1) >> 16 == ADDIU_GP &&
           gp_code_word(code, index + 2) == ADDU_GP_GP_T9;
}

static bool scan_starts(const struct gp_code_bytes *code, gp_start_found *found, void *context)
{
    enum { JAL = 3, JUMP_REGION = 1 << 28, FARTHEST_PC_FETCH = 2 };
    for (size_t i = 0; i < code->size / WORD; i++) {
        uint32_t word = gp_code_word(code, i), next = code->address + WORD * (i + 1), start;
        int16_t distance = (int16_t)word;
        if (word >> 16 == BAL && (distance < 0 || distance > FARTHEST_PC_FETCH))
            start = next + WORD * distance;
        else if (word >> 26 == JAL)
            start = gp_align_down(next, JUMP_REGION) + WORD * gp_bits(word, 0, 26);
        else if (word >> 16 == LUI_GP && sets_up_gp(code, i))
            start = next - WORD;
        else
            continue;
        if (!found(context, start))
            return false;
    }
    return true;
}

/* lui t7, %hi(slot); lw t9, %lo(slot)(t7). The stubs of .MIPS.stubs are named by their symbols. */
static struct gp_plt_stub plt_stub(const struct gp_code_bytes *code, uint64_t)
{
    uint32_t high = gp_code_word(code, 0), low = gp_code_word(code, 1);
    if (high >> 16 != LUI_T7 || low >> 16 != LW_T9_FROM_T7)
        return (struct gp_plt_stub){};
    uint64_t slot = (uint32_t)((high << 16) + (int16_t)low);
    return (struct gp_plt_stub){.slot = slot, .length = 2 * WORD};
}

const struct gp_frame_abi gp_mips_frame_abi = {
    .preserved = 0xff << GP_MIPS_S0 | 1 << GP_MIPS_FP,
    .return_column = GP_MIPS_RA,
    .alignment = WORD,
    .call_lengths = {2 * WORD},
    /* gcc's fp points below the locals, at no fixed distance from anything that was saved.
     * This record is V8's. */
    .record_count = 1,
    .records = {{GP_MIPS_FP, .saved_fp = 0, .return_address = 4, .cfa = 8, .generated_only = true}},
    .scan_starts = scan_starts,
    .plt_stub = plt_stub,
};
