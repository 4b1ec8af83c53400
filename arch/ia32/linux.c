#include "arch/ia32/linux.h"

#include "base/bytes.h"

#include <errno.h>
#include <signal.h>

/* The words of struct user_desc, and the bits of its last. */
enum { ENTRY, BASE, LIMIT, FLAGS, DESCRIPTION_WORDS };
enum { SEGMENT_32 = 0, CONTENTS = 1, READ_ONLY = 3, IN_PAGES = 4, NOT_PRESENT = 5, USEABLE = 6 };
enum { EMPTY = 1 << READ_ONLY | 1 << NOT_PRESENT };

static uint64_t encode_descriptor(const uint64_t *words)
{
    enum { ACCESSED = 1, USER_SEGMENT = 0x70 };
    uint64_t base = words[BASE], limit = words[LIMIT], flags = gp_bits(words[FLAGS], 0, 7);
    if (!base && !limit && (flags == EMPTY || !flags))
        return 0;
    uint64_t type = ACCESSED | gp_bits(~flags, READ_ONLY, 1) << 1 |
                    gp_bits(flags, CONTENTS, 2) << 2 | USER_SEGMENT |
                    gp_bits(~flags, NOT_PRESENT, 1) << 7;
    return gp_bits(limit, 0, 16) | gp_bits(base, 0, 24) << 16 | type << 40 |
           gp_bits(limit, 16, 4) << 48 | gp_bits(flags, USEABLE, 1) << 52 |
           gp_bits(flags, SEGMENT_32, 1) << 54 | gp_bits(flags, IN_PAGES, 1) << 55 |
           gp_bits(base, 24, 8) << 56;
}

static void decode_descriptor(uint64_t raw, uint64_t *words)
{
    words[BASE] = gp_bits(raw, 16, 24) | gp_bits(raw, 56, 8) << 24;
    words[LIMIT] = gp_bits(raw, 0, 16) | gp_bits(raw, 48, 4) << 16;
    words[FLAGS] = gp_bits(raw, 54, 1) << SEGMENT_32 | gp_bits(raw, 42, 2) << CONTENTS |
                   gp_bits(~raw, 41, 1) << READ_ONLY | gp_bits(raw, 55, 1) << IN_PAGES |
                   gp_bits(~raw, 47, 1) << NOT_PRESENT | gp_bits(raw, 52, 1) << USEABLE;
}

static int set_thread_area(const struct gp_kernel_port *port, struct gp_cpu *cpu, uint64_t address)
{
    uint64_t words[DESCRIPTION_WORDS], *descriptors = &cpu->reg[GP_IA32_TLS_DESCRIPTOR];
    for (unsigned i = 0; i < DESCRIPTION_WORDS; i++)
        if (!port->get(port->memory, address + 4 * i, 4, &words[i]))
            return -EFAULT;
    uint64_t slot = words[ENTRY] - GP_IA32_FIRST_TLS_ENTRY;
    if (words[ENTRY] == UINT32_MAX) {
        for (slot = 0; descriptors[slot];)
            if (++slot == GP_IA32_TLS_COUNT)
                return -ESRCH;
        if (!port->put(port->memory, address, 4, GP_IA32_FIRST_TLS_ENTRY + slot))
            return -EFAULT;
    }
    uint64_t raw = encode_descriptor(words);
    bool usable = gp_bits(words[FLAGS], SEGMENT_32, 1) && gp_bits(words[FLAGS], CONTENTS, 2) <= 1 &&
                  !gp_bits(words[FLAGS], NOT_PRESENT, 1);
    if (slot >= GP_IA32_TLS_COUNT || (raw && !usable))
        return -EINVAL;
    descriptors[slot] = raw;
    return 0;
}

static int get_thread_area(const struct gp_kernel_port *port, const struct gp_cpu *cpu,
                           uint64_t address)
{
    uint64_t words[DESCRIPTION_WORDS];
    if (!port->get(port->memory, address, 4, &words[ENTRY]))
        return -EFAULT;
    uint64_t slot = words[ENTRY] - GP_IA32_FIRST_TLS_ENTRY;
    if (slot >= GP_IA32_TLS_COUNT)
        return -EINVAL;
    decode_descriptor(cpu->reg[GP_IA32_TLS_DESCRIPTOR + slot], words);
    for (unsigned i = 0; i < DESCRIPTION_WORDS; i++)
        if (!port->put(port->memory, address + 4 * i, 4, words[i]))
            return -EFAULT;
    return 0;
}

static bool starts_with(const struct gp_kernel_port *port, uint64_t pc, uint32_t code,
                        unsigned length)
{
    uint64_t found;
    return port->get(port->memory, pc, length, &found) && found == code;
}

static bool serve_trap(const struct gp_kernel_port *port, const struct gp_trap *trap,
                       struct gp_cpu *cpu, struct gp_trap_signal *signal)
{
    enum { RDTSC = 0x310f, RDTSCP = 0xf9010f, INT3 = 0xcc, INT_3 = 0x03cd };
    bool with_processor = starts_with(port, cpu->pc, RDTSCP, 3);
    if (with_processor || starts_with(port, cpu->pc, RDTSC, 2)) {
        cpu->reg[GP_IA32_EAX] = (uint32_t)port->nanoseconds;
        cpu->reg[GP_IA32_EDX] = port->nanoseconds >> 32;
        if (with_processor)
            cpu->reg[GP_IA32_ECX] = 0;
        cpu->pc += 2 + with_processor;
        return true;
    }
    if (trap->kind == GP_TRAP_BREAKPOINT) {
        /* The handler sees the address after these. */
        cpu->pc += starts_with(port, cpu->pc, INT3, 1) + 2 * starts_with(port, cpu->pc, INT_3, 2);
        *signal = (struct gp_trap_signal){SIGTRAP, SI_KERNEL, 0};
    } else if (trap->kind == GP_TRAP_ILLEGAL) {
        signal->code = ILL_ILLOPN;
    } else if (trap->kind == GP_TRAP_PRIVILEGED || trap->kind == GP_TRAP_OVERFLOW ||
               trap->kind == GP_TRAP_MISALIGNED) {
        *signal = (struct gp_trap_signal){SIGSEGV, SI_KERNEL, 0};
    }
    return false;
}

// clang-format off
static const struct gp_record wide_stat = {96, {
    {0, 8}, {88, 8}, {16, 4}, {20, 4}, {24, 4}, {28, 4}, {32, 8}, {44, 8}, {52, 4}, {56, 8},
    {64, 4}, {68, 4}, {72, 4}, {76, 4}, {80, 4}, {84, 4}, {12, 4}}};
// clang-format on

const struct gp_linux_abi gp_ia32_linux_abi = {
    .machine = "i686",
    .platform = "i686",
    .cpuinfo = "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 44\n"
               "model name\t: Westmere\ncpu MHz\t\t: 1000.000\nfpu\t\t: yes\n"
               "flags\t\t: fpu tsc cx8 cmov clflush mmx fxsr sse sse2 pni pclmulqdq ssse3 sse4_1 "
               "sse4_2 popcnt aes\n",
    .hwcap = 0x07888111, /* CPUID's edx for those flags */
    .top = 0xffff0000,
    .pie_base = 0x400000,

    .call_names = gp_ia32_call_names,
    .number_register = GP_IA32_EAX,
    .result_register = GP_IA32_EAX,
    .error_register = GP_NO_REGISTER,
    .argument_count = 6,
    .arguments = {GP_IA32_EBX, GP_IA32_ECX, GP_IA32_EDX, GP_IA32_ESI, GP_IA32_EDI, GP_IA32_EBP},
    .call_length = {2},
    .wide_alignment = 4,
    .stat = &gp_stat_32,
    .stat64 = &wide_stat,
    .statfs = &gp_statfs_32,
    .statfs64 = &gp_statfs64_32,
    .flock = &gp_flock_32,
    .action = &gp_action_32,
    .stack = &gp_stack_32,
    .terminal_characters = 19,
    .unlimited = UINT32_MAX,

    .tls_register = GP_NO_REGISTER,
    .set_thread_area = set_thread_area,
    .get_thread_area = get_thread_area,
    .serve_trap = serve_trap,
    .signals = &gp_ia32_signals,
};
