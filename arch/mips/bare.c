/* Coprocessor 0, as far as start-up code needs it: its registers hold values, and Count runs. */
#include "arch/bare_abi.h"
#include "base/bytes.h"

extern const struct gp_arch gp_mips, gp_mipsel;

enum { COP0 = 0x10, CACHE = 0x2f };
enum { MFC0 = 0, MTC0 = 4, MFMC0 = 0xb, FUNCTION = 0x10 };
enum { ERET = 0x18, WAIT = 0x20 };
/* A register's number, times 8, plus its select. */
enum { COUNT = 9 * 8, STATUS = 12 * 8, EPC = 14 * 8 };

static enum gp_effect run_function(struct gp_core *core, unsigned function)
{
    if (function == ERET)
        core->cpu->pc = gp_core_get(core, EPC);
    return function == WAIT ? GP_EFFECT_SLEEP : GP_EFFECT_DONE; /* the rest work on the TLB */
}

static enum gp_effect execute(struct gp_core *core, const uint8_t *bytes, unsigned length)
{
    uint32_t word = gp_get_integer(bytes, length, core->model->arch->big_endian);
    unsigned opcode = gp_bits(word, 26, 6), form = gp_bits(word, 21, 5), reg = gp_bits(word, 16, 5);
    if (opcode != COP0)
        return opcode == CACHE ? GP_EFFECT_DONE : GP_EFFECT_NONE;
    if (form & FUNCTION)
        return run_function(core, gp_bits(word, 0, 6));

    unsigned key = gp_bits(word, 11, 5) * 8 + gp_bits(word, 0, 3);
    uint32_t elapsed = key == COUNT ? core->now : 0, value = gp_core_get(core, key) + elapsed;
    if (form == MTC0)
        gp_core_set(core, key, core->cpu->reg[reg] - elapsed);
    else if (form == MFMC0) /* di and ei */
        gp_core_set(core, STATUS, (value & ~1U) | gp_bits(word, 5, 1));
    else if (form != MFC0)
        return GP_EFFECT_NONE;
    if (form != MTC0 && reg)
        core->cpu->reg[reg] = value;
    return GP_EFFECT_DONE;
}

#define KSEG0_AND_KSEG1 .mirror_start = 0x80000000, .mirror_size = 0x20000000

const struct gp_bare_abi gp_mips_bare_abi = {
    .models = (const struct gp_cpu_model[]){{"mips", &gp_mips, .execute = execute}, {}},
    KSEG0_AND_KSEG1,
};

const struct gp_bare_abi gp_mipsel_bare_abi = {
    .models = (const struct gp_cpu_model[]){{"mipsel", &gp_mipsel, .execute = execute}, {}},
    KSEG0_AND_KSEG1,
};
