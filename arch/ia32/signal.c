#include "arch/ia32/linux.h"

#include "base/bytes.h"

/* struct sigcontext, without the general registers. */
enum { GS = 0, FS = 4, ES = 8, DS = 12, TRAP_NUMBER = 48, ERROR_CODE = 52, EIP = 56, CS = 60 };
enum { EFLAGS = 64, ESP_AT_SIGNAL = 68, SS = 72, FLOAT_POINTER = 76, OLD_MASK = 80, CR2 = 84 };

/* struct _fpstate, which ends the frame: the FSAVE image, then the FXSAVE image. */
enum { CONTROL = 0, STATUS = 4, TAGS = 8, STACK = 28, STATUS_COPY = 108, FXSAVE = 112 };
enum { FX_CONTROL = FXSAVE, FX_STATUS = FXSAVE + 2, FX_IN_USE = FXSAVE + 4, MXCSR = FXSAVE + 24 };
enum { MXCSR_MASK = FXSAVE + 28, FX_STACK = FXSAVE + 32, XMM = FXSAVE + 160, FLOAT_SIZE = 624 };
enum { X87_COUNT = 8, X87_SIZE = 10, XMM_SIZE = 128, TOP_SHIFT = 11, TAG_EMPTY = 3 };
enum { DEFAULT_CONTROL = 0x37f, DEFAULT_MXCSR = 0x1f80, MXCSR_BITS = 0xffff };

static void put(uint8_t *bytes, uint64_t value)
{
    gp_put_integer(bytes, 4, false, value);
}

static uint32_t get_half(const uint8_t *bytes)
{
    return gp_get_integer(bytes, 2, false);
}

static uint8_t *x87_register(struct gp_cpu *cpu, unsigned from_top)
{
    unsigned physical = (cpu->reg[GP_IA32_X87_TOP] + from_top) % X87_COUNT;
    return cpu->bank + GP_IA32_BANK_X87 + physical * GP_IA32_BANK_STRIDE;
}

static void save_float(struct gp_cpu *cpu, uint8_t *state)
{
    const uint64_t *reg = cpu->reg;
    uint32_t status = reg[GP_IA32_X87_STATUS] | reg[GP_IA32_X87_TOP] << TOP_SHIFT, tags = 0;
    for (unsigned i = 0; i < X87_COUNT; i++) {
        tags |= (gp_bits(reg[GP_IA32_X87_IN_USE], i, 1) ? 0 : TAG_EMPTY) << 2 * i;
        memcpy(state + STACK + i * X87_SIZE, x87_register(cpu, i), X87_SIZE);
        memcpy(state + FX_STACK + i * GP_IA32_BANK_STRIDE, x87_register(cpu, i), X87_SIZE);
    }
    put(state + CONTROL, reg[GP_IA32_X87_CONTROL]);
    put(state + STATUS, status);
    put(state + TAGS, tags);
    put(state + STATUS_COPY, status);
    put(state + FX_CONTROL, reg[GP_IA32_X87_CONTROL] | status << 16);
    put(state + FX_IN_USE, reg[GP_IA32_X87_IN_USE]);
    put(state + MXCSR, gp_ia32_mxcsr(cpu));
    put(state + MXCSR_MASK, MXCSR_BITS);
    memcpy(state + XMM, cpu->bank + GP_IA32_BANK_XMM, XMM_SIZE);
}

static void restore_float(struct gp_cpu *cpu, const uint8_t *state)
{
    uint64_t *reg = cpu->reg;
    reg[GP_IA32_X87_CONTROL] = get_half(state + CONTROL);
    reg[GP_IA32_X87_STATUS] = get_half(state + STATUS) & ~((X87_COUNT - 1) << TOP_SHIFT);
    reg[GP_IA32_X87_TOP] = gp_bits(get_half(state + STATUS), TOP_SHIFT, 3);
    reg[GP_IA32_X87_IN_USE] = 0;
    for (unsigned i = 0; i < X87_COUNT; i++) {
        reg[GP_IA32_X87_IN_USE] |= (gp_bits(get_half(state + TAGS), 2 * i, 2) != TAG_EMPTY) << i;
        memcpy(x87_register(cpu, i), state + STACK + i * X87_SIZE, X87_SIZE);
    }
    gp_ia32_set_mxcsr(cpu, get_half(state + MXCSR));
    memcpy(cpu->bank + GP_IA32_BANK_XMM, state + XMM, XMM_SIZE);
}

static void save_trap(const struct gp_trap *trap, uint8_t *context)
{
    enum { PAGE_FAULT = 14, PRESENT = 1, WRITING = 2, USER = 4, FETCHING = 16 };
    if (trap->kind < GP_TRAP_UNMAPPED || trap->kind > GP_TRAP_PAST_END_OF_FILE) {
        put(context + TRAP_NUMBER, trap->number);
        return;
    }
    put(context + TRAP_NUMBER, PAGE_FAULT);
    put(context + ERROR_CODE, USER | (trap->kind == GP_TRAP_PROTECTED ? PRESENT : 0) |
                                  (trap->access == GP_WRITE ? WRITING : 0) |
                                  (trap->access == GP_EXECUTE ? FETCHING : 0));
    put(context + CR2, trap->address);
}

static void enter_handler(const struct gp_signal_entry *entry, struct gp_cpu *cpu)
{
    const struct gp_signal_frame *frame = entry->frame;
    uint8_t *context = entry->bytes + frame->context;
    uint64_t *reg = cpu->reg;
    put(context + GS, reg[GP_IA32_GS]);
    put(context + FS, reg[GP_IA32_FS]);
    put(context + ES, GP_IA32_USER_DATA_SELECTOR);
    put(context + DS, GP_IA32_USER_DATA_SELECTOR);
    put(context + SS, GP_IA32_USER_DATA_SELECTOR);
    put(context + CS, GP_IA32_USER_CODE_SELECTOR);
    put(context + ESP_AT_SIGNAL, reg[GP_IA32_ESP]);
    put(context + FLOAT_POINTER, entry->address + frame->size - FLOAT_SIZE);
    save_trap(entry->trap, context);
    save_float(cpu, entry->bytes + frame->size - FLOAT_SIZE);

    /* Arguments go both on the stack and in registers, for regparm handlers. */
    reg[GP_IA32_EAX] = entry->signal;
    reg[GP_IA32_EDX] = entry->with_info ? entry->address + frame->info : 0;
    reg[GP_IA32_ECX] = entry->with_info ? entry->address + frame->ucontext : 0;
    put(entry->bytes, entry->trampoline);
    put(entry->bytes + 4, entry->signal);
    if (entry->with_info) {
        put(entry->bytes + 8, reg[GP_IA32_EDX]);
        put(entry->bytes + 12, reg[GP_IA32_ECX]);
    }
    reg[GP_IA32_DF] = reg[GP_IA32_X87_STATUS] = reg[GP_IA32_X87_TOP] = reg[GP_IA32_X87_IN_USE] = 0;
    reg[GP_IA32_X87_CONTROL] = DEFAULT_CONTROL;
    gp_ia32_set_mxcsr(cpu, DEFAULT_MXCSR);
    cpu->pc = entry->handler;
}

/* Only the null selector and those of TLS entries that are in use can be loaded. */
static uint32_t checked_selector(const struct gp_cpu *cpu, uint32_t selector)
{
    enum { INDEX_SHIFT = 3, USER_IN_GDT = 3 };
    uint32_t slot = (selector >> INDEX_SHIFT) - GP_IA32_FIRST_TLS_ENTRY;
    bool loadable = slot < GP_IA32_TLS_COUNT && cpu->reg[GP_IA32_TLS_DESCRIPTOR + slot];
    return loadable ? (selector >> INDEX_SHIFT << INDEX_SHIFT) | USER_IN_GDT : 0;
}

static void leave_handler(const struct gp_arch *, const struct gp_signal_frame *frame,
                          const uint8_t *bytes, struct gp_cpu *cpu)
{
    cpu->reg[GP_IA32_GS] = checked_selector(cpu, get_half(bytes + frame->context + GS));
    cpu->reg[GP_IA32_FS] = checked_selector(cpu, get_half(bytes + frame->context + FS));
    restore_float(cpu, bytes + frame->size - FLOAT_SIZE);
}

static const struct gp_trampoline trampolines[] = {
    {false, 0, 1, 8, {0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80}}, /* pop eax; mov eax, N; int 0x80 */
    {true, 0, 1, 7, {0xb8, 173, 0, 0, 0, 0xcd, 0x80}},
    {},
};

const struct gp_signals_abi gp_ia32_signals = {
    .signal_count = 64,
    .least_signal_stack = 2048,
    .frame_alignment = 16,
    .frame_skew = 4,
    .frames = {{.size = 740 + FLOAT_SIZE,
                .context = 8,
                .mask = 8 + OLD_MASK,
                .mask_rest = 720,
                .popped = 8},
               {.size = 276 + FLOAT_SIZE,
                .context = 164,
                .mask = 252,
                .mask_rest = 256,
                .info = 16,
                .ucontext = 144,
                .popped = 4}},
    .context = {.slot_size = 4,
                .general = {44, 40, 36, 32, 28, 24, 20, 16},
                .pc = EIP,
                .status = EFLAGS,
                .user_status = 0xcd5},
    .trampolines = trampolines,
    .enter_handler = enter_handler,
    .leave_handler = leave_handler,
};
