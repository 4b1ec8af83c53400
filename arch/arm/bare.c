/* The CPU models, and what the A and R profiles' start-up code needs: CP15's registers hold values.
 */
#include "arch/arm/cortex_m.h"

#include <elf.h>

extern const struct gp_arch gp_arm;

static enum gp_effect execute(struct gp_core *core, const uint8_t *bytes, unsigned length)
{
    enum { TRANSFER_MASK = 0x0f000e10, CP14_OR_CP15 = 0x0e000e10, KEY_BITS = 0x00ef01ef };
    enum { FLOAT_MASK = 0x0fef0fff, FPEXC = 0x0ee80a10, WFI = 0x0320f003, THUMB_WFI = 0xbf30 };
    uint32_t word = gp_arm_word(core->cpu->pc, bytes, length);
    if (word == THUMB_WFI || gp_bits(word, 0, 28) == WFI)
        return GP_EFFECT_SLEEP;
    if ((word & TRANSFER_MASK) != CP14_OR_CP15 && (word & FLOAT_MASK) != FPEXC)
        return GP_EFFECT_NONE;
    unsigned reg = gp_bits(word, 12, 4);
    if (reg > GP_ARM_LR) /* a read into the flags: ARM9's "test and clean", which ends on Z */
        gp_arm.set_status(core->cpu, gp_arm.status(core->cpu) | 1 << 30);
    else if (gp_bits(word, 20, 1))
        core->cpu->reg[reg] = gp_core_get(core, word & KEY_BITS);
    else
        gp_core_set(core, word & KEY_BITS, core->cpu->reg[reg]);
    return GP_EFFECT_DONE;
}

static bool is_semihosting(uint64_t pc, const uint8_t *bytes, unsigned length)
{
    enum { THUMB_SVC = 0xdfab, THUMB_BKPT = 0xbeab, THUMB_HLT = 0xbabc };
    enum { SVC = 0x0f123456, HLT = 0x010f0070 };
    uint32_t word = gp_arm_word(pc, bytes, length);
    if (pc & GP_ARM_THUMB)
        return word == THUMB_SVC || word == THUMB_BKPT || word == THUMB_HLT;
    return gp_bits(word, 0, 28) == SVC || gp_bits(word, 0, 28) == HLT;
}

enum { SOFT = EF_ARM_EABI_VER5 | EF_ARM_ABI_FLOAT_SOFT };
enum { HARD = EF_ARM_EABI_VER5 | EF_ARM_ABI_FLOAT_HARD };
enum { A32, THUMB, M0, M3, M4, M7, M33 };

#define CORTEX_M(name, flags, ...)                                                                 \
    {                                                                                              \
        name, &gp_cortex_m, GP_ARM_THUMB, flags, gp_cortex_m_execute, &gp_cortex_m_controller,     \
            &(const struct gp_cortex_m_model)                                                      \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

static const struct gp_cpu_model models[] = {
    [A32] = {"arm", &gp_arm, 0, HARD, .execute = execute},
    [THUMB] = {"thumb", &gp_arm, GP_ARM_THUMB, HARD, .execute = execute},
    [M0] = CORTEX_M("cortex-m0", SOFT, 0x410cc200, 0xc0, false),
    [M3] = CORTEX_M("cortex-m3", SOFT, 0x412fc231, 0xff, false),
    [M4] = CORTEX_M("cortex-m4", HARD, 0x410fc241, 0xff, true),
    [M7] = CORTEX_M("cortex-m7", HARD, 0x411fc272, 0xff, true),
    [M33] = CORTEX_M("cortex-m33", HARD, 0x410fd213, 0xff, true),
    CORTEX_M("cortex-m0plus", SOFT, 0x410cc601, 0xc0, false),
    CORTEX_M("cortex-m4f", HARD, 0x410fc241, 0xff, true),
    {},
};

enum { TAG_RAW_NAME = 4, TAG_NAME, TAG_ARCH, TAG_PROFILE, TAG_FLOAT_ARCH = 10, TAG_LIMIT };

/* The file's own attributes come first, in the order of their tags, and those that matter here have
 * one byte each. */
static void read_attributes(const uint8_t *bytes, size_t size, uint8_t values[TAG_LIMIT])
{
    enum { FIRST_TAG = sizeof "A1234aeabi" + 5, TAG_CONFORMANCE = 67, TAG_NO_DEFAULTS = 64 };
    for (size_t at = FIRST_TAG; at + 1 < size; at++) {
        unsigned tag = bytes[at++];
        if (tag == TAG_RAW_NAME || tag == TAG_NAME || tag == TAG_CONFORMANCE)
            at += strnlen((const char *)bytes + at, size - at);
        else if (tag < TAG_LIMIT)
            values[tag] = bytes[at];
        else if (tag != TAG_NO_DEFAULTS)
            return;
    }
}

static const struct gp_cpu_model *model_for(const uint8_t *attributes, size_t size)
{
    enum { V7 = 10, V7E_M = 13, FIRST_V8_FLOAT = 7 };
    uint8_t values[TAG_LIMIT] = {};
    read_attributes(attributes, size, values);
    if (values[TAG_PROFILE] != 'M')
        return nullptr;
    if (values[TAG_ARCH] == V7E_M)
        return &models[values[TAG_FLOAT_ARCH] >= FIRST_V8_FLOAT ? M7 : M4];
    return &models[values[TAG_ARCH] == V7 ? M3 : values[TAG_ARCH] < V7E_M ? M0 : M33];
}

const struct gp_bare_abi gp_arm_bare_abi = {
    .models = models,
    .attributes_type = SHT_ARM_ATTRIBUTES,
    .model_for = model_for,
    .is_semihosting = is_semihosting,
};
