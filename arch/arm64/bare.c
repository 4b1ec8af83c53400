/* System registers, as far as start-up code needs them: they hold values, and the counters run. */
#include "arch/arm64/registers.h"
#include "arch/bare_abi.h"
#include "base/bytes.h"

extern const struct gp_arch gp_arm64;

#define KEY(op0, op1, crn, crm, op2) ((op0) << 14 | (op1) << 11 | (crn) << 7 | (crm) << 3 | (op2))
enum {
    CURRENT_EL = KEY(3, 0, 4, 2, 2),
    ELR_EL1 = KEY(3, 0, 4, 0, 1),
    PMCCNTR = KEY(3, 3, 9, 13, 0),
    CNTFRQ = KEY(3, 3, 14, 0, 0),
    CNTPCT = KEY(3, 3, 14, 0, 1),
    CNTVCT = KEY(3, 3, 14, 0, 2),
};
enum { AT_EL1 = 1 << 2, ZERO_REGISTER = 31 };

static uint64_t read_register(const struct gp_core *core, unsigned key)
{
    if (key == CNTPCT || key == CNTVCT || key == PMCCNTR)
        return core->now;
    if (key == CNTFRQ)
        return GP_CYCLES_PER_SECOND;
    return key == CURRENT_EL ? AT_EL1 : gp_core_get(core, key);
}

static enum gp_effect execute(struct gp_core *core, const uint8_t *bytes, unsigned length)
{
    const uint32_t wfi = 0xd503207f, eret = 0xd69f03e0, system_class = 0xd5000000 >> 22;
    uint32_t word = gp_get_integer(bytes, length, false);
    if (word == wfi)
        return GP_EFFECT_SLEEP;
    if (word == eret) {
        core->cpu->pc = gp_core_get(core, ELR_EL1);
        return GP_EFFECT_DONE;
    }
    if (word >> 22 != system_class)
        return GP_EFFECT_NONE;
    /* The others of the class set masks, or look after caches and TLBs. */
    bool moves = gp_bits(word, 20, 1), reads = gp_bits(word, 21, 1);
    unsigned key = gp_bits(word, 5, 16), reg = gp_bits(word, 0, 5);
    if (moves && !reads)
        gp_core_set(core, key, reg == ZERO_REGISTER ? 0 : core->cpu->reg[reg]);
    else if (moves && reg != ZERO_REGISTER)
        core->cpu->reg[reg] = read_register(core, key);
    return GP_EFFECT_DONE;
}

static bool is_semihosting(uint64_t, const uint8_t *bytes, unsigned length)
{
    return gp_get_integer(bytes, length, false) == GP_ARM64_SEMIHOSTING;
}

const struct gp_bare_abi gp_arm64_bare_abi = {
    .models = (const struct gp_cpu_model[]){{"arm64", &gp_arm64, .execute = execute}, {}},
    .is_semihosting = is_semihosting,
};
