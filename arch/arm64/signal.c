#include "arch/arm64/linux.h"

#include "base/bytes.h"

/* From the start of struct sigcontext. Records of a magic number and a size follow the registers.
 */
enum { FAULT_ADDRESS = 0, PC = 264, PSTATE = 272, FPSIMD = 288, FPSR = 296, FPCR = 300 };
enum { VECTORS = 304, ESR = 816, CONTEXT_SIZE = 4384 };
enum { FPSIMD_MAGIC = 0x46508001, ESR_MAGIC = 0x45535201, ESR_SIZE = 16 };
enum { CONTEXT = 304, FRAME_RECORD = CONTEXT + CONTEXT_SIZE };

static void put(uint8_t *bytes, unsigned size, uint64_t value)
{
    gp_put_integer(bytes, size, false, value);
}

static void save_trap(const struct gp_trap *trap, uint8_t *context)
{
    enum { INSTRUCTION_ABORT = 0x82, DATA_ABORT = 0x92, CLASS_SHIFT = 24 };
    enum { WRITING = 1 << 6, TRANSLATION = 7, PERMISSION = 15 };
    if (trap->kind < GP_TRAP_UNMAPPED || trap->kind > GP_TRAP_MISALIGNED)
        return;
    uint64_t class = trap->access == GP_EXECUTE ? INSTRUCTION_ABORT : DATA_ABORT;
    put(context + FAULT_ADDRESS, 8, trap->address);
    put(context + ESR, 4, ESR_MAGIC);
    put(context + ESR + 4, 4, ESR_SIZE);
    put(context + ESR + 8, 8,
        class << CLASS_SHIFT | (trap->access == GP_WRITE ? WRITING : 0) |
            (trap->kind == GP_TRAP_PROTECTED ? PERMISSION : TRANSLATION));
}

static void enter_handler(const struct gp_signal_entry *entry, struct gp_cpu *cpu)
{
    uint8_t *context = entry->bytes + CONTEXT;
    uint64_t *reg = cpu->reg;
    put(context + FPSIMD, 4, FPSIMD_MAGIC);
    put(context + FPSIMD + 4, 4, ESR - FPSIMD);
    put(context + FPSR, 4, gp_arm64_fpsr(cpu));
    put(context + FPCR, 4, reg[GP_ARM64_FPCR]);
    memcpy(context + VECTORS, cpu->bank, ESR - VECTORS);
    save_trap(entry->trap, context);
    put(entry->bytes + FRAME_RECORD, 8, reg[GP_ARM64_FP]);
    put(entry->bytes + FRAME_RECORD + 8, 8, reg[GP_ARM64_LR]);

    reg[GP_ARM64_X0] = entry->signal;
    reg[GP_ARM64_X0 + 1] = entry->address + entry->frame->info;
    reg[GP_ARM64_X0 + 2] = entry->address + entry->frame->ucontext;
    reg[GP_ARM64_FP] = entry->address + FRAME_RECORD;
    reg[GP_ARM64_LR] = entry->trampoline;
    cpu->pc = entry->handler;
}

static void leave_handler(const struct gp_arch *, const struct gp_signal_frame *frame,
                          const uint8_t *bytes, struct gp_cpu *cpu)
{
    const uint8_t *context = bytes + frame->context;
    gp_arm64_set_fpsr(cpu, gp_get_integer(context + FPSR, 4, false));
    cpu->reg[GP_ARM64_FPCR] = gp_get_integer(context + FPCR, 4, false);
    memcpy(cpu->bank, context + VECTORS, ESR - VECTORS);
}

static const struct gp_trampoline trampolines[] = {
    {true, 0, 4, 2, {0xd2801168, 0xd4000001}}, /* mov x8, N; svc 0 */
    {},
};

const struct gp_signals_abi gp_arm64_signals = {
    .signal_count = 64,
    .least_signal_stack = 5120,
    .frame_alignment = 16,
    .frames = {[true] = {.size = FRAME_RECORD + 16,
                         .context = CONTEXT,
                         .mask = 168,
                         .mask_rest = 176,
                         .ucontext = 128}},
    .context = {.slot_size = 8,
                .general = {8,   16,  24,  32,  40,  48,  56,  64,  72,  80,  88,
                            96,  104, 112, 120, 128, 136, 144, 152, 160, 168, 176,
                            184, 192, 200, 208, 216, 224, 232, 240, 248, 256},
                .pc = PC,
                .status = PSTATE,
                .user_status = 0xf0000000},
    .trampolines = trampolines,
    .enter_handler = enter_handler,
    .leave_handler = leave_handler,
};
