#include "arch/arm/cortex_m.h"
#include "arch/unicorn_port.h"

enum {
    EXCEPTION_SVC = 2,
    EXCEPTION_PREFETCH_ABORT = 3,
    EXCEPTION_DATA_ABORT = 4,
    EXCEPTION_BKPT = 7
};
enum { CPSR_USER_MODE = 0x10, CPSR_THUMB = 0x20, CPSR_IT = 0x0600fc00 };
enum { FPEXC_ENABLE = 1 << 30 };
/* What a program may change, through a signal frame for one: NZCVQ, IT, GE and T. */
#define CPSR_USER_BITS UINT32_C(0xfe0ffc20)

static bool set_up(struct gp_unicorn *unicorn)
{
    enum { CPACR_FULL_FLOAT_ACCESS = 0xf << 20 };
    /* Unicorn 2.1.1 refuses this register under its own number. */
    uc_arm_cp_reg cpacr = {.cp = 15, .crn = 1, .opc2 = 2, .val = CPACR_FULL_FLOAT_ACCESS};
    return uc_reg_write(unicorn->uc, UC_ARM_REG_CP_REG, &cpacr) == UC_ERR_OK &&
           gp_unicorn_set(unicorn, UC_ARM_REG_FPEXC, FPEXC_ENABLE) &&
           gp_unicorn_set(unicorn, UC_ARM_REG_CPSR, CPSR_USER_MODE);
}

static void load(struct gp_unicorn *unicorn, struct gp_cpu *cpu, unsigned parts)
{
    if (parts & GP_CPU_STATUS) {
        uint64_t pc = cpu->pc; /* the engine's, and newer than Unicorn's T bit */
        unicorn->arch->set_status(cpu, gp_unicorn_get(unicorn, UC_ARM_REG_CPSR));
        cpu->pc = pc;
        cpu->reg[GP_ARM_TLS] = gp_unicorn_get(unicorn, UC_ARM_REG_C13_C0_3);
    }
    if (parts & GP_CPU_FLOAT)
        gp_arm_set_fpscr(cpu, gp_unicorn_get(unicorn, UC_ARM_REG_FPSCR));
}

static void store(struct gp_unicorn *unicorn, struct gp_cpu *cpu, const struct gp_cpu *old,
                  unsigned parts)
{
    if (parts & GP_CPU_STATUS) {
        uint32_t cpsr = unicorn->arch->status(cpu) & CPSR_USER_BITS;
        if (!(cpsr & CPSR_THUMB))
            cpsr &= ~CPSR_IT;
        gp_unicorn_set(unicorn, UC_ARM_REG_CPSR, cpsr | CPSR_USER_MODE);
        gp_unicorn_update(unicorn, UC_ARM_REG_C13_C0_3, cpu, old, GP_ARM_TLS);
    }
    if (parts & GP_CPU_FLOAT && (!old || gp_arm_fpscr(old) != gp_arm_fpscr(cpu)))
        gp_unicorn_set(unicorn, UC_ARM_REG_FPSCR, gp_arm_fpscr(cpu));
}

static enum gp_trap_kind classify(uint32_t exception)
{
    switch (exception) {
    case EXCEPTION_SVC:
        return GP_TRAP_SYSCALL;
    case EXCEPTION_BKPT:
        return GP_TRAP_BREAKPOINT;
    case EXCEPTION_PREFETCH_ABORT:
    case EXCEPTION_DATA_ABORT:
        return GP_TRAP_MISALIGNED;
    default:
        return GP_TRAP_ILLEGAL;
    }
}

/* The lowest set bit of ITSTATE's mask marks the end of the block. */
static unsigned it_block_length(unsigned it_state)
{
    return it_state & 0xf ? 4 - __builtin_ctz(it_state) : 0;
}

static struct gp_block_start block_start(struct gp_unicorn *unicorn)
{
    struct gp_cpu cpu;
    cpu.pc = 0;
    unicorn->arch->set_status(&cpu, gp_unicorn_get(unicorn, UC_ARM_REG_CPSR));
    return (struct gp_block_start){cpu.pc, it_block_length(cpu.state), cpu.state};
}

static unsigned binds(uint64_t pc, const uint8_t *bytes)
{
    enum { IT_OPCODE = 0xbf };
    return pc & GP_ARM_THUMB && bytes[1] == IT_OPCODE ? it_block_length(bytes[0]) : 0;
}

static unsigned bound_state(const uint8_t *bytes, unsigned nth)
{
    enum { SHIFTING_BITS = 0x1f };
    return (bytes[0] & ~SHIFTING_BITS) | (bytes[0] << nth & SHIFTING_BITS);
}

static void after_tlb_fill(struct gp_unicorn *unicorn, const uint8_t *)
{
    uint32_t cpsr = gp_unicorn_get(unicorn, UC_ARM_REG_CPSR);
    if (cpsr & CPSR_IT)
        gp_unicorn_set(unicorn, UC_ARM_REG_CPSR, cpsr & ~CPSR_IT);
}

/* Cortex-M code runs on a CPU that has all of its arithmetic. The floating-point unit is off until
 * a context first uses it, so that the trap tells of that. */
static void store_for_m(struct gp_unicorn *unicorn, struct gp_cpu *cpu, const struct gp_cpu *old,
                        unsigned parts)
{
    store(unicorn, cpu, old, parts);
    if (!old || old->reg[GP_ARM_FLOAT_USED] != cpu->reg[GP_ARM_FLOAT_USED])
        gp_unicorn_set(unicorn, UC_ARM_REG_FPEXC, cpu->reg[GP_ARM_FLOAT_USED] * FPEXC_ENABLE);
}

static bool set_up_for_m(struct gp_unicorn *unicorn)
{
    return set_up(unicorn) && gp_unicorn_set(unicorn, UC_ARM_REG_FPEXC, 0);
}

#define R(n) (UC_ARM_REG_R0 + (n))
static const int general_ids[] = {R(0),  R(1),  R(2),  R(3),          R(4),
                                  R(5),  R(6),  R(7),  R(8),          R(9),
                                  R(10), R(11), R(12), UC_ARM_REG_SP, UC_ARM_REG_LR};

#define EITHER_PROFILE                                                                             \
    .arch = UC_ARCH_ARM, .mode = UC_MODE_ARM, .pc_id = UC_ARM_REG_PC, .general_ids = general_ids,  \
    .first_bank_id = UC_ARM_REG_D0, .bank_stride = 8, .load = load, .classify = classify,          \
    .block_start = block_start, .binds = binds, .bound_state = bound_state,                        \
    .after_tlb_fill = after_tlb_fill

const struct gp_unicorn_port gp_arm_unicorn = {
    EITHER_PROFILE, .cpu_model = UC_CPU_ARM_CORTEX_A15, .bank_count = 32, .set_up = set_up,
    .store = store,
};

const struct gp_unicorn_port gp_cortex_m_unicorn = {
    EITHER_PROFILE,
    .cpu_model = UC_CPU_ARM_MAX,
    .bank_count = 16,
    .set_up = set_up_for_m,
    .store = store_for_m,
    .refuses = gp_cortex_m_refuses,
    .required_mode = GP_ARM_THUMB,
};
