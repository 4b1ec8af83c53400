/* The M profile's private peripherals: SysTick, the NVIC, the system control block, the DWT's cycle
 * counter and the ITM's first port. The other registers there only hold values. */
#include "arch/arm/cortex_m.h"

/* Offsets from 0xe0000000. */
enum {
    ITM_PORT = 0,
    ITM_ENABLE = 0xe00,
    ITM_CONTROL = 0xe80,
    DWT_CONTROL = 0x1000,
    DWT_CYCLES = 0x1004,
    CONTROLLER_TYPE = 0xe004,
    SYSTICK_CONTROL = 0xe010,
    SYSTICK_RELOAD = 0xe014,
    SYSTICK_VALUE = 0xe018,
    SYSTICK_CALIBRATION = 0xe01c,
    NVIC_BITS = 0xe100,
    NVIC_PRIORITIES = 0xe400,
    NVIC_END = 0xe600,
    CPUID = 0xed00,
    ICSR = 0xed04,
    VTOR = 0xed08,
    AIRCR = 0xed0c,
    SYSTEM_PRIORITIES = 0xed18,
    SYSTEM_PRIORITIES_END = 0xed24,
    STIR = 0xef00,
};
enum { SET_ENABLED, CLEAR_ENABLED, SET_PENDING, CLEAR_PENDING, ACTIVE, NVIC_BANK_SIZE = 0x80 };
enum { TICK_ENABLE = 1, TICK_INTERRUPT = 2, TICK_SETTINGS = 7, TICK_COUNTED = 1 << 16 };
enum { SYSTICK_CLEAR = 25, SYSTICK_SET, PENDSV_CLEAR, PENDSV_SET, NMI_SET = 31 };
enum { WORD = 4, COUNTER_BITS = 24 };

uint64_t gp_m_run_systick(struct gp_core *core)
{
    struct gp_cortex_m *state = core->controller;
    auto tick = &state->systick;
    uint64_t elapsed = core->now - tick->since, period = tick->reload + 1;
    tick->since = core->now;
    if (!(tick->control & TICK_ENABLE) || (!tick->value && !tick->reload))
        return UINT64_MAX;
    /* From 0 it takes one cycle to reload. */
    uint64_t to_zero = tick->value ? tick->value : period;
    if (elapsed < to_zero) {
        tick->value = (to_zero - elapsed) % (tick->value ? UINT64_MAX : period);
    } else {
        tick->value = (period - (elapsed - to_zero) % period) % period;
        tick->control |= TICK_COUNTED;
        if (tick->control & TICK_INTERRUPT)
            gp_m_put(state->pending, GP_M_SYSTICK, true);
    }
    if (!(tick->control & TICK_INTERRUPT) || (!tick->value && !tick->reload))
        return UINT64_MAX;
    return core->now + (tick->value ? tick->value : period);
}

/* The exception whose priority is the byte at an offset, or 0. */
static unsigned priority_owner(uint32_t offset)
{
    if (offset >= SYSTEM_PRIORITIES && offset < SYSTEM_PRIORITIES_END)
        return GP_M_MEMORY_FAULT + offset - SYSTEM_PRIORITIES;
    bool of_irq = offset - NVIC_PRIORITIES < GP_M_EXCEPTIONS - GP_M_FIRST_IRQ;
    return of_irq ? GP_M_FIRST_IRQ + offset - NVIC_PRIORITIES : 0;
}

/* Returns a word of one of the NVIC's banks, after writing `ones` to it. */
static uint32_t access_bank(struct gp_cortex_m *state, uint32_t offset, uint32_t ones)
{
    unsigned bank = (offset - NVIC_BITS) / NVIC_BANK_SIZE;
    unsigned first = GP_M_FIRST_IRQ + offset % NVIC_BANK_SIZE * 8;
    uint64_t *set = bank <= CLEAR_ENABLED   ? state->enabled
                    : bank <= CLEAR_PENDING ? state->pending
                                            : state->active;
    uint32_t word = 0;
    for (unsigned bit = 0; bit < 32 && first + bit < GP_M_EXCEPTIONS && bank <= ACTIVE; bit++) {
        if (ones >> bit & 1 && bank != ACTIVE)
            gp_m_put(set, first + bit, bank == SET_ENABLED || bank == SET_PENDING);
        word |= (uint32_t)gp_m_has(set, first + bit) << bit;
    }
    return word;
}

static uint32_t read_icsr(const struct gp_cortex_m *state)
{
    enum { RETURNS_TO_BASE = 11, FIRST_PENDING = 12, IRQ_PENDING = 22 };
    unsigned active = 0;
    bool irq_pending = false;
    for (unsigned i = 0; i < GP_M_EXCEPTIONS / 64; i++) {
        active += __builtin_popcountll(state->active[i]);
        irq_pending |= state->pending[i] >> (i ? 0 : GP_M_FIRST_IRQ) != 0;
    }
    return state->current | (active <= 1) << RETURNS_TO_BASE | irq_pending << IRQ_PENDING |
           gp_m_first_pending(state) << FIRST_PENDING |
           gp_m_has(state->pending, GP_M_SYSTICK) << SYSTICK_SET |
           gp_m_has(state->pending, GP_M_PENDSV) << PENDSV_SET |
           (uint32_t)gp_m_has(state->pending, GP_M_NMI) << NMI_SET;
}

static void write_icsr(struct gp_cortex_m *state, uint32_t value)
{
    static const struct {
        uint8_t bit, exception;
        bool pending;
    } commands[] = {{SYSTICK_CLEAR, GP_M_SYSTICK, false},
                    {SYSTICK_SET, GP_M_SYSTICK, true},
                    {PENDSV_CLEAR, GP_M_PENDSV, false},
                    {PENDSV_SET, GP_M_PENDSV, true},
                    {NMI_SET, GP_M_NMI, true}};
    for (size_t i = 0; i < sizeof commands / sizeof commands[0]; i++)
        if (value >> commands[i].bit & 1)
            gp_m_put(state->pending, commands[i].exception, commands[i].pending);
}

static void write_aircr(struct gp_core *core, uint32_t value)
{
    enum { KEY = 0x05fa, RESET_REQUEST = 4 };
    if (value >> 16 != KEY)
        return;
    ((struct gp_cortex_m *)core->controller)->priority_group = gp_bits(value, 8, 3);
    if (value & RESET_REQUEST)
        core->stop = "it asked for a reset";
}

static uint32_t cycles(const struct gp_core *core)
{
    const struct gp_cortex_m *state = core->controller;
    return state->cycles + (state->counts_cycles ? core->now : 0);
}

static void set_cycles(struct gp_core *core, uint32_t count, bool counting)
{
    struct gp_cortex_m *state = core->controller;
    state->counts_cycles = counting;
    state->cycles = count - (counting ? core->now : 0);
}

static uint32_t read_word(struct gp_core *core, uint32_t offset)
{
    const uint32_t aircr_key = 0xfa050000, hundredth = GP_CYCLES_PER_SECOND / 100 - 1;
    struct gp_cortex_m *state = core->controller;
    uint32_t control = state->systick.control;
    if (priority_owner(offset))
        return gp_get_integer(&state->priorities[priority_owner(offset)], WORD, false);
    if (offset >= NVIC_BITS && offset < NVIC_END)
        return access_bank(state, offset, 0);
    switch (offset) {
    case ITM_PORT: /* ready and enabled, as under a debugger */
    case ITM_ENABLE:
    case ITM_CONTROL:
        return 1;
    case DWT_CONTROL:
        return state->counts_cycles;
    case DWT_CYCLES:
        return cycles(core);
    case CONTROLLER_TYPE:
        return (GP_M_EXCEPTIONS - GP_M_FIRST_IRQ - 1) / 32;
    case SYSTICK_CONTROL:
        state->systick.control &= ~TICK_COUNTED;
        return control;
    case SYSTICK_RELOAD:
        return state->systick.reload;
    case SYSTICK_VALUE:
        return state->systick.value;
    case SYSTICK_CALIBRATION:
        return hundredth;
    case CPUID:
        return gp_m_model(core)->id;
    case ICSR:
        return read_icsr(state);
    case VTOR:
        return state->table;
    case AIRCR:
        return aircr_key | state->priority_group << 8;
    default:
        return gp_core_get(core, gp_cortex_m_controller.start + offset);
    }
}

static void write_word(struct gp_core *core, uint32_t offset, uint32_t value)
{
    struct gp_cortex_m *state = core->controller;
    switch (offset) {
    case DWT_CONTROL:
        set_cycles(core, cycles(core), value & 1);
        break;
    case DWT_CYCLES:
        set_cycles(core, value, state->counts_cycles);
        break;
    case SYSTICK_CONTROL:
        state->systick.control = (state->systick.control & TICK_COUNTED) | (value & TICK_SETTINGS);
        break;
    case SYSTICK_RELOAD:
        state->systick.reload = gp_bits(value, 0, COUNTER_BITS);
        break;
    case SYSTICK_VALUE:
        state->systick.value = 0;
        state->systick.control &= ~TICK_COUNTED;
        break;
    case ICSR:
        write_icsr(state, value);
        break;
    case VTOR:
        state->table = gp_align_down(value, gp_cortex_m_controller.table_alignment);
        break;
    case AIRCR:
        write_aircr(core, value);
        break;
    case STIR:
        if (value < GP_M_EXCEPTIONS - GP_M_FIRST_IRQ)
            gp_m_put(state->pending, GP_M_FIRST_IRQ + value, true);
        break;
    default:
        gp_core_set(core, gp_cortex_m_controller.start + offset, value);
    }
}

uint64_t gp_m_read(struct gp_core *core, uint64_t address, unsigned size)
{
    if (size > WORD)
        return gp_m_read(core, address, WORD) | gp_m_read(core, address + WORD, WORD) << 32;
    uint32_t offset = address - gp_cortex_m_controller.start;
    gp_m_run_systick(core);
    return gp_bits(read_word(core, gp_align_down(offset, WORD)), 8 * (offset % WORD), 8 * size);
}

void gp_m_write(struct gp_core *core, uint64_t address, unsigned size, uint64_t value)
{
    struct gp_cortex_m *state = core->controller;
    uint32_t offset = address - gp_cortex_m_controller.start, word = gp_align_down(offset, WORD);
    uint32_t bits = value << 8 * (offset - word), mask = gp_low_bits(8 * size)
                                                         << 8 * (offset - word);
    gp_m_run_systick(core);
    if (size > WORD) {
        gp_m_write(core, address, WORD, (uint32_t)value);
        gp_m_write(core, address + WORD, WORD, value >> 32);
    } else if (offset == ITM_PORT) {
        for (unsigned i = 0; i < size; i++)
            core->bus.print(core->bus.context, value >> 8 * i);
    } else if (priority_owner(offset)) {
        for (unsigned i = 0; i < size && priority_owner(offset + i); i++)
            state->priorities[priority_owner(offset + i)] =
                value >> 8 * i & gp_m_model(core)->priority_mask;
    } else if (offset >= NVIC_BITS && offset < NVIC_END) {
        access_bank(state, word, bits);
    } else {
        bool keeps_rest = size < WORD && word != ICSR;
        write_word(core, word, bits | (keeps_rest ? read_word(core, word) & ~mask : 0));
    }
}
