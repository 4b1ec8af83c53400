/* The M profile's priorities, and its ways into a handler and out of one. */
#include "arch/arm/cortex_m.h"
#include "base/array.h"

#include <sys/param.h>

enum { WORD = 4, THREAD_PRIORITY = 256, FAULTMASK_PRIORITY = -1, NMI_PRIORITY = -2 };

/* A frame's words: these registers, pc and xPSR; then perhaps s0-s15, FPSCR and a spare one. */
static const uint8_t stacked[] = {0, 1, 2, 3, GP_ARM_IP, GP_ARM_LR};
enum { FRAME_PC = GP_COUNT(stacked), FRAME_STATUS, BASIC_WORDS, SINGLES = 16 };
enum { FRAME_FPSCR = BASIC_WORDS + SINGLES, EXTENDED_WORDS = FRAME_FPSCR + 2 };

/* The CPSR has xPSR's flags and IT state in the same places. */
#define SHARED_STATUS UINT32_C(0xfe0ffc00)
enum { XPSR_THUMB = 1 << 24, XPSR_PADDED = 1 << 9, XPSR_EXCEPTION = 0xff, CPSR_THUMB = 1 << 5 };

#define EXC_RETURN UINT32_C(0xffffffe1)
enum { TO_PROCESS_STACK = 4, TO_THREAD = 8, BASIC_FRAME = 16 };

/* ---- Priorities: the lower, the more urgent ------------------------------------------------- */

static int priority_of(const struct gp_cortex_m *state, unsigned exception)
{
    return exception == GP_M_NMI ? NMI_PRIORITY : state->priorities[exception];
}

static int group_of(const struct gp_cortex_m *state, int priority)
{
    return priority < 0 ? priority : priority & -(2 << state->priority_group);
}

static unsigned most_urgent(const struct gp_cortex_m *state, const gp_m_set set)
{
    unsigned best = 0;
    for (unsigned i = 0; i < GP_M_EXCEPTIONS / 64; i++) {
        for (uint64_t left = set[i]; left; left &= left - 1) {
            unsigned exception = 64 * i + __builtin_ctzll(left);
            if (!best || priority_of(state, exception) < priority_of(state, best))
                best = exception;
        }
    }
    return best;
}

unsigned gp_m_first_pending(const struct gp_cortex_m *state)
{
    gp_m_set ready;
    for (size_t i = 0; i < GP_COUNT(ready); i++)
        ready[i] = state->pending[i] & state->enabled[i];
    return most_urgent(state, ready);
}

/* PRIMASK keeps an interrupt from being taken, but not from waking the CPU. */
static bool preempts(const struct gp_cortex_m *state, unsigned exception, bool only_wakes)
{
    unsigned active = most_urgent(state, state->active);
    int level = active ? group_of(state, priority_of(state, active)) : THREAD_PRIORITY;
    if (state->basepri)
        level = MIN(level, group_of(state, state->basepri));
    if (state->primask && !only_wakes)
        level = MIN(level, 0);
    if (state->faultmask)
        level = MIN(level, FAULTMASK_PRIORITY);
    return exception && !gp_m_has(state->active, exception) &&
           group_of(state, priority_of(state, exception)) < level;
}

void gp_m_call_supervisor(struct gp_core *core)
{
    struct gp_cortex_m *state = core->controller;
    if (preempts(state, GP_M_SVCALL, false))
        gp_m_put(state->pending, GP_M_SVCALL, true);
    else
        core->fault = "svc while its priority is masked, which is a HardFault";
}

static uint64_t next_event(struct gp_core *core, bool asleep)
{
    const struct gp_cortex_m *state = core->controller;
    uint64_t tick = gp_m_run_systick(core);
    if (preempts(state, gp_m_first_pending(state), asleep))
        return core->now;
    return preempts(state, GP_M_SYSTICK, asleep) ? tick : UINT64_MAX;
}

/* ---- Frames --------------------------------------------------------------------------------- */

static bool push_frame(struct gp_core *core, bool extended)
{
    const struct gp_cortex_m *state = core->controller;
    struct gp_cpu *cpu = core->cpu;
    uint32_t sp = cpu->reg[GP_ARM_SP], frame[EXTENDED_WORDS] = {};
    for (size_t i = 0; i < GP_COUNT(stacked); i++)
        frame[i] = cpu->reg[stacked[i]];
    frame[FRAME_PC] = gp_code_location(&gp_cortex_m, cpu->pc);
    frame[FRAME_STATUS] = (gp_cortex_m.status(cpu) & SHARED_STATUS) | state->current |
                          (cpu->pc & GP_ARM_THUMB ? XPSR_THUMB : 0) | (sp & WORD ? XPSR_PADDED : 0);
    memcpy(frame + BASIC_WORDS, cpu->bank, SINGLES * WORD);
    frame[FRAME_FPSCR] = gp_arm_fpscr(cpu);

    unsigned count = extended ? EXTENDED_WORDS : BASIC_WORDS;
    sp = gp_align_down(sp, 2 * WORD) - count * WORD;
    for (unsigned i = 0; i < count; i++)
        if (!core->bus.write(core->bus.context, sp + i * WORD, WORD, frame[i]))
            return false;
    cpu->reg[GP_ARM_SP] = sp;
    return true;
}

static bool pop_frame(struct gp_core *core, bool extended)
{
    struct gp_cortex_m *state = core->controller;
    struct gp_cpu *cpu = core->cpu;
    uint32_t sp = cpu->reg[GP_ARM_SP], frame[EXTENDED_WORDS];
    for (unsigned i = 0; i < (extended ? EXTENDED_WORDS : BASIC_WORDS); i++, sp += WORD) {
        uint64_t word;
        if (!core->bus.read(core->bus.context, sp, WORD, &word))
            return false;
        frame[i] = word;
    }
    for (size_t i = 0; i < GP_COUNT(stacked); i++)
        cpu->reg[stacked[i]] = frame[i];
    uint32_t status = frame[FRAME_STATUS];
    cpu->reg[GP_ARM_SP] = status & XPSR_PADDED ? sp | WORD : sp;
    cpu->pc = frame[FRAME_PC];
    gp_cortex_m.set_status(cpu, (status & SHARED_STATUS) | (status & XPSR_THUMB ? CPSR_THUMB : 0));
    state->current = status & XPSR_EXCEPTION;

    gp_m_end_float_context(core);
    if (extended) {
        memcpy(cpu->bank, frame + BASIC_WORDS, SINGLES * WORD);
        gp_arm_set_fpscr(cpu, frame[FRAME_FPSCR]);
        cpu->reg[GP_ARM_FLOAT_USED] = true;
    }
    return true;
}

static enum gp_effect enter(struct gp_core *core, uint64_t *returns_to)
{
    struct gp_cortex_m *state = core->controller;
    struct gp_cpu *cpu = core->cpu;
    unsigned exception = gp_m_first_pending(state);
    bool extended = gp_m_has_float_context(core);
    uint64_t handler;
    if (!preempts(state, exception, false) ||
        !core->bus.read(core->bus.context, state->table + exception * WORD, WORD, &handler))
        return GP_EFFECT_NONE;
    if (!(handler & GP_ARM_THUMB)) {
        core->fault = "an exception has no handler in the vector table";
        return GP_EFFECT_NONE;
    }
    if (!push_frame(core, extended))
        return GP_EFFECT_NONE;
    *returns_to = cpu->reg[GP_ARM_LR] = EXC_RETURN | (extended ? 0 : BASIC_FRAME) |
                                        (state->current ? 0 : TO_THREAD) |
                                        (state->on_process_stack ? TO_PROCESS_STACK : 0);
    gp_m_choose_stack(core, false);
    gp_m_end_float_context(core);
    cpu->pc = handler;
    cpu->state = 0;
    state->current = exception;
    state->event = true;
    gp_m_put(state->pending, exception, false);
    gp_m_put(state->active, exception, true);
    return GP_EFFECT_DONE;
}

static enum gp_effect leave(struct gp_core *core)
{
    struct gp_cortex_m *state = core->controller;
    uint32_t how = core->cpu->pc;
    gp_m_put(state->active, state->current, false);
    state->faultmask &= state->current == GP_M_NMI;
    state->event = true;
    gp_m_choose_stack(core, how & TO_PROCESS_STACK);
    if (!pop_frame(core, !(how & BASIC_FRAME)))
        return GP_EFFECT_NONE;
    bool agrees = how & TO_THREAD
                      ? !state->current && !most_urgent(state, state->active)
                      : gp_m_has(state->active, state->current) && !state->on_process_stack;
    if (!agrees) {
        core->fault = "an exception's return value does not agree with its frame";
        return GP_EFFECT_NONE;
    }
    bool sleeps = !state->current && gp_core_get(core, GP_M_SCR) & GP_M_SLEEP_ON_EXIT;
    return sleeps ? GP_EFFECT_SLEEP : GP_EFFECT_DONE;
}

static void reset(struct gp_core *core, uint64_t table)
{
    enum { LAZY_STACKING = 1 << 30 };
    struct gp_cortex_m *state = core->controller;
    state->table = table;
    state->enabled[0] = gp_low_bits(GP_M_FIRST_IRQ);
    gp_core_set(core, GP_M_FPCCR, GP_M_SAVES_FLOAT | LAZY_STACKING);
}

const struct gp_controller gp_cortex_m_controller = {
    .state_size = sizeof(struct gp_cortex_m),
    .start = 0xe0000000,
    .size = 0x100000,
    .returns = 0xffffff00,
    .table_alignment = 128,
    .reset = reset,
    .read = gp_m_read,
    .write = gp_m_write,
    .next_event = next_event,
    .enter = enter,
    .leave = leave,
};
