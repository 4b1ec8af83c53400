#include "arch/arm/linux.h"

#include "base/array.h"
#include "base/bytes.h"

#include <fcntl.h>
#include <signal.h>

const struct gp_constant gp_arm_open_flags[] = {
    {O_DIRECTORY, 040000},
    {O_NOFOLLOW, 0100000},
    {O_DIRECT, 0200000},
    {GP_O_LARGEFILE, 0400000},
    {},
};

enum { BX_LR = 0xe12fff1e };

static const struct {
    uint16_t offset;
    uint32_t code[12];
} helpers[] = {
    {0xf60, /* __kuser_cmpxchg64 */
     {
         0xe92d00f0, /* push {r4-r7} */
         0xe1c040d0, /* ldrd r4, r5, [r0] */
         0xe1c160d0, /* ldrd r6, r7, [r1] */
         0xe1b20f9f, /* 1: ldrexd r0, r1, [r2] */
         0xe0303004, /* eors r3, r0, r4 */
         0x00313005, /* eorseq r3, r1, r5 */
         0x01a23f96, /* strexdeq r3, r6, r7, [r2] */
         0x03330001, /* teqeq r3, #1 */
         0x0afffff9, /* beq 1b */
         0xe2730000, /* rsbs r0, r3, #0 */
         0xe8bd00f0, /* pop {r4-r7} */
         BX_LR,
     }},
    {0xfa0, {0xf57ff05b /* dmb ish */, BX_LR}}, /* __kuser_memory_barrier */
    {0xfc0,                                     /* __kuser_cmpxchg */
     {
         0xe1923f9f, /* 1: ldrex r3, [r2] */
         0xe0533000, /* subs r3, r3, r0 */
         0x01823f91, /* strexeq r3, r1, [r2] */
         0x03330001, /* teqeq r3, #1 */
         0x0afffffa, /* beq 1b */
         0xe2730000, /* rsbs r0, r3, #0 */
         BX_LR,
     }},
    {0xfe0, {0xee1d0f70 /* mrc p15, 0, r0, c13, c0, 3 */, BX_LR}}, /* __kuser_get_tls */
    {0xffc, {5}},                                                  /* __kuser_helper_version */
};

static void write_helpers(uint8_t *page)
{
    for (size_t i = 0; i < GP_COUNT(helpers); i++)
        for (size_t j = 0; j < GP_COUNT(helpers[i].code) && helpers[i].code[j]; j++)
            gp_put_integer(page + helpers[i].offset + 4 * j, 4, false, helpers[i].code[j]);
}

/* The generic timer's virtual count and frequency. Both encodings have the same low 28 bits. */
static bool read_counter(const struct gp_kernel_port *port, uint32_t word, struct gp_cpu *cpu)
{
    enum {
        MRRC_MASK = 0x0ff00fff,
        CNTVCT = 0x0c500f1e,
        MRC_MASK = 0x0fff0fff,
        CNTFRQ = 0x0e1e0f10
    };
    unsigned low = gp_bits(word, 12, 4), high = gp_bits(word, 16, 4);
    if (low > GP_ARM_LR || high > GP_ARM_LR)
        return false;
    if ((word & MRRC_MASK) == CNTVCT) {
        cpu->reg[low] = (uint32_t)port->nanoseconds;
        cpu->reg[high] = port->nanoseconds >> 32;
    } else if ((word & MRC_MASK) == CNTFRQ) {
        cpu->reg[low] = GP_COUNTER_FREQUENCY;
    } else {
        return false;
    }
    cpu->pc += 4;
    /* ITAdvance() */
    cpu->state = cpu->state & 7 ? (cpu->state & 0xe0) | (cpu->state << 1 & 0x1f) : 0;
    return true;
}

static bool serve_trap(const struct gp_kernel_port *port, const struct gp_trap *trap,
                       struct gp_cpu *cpu, struct gp_trap_signal *signal)
{
    enum { ARM_BREAKPOINT = 0x07f001f0, THUMB_BREAKPOINT = 0xde01, WIDE_BREAKPOINT = 0x07f0a000 };
    uint64_t first = 0, second = 0;
    if (trap->kind != GP_TRAP_ILLEGAL && trap->kind != GP_TRAP_PRIVILEGED)
        return false;
    port->get(port->memory, trap->instruction, 2, &first);
    port->get(port->memory, trap->instruction + 2, 2, &second);
    bool thumb = cpu->pc & GP_ARM_THUMB;
    uint32_t word = gp_bits(thumb ? first << 16 | second : second << 16 | first, 0, 28);
    if (thumb ? first == THUMB_BREAKPOINT || word == WIDE_BREAKPOINT : word == ARM_BREAKPOINT)
        *signal = (struct gp_trap_signal){SIGTRAP, TRAP_BRKPT, trap->instruction};
    return read_counter(port, word, cpu);
}

// clang-format off
static const struct gp_record wide_stat = {104, {
    {0, 8}, {96, 8}, {16, 4}, {20, 4}, {24, 4}, {28, 4}, {32, 8}, {48, 8}, {56, 4}, {64, 8},
    {72, 4}, {76, 4}, {80, 4}, {84, 4}, {88, 4}, {92, 4}, {12, 4}}};
// clang-format on

const struct gp_linux_abi gp_arm_linux_abi = {
    .machine = "armv7l",
    .platform = "v7l",
    .other_triplet = "arm-linux-gnueabi",
    .cpuinfo = "model name\t: ARMv7 Processor rev 1 (v7l)\nBogoMIPS\t: 2000.00\n"
               "Features\t: half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32 "
               "lpae\nCPU implementer\t: 0x41\nCPU architecture: 7\nCPU variant\t: 0x2\n"
               "CPU part\t: 0xc0f\nCPU revision\t: 1\n",
    .hwcap = 0x1fb0d6, /* those features */
    .top = 0xfffe0000,
    .pie_base = 0x400000,
    .helper_page = 0xffff0000,
    .write_helpers = write_helpers,

    .call_names = gp_arm_call_names,
    .number_register = 7,
    .result_register = GP_ARM_R0,
    .error_register = GP_NO_REGISTER,
    .argument_count = 7,
    .arguments = {0, 1, 2, 3, 4, 5, 6},
    .call_length = {4, 2},
    .wide_alignment = 8,
    .constants = {[GP_OPEN_FLAGS] = gp_arm_open_flags},
    .stat = &gp_stat_32,
    .stat64 = &wide_stat,
    .statfs = &gp_statfs_32,
    .statfs64 = &gp_statfs64_32,
    .flock = &gp_flock_32,
    .action = &gp_action_32,
    .stack = &gp_stack_32,
    .terminal_characters = 19,
    .unlimited = UINT32_MAX,

    .tls_register = GP_ARM_TLS,
    .serve_trap = serve_trap,
    .signals = &gp_arm_signals,
};
