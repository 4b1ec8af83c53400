/* The CPU stays in kernel mode, since Unicorn 2.0 maps user addresses in no other, and refuses()
 * keeps the guest from what only a kernel may do. */
#include "arch/mips/registers.h"
#include "arch/mips/trap_site.h"
#include "base/bytes.h"

enum { STATUS_ERL = 1 << 2, STATUS_FR = 1 << 26, STATUS_CU1 = 1 << 29 };
enum { FLOAT_REGISTERS = 32 };

/* Unicorn 2.1.2 has no register numbers for the FPU, nor for its record of a pending branch. A
 * saved context holds both, and set_up() finds where. This is the FPU as it lies there. */
struct saved_fpu {
    struct {
        uint64_t value, vector_half;
    } registers[FLOAT_REGISTERS];
    uint8_t tininess, rounding, raised, precision, flush_to_zero, other_modes[3];
    uint32_t implementation, writable_bits, fcsr;
};
enum { FPU_OFFSET, BRANCH_FLAGS_OFFSET };
enum { FPU_FLAG = 0x20, PENDING_BRANCH_FLAGS = 0x87f800 };

static bool find_fpu(struct gp_unicorn *unicorn)
{
    static const uint32_t marks_of_24kf[] = {0x739300, 0xff83ffff};
    const uint8_t *context = gp_unicorn_saved_field(unicorn, FPU_OFFSET);
    const uint8_t *found =
        memmem(context, uc_context_size(unicorn->uc), marks_of_24kf, sizeof marks_of_24kf);
    if (found)
        unicorn->context_offsets[FPU_OFFSET] =
            found - context - offsetof(struct saved_fpu, implementation);
    return found;
}

/* Turns the FPU on. The word that gains a flag for that also has those of a pending branch. */
static bool find_branch_flags(struct gp_unicorn *unicorn)
{
    uint32_t before[uc_context_size(unicorn->uc) / sizeof(uint32_t)];
    gp_unicorn_set(unicorn, UC_MIPS_REG_CP0_STATUS, STATUS_ERL);
    memcpy(before, gp_unicorn_saved_field(unicorn, BRANCH_FLAGS_OFFSET), sizeof before);
    gp_unicorn_set(unicorn, UC_MIPS_REG_CP0_STATUS, STATUS_ERL | STATUS_CU1);
    const uint32_t *after = gp_unicorn_saved_field(unicorn, BRANCH_FLAGS_OFFSET);
    for (size_t i = 0; i < sizeof before / sizeof *before; i++)
        if ((before[i] ^ after[i]) == FPU_FLAG)
            unicorn->context_offsets[BRANCH_FLAGS_OFFSET] = i * sizeof *before;
    return unicorn->context_offsets[BRANCH_FLAGS_OFFSET] || GP_UNICORN_IS_2_0;
}

static bool set_up(struct gp_unicorn *unicorn)
{
    return find_branch_flags(unicorn) && find_fpu(unicorn);
}

static unsigned float_register_size(const struct gp_cpu *cpu)
{
    return cpu->state & GP_MIPS_WIDE_FPRS ? sizeof(uint64_t) : sizeof(uint32_t);
}

static void load(struct gp_unicorn *unicorn, struct gp_cpu *cpu, unsigned parts)
{
    if (parts & GP_CPU_STATUS) {
        cpu->reg[GP_MIPS_HI] = gp_unicorn_get(unicorn, UC_MIPS_REG_HI);
        cpu->reg[GP_MIPS_LO] = gp_unicorn_get(unicorn, UC_MIPS_REG_LO);
    }
    if (parts & GP_CPU_FLOAT) {
        const struct saved_fpu *fpu = gp_unicorn_saved_field(unicorn, FPU_OFFSET);
        unsigned size = float_register_size(cpu);
        for (unsigned i = 0; i < FLOAT_REGISTERS; i++)
            memcpy(cpu->bank + i * size, &fpu->registers[i].value, size);
        gp_mips_set_fcsr(cpu, fpu->fcsr);
    }
}

/* Any of a block's floating-point instructions may have been the one to trap. */
static void mind_enabled_traps(struct gp_unicorn *unicorn, uint32_t fcsr)
{
    enum { ENABLES = 0xf80 };
    unicorn->wants_hook |= (fcsr & ENABLES) != 0;
    unicorn->owes_sync = false;
}

static void sync_fcsr(struct gp_unicorn *unicorn)
{
    const struct saved_fpu *fpu = gp_unicorn_saved_field(unicorn, FPU_OFFSET);
    mind_enabled_traps(unicorn, fpu->fcsr);
}

static struct gp_unicorn_flaw flaw(const struct gp_arch *arch, const uint8_t *bytes,
                                   unsigned length)
{
    enum { CTC1 = 0x226 };
    uint32_t word = gp_get_integer(bytes, length, arch->big_endian);
    return (struct gp_unicorn_flaw){.syncs = gp_bits(word, 21, 11) == CTC1 ? GP_SYNC_AFTER : 0};
}

static void store_float(struct gp_unicorn *unicorn, const struct gp_cpu *cpu)
{
    enum { NEAREST, DOWN, UP, TO_ZERO, FLUSH_BIT = 24 };
    static const uint8_t roundings[] = {NEAREST, TO_ZERO, UP, DOWN};
    struct saved_fpu *fpu = gp_unicorn_saved_field(unicorn, FPU_OFFSET);
    unsigned size = float_register_size(cpu);
    for (unsigned i = 0; i < FLOAT_REGISTERS; i++)
        memcpy(&fpu->registers[i].value, cpu->bank + i * size, size);
    fpu->fcsr = gp_mips_fcsr(cpu) & fpu->writable_bits;
    mind_enabled_traps(unicorn, fpu->fcsr);
    fpu->rounding = roundings[gp_bits(fpu->fcsr, 0, 2)];
    fpu->flush_to_zero = gp_bits(fpu->fcsr, FLUSH_BIT, 1);
    uc_context_restore(unicorn->uc, unicorn->scratch);
}

static void store(struct gp_unicorn *unicorn, struct gp_cpu *cpu, const struct gp_cpu *old,
                  unsigned parts)
{
    if (parts & GP_CPU_STATUS) {
        gp_unicorn_update(unicorn, UC_MIPS_REG_HI, cpu, old, GP_MIPS_HI);
        gp_unicorn_update(unicorn, UC_MIPS_REG_LO, cpu, old, GP_MIPS_LO);
        gp_unicorn_update(unicorn, UC_MIPS_REG_CP0_USERLOCAL, cpu, old, GP_MIPS_TLS);
        if (!old || old->state != cpu->state)
            gp_unicorn_set(unicorn, UC_MIPS_REG_CP0_STATUS,
                           STATUS_ERL | STATUS_CU1 |
                               (cpu->state & GP_MIPS_WIDE_FPRS ? STATUS_FR : 0));
    }
    if (parts & GP_CPU_FLOAT && (!old || gp_mips_fcsr(old) != gp_mips_fcsr(cpu) ||
                                 memcmp(old->bank, cpu->bank, sizeof cpu->bank) != 0))
        store_float(unicorn, cpu);
}

static enum gp_trap_kind classify(uint32_t exception)
{
    enum { LOAD_ADDRESS = 12, STORE_ADDRESS, SYSCALL = 17, BREAK, OVERFLOW = 21, TRAP, FLOAT };
    switch (exception) {
    case SYSCALL:
        return GP_TRAP_SYSCALL;
    case LOAD_ADDRESS:
    case STORE_ADDRESS:
        return GP_TRAP_MISALIGNED;
    case BREAK:
    case TRAP:
        return GP_TRAP_BREAKPOINT;
    case OVERFLOW:
        return GP_TRAP_OVERFLOW;
    case FLOAT:
        return GP_TRAP_FLOAT;
    default:
        return GP_TRAP_ILLEGAL;
    }
}

static bool refuses(const struct gp_arch *arch, const uint8_t *bytes, unsigned length)
{
    enum { COP0 = 0x10, JALX = 0x1d, SPECIAL3 = 0x1f, CACHE = 0x2f, RDHWR = 0x3b, USER_LOCAL = 29 };
    uint32_t word = gp_get_integer(bytes, length, arch->big_endian);
    unsigned opcode = gp_bits(word, 26, 6);
    bool is_pmon = !opcode && gp_bits(word, 0, 6) == 5; /* reserved, but Unicorn prints for it */
    return opcode == COP0 || opcode == JALX || opcode == CACHE || is_pmon ||
           (opcode == SPECIAL3 && gp_bits(word, 0, 6) == RDHWR &&
            gp_bits(word, 11, 5) != USER_LOCAL);
}

static void after_tlb_fill(struct gp_unicorn *unicorn, const uint8_t *memory)
{
    enum { PAGE = 4096 };
    uint64_t pc = gp_unicorn_get(unicorn, UC_MIPS_REG_PC);
    if (pc % PAGE >= 4 && !unicorn->arch->has_delay_slot(unicorn->arch, memory + pc - 4))
        return;
    *(uint32_t *)gp_unicorn_saved_field(unicorn, BRANCH_FLAGS_OFFSET) &= ~PENDING_BRANCH_FLAGS;
    uc_context_restore(unicorn->uc, unicorn->scratch);
}

#define FOUR(n) UC_MIPS_REG_0 + (n), UC_MIPS_REG_1 + (n), UC_MIPS_REG_2 + (n), UC_MIPS_REG_3 + (n)
const struct gp_unicorn_port gp_mips_unicorn = {
    .arch = UC_ARCH_MIPS,
    .mode = UC_MODE_MIPS32,
    .cpu_model = UC_CPU_MIPS32_24KF,
    .pc_id = UC_MIPS_REG_PC,
    .general_ids =
        (const int[]){FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28)},
    .set_up = set_up,
    .load = load,
    .store = store,
    .classify = classify,
    /* From 2.1.3 each instruction leaks one of a block's 512 temporaries, so a long block crashes.
     * With hooks, Unicorn's buffer of operations fills first and ends the block. */
    .hooks_every_instruction = GP_UNICORN_VERSION >= 20103,
    .refuses = refuses,
    .flaw = flaw,
    .sync = sync_fcsr,
    .after_tlb_fill = after_tlb_fill,
    .find_trap = gp_mips_find_trap,
};
