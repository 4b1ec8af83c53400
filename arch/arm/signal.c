#include "arch/arm/linux.h"

#include "base/bytes.h"

/* From the start of struct sigcontext; the VFP state is the first item of uc_regspace. */
enum { TRAP_NUMBER = 0, ERROR_CODE = 4, PC = 72, CPSR = 76, FAULT_ADDRESS = 80 };
enum { VFP_HEADER = 212, VFP_REGISTERS = 220, FPSCR = 476, FPEXC = 484 };
enum { VFP_MAGIC = 0x56465001, VFP_SIZE = 288, VFP_BYTES = 256, FPEXC_ENABLED = 1 << 30 };

static void put(uint8_t *bytes, uint64_t value)
{
    gp_put_integer(bytes, 4, false, value);
}

static void enter_handler(const struct gp_signal_entry *entry, struct gp_cpu *cpu)
{
    enum { DATA_ABORT = 14, WRITING = 1 << 11, TRANSLATION = 7, PERMISSION = 15 };
    enum { VECTOR_LENGTH_AND_STRIDE = 0x370000 };
    const struct gp_trap *trap = entry->trap;
    uint8_t *context = entry->bytes + entry->frame->context;
    if (trap->kind >= GP_TRAP_UNMAPPED && trap->kind <= GP_TRAP_MISALIGNED) {
        put(context + TRAP_NUMBER, DATA_ABORT);
        put(context + ERROR_CODE, (trap->kind == GP_TRAP_PROTECTED ? PERMISSION : TRANSLATION) |
                                      (trap->access == GP_WRITE ? WRITING : 0));
        put(context + FAULT_ADDRESS, trap->address);
    }
    put(context + VFP_HEADER, VFP_MAGIC);
    put(context + VFP_HEADER + 4, VFP_SIZE);
    memcpy(context + VFP_REGISTERS, cpu->bank, VFP_BYTES);
    put(context + FPSCR, gp_arm_fpscr(cpu));
    put(context + FPEXC, FPEXC_ENABLED);

    cpu->reg[GP_ARM_R0] = entry->signal;
    if (entry->with_info) {
        cpu->reg[GP_ARM_R0 + 1] = entry->address + entry->frame->info;
        cpu->reg[GP_ARM_R0 + 2] = entry->address + entry->frame->ucontext;
    }
    cpu->reg[GP_ARM_LR] = entry->trampoline;
    cpu->reg[GP_ARM_FLOAT_CONTROL] &= ~(uint64_t)VECTOR_LENGTH_AND_STRIDE;
    cpu->pc = entry->handler;
    cpu->state = 0;
}

static void leave_handler(const struct gp_arch *, const struct gp_signal_frame *frame,
                          const uint8_t *bytes, struct gp_cpu *cpu)
{
    memcpy(cpu->bank, bytes + frame->context + VFP_REGISTERS, VFP_BYTES);
    gp_arm_set_fpscr(cpu, gp_get_integer(bytes + frame->context + FPSCR, 4, false));
}

/* mov r7, N; svc 0 */
static const struct gp_trampoline trampolines[] = {
    {false, 0, 4, 2, {0xe3a07077, 0xef000000}},
    {true, 0, 4, 2, {0xe3a070ad, 0xef000000}},
    {false, GP_ARM_THUMB, 2, 3, {0xf04f, 0x0777, 0xdf00}},
    {true, GP_ARM_THUMB, 2, 3, {0xf04f, 0x07ad, 0xdf00}},
    {false, GP_ARM_THUMB, 2, 2, {0x2777, 0xdf00}},
    {true, GP_ARM_THUMB, 2, 2, {0x27ad, 0xdf00}},
    {},
};

const struct gp_signals_abi gp_arm_signals = {
    .signal_count = 64,
    .least_signal_stack = 2048,
    .frame_alignment = 8,
    .frames = {{.size = 760, .context = 20, .mask = 104, .mask_rest = 108},
               {.size = 888, .context = 148, .mask = 232, .mask_rest = 236, .ucontext = 128}},
    .context = {.slot_size = 4,
                .general = {12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60, 64, 68},
                .pc = PC,
                .status = CPSR,
                .user_status = 0xfe0ffc20,
                .mode_shift = 5},
    .trampolines = trampolines,
    .enter_handler = enter_handler,
    .leave_handler = leave_handler,
};
