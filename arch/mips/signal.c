#include "arch/mips/linux.h"

#include "base/bytes.h"

/* struct sigcontext, in which even the 32-bit registers take 8 bytes. */
enum { PC = 8, FLOAT_REGISTERS = 272, FCSR = 532, USED_MATH = 540, HI = 552, LO = 560 };
enum { USED_FP = 1, USED_FR1 = 2, FLOAT_COUNT = 32 };

/* Narrow registers are saved as doubles, in the even slots. */
static unsigned float_step(const struct gp_cpu *cpu)
{
    return cpu->state & GP_MIPS_WIDE_FPRS ? 1 : 2;
}

static void enter_handler(const struct gp_signal_entry *entry, struct gp_cpu *cpu)
{
    const struct gp_signal_frame *frame = entry->frame;
    uint8_t *context = entry->bytes + frame->context;
    bool big = entry->arch->big_endian;
    uint64_t *reg = cpu->reg;
    unsigned step = float_step(cpu);
    for (unsigned i = 0; i < FLOAT_COUNT; i += step)
        gp_put_integer(context + FLOAT_REGISTERS + 8 * i, 8, big,
                       gp_get_integer(cpu->bank + 8 * i / step, 8, false));
    gp_put_integer(context + FCSR, 4, big, gp_mips_fcsr(cpu));
    gp_put_integer(context + USED_MATH, 4, big, step == 1 ? USED_FP | USED_FR1 : USED_FP);
    gp_put_integer(context + HI, 8, big, reg[GP_MIPS_HI]);
    gp_put_integer(context + LO, 8, big, reg[GP_MIPS_LO]);

    reg[GP_MIPS_A0] = entry->signal;
    reg[GP_MIPS_A1] = entry->with_info ? entry->address + frame->info : 0;
    reg[GP_MIPS_A2] = entry->address + (entry->with_info ? frame->ucontext : frame->context);
    reg[GP_MIPS_RA] = entry->trampoline;
    cpu->pc = reg[GP_MIPS_T9] = entry->handler;
}

static void leave_handler(const struct gp_arch *arch, const struct gp_signal_frame *frame,
                          const uint8_t *bytes, struct gp_cpu *cpu)
{
    enum { CAUSES = 0x3f000 };
    const uint8_t *context = bytes + frame->context;
    bool big = arch->big_endian;
    unsigned step = float_step(cpu);
    for (unsigned i = 0; i < FLOAT_COUNT; i += step)
        gp_put_integer(cpu->bank + 8 * i / step, 8, false,
                       gp_get_integer(context + FLOAT_REGISTERS + 8 * i, 8, big));
    gp_mips_set_fcsr(cpu, gp_get_integer(context + FCSR, 4, big) & ~(uint64_t)CAUSES);
    cpu->reg[GP_MIPS_HI] = (uint32_t)gp_get_integer(context + HI, 8, big);
    cpu->reg[GP_MIPS_LO] = (uint32_t)gp_get_integer(context + LO, 8, big);
    cpu->reg[GP_MIPS_ZERO] = 0;
}

/* li v0, N; syscall */
static const struct gp_trampoline trampolines[] = {
    {false, 0, 4, 2, {0x24021017, 0x0000000c}},
    {true, 0, 4, 2, {0x24021061, 0x0000000c}},
    {},
};

const struct gp_signals_abi gp_mips_signals = {
    .signal_count = 128,
    .code_before_errno = true,
    .least_signal_stack = 2048,
    .frame_alignment = 8,
    .frames =
        {{.size = 632, .context = 24, .mask = 616, .mask_rest = 620},
         {.size = 784, .context = 176, .mask = 768, .mask_rest = 772, .info = 24, .ucontext = 152}},
    .context = {.slot_size = 8,
                .general = {16,  24,  32,  40,  48,  56,  64,  72,  80,  88,  96,
                            104, 112, 120, 128, 136, 144, 152, 160, 168, 176, 184,
                            192, 200, 208, 216, 224, 232, 240, 248, 256, 264},
                .pc = PC},
    .trampolines = trampolines,
    .enter_handler = enter_handler,
    .leave_handler = leave_handler,
};
