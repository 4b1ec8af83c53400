/* Prints the exception flags of floating-point operations, once they have run often enough to be
 * translated, and on MIPS a hash of the status register, with its cause field. */
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

enum { ROUNDS = 3000 };

static volatile double zero, one = 1, three = 3, huge = DBL_MAX, tiny = DBL_MIN, result;
static volatile float narrow;
static volatile int whole;

#define OPERATIONS(ROW)                                                                            \
    ROW(exact_sum, result = one + three)                                                           \
    ROW(third, result = one / three)                                                               \
    ROW(third_then_exact, result = one / three; result = one * three)                              \
    ROW(by_zero, result = one / zero)                                                              \
    ROW(zero_by_zero, result = zero / zero)                                                        \
    ROW(overflow, result = huge * three)                                                           \
    ROW(underflow, result = tiny / three)                                                          \
    ROW(narrowing, narrow = (float)huge)                                                           \
    ROW(truncation, whole = (int)(three / (one + one)))                                            \
    ROW(out_of_range, whole = (int)huge)                                                           \
    ROW(root, result = sqrt(three))                                                                \
    ROW(root_of_negative, result = sqrt(-one))                                                     \
    ROW(rounding_down, result = floor(three / (one + one)))                                        \
    ROW(logarithm_of_zero, result = log(zero))                                                     \
    ROW(held, fenv_t saved; feholdexcept(&saved); result = one / zero; fesetenv(&saved))           \
    ROW(raised, feraiseexcept(FE_INVALID | FE_INEXACT))

#define DEFINE(name, statements)                                                                   \
    static void name(void)                                                                         \
    {                                                                                              \
        statements;                                                                                \
    }
OPERATIONS(DEFINE)

#define LIST(name, statements) {#name, name},
static const struct {
    const char *name;
    void (*run)(void);
} operations[] = {OPERATIONS(LIST)};

static unsigned status_register(void)
{
    unsigned status = 0;
#ifdef __mips__
    __asm__ volatile("cfc1 %0, $31" : "=r"(status));
#endif
    return status;
}

int main(void)
{
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++) {
        unsigned ever = 0, always = FE_ALL_EXCEPT, status = 0;
        for (unsigned round = 0; round < ROUNDS; round++) {
            feclearexcept(FE_ALL_EXCEPT);
            operations[i].run();
            status = status * 31 + status_register();
            ever |= fetestexcept(FE_ALL_EXCEPT);
            always &= fetestexcept(FE_ALL_EXCEPT);
        }
        printf("%s %#x %#x %#x\n", operations[i].name, ever, always, status);
    }
}
