#include "arch/ia32/stand_in.h"

#include "arch/ia32/lift_x87_hosted.h"
#include "arch/ia32/registers.h"
#include "base/bytes.h"

#include <fpu_control.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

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
    uint16_t status, raised;
    _FPU_GETCW(ours);
    _FPU_SETCW(guests);
    __asm__ volatile("fnclex");
    long double result = instruction->function(top, next, &status);
    __asm__ volatile("fnstsw %0; fnclex" : "=m"(raised));
    _FPU_SETCW(ours);

    reg[GP_IA32_X87_STATUS] |= raised & GP_IA32_RAISED_FLAGS;
    if (__builtin_isnan(result))
        status = 0; /* the codes would be whatever the host had before */
    memcpy(stack_register(cpu, instruction->pops), &result, EXTENDED_SIZE);
    if (instruction->sets_codes)
        reg[GP_IA32_X87_STATUS] =
            (reg[GP_IA32_X87_STATUS] & ~GP_X87_CODES) | (status & GP_X87_CODES);
    if (instruction->pops) {
        reg[GP_IA32_X87_IN_USE] &= ~(1u << reg[GP_IA32_X87_TOP]);
        reg[GP_IA32_X87_TOP] = (reg[GP_IA32_X87_TOP] + 1) % REGISTER_COUNT;
    }
}

static bool stand_in_x87(struct gp_cpu *cpu, const uint8_t *bytes, unsigned length)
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

/* The last opcode byte of phaddw, phaddd and phaddsw is 1 to 3, and 4 more for phsub. */
enum { OF_WORDS = 1, OF_DOUBLEWORDS, SATURATED, SUBTRACTS };

static void join_neighbours(uint8_t *lanes, unsigned half, unsigned opcode)
{
    unsigned size = opcode % SUBTRACTS == OF_DOUBLEWORDS ? 4 : 2;
    for (unsigned at = 0; at < half; at += size) {
        int64_t left = gp_sign_extend(gp_get_integer(lanes + 2 * at, size, false), 8 * size);
        int64_t right =
            gp_sign_extend(gp_get_integer(lanes + 2 * at + size, size, false), 8 * size);
        int64_t sum = opcode & SUBTRACTS ? left - right : left + right;
        if (opcode % SUBTRACTS == SATURATED)
            sum = MAX(MIN(sum, INT16_MAX), INT16_MIN);
        gp_put_integer(lanes + at, size, false, sum);
    }
    memcpy(lanes + half, lanes, half);
}

/* With the same register twice, Unicorn reads lanes that it has already overwritten. */
static bool stand_in_horizontal(struct gp_cpu *cpu, const uint8_t *bytes, unsigned length)
{
    enum { LEAD = 2, OPCODE = LEAD, MODRM, LENGTH, REGISTER_FORM = 0xc0, SSE_PREFIX = 0x66 };
    enum { HALF_OF_MM = 4, HALF_OF_XMM = 8 };
    bool is_sse = bytes[0] == SSE_PREFIX;
    bytes += is_sse;
    if (length - is_sse != LENGTH || memcmp(bytes, "\x0f\x38", LEAD) != 0)
        return false;
    unsigned opcode = bytes[OPCODE], reg = bytes[MODRM] % REGISTER_COUNT;
    if (opcode >= 2 * SUBTRACTS || opcode % SUBTRACTS == 0 ||
        bytes[MODRM] != (REGISTER_FORM | reg << 3 | reg))
        return false;
    unsigned first = is_sse ? GP_IA32_BANK_XMM : GP_IA32_BANK_X87;
    if (cpu)
        join_neighbours(cpu->bank + first + reg * GP_IA32_BANK_STRIDE,
                        is_sse ? HALF_OF_XMM : HALF_OF_MM, opcode);
    return true;
}

/* Without a cpu, it only tells whether it would. */
static bool stand_in(struct gp_cpu *cpu, const uint8_t *bytes, unsigned length)
{
    return stand_in_x87(cpu, bytes, length) || stand_in_horizontal(cpu, bytes, length);
}

bool gp_ia32_stands_in(const uint8_t *bytes, unsigned length)
{
    return stand_in(nullptr, bytes, length);
}

void gp_ia32_stand_in(struct gp_cpu *cpu, const uint8_t *bytes, unsigned length)
{
    stand_in(cpu, bytes, length);
}
