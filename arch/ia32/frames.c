#include "arch/frame_abi.h"
#include "arch/ia32/registers.h"

#include <elf.h>

enum { CALL = 0xe8, CALL_LENGTH = 5 };

/* Any byte may look like a call, so its target must also look like a function's start: aligned, or
 * just after an instruction that ends one. */
static bool may_start_function(const struct gp_code_bytes *code, uint64_t offset)
{
    enum { FUNCTION_ALIGNMENT = 16 };
    static const struct {
        uint8_t opcode, length;
    } endings[] = {
        {0xc3, 1}, {0xc2, 3},                                 /* ret */
        {0xe9, 5}, {0xeb, 2}, {0xff, 2}, {CALL, CALL_LENGTH}, /* jmp, call */
        {0x90, 1}, {0xcc, 1}, {0x00, 1}, {0x0f, 2},           /* padding, ud2 */
    };
    for (size_t i = 0; offset < code->size && i < sizeof endings / sizeof *endings; i++)
        if (offset >= endings[i].length &&
            code->bytes[offset - endings[i].length] == endings[i].opcode)
            return true;
    return (code->address + offset) % FUNCTION_ALIGNMENT == 0;
}

static bool scan_starts(const struct gp_code_bytes *code, gp_start_found *found, void *context)
{
    for (size_t at = 0; at + CALL_LENGTH <= code->size; at++) {
        if (code->bytes[at] != CALL)
            continue;
        uint32_t distance = gp_get_integer(code->bytes + at + 1, 4, false);
        /* A call to the next instruction only fetches the pc. */
        uint32_t offset = at + CALL_LENGTH + distance;
        if (distance && may_start_function(code, offset) && !found(context, code->address + offset))
            return false;
    }
    return true;
}

/* [endbr32;] jmp *slot, or jmp *offset(%ebx) where ebx holds the GOT's address. */
static struct gp_plt_stub plt_stub(const struct gp_code_bytes *code, uint64_t got)
{
    enum { JUMP = 0xff, ABSOLUTE = 0x25, FROM_EBX = 0xa3, JUMP_LENGTH = 6, STUB_ALIGNMENT = 8 };
    const uint32_t endbr32 = 0xfb1e0ff3;
    unsigned at = gp_code_word(code, 0) == endbr32 ? sizeof endbr32 : 0;
    const uint8_t *jump = code->bytes + at;
    if (code->address % STUB_ALIGNMENT || at + JUMP_LENGTH > code->size || jump[0] != JUMP ||
        (jump[1] != ABSOLUTE && jump[1] != FROM_EBX))
        return (struct gp_plt_stub){};
    uint64_t slot =
        (uint32_t)(gp_get_integer(jump + 2, 4, false) + (jump[1] == FROM_EBX ? got : 0));
    return (struct gp_plt_stub){.slot = slot, .length = at + JUMP_LENGTH};
}

const struct gp_frame_abi gp_ia32_frame_abi = {
    .preserved = 1 << GP_IA32_EBX | 1 << GP_IA32_EBP | 1 << GP_IA32_ESI | 1 << GP_IA32_EDI,
    .return_column = GP_IA32_EIP_COLUMN,
    .alignment = 1,
    .call_lengths = {5, 2, 3, 6, 7, 4},
    .callee_may_pop = true,
    .record_count = 1,
    .records = {{GP_IA32_EBP, .saved_fp = 0, .return_address = 4, .cfa = 8}},
    .resolver_relocation = R_386_IRELATIVE,
    .scan_starts = scan_starts,
    .plt_stub = plt_stub,
};
