#include "arch/decoder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct handle {
    csh capstone;
    cs_insn *instruction;
    bool is_valid;
};

struct gp_decoder {
    const struct gp_arch *arch;
    struct handle handles[2]; /* by mode bits */
};

struct gp_decoder *gp_decoder_create(const struct gp_arch *arch, bool detail)
{
    struct gp_decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder)
        return nullptr;
    decoder->arch = arch;
    for (unsigned mode = 0; mode <= arch->mode_mask; mode++) {
        struct handle *handle = &decoder->handles[mode];
        if (cs_open(arch->capstone[mode].arch, arch->capstone[mode].mode, &handle->capstone) ||
            cs_option(handle->capstone, CS_OPT_DETAIL, detail ? CS_OPT_ON : CS_OPT_OFF) ||
            !(handle->instruction = cs_malloc(handle->capstone))) {
            gp_decoder_destroy(decoder);
            return nullptr;
        }
    }
    return decoder;
}

void gp_decoder_destroy(struct gp_decoder *decoder)
{
    if (!decoder)
        return;
    for (unsigned mode = 0; mode <= decoder->arch->mode_mask; mode++) {
        struct handle *handle = &decoder->handles[mode];
        if (handle->instruction)
            cs_free(handle->instruction, 1);
        if (handle->capstone)
            cs_close(&handle->capstone);
    }
    free(decoder);
}

const struct gp_arch *gp_decoder_arch(const struct gp_decoder *decoder)
{
    return decoder->arch;
}

const cs_insn *gp_decode(struct gp_decoder *decoder, uint64_t pc, const uint8_t *bytes,
                         size_t available)
{
    unsigned mode = pc & decoder->arch->mode_mask;
    struct handle *handle = &decoder->handles[mode];
    uint64_t address = pc - mode;
    cs_insn *instruction = handle->instruction;
    /* Where only decoding tells an instruction's length, it is asked for twice in a row. */
    if (handle->is_valid && instruction->address == address && instruction->size <= available &&
        memcmp(instruction->bytes, bytes, instruction->size) == 0)
        return instruction;
    handle->is_valid = cs_disasm_iter(handle->capstone, &bytes, &available, &address, instruction);
    if (!handle->is_valid)
        return nullptr;
    if (mode && instruction->id == ARM_INS_IT) {
        /* Capstone would apply it to whatever comes next. cs_disasm() starts by forgetting it. */
        cs_insn *none = nullptr;
        cs_disasm(handle->capstone, bytes, 0, address, 1, &none);
    }
    return instruction;
}

unsigned gp_disassemble(struct gp_decoder *decoder, uint64_t pc, const uint8_t *bytes,
                        size_t available, char text[GP_DISASSEMBLY_SIZE])
{
    const cs_insn *instruction = gp_decode(decoder, pc, bytes, available);
    const struct gp_capstone_mode *modes = &decoder->arch->capstone[pc & decoder->arch->mode_mask];
    struct handle *handle = &decoder->handles[pc & decoder->arch->mode_mask];
    if (!instruction && modes->extensions) {
        cs_option(handle->capstone, CS_OPT_MODE, modes->mode | modes->extensions);
        instruction = gp_decode(decoder, pc, bytes, available);
        cs_option(handle->capstone, CS_OPT_MODE, modes->mode);
        handle->is_valid = false;
    }
    if (instruction) {
        snprintf(text, GP_DISASSEMBLY_SIZE, "%s%s%s", instruction->mnemonic,
                 instruction->op_str[0] ? " " : "", instruction->op_str);
        return instruction->size;
    }
    unsigned length = decoder->arch->length(decoder, pc, bytes, available);
    int used = sprintf(text, ".byte");
    for (unsigned i = 0; i < length && i < available; i++)
        used += sprintf(text + used, "%s 0x%02x", i ? "," : "", bytes[i]);
    return length;
}

unsigned gp_word_length(struct gp_decoder *, uint64_t, const uint8_t *, size_t)
{
    return 4;
}
