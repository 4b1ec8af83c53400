#include "arch/ia32/hidden_state.h"
#include "arch/ia32/prefixes.h"
#include "arch/ia32/registers.h"
#include "arch/ia32/stand_in.h"
#include "arch/unicorn_port.h"
#include "base/array.h"
#include "base/bytes.h"

#include <sys/param.h>

/* The page holds the GDT, then the code and the stack that take the CPU to ring 3. */
enum { GDT_ENTRIES = 16, DESCRIPTOR_SIZE = 8, BOOT_CODE = 0x100, BOOT_STACK = 0x200 };
enum { KERNEL_DATA_SELECTOR = 0x68 };
constexpr uint64_t FLAT_KERNEL_DATA = 0x00cf93000000ffff;
constexpr uint64_t FLAT_USER_CODE = 0x00cffb000000ffff;
constexpr uint64_t FLAT_USER_DATA = 0x00cff3000000ffff;
/* Unicorn would set it when it loads the descriptor, and the page cannot be written. */
constexpr uint64_t DESCRIPTOR_ACCESSED = UINT64_C(1) << 40;

enum { EFLAGS_ALWAYS = 0x202, EFLAGS_USER_BITS = 0x240cd5 };
enum { X87_REGISTERS = 8, X87_TOP_SHIFT = 11, X87_TAG_EMPTY = 3 };

static uint8_t *descriptor(const struct gp_unicorn *unicorn, unsigned selector)
{
    return unicorn->page + selector / DESCRIPTOR_SIZE % GDT_ENTRIES * DESCRIPTOR_SIZE;
}

static void set_descriptor(struct gp_unicorn *unicorn, unsigned selector, uint64_t value)
{
    gp_put_integer(descriptor(unicorn, selector), DESCRIPTOR_SIZE, false, value);
}

static bool set_up(struct gp_unicorn *unicorn)
{
    /* TSD makes rdtsc trap, so that it can follow the virtual clock. */
    enum { CR4_TSD = 1 << 2, CR4_OSFXSR = 1 << 9, CR4_OSXMMEXCPT = 1 << 10 };
    enum { INITIAL_X87_CONTROL = 0x37f, INITIAL_MXCSR = 0x1f80, ALL_TAGS_EMPTY = 0xffff };
    static const uint8_t code[] = {0xcf /* iret */, 0xcd, 0x80 /* int $0x80 */};
    const uint32_t frame[] = {unicorn->page_address + BOOT_CODE + 1, GP_IA32_USER_CODE_SELECTOR,
                              EFLAGS_ALWAYS, 0, GP_IA32_USER_DATA_SELECTOR};
    memcpy(unicorn->page + BOOT_CODE, code, sizeof code);
    memcpy(unicorn->page + BOOT_STACK, frame, sizeof frame);
    set_descriptor(unicorn, KERNEL_DATA_SELECTOR, FLAT_KERNEL_DATA);
    set_descriptor(unicorn, GP_IA32_USER_CODE_SELECTOR, FLAT_USER_CODE);
    set_descriptor(unicorn, GP_IA32_USER_DATA_SELECTOR, FLAT_USER_DATA);
    uc_x86_mmr gdt = {.base = unicorn->page_address, .limit = GDT_ENTRIES * DESCRIPTOR_SIZE - 1};
    return !uc_reg_write(unicorn->uc, UC_X86_REG_GDTR, &gdt) &&
           gp_unicorn_set(unicorn, UC_X86_REG_CR4, CR4_TSD | CR4_OSFXSR | CR4_OSXMMEXCPT) &&
           gp_unicorn_set(unicorn, UC_X86_REG_SS, KERNEL_DATA_SELECTOR) &&
           gp_unicorn_set(unicorn, UC_X86_REG_DS, GP_IA32_USER_DATA_SELECTOR) &&
           gp_unicorn_set(unicorn, UC_X86_REG_ES, GP_IA32_USER_DATA_SELECTOR) &&
           gp_unicorn_set(unicorn, UC_X86_REG_ESP, unicorn->page_address + BOOT_STACK) &&
           gp_unicorn_set(unicorn, UC_X86_REG_FPCW, INITIAL_X87_CONTROL) &&
           gp_unicorn_set(unicorn, UC_X86_REG_FPTAG, ALL_TAGS_EMPTY) &&
           gp_unicorn_set(unicorn, UC_X86_REG_MXCSR, INITIAL_MXCSR) &&
           gp_ia32_find_hidden_state(unicorn) && gp_unicorn_boot(unicorn, BOOT_CODE);
}

static void find_segment_bases(struct gp_cpu *cpu)
{
    for (unsigned i = 0; i < 2; i++) {
        unsigned entry = cpu->reg[GP_IA32_FS + i] / DESCRIPTOR_SIZE - GP_IA32_FIRST_TLS_ENTRY;
        uint64_t tls = entry < GP_IA32_TLS_COUNT ? cpu->reg[GP_IA32_TLS_DESCRIPTOR + entry] : 0;
        cpu->reg[GP_IA32_FS_BASE + i] = gp_bits(tls, 16, 24) | gp_bits(tls, 56, 8) << 24;
    }
}

static uint8_t *x87_register(const struct gp_cpu *cpu, unsigned index)
{
    return (uint8_t *)cpu->bank + GP_IA32_BANK_X87 + index * GP_IA32_BANK_STRIDE;
}

static void load(struct gp_unicorn *unicorn, struct gp_cpu *cpu, unsigned parts)
{
    if (parts & GP_CPU_STATUS) {
        unicorn->arch->set_status(cpu, gp_unicorn_get(unicorn, UC_X86_REG_EFLAGS));
        cpu->reg[GP_IA32_FS] = gp_unicorn_get(unicorn, UC_X86_REG_FS);
        cpu->reg[GP_IA32_GS] = gp_unicorn_get(unicorn, UC_X86_REG_GS);
        find_segment_bases(cpu);
    }
    if (parts & GP_CPU_FLOAT) {
        gp_ia32_sync_float(unicorn);
        uint64_t status = gp_unicorn_get(unicorn, UC_X86_REG_FPSW);
        uint64_t tags = gp_unicorn_get(unicorn, UC_X86_REG_FPTAG);
        cpu->reg[GP_IA32_X87_CONTROL] = gp_unicorn_get(unicorn, UC_X86_REG_FPCW);
        cpu->reg[GP_IA32_X87_TOP] = gp_bits(status, X87_TOP_SHIFT, 3);
        cpu->reg[GP_IA32_X87_STATUS] = status & ~(7 << X87_TOP_SHIFT);
        gp_ia32_set_mxcsr(cpu, gp_unicorn_get(unicorn, UC_X86_REG_MXCSR));
        cpu->reg[GP_IA32_X87_IN_USE] = 0;
        for (unsigned i = 0; i < X87_REGISTERS; i++) {
            cpu->reg[GP_IA32_X87_IN_USE] |= (gp_bits(tags, 2 * i, 2) != X87_TAG_EMPTY) << i;
            uc_reg_read(unicorn->uc, UC_X86_REG_FP0 + (int)i, x87_register(cpu, i));
        }
    }
}

static void store_segments(struct gp_unicorn *unicorn, struct gp_cpu *cpu)
{
    for (unsigned i = 0; i < GP_IA32_TLS_COUNT; i++)
        set_descriptor(unicorn, (GP_IA32_FIRST_TLS_ENTRY + i) * DESCRIPTOR_SIZE,
                       cpu->reg[GP_IA32_TLS_DESCRIPTOR + i] | DESCRIPTOR_ACCESSED);
    /* As the kernel does, load the null selector in place of one that is not valid. */
    enum { IN_LDT = 4 };
    static const int ids[] = {UC_X86_REG_FS, UC_X86_REG_GS};
    for (unsigned i = 0; i < 2; i++) {
        uint64_t *selector = &cpu->reg[GP_IA32_FS + i];
        if (*selector & IN_LDT || !gp_unicorn_set(unicorn, ids[i], *selector))
            gp_unicorn_set(unicorn, ids[i], *selector = 0);
    }
    find_segment_bases(cpu);
}

static void store_float(struct gp_unicorn *unicorn, const struct gp_cpu *cpu,
                        const struct gp_cpu *old)
{
    uint64_t tags = 0;
    for (unsigned i = 0; i < X87_REGISTERS; i++) {
        tags |= (cpu->reg[GP_IA32_X87_IN_USE] >> i & 1 ? 0 : X87_TAG_EMPTY) << 2 * i;
        if (!old || memcmp(x87_register(cpu, i), x87_register(old, i), GP_IA32_BANK_STRIDE) != 0)
            uc_reg_write(unicorn->uc, UC_X86_REG_FP0 + (int)i, x87_register(cpu, i));
    }
    gp_unicorn_set(unicorn, UC_X86_REG_FPTAG, tags);
    gp_unicorn_set(unicorn, UC_X86_REG_FPSW,
                   cpu->reg[GP_IA32_X87_STATUS] | cpu->reg[GP_IA32_X87_TOP] << X87_TOP_SHIFT);
    gp_unicorn_update(unicorn, UC_X86_REG_FPCW, cpu, old, GP_IA32_X87_CONTROL);
    if (!old || gp_ia32_mxcsr(old) != gp_ia32_mxcsr(cpu) ||
        (old->reg[GP_IA32_X87_STATUS] ^ cpu->reg[GP_IA32_X87_STATUS]) & GP_IA32_STICKY_FLAGS) {
        gp_unicorn_set(unicorn, UC_X86_REG_MXCSR, gp_ia32_mxcsr(cpu));
        unicorn->owes_sync = true;
        gp_ia32_sync_float(unicorn);
    }
}

static void store(struct gp_unicorn *unicorn, struct gp_cpu *cpu, const struct gp_cpu *old,
                  unsigned parts)
{
    if (parts & GP_CPU_STATUS) {
        gp_unicorn_set(unicorn, UC_X86_REG_EFLAGS,
                       (unicorn->arch->status(cpu) & EFLAGS_USER_BITS) | EFLAGS_ALWAYS);
        size_t segments =
            (GP_IA32_TLS_DESCRIPTOR + GP_IA32_TLS_COUNT - GP_IA32_FS) * sizeof(uint64_t);
        if (!old || memcmp(&cpu->reg[GP_IA32_FS], &old->reg[GP_IA32_FS], segments) != 0)
            store_segments(unicorn, cpu);
    }
    if (parts & GP_CPU_FLOAT)
        store_float(unicorn, cpu, old);
}

static enum gp_trap_kind classify(uint32_t exception)
{
    enum { DIVIDE, DEBUG, INT3 = 3, INTO, INVALID_OPCODE = 6, X87 = 16, ALIGNMENT, SIMD = 19 };
    enum { LINUX_SYSCALL = 0x80 };
    switch (exception) {
    case LINUX_SYSCALL:
        return GP_TRAP_SYSCALL;
    case DIVIDE:
        return GP_TRAP_DIVIDE;
    case DEBUG:
    case INT3:
        return GP_TRAP_BREAKPOINT;
    case INTO:
        return GP_TRAP_OVERFLOW;
    case INVALID_OPCODE:
        return GP_TRAP_ILLEGAL;
    case X87:
    case SIMD:
        return GP_TRAP_FLOAT;
    case ALIGNMENT:
        return GP_TRAP_MISALIGNED;
    default:
        return GP_TRAP_PRIVILEGED;
    }
}

static bool repeats(const uint8_t *bytes, unsigned length)
{
    enum { REPNE = 0xf2, REP = 0xf3, FIRST_STRING = 0xa4, TEST = 0xa8, LAST_STRING = 0xaf };
    unsigned prefixes = gp_ia32_prefix_length(bytes, length), opcode = bytes[prefixes];
    return opcode >= FIRST_STRING && opcode <= LAST_STRING && (opcode & ~1U) != TEST &&
           (memchr(bytes, REP, prefixes) || memchr(bytes, REPNE, prefixes));
}

/* Unicorn runs VEX instructions as if they had two operands, syscall and sysenter as no-ops, xbegin
 * and xabort as moves, and lets a user's code at the I/O ports. */
static bool refuses(const struct gp_arch *, const uint8_t *bytes, unsigned length)
{
    enum {
        VEX3 = 0xc4,
        VEX2 = 0xc5,
        REGISTER_FORM = 0xc0,
        ESCAPE = 0x0f,
        SYSCALL = 5,
        SYSENTER = 0x34
    };
    static const uint8_t port_opcodes[] = {0x6c, 0x6d, 0x6e, 0x6f, 0xe4, 0xe5,
                                           0xe6, 0xe7, 0xec, 0xed, 0xee, 0xef};
    enum { MOVE_BYTE = 0xc6, MOVE_WORD = 0xc7 };
    unsigned prefixes = gp_ia32_prefix_length(bytes, length);
    bytes += prefixes;
    length -= prefixes;
    if (memchr(port_opcodes, bytes[0], sizeof port_opcodes))
        return true;
    if (bytes[0] == MOVE_BYTE || bytes[0] == MOVE_WORD)
        return length == 1 || gp_bits(bytes[1], 3, 3);
    if (bytes[0] == VEX3 || bytes[0] == VEX2)
        return length == 1 || bytes[1] >= REGISTER_FORM;
    return length > 1 && bytes[0] == ESCAPE && (bytes[1] == SYSCALL || bytes[1] == SYSENTER);
}

/* The flags that each of these keeps depend on how Unicorn's block set them. */
enum { BIT_TEST_FLAGS = 1 << GP_IA32_LESS | 1 << GP_IA32_ADJUST };
enum { CMPXCHG8B_FLAGS = BIT_TEST_FLAGS | 1 << GP_IA32_CF | 1 << GP_IA32_SF | 1 << GP_IA32_PARITY };

/* By the first three bytes after the prefixes, the lowest first. */
static const struct {
    uint32_t mask, match;
    struct gp_unicorn_flaw flaw;
} flaws[] = {
    {0x00e7ff, 0x00a30f, {.spoilt_flags = BIT_TEST_FLAGS}},  /* bt, bts, btr, btc */
    {0x20ffff, 0x20ba0f, {.spoilt_flags = BIT_TEST_FLAGS}},  /* with a constant */
    {0x38ffff, 0x08c70f, {.spoilt_flags = CMPXCHG8B_FLAGS}}, /* cmpxchg8b */
    {0x8000ff, 0x8000c2, {.is_wrong = true}},                /* ret, of over 32,767 */
    {0x00f8fb, 0x00e0d9, {}}, /* on registers, unlike the next three */
    {0x00f0fb, 0x00f0d9, {}},
    {0x0038ff, 0x0030d9, {.syncs = GP_SYNC_BEFORE}}, /* fnstenv */
    {0x0038ff, 0x0038dd, {.syncs = GP_SYNC_BEFORE}}, /* fnstsw */
    {0x0028fb, 0x0020d9, {.syncs = GP_SYNC_AROUND}}, /* fldenv, frstor, fnsave */
    {0x00ffff, 0x00e0df, {.syncs = GP_SYNC_BEFORE}}, /* fnstsw to ax */
    {0x00feff, 0x00e2db, {.syncs = GP_SYNC_AROUND}}, /* fnclex, fninit */
    {0x20ffff, 0x00ae0f, {.syncs = GP_SYNC_AROUND}}, /* fxsave, fxrstor, ldmxcsr, stmxcsr */
};

static struct gp_unicorn_flaw flaw(const struct gp_arch *, const uint8_t *bytes, unsigned length)
{
    enum { LOCK = 0xf0, NEG_MASK = 0x38fe, NEG = 0x18f6, TELLING_BYTES = 3 };
    if (gp_ia32_stands_in(bytes, length))
        return (struct gp_unicorn_flaw){.port_stands_in = true};
    unsigned prefixes = gp_ia32_prefix_length(bytes, length);
    uint32_t head = gp_get_integer(bytes + prefixes, MIN(length - prefixes, TELLING_BYTES), false);
    for (size_t i = 0; i < GP_COUNT(flaws); i++)
        if ((head & flaws[i].mask) == flaws[i].match)
            return flaws[i].flaw;
    /* Unicorn sets its flags by the old value. */
    return (struct gp_unicorn_flaw){.is_wrong =
                                        (head & NEG_MASK) == NEG && memchr(bytes, LOCK, prefixes)};
}

const struct gp_unicorn_port gp_ia32_unicorn = {
    .arch = UC_ARCH_X86,
    .mode = UC_MODE_32,
    .cpu_model = UC_CPU_X86_WESTMERE,
    .pc_id = UC_X86_REG_EIP,
    .general_ids = (const int[]){UC_X86_REG_EAX, UC_X86_REG_ECX, UC_X86_REG_EDX, UC_X86_REG_EBX,
                                 UC_X86_REG_ESP, UC_X86_REG_EBP, UC_X86_REG_ESI, UC_X86_REG_EDI},
    .first_bank_id = UC_X86_REG_XMM0,
    .bank_count = 8,
    .bank_stride = GP_IA32_BANK_STRIDE,
    .set_up = set_up,
    .load = load,
    .store = store,
    .classify = classify,
    .derive = find_segment_bases,
    .refuses = refuses,
    .repeats = repeats,
    .repeat_counter = GP_IA32_ECX,
    .flaw = flaw,
    .stand_in = gp_ia32_stand_in,
    .sync = gp_ia32_sync_float,
    .after_fault = gp_ia32_restore_flags,
};
