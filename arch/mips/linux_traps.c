/* What the kernel does for a MIPS program that traps: unaligned accesses, rdhwr, break codes. */
#include "arch/mips/linux.h"

#include "base/bytes.h"

#include <signal.h>

enum { SPECIAL, REGIMM, J, JAL, BEQ, BNE, BLEZ, BGTZ, COP1 = 17, COP1X = 19, SPECIAL3 = 31 };

struct fields {
    unsigned opcode, rs, rt, rd, shift, function;
    int32_t immediate;
};

static struct fields split(uint32_t word)
{
    return (struct fields){gp_bits(word, 26, 6), gp_bits(word, 21, 5), gp_bits(word, 16, 5),
                           gp_bits(word, 11, 5), gp_bits(word, 6, 5),  gp_bits(word, 0, 6),
                           (int16_t)word};
}

static bool is_taken(struct fields branch, const struct gp_cpu *cpu)
{
    enum { LIKELY = 16 };
    int32_t left = (int32_t)cpu->reg[branch.rs], right = (int32_t)cpu->reg[branch.rt];
    unsigned condition = branch.rt >> 2, sense = branch.rt & 1;
    if (branch.opcode == COP1)
        return sense == cpu->reg[GP_MIPS_FCC + condition];
    switch (branch.opcode & ~LIKELY) {
    case REGIMM:
        return (left >= 0) == sense;
    case BEQ:
        return left == right;
    case BNE:
        return left != right;
    case BLEZ:
        return left <= 0;
    default:
        return left > 0;
    }
}

/* Links, and leaves pc where it goes after the delay slot. */
static void take_branch(uint32_t word, struct gp_cpu *cpu)
{
    enum { JALR = 9, AND_LINK = 16, REGION_BITS = 28 };
    struct fields branch = split(word);
    uint32_t slot = cpu->pc + 4, next = slot + 4;
    if (branch.opcode == SPECIAL)
        cpu->pc = cpu->reg[branch.rs];
    else if (branch.opcode == J || branch.opcode == JAL)
        cpu->pc = (slot & ~gp_low_bits(REGION_BITS)) | gp_bits(word, 0, 26) << 2;
    else
        cpu->pc = is_taken(branch, cpu) ? (uint32_t)(slot + 4 * branch.immediate) : next;

    if (branch.opcode == SPECIAL && branch.function == JALR)
        cpu->reg[branch.rd] = next;
    else if (branch.opcode == JAL || (branch.opcode == REGIMM && branch.rt & AND_LINK))
        cpu->reg[GP_MIPS_RA] = next;
}

struct access {
    uint8_t size;
    bool store, is_signed, is_float;
};

static const struct access by_opcode[64] = {
    [0x21] = {.size = 2, .is_signed = true},               /* lh */
    [0x23] = {.size = 4},                                  /* lw */
    [0x25] = {.size = 2},                                  /* lhu */
    [0x29] = {.size = 2, .store = true},                   /* sh */
    [0x2b] = {.size = 4, .store = true},                   /* sw */
    [0x31] = {.size = 4, .is_float = true},                /* lwc1 */
    [0x35] = {.size = 8, .is_float = true},                /* ldc1 */
    [0x39] = {.size = 4, .store = true, .is_float = true}, /* swc1 */
    [0x3d] = {.size = 8, .store = true, .is_float = true}, /* sdc1 */
};

static bool access_unaligned(const struct gp_kernel_port *port, struct fields fields,
                             struct gp_cpu *cpu, struct gp_trap_signal *signal)
{
    enum { INDEXED_DOUBLE = 1, INDEXED_STORE = 8 };
    struct access access = by_opcode[fields.opcode];
    uint32_t address = cpu->reg[fields.rs] + fields.immediate;
    unsigned target = fields.rt;
    if (fields.opcode == COP1X && !(fields.function & ~(INDEXED_DOUBLE | INDEXED_STORE))) {
        access = (struct access){fields.function & INDEXED_DOUBLE ? 8 : 4,
                                 fields.function & INDEXED_STORE, .is_float = true};
        address = cpu->reg[fields.rs] + cpu->reg[fields.rt];
        target = access.store ? fields.rd : fields.shift;
    }
    if (!access.size)
        return false;

    uint8_t *in_bank = cpu->bank + target * (cpu->state & GP_MIPS_WIDE_FPRS ? 8 : 4);
    uint64_t value =
        access.is_float ? gp_get_integer(in_bank, access.size, false) : cpu->reg[target];
    if (access.store ? !port->put(port->memory, address, access.size, value)
                     : !port->get(port->memory, address, access.size, &value)) {
        *signal = (struct gp_trap_signal){SIGSEGV, SEGV_MAPERR, address};
        return false;
    }
    if (access.is_float)
        gp_put_integer(in_bank, access.size, false, value);
    else
        cpu->reg[target] = access.is_signed ? (uint32_t)(int16_t)value : value;
    return true;
}

static bool read_hardware_register(const struct gp_kernel_port *port, struct fields fields,
                                   struct gp_cpu *cpu)
{
    enum { RDHWR = 0x3b, CPU_NUMBER = 0, SYNCI_STEP, COUNTER, RESOLUTION, USER_LOCAL = 29 };
    const uint32_t values[] = {
        [CPU_NUMBER] = 0, [SYNCI_STEP] = 32, [COUNTER] = port->nanoseconds, [RESOLUTION] = 1};
    if (fields.opcode != SPECIAL3 || fields.function != RDHWR ||
        (fields.rd > RESOLUTION && fields.rd != USER_LOCAL))
        return false;
    cpu->reg[fields.rt] = fields.rd == USER_LOCAL ? cpu->reg[GP_MIPS_TLS] : values[fields.rd];
    return true;
}

/* Compilers check for overflow and division by zero with break and trap codes. */
static void classify_break(uint32_t word, struct gp_trap_signal *signal)
{
    enum { BREAK = 13, OVERFLOW = 6, DIVIDE = 7 };
    struct fields fields = split(word);
    unsigned code = fields.opcode == SPECIAL ? gp_bits(word, 6, 10) : 0;
    if (fields.opcode == SPECIAL && fields.function == BREAK && gp_bits(word, 16, 10))
        code = gp_bits(word, 16, 10);
    bool arithmetic = code == OVERFLOW || code == DIVIDE;
    signal->signal = arithmetic ? SIGFPE : SIGTRAP;
    signal->code = code == OVERFLOW ? FPE_INTOVF : code == DIVIDE ? FPE_INTDIV : TRAP_BRKPT;
}

bool gp_mips_serve_trap(const struct gp_kernel_port *port, const struct gp_trap *trap,
                        struct gp_cpu *cpu, struct gp_trap_signal *signal)
{
    uint64_t word, branch;
    if (cpu->pc % 4 || !port->get(port->memory, trap->instruction, 4, &word) ||
        !port->get(port->memory, cpu->pc, 4, &branch))
        return false;
    if (trap->kind == GP_TRAP_BREAKPOINT || trap->kind == GP_TRAP_DIVIDE) {
        classify_break(word, signal);
        return false;
    }

    if (trap->kind == GP_TRAP_FLOAT) {
        enum { UNDERFLOW = 0x100, OVERFLOW = 0x200, DIVIDE = 0x400, INVALID = 0x800, CAUSES = 5 };
        uint32_t raised = gp_mips_fcsr(cpu) & gp_mips_fcsr(cpu) >> CAUSES;
        signal->code = raised & INVALID     ? FPE_FLTINV
                       : raised & DIVIDE    ? FPE_FLTDIV
                       : raised & OVERFLOW  ? FPE_FLTOVF
                       : raised & UNDERFLOW ? FPE_FLTUND
                                            : FPE_FLTRES;
        return false;
    }

    struct gp_cpu after = *cpu;
    if (trap->instruction == cpu->pc)
        after.pc += 4;
    else
        take_branch(branch, &after);
    after.reg[GP_MIPS_ZERO] = 0;
    if (trap->kind == GP_TRAP_MISALIGNED ? !access_unaligned(port, split(word), &after, signal)
                                         : !read_hardware_register(port, split(word), &after))
        return false;
    after.reg[GP_MIPS_ZERO] = 0;
    *cpu = after;
    return true;
}
