/* The M profile. Its Thumb code runs on the engines' A-profile CPU, and all else is kept here. */
#pragma once

#include "arch/arm/registers.h"
#include "arch/bare_abi.h"
#include "base/bytes.h"

struct gp_cortex_m_model {
    uint32_t id;           /* CPUID */
    uint8_t priority_mask; /* the bits that a priority has */
    bool has_float;
};

enum gp_cortex_m_exception {
    GP_M_NMI = 2,
    GP_M_MEMORY_FAULT = 4, /* the first whose priority can be set */
    GP_M_SVCALL = 11,
    GP_M_PENDSV = 14,
    GP_M_SYSTICK,
    GP_M_FIRST_IRQ,
    GP_M_EXCEPTIONS = 256,
};

/* A bit for each exception. */
typedef uint64_t gp_m_set[GP_M_EXCEPTIONS / 64];

struct gp_cortex_m {
    unsigned current;  /* IPSR: 0 in thread mode */
    uint32_t other_sp; /* whichever of MSP and PSP is not sp */
    bool on_process_stack, unprivileged;
    bool primask, faultmask, event;
    uint8_t basepri;

    gp_m_set enabled, pending, active;
    uint8_t priorities[GP_M_EXCEPTIONS];
    uint8_t priority_group;
    uint32_t table;

    struct {
        uint32_t control, reload;
        uint32_t value; /* as of this cycle: */
        uint64_t since;
    } systick;
    bool counts_cycles;
    uint32_t cycles; /* CYCCNT, less the clock while it counts */
};

/* Registers that are only kept, and their bits that matter. */
#define GP_M_SCR UINT32_C(0xe000ed10)
#define GP_M_FPCCR UINT32_C(0xe000ef34)
#define GP_M_FPDSCR UINT32_C(0xe000ef3c)
#define GP_M_SAVES_FLOAT (UINT32_C(1) << 31)
enum { GP_M_SLEEP_ON_EXIT = 2 };

extern const struct gp_arch gp_cortex_m;
extern const struct gp_controller gp_cortex_m_controller;

static inline bool gp_m_has(const gp_m_set set, unsigned exception)
{
    return set[exception / 64] >> exception % 64 & 1;
}

static inline void gp_m_put(gp_m_set set, unsigned exception, bool present)
{
    uint64_t bit = UINT64_C(1) << exception % 64;
    set[exception / 64] = present ? set[exception / 64] | bit : set[exception / 64] & ~bit;
}

static inline const struct gp_cortex_m_model *gp_m_model(const struct gp_core *core)
{
    return core->model->details;
}

/* An instruction; in Thumb, the first halfword of two is the upper one. */
static inline uint32_t gp_arm_word(uint64_t pc, const uint8_t *bytes, unsigned length)
{
    uint32_t word = gp_get_integer(bytes, length, false);
    return pc & GP_ARM_THUMB && length == sizeof word ? word << 16 | word >> 16 : word;
}

/* Whether a Thumb instruction is the floating-point unit's. */
static inline bool gp_m_is_float(uint32_t word)
{
    return (word & 0xec000e00) == 0xec000a00 && (word & 0x03000000) != 0x03000000;
}

/* cortex_m_instructions.c */
enum gp_effect gp_cortex_m_execute(struct gp_core *core, const uint8_t *bytes, unsigned length);
/* The system instructions that the A profile would run, instead of trapping. */
bool gp_cortex_m_refuses(const struct gp_arch *arch, const uint8_t *bytes, unsigned length);
/* CONTROL.FPCA: whether an exception's frame would hold the floating-point registers. */
bool gp_m_has_float_context(const struct gp_core *core);
void gp_m_end_float_context(struct gp_core *core);
void gp_m_choose_stack(struct gp_core *core, bool process_stack);

/* cortex_m_exceptions.c */
void gp_m_call_supervisor(struct gp_core *core);
/* The enabled exception that is pending with the best priority, or 0. */
unsigned gp_m_first_pending(const struct gp_cortex_m *state);

/* cortex_m_registers.c */
uint64_t gp_m_read(struct gp_core *core, uint64_t address, unsigned size);
void gp_m_write(struct gp_core *core, uint64_t address, unsigned size, uint64_t value);
/* Brings SysTick up to core->now. Returns the cycle of its next interrupt, or UINT64_MAX. */
uint64_t gp_m_run_systick(struct gp_core *core);
