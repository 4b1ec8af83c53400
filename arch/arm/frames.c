#include "arch/arm/registers.h"
#include "arch/frame_abi.h"

#include <elf.h>

enum { HALF = 2, WORD = 4, ALWAYS = 0xe, THUMB_AHEAD = 4, A32_AHEAD = 8 };
enum { BX_PC = 0x4778 }; /* how a linker's stub leaves Thumb */

static uint16_t half_at(const struct gp_code_bytes *code, size_t offset)
{
    return code->bytes[offset] | code->bytes[offset + 1] << 8;
}

/* Most A32 instructions are unconditional, and few Thumb ones look so. */
static bool is_among_a32(const struct gp_code_bytes *code, size_t index)
{
    enum { NEIGHBOURS = 3, ENOUGH = 5 };
    unsigned count = 0;
    for (size_t i = index - NEIGHBOURS; i != index + NEIGHBOURS + 1; i++)
        count += gp_code_word(code, i) >> 28 == ALWAYS;
    return count >= ENOUGH;
}

static unsigned guess_mode(const struct gp_code_bytes *code, unsigned otherwise)
{
    enum { SAMPLE = 4, ENOUGH = 3 };
    unsigned count = 0;
    for (size_t i = 0; i < SAMPLE; i++)
        count += gp_code_word(code, i) >> 28 == ALWAYS;
    if (code->address % WORD || (uint16_t)gp_code_word(code, 0) == BX_PC)
        return GP_ARM_THUMB;
    return count >= ENOUGH ? 0 : otherwise;
}

static bool scan_a32(const struct gp_code_bytes *code, gp_start_found *found, void *context)
{
    enum { BL = 0xeb, BLX = 0xfa };
    for (size_t i = 0; i < code->size / WORD; i++) {
        unsigned opcode = code->bytes[WORD * i + 3];
        if ((opcode != BL && (opcode & ~1) != BLX) || !is_among_a32(code, i))
            continue;
        uint32_t target =
            code->address + A32_AHEAD + WORD * (i + gp_sign_extend(gp_code_word(code, i), 24));
        if (!found(context, opcode == BL ? target : target + HALF * (opcode & 1) + GP_ARM_THUMB))
            return false;
    }
    return true;
}

static bool scan_thumb(const struct gp_code_bytes *code, gp_start_found *found, void *context)
{
    enum { FIRST_WIDE = 0xe800, BRANCH = 0x1e, LINKS = 3, NEGATIVE_NUMBER = 0xff80 };
    for (size_t at = 0; at + WORD <= code->size; at += HALF) {
        unsigned first = half_at(code, at);
        if (first < FIRST_WIDE)
            continue;
        uint32_t pc = code->address + at + THUMB_AHEAD;
        at += HALF;
        unsigned second = half_at(code, at);
        /* Small negative numbers in literal pools look like calls too. */
        if (first >> 11 != BRANCH || second >> 14 != LINKS ||
            (second >= NEGATIVE_NUMBER && pc % WORD == 0) || is_among_a32(code, at / WORD))
            continue;
        unsigned sign = gp_bits(first, 10, 1);
        int32_t distance =
            gp_sign_extend(sign << 24 | (gp_bits(second, 13, 1) == sign) << 23 |
                               (gp_bits(second, 11, 1) == sign) << 22 |
                               gp_bits(first, 0, 10) << 12 | gp_bits(second, 0, 11) << 1,
                           25);
        bool stays_thumb = gp_bits(second, 12, 1);
        uint32_t base = stays_thumb ? pc + GP_ARM_THUMB : gp_align_down(pc, WORD);
        if (!found(context, (uint32_t)(base + distance)))
            return false;
    }
    return true;
}

static bool scan_starts(const struct gp_code_bytes *code, gp_start_found *found, void *context)
{
    return scan_a32(code, found, context) && scan_thumb(code, found, context);
}

static uint32_t rotated_immediate(uint32_t word)
{
    uint64_t byte = gp_bits(word, 0, 8);
    return (byte << 32 | byte) >> 2 * gp_bits(word, 8, 4);
}

/* [bx pc; nop;] add ip, pc, #a; add ip, ip, #b; [add ip, ip, #c;] ldr pc, [ip, #d]! */
static struct gp_plt_stub plt_stub(const struct gp_code_bytes *code, uint64_t)
{
    enum {

        ADD_PC = 0xe28fc,
        ADD_IP = 0xe28cc,
        LDR_PC = 0xe5bcf,
        OPERAND_BITS = 12
    };
    uint8_t mode = (uint16_t)gp_code_word(code, 0) == BX_PC ? GP_ARM_THUMB : 0;
    unsigned i = mode ? 1 : 0;
    if (gp_code_word(code, i) >> OPERAND_BITS != ADD_PC)
        return (struct gp_plt_stub){};
    uint32_t address = code->address + WORD * i + A32_AHEAD;
    do
        address += rotated_immediate(gp_code_word(code, i++));
    while (gp_code_word(code, i) >> OPERAND_BITS == ADD_IP);
    if (gp_code_word(code, i) >> OPERAND_BITS != LDR_PC)
        return (struct gp_plt_stub){};
    uint64_t slot = (uint32_t)(address + gp_bits(gp_code_word(code, i), 0, OPERAND_BITS));
    return (struct gp_plt_stub){.slot = slot, .length = WORD * (i + 1), .mode = mode};
}

const struct gp_frame_abi gp_arm_frame_abi = {
    .preserved = 0x0ff0, /* r4-r11 */
    .return_column = GP_ARM_LR,
    .alignment = HALF,
    .call_lengths = {WORD, HALF},
    .first_flag = GP_ARM_NZCV,
    .exception_index = PT_ARM_EXIDX,
    /* gcc's record, then clang's. gcc's Thumb frames form no chain. */
    .record_count = 4,
    .records = {{GP_ARM_FP, .saved_fp = -4, .return_address = 0, .cfa = 4},
                {GP_ARM_FP, .saved_fp = 0, .return_address = 4, .cfa = 8},
                {GP_ARM_FP, .saved_fp = -4, .return_address = 0, .cfa = 4, .behind_leaf = true},
                {GP_ARM_THUMB_FP, GP_ARM_THUMB, .saved_fp = 0, .return_address = 4, .cfa = 8}},
    .guess_mode = guess_mode,
    .resolver_relocation = R_ARM_IRELATIVE,
    .scan_starts = scan_starts,
    .plt_stub = plt_stub,
};
