#include "arch/arm64/registers.h"
#include "arch/unicorn_port.h"
#include "base/bytes.h"

#include <string.h>

enum {
    EXCEPTION_SVC = 2,
    EXCEPTION_PREFETCH_ABORT = 3,
    EXCEPTION_DATA_ABORT = 4,
    EXCEPTION_BRK = 7
};

static bool set_system_bits(struct gp_unicorn *unicorn, uc_arm64_cp_reg reg, uint64_t bits)
{
    if (uc_reg_read(unicorn->uc, UC_ARM64_REG_CP_REG, &reg))
        return false;
    reg.val |= bits;
    return !uc_reg_write(unicorn->uc, UC_ARM64_REG_CP_REG, &reg);
}

static bool set_up(struct gp_unicorn *unicorn)
{
    enum { SCR_NS = 1, SCR_RW = 1 << 10, CPACR_FPEN = 3 << 20 };
    /* What Linux lets programs do: dc zva, read ctr_el0, clean caches, wait for events. */
    enum { SCTLR_USER = 1 << 14 | 1 << 15 | 1 << 18 | 1 << 26 };
    const uint64_t hcr_rw = UINT64_C(1) << 31;
    static const uint32_t to_user_mode[] = {
        0xd518401f, /* msr spsr_el1, xzr */
        0xd69f03e0, /* eret */
        0xd4000001, /* svc #0 */
    };
    memcpy(unicorn->page, to_user_mode, sizeof to_user_mode);
    uc_arm64_cp_reg scr = {.op0 = 3, .op1 = 6, .crn = 1, .crm = 1};
    uc_arm64_cp_reg hcr = {.op0 = 3, .op1 = 4, .crn = 1, .crm = 1};
    uc_arm64_cp_reg sctlr = {.op0 = 3, .crn = 1};
    return set_system_bits(unicorn, scr, SCR_NS | SCR_RW) &&
           set_system_bits(unicorn, hcr, hcr_rw) && set_system_bits(unicorn, sctlr, SCTLR_USER) &&
           gp_unicorn_set(unicorn, UC_ARM64_REG_CPACR_EL1, CPACR_FPEN) &&
           gp_unicorn_set(unicorn, UC_ARM64_REG_ELR_EL1, unicorn->page_address + 8) &&
           gp_unicorn_boot(unicorn, 0);
}

static void load(struct gp_unicorn *unicorn, struct gp_cpu *cpu, unsigned parts)
{
    if (parts & GP_CPU_STATUS) {
        unicorn->arch->set_status(cpu, gp_unicorn_get(unicorn, UC_ARM64_REG_NZCV));
        cpu->reg[GP_ARM64_TLS] = gp_unicorn_get(unicorn, UC_ARM64_REG_TPIDR_EL0);
    }
    if (parts & GP_CPU_FLOAT) {
        cpu->reg[GP_ARM64_FPCR] = gp_unicorn_get(unicorn, UC_ARM64_REG_FPCR);
        gp_arm64_set_fpsr(cpu, gp_unicorn_get(unicorn, UC_ARM64_REG_FPSR));
    }
}

static void store(struct gp_unicorn *unicorn, struct gp_cpu *cpu, const struct gp_cpu *old,
                  unsigned parts)
{
    if (parts & GP_CPU_STATUS) {
        gp_unicorn_set(unicorn, UC_ARM64_REG_NZCV, unicorn->arch->status(cpu));
        gp_unicorn_update(unicorn, UC_ARM64_REG_TPIDR_EL0, cpu, old, GP_ARM64_TLS);
    }
    if (parts & GP_CPU_FLOAT) {
        gp_unicorn_update(unicorn, UC_ARM64_REG_FPCR, cpu, old, GP_ARM64_FPCR);
        if (!old || gp_arm64_fpsr(old) != gp_arm64_fpsr(cpu))
            gp_unicorn_set(unicorn, UC_ARM64_REG_FPSR, gp_arm64_fpsr(cpu));
    }
}

static enum gp_trap_kind classify(uint32_t exception)
{
    switch (exception) {
    case EXCEPTION_SVC:
        return GP_TRAP_SYSCALL;
    case EXCEPTION_BRK:
        return GP_TRAP_BREAKPOINT;
    case EXCEPTION_PREFETCH_ABORT: /* Unicorn 2.0 raises it beyond the physical address space */
        return GP_TRAP_UNMAPPED;
    case EXCEPTION_DATA_ABORT:
        return GP_TRAP_MISALIGNED;
    default:
        return GP_TRAP_ILLEGAL;
    }
}

/* Unicorn compares in 64 bits, wrongly extended, for ldsmax, ldsmin, ldumax and ldumin. */
static struct gp_unicorn_flaw flaw(const struct gp_arch *arch, const uint8_t *bytes,
                                   unsigned length)
{
    enum { EXTREME_MASK = 0x3f20cc00, EXTREME = 0x38204000, OF_DOUBLEWORDS = 3 };
    uint32_t word = gp_get_integer(bytes, length, arch->big_endian);
    return (struct gp_unicorn_flaw){.is_wrong = (word & EXTREME_MASK) == EXTREME &&
                                                gp_bits(word, 30, 2) != OF_DOUBLEWORDS};
}

#define X(n) (UC_ARM64_REG_X0 + (n))
const struct gp_unicorn_port gp_arm64_unicorn = {
    .arch = UC_ARCH_ARM64,
    .mode = UC_MODE_ARM,
    .cpu_model = UC_CPU_ARM64_MAX,
    .pc_id = UC_ARM64_REG_PC,
    .general_ids = (const int[]){X(0),
                                 X(1),
                                 X(2),
                                 X(3),
                                 X(4),
                                 X(5),
                                 X(6),
                                 X(7),
                                 X(8),
                                 X(9),
                                 X(10),
                                 X(11),
                                 X(12),
                                 X(13),
                                 X(14),
                                 X(15),
                                 X(16),
                                 X(17),
                                 X(18),
                                 X(19),
                                 X(20),
                                 X(21),
                                 X(22),
                                 X(23),
                                 X(24),
                                 X(25),
                                 X(26),
                                 X(27),
                                 X(28),
                                 UC_ARM64_REG_X29,
                                 UC_ARM64_REG_X30,
                                 UC_ARM64_REG_SP},
    .first_bank_id = UC_ARM64_REG_Q0,
    .bank_count = 32,
    .bank_stride = GP_ARM64_BANK_STRIDE,
    .set_up = set_up,
    .load = load,
    .store = store,
    .classify = classify,
    .flaw = flaw,
};
