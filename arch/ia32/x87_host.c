#include "arch/ia32/x87_host.h"

#include "arch/ia32/registers.h"

#include <fpu_control.h>
#include <stddef.h>
#include <string.h>

enum { REGISTER_COUNT = 8, EXTENDED_SIZE = 10, ALL_TRAPS_MASKED = 0x3f };

#define DEFINE_FUNCTION(name, modrm, pops, sets_codes)                                             \
    static long double name(long double top, long double next, uint16_t *status)                   \
    {                                                                                              \
        uint16_t ax = 0;                                                                           \
        __asm__ volatile(GP_X87_ASSEMBLY(name, pops, sets_codes)                                   \
                         : "+t"(top), "+a"(ax)                                                     \
                         : "u"(next)                                                               \
                         : "st(1)");                                                               \
        *status = ax;                                                                              \
        return top;                                                                                \
    }
GP_X87_HOSTED(DEFINE_FUNCTION)

#define DESCRIBE(name, modrm, pops, sets_codes) {name, modrm, pops, sets_codes},
static const struct hosted {
    long double (*function)(long double top, long double next, uint16_t *status);
    uint8_t modrm;
    bool pops, sets_codes;
} instructions[] = {GP_X87_HOSTED(DESCRIBE)};

static uint8_t *stack_register(struct gp_cpu *cpu, unsigned depth)
{
    unsigned index = (cpu->reg[GP_IA32_X87_TOP] + depth) % REGISTER_COUNT;
    return cpu->bank + GP_IA32_BANK_X87 + index * GP_IA32_BANK_STRIDE;
}

static void run(struct gp_cpu *cpu, const struct hosted *instruction)
{
    uint64_t *reg = cpu->reg;
    long double top = 0, next = 0;
    memcpy(&top, stack_register(cpu, 0), EXTENDED_SIZE);
    memcpy(&next, stack_register(cpu, 1), EXTENDED_SIZE);

    fpu_control_t ours, guests = reg[GP_IA32_X87_CONTROL] | ALL_TRAPS_MASKED;
    uint16_t status;
    _FPU_GETCW(ours);
    _FPU_SETCW(guests);
    long double result = instruction->function(top, next, &status);
    _FPU_SETCW(ours);

    memcpy(stack_register(cpu, instruction->pops), &result, EXTENDED_SIZE);
    if (instruction->sets_codes)
        reg[GP_IA32_X87_STATUS] =
            (reg[GP_IA32_X87_STATUS] & ~GP_X87_CODES) | (status & GP_X87_CODES);
    if (instruction->pops) {
        reg[GP_IA32_X87_IN_USE] &= ~(1u << reg[GP_IA32_X87_TOP]);
        reg[GP_IA32_X87_TOP] = (reg[GP_IA32_X87_TOP] + 1) % REGISTER_COUNT;
    }
}

bool gp_ia32_run_on_host(struct gp_cpu *cpu, const uint8_t *bytes, unsigned length)
{
    if (length != 2 || bytes[0] != GP_X87_HOSTED_OPCODE)
        return false;
    for (size_t i = 0; i < sizeof instructions / sizeof *instructions; i++) {
        if (instructions[i].modrm != bytes[1])
            continue;
        if (cpu)
            run(cpu, &instructions[i]);
        return true;
    }
    return false;
}
