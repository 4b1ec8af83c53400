#include "arch/arm64/linux.h"

#include "arch/arm/linux.h"
#include "base/bytes.h"

#include <signal.h>

#define SYSTEM_REGISTER(op1, crn, crm, op2) ((op1) << 11 | (crn) << 7 | (crm) << 3 | (op2))

enum {
    MIDR = SYSTEM_REGISTER(0, 0, 0, 0),
    MPIDR = SYSTEM_REGISTER(0, 0, 0, 5),
    ID_AA64PFR0 = SYSTEM_REGISTER(0, 0, 4, 0),
    ID_AA64ISAR0 = SYSTEM_REGISTER(0, 0, 6, 0),
    LAST_ID_REGISTER = SYSTEM_REGISTER(0, 0, 7, 7),
    CNTFRQ = SYSTEM_REGISTER(3, 14, 0, 0),
    CNTVCT = SYSTEM_REGISTER(3, 14, 0, 2),
    CNTVCTSS = SYSTEM_REGISTER(3, 14, 0, 6),
};

static bool read_system_register(unsigned name, uint64_t now, uint64_t *value)
{
    switch (name) {
    case MIDR:
        *value = 0x000f0510;
        return true;
    case MPIDR:
        *value = 0x80000000;
        return true;
    case ID_AA64PFR0:
        *value = 0x11; /* AArch64 at EL0 and EL1, with FP and Advanced SIMD */
        return true;
    case ID_AA64ISAR0:
        *value = 0x211120; /* the features of hwcap */
        return true;
    case CNTFRQ:
        *value = GP_COUNTER_FREQUENCY;
        return true;
    case CNTVCT:
    case CNTVCTSS:
        *value = now;
        return true;
    default:
        *value = 0;
        return name <= LAST_ID_REGISTER;
    }
}

static bool serve_trap(const struct gp_kernel_port *port, const struct gp_trap *trap,
                       struct gp_cpu *cpu, struct gp_trap_signal *)
{
    enum { MRS = 0xd538 >> 3, ZERO_REGISTER = 31 };
    uint64_t word, value;
    if ((trap->kind != GP_TRAP_ILLEGAL && trap->kind != GP_TRAP_PRIVILEGED) ||
        !port->get(port->memory, cpu->pc, 4, &word) || gp_bits(word, 19, 13) != MRS ||
        !read_system_register(gp_bits(word, 5, 14), port->nanoseconds, &value))
        return false;
    if (gp_bits(word, 0, 5) != ZERO_REGISTER)
        cpu->reg[gp_bits(word, 0, 5)] = value;
    cpu->pc += 4;
    return true;
}

// clang-format off
static const struct gp_record stat_record = {128, {
    {0, 8}, {8, 8}, {16, 4}, {20, 4}, {24, 4}, {28, 4}, {32, 8}, {48, 8}, {56, 4}, {64, 8},
    {72, 8}, {80, 8}, {88, 8}, {96, 8}, {104, 8}, {112, 8}}};
static const struct gp_record statfs_record = {120, {
    {0, 8}, {8, 8}, {16, 8}, {24, 8}, {32, 8}, {40, 8}, {48, 8}, {56, 4}, {60, 4}, {64, 8},
    {72, 8}, {80, 8}}};
// clang-format on
static const struct gp_record flock_record = {32, {{0, 2}, {2, 2}, {8, 8}, {16, 8}, {24, 4}}};
static const struct gp_record action_record = {32, {{0, 8}, {8, 8}, {16, 8}, {24, 0}}};
static const struct gp_record stack_record = {24, {{0, 8}, {8, 4}, {16, 8}}};

const struct gp_linux_abi gp_arm64_linux_abi = {
    .machine = "aarch64",
    .platform = "aarch64",
    .cpuinfo = "BogoMIPS\t: 2000.00\nFeatures\t: fp asimd aes pmull sha1 sha2 crc32 atomics\n"
               "CPU implementer\t: 0x00\nCPU architecture: 8\nCPU variant\t: 0x0\n"
               "CPU part\t: 0x051\nCPU revision\t: 0\n",
    .hwcap = 0x1fb, /* those features */
    .top = 0x7fffff0000,
    .pie_base = 0x5555550000,

    .call_names = gp_arm64_call_names,
    .number_register = 8,
    .result_register = GP_ARM64_X0,
    .error_register = GP_NO_REGISTER,
    .argument_count = 6,
    .arguments = {0, 1, 2, 3, 4, 5},
    .call_length = {4},
    .wide_alignment = 8,
    .constants = {[GP_OPEN_FLAGS] = gp_arm_open_flags},
    .stat = &stat_record,
    .statfs = &statfs_record,
    .flock = &flock_record,
    .action = &action_record,
    .stack = &stack_record,
    .terminal_characters = 19,
    .unlimited = UINT64_MAX,

    .tls_register = GP_ARM64_TLS,
    .serve_trap = serve_trap,
    .signals = &gp_arm64_signals,
};
