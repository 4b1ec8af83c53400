/* The M profile's special registers and the instructions that reach them. */
#include "arch/arm/cortex_m.h"

enum special {
    LAST_STATUS = 7, /* bit 0 of these adds IPSR, and bit 2 leaves out APSR */
    MSP,
    PSP,
    MSPLIM,
    PSPLIM,
    PRIMASK = 16,
    BASEPRI,
    BASEPRI_MAX,
    FAULTMASK,
    CONTROL,
};
enum { WITH_IPSR = 1, WITHOUT_APSR = 4 };
enum { NPRIV = 1, SPSEL = 2, FPCA = 4 };
#define NZCVQ UINT32_C(0xf8000000)
#define GE UINT32_C(0x000f0000)

static bool is_privileged(const struct gp_cortex_m *state)
{
    return state->current || !state->unprivileged;
}

bool gp_m_has_float_context(const struct gp_core *core)
{
    return core->cpu->reg[GP_ARM_FLOAT_USED] && gp_core_get(core, GP_M_FPCCR) & GP_M_SAVES_FLOAT;
}

void gp_m_end_float_context(struct gp_core *core)
{
    if (!gp_m_has_float_context(core))
        return;
    core->cpu->reg[GP_ARM_FLOAT_USED] = false;
    gp_arm_set_fpscr(core->cpu, gp_core_get(core, GP_M_FPDSCR));
}

void gp_m_choose_stack(struct gp_core *core, bool process_stack)
{
    struct gp_cortex_m *state = core->controller;
    if (state->on_process_stack == process_stack)
        return;
    uint32_t sp = core->cpu->reg[GP_ARM_SP];
    core->cpu->reg[GP_ARM_SP] = state->other_sp;
    state->other_sp = sp;
    state->on_process_stack = process_stack;
}

static uint32_t read_special(const struct gp_core *core, unsigned name)
{
    const struct gp_cortex_m *state = core->controller;
    if (name <= LAST_STATUS)
        return (name & WITH_IPSR ? state->current : 0) |
               (name & WITHOUT_APSR ? 0 : gp_cortex_m.status(core->cpu) & (NZCVQ | GE));
    if (name == CONTROL)
        return state->unprivileged * NPRIV | state->on_process_stack * SPSEL |
               gp_m_has_float_context(core) * FPCA;
    if (!is_privileged(state))
        return 0;
    switch (name) {
    case MSP:
    case PSP:
        return state->on_process_stack == (name == PSP) ? core->cpu->reg[GP_ARM_SP]
                                                        : state->other_sp;
    case PRIMASK:
        return state->primask;
    case BASEPRI:
    case BASEPRI_MAX:
        return state->basepri;
    case FAULTMASK:
        return state->faultmask;
    default:
        return gp_core_get(core, name);
    }
}

static void write_control(struct gp_core *core, uint32_t value)
{
    struct gp_cortex_m *state = core->controller;
    state->unprivileged = value & NPRIV;
    if (!state->current)
        gp_m_choose_stack(core, value & SPSEL);
    if (value & FPCA)
        core->cpu->reg[GP_ARM_FLOAT_USED] = gp_m_model(core)->has_float;
    else
        gp_m_end_float_context(core);
}

static void write_special(struct gp_core *core, unsigned name, uint32_t value)
{
    struct gp_cortex_m *state = core->controller;
    uint8_t priority = value & gp_m_model(core)->priority_mask;
    bool raises = priority && (!state->basepri || priority < state->basepri);
    if ((name == MSP || name == PSP) && state->on_process_stack == (name == PSP))
        core->cpu->reg[GP_ARM_SP] = gp_align_down(value, sizeof value);
    else if (name == MSP || name == PSP)
        state->other_sp = gp_align_down(value, sizeof value);
    else if (name == MSPLIM || name == PSPLIM)
        gp_core_set(core, name, value);
    else if (name == PRIMASK)
        state->primask = value & 1;
    else if (name == BASEPRI || (name == BASEPRI_MAX && raises))
        state->basepri = priority;
    else if (name == FAULTMASK)
        state->faultmask = value & 1;
    else if (name == CONTROL)
        write_control(core, value);
}

static enum gp_effect mrs(struct gp_core *core, uint32_t word)
{
    unsigned reg = gp_bits(word, 8, 4);
    if (reg > GP_ARM_LR)
        return GP_EFFECT_NONE;
    core->cpu->reg[reg] = read_special(core, gp_bits(word, 0, 8));
    return GP_EFFECT_DONE;
}

static enum gp_effect msr(struct gp_core *core, uint32_t word)
{
    unsigned name = gp_bits(word, 0, 8);
    uint32_t value = core->cpu->reg[gp_bits(word, 16, 4)];
    uint32_t flags = (gp_bits(word, 11, 1) ? NZCVQ : 0) | (gp_bits(word, 10, 1) ? GE : 0);
    if (name < WITHOUT_APSR)
        gp_cortex_m.set_status(core->cpu,
                               (gp_cortex_m.status(core->cpu) & ~flags) | (value & flags));
    else if (is_privileged(core->controller))
        write_special(core, name, value);
    return GP_EFFECT_DONE;
}

static enum gp_effect cps(struct gp_core *core, uint32_t word)
{
    bool disables = gp_bits(word, 4, 1);
    if (gp_bits(word, 1, 1) && is_privileged(core->controller))
        write_special(core, PRIMASK, disables);
    if (gp_bits(word, 0, 1) && is_privileged(core->controller))
        write_special(core, FAULTMASK, disables);
    return GP_EFFECT_DONE;
}

static enum gp_effect svc(struct gp_core *core, uint32_t)
{
    gp_m_call_supervisor(core);
    return GP_EFFECT_DONE;
}

/* It traps only so that what a store has made pending is taken here. */
static enum gp_effect isb(struct gp_core *, uint32_t)
{
    return GP_EFFECT_DONE;
}

static enum gp_effect hint(struct gp_core *core, uint32_t word)
{
    enum { WFE = 2, WFI, SEV };
    struct gp_cortex_m *state = core->controller;
    unsigned kind = gp_bits(word, word > UINT16_MAX ? 0 : 4, 4);
    bool sleeps = kind == WFI || (kind == WFE && !state->event);
    if (kind != WFI)
        state->event = kind == SEV;
    return sleeps ? GP_EFFECT_SLEEP : GP_EFFECT_DONE;
}

static const struct instruction {
    uint32_t mask, match;
    enum gp_effect (*execute)(struct gp_core *core, uint32_t word);
    bool is_refused;
} instructions[] = {
    {0xfffff0ff, 0xf3ef8000, mrs, true}, /* of APSR, which the A profile has too */
    {0xfffff000, 0xf3ef8000, mrs, false}, {0xfff0f300, 0xf3808000, msr, false},
    {0xffffffec, 0x0000b660, cps, true},  {0xffffff00, 0x0000df00, svc, false},
    {0xfffffff0, 0xf3bf8f60, isb, true},  {0xffffffef, 0x0000bf20, hint, true},
    {0xffffffff, 0x0000bf40, hint, true}, {0xfffffffe, 0xf3af8002, hint, true},
    {0xffffffff, 0xf3af8004, hint, true}, {},
};

static const struct instruction *find(uint32_t word)
{
    const struct instruction *row = instructions;
    while ((word & row->mask) != row->match)
        row++;
    return row;
}

bool gp_cortex_m_refuses(const struct gp_arch *, const uint8_t *bytes, unsigned length)
{
    return find(gp_arm_word(GP_ARM_THUMB, bytes, length))->is_refused;
}

enum gp_effect gp_cortex_m_execute(struct gp_core *core, const uint8_t *bytes, unsigned length)
{
    if (!(core->cpu->pc & GP_ARM_THUMB)) {
        core->fault = "jump to an even address, which leaves Thumb state";
        return GP_EFFECT_NONE;
    }
    uint32_t word = gp_arm_word(GP_ARM_THUMB, bytes, length);
    /* Unicorn's floating-point unit is off until each context first uses it. */
    if (gp_m_is_float(word) && gp_m_model(core)->has_float && !core->cpu->reg[GP_ARM_FLOAT_USED]) {
        core->cpu->reg[GP_ARM_FLOAT_USED] = true;
        return GP_EFFECT_AGAIN;
    }
    const struct instruction *row = find(word);
    return row->execute ? row->execute(core, word) : GP_EFFECT_NONE;
}
