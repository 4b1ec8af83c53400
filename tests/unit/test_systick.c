/* SysTick catches up over any stretch of time. It must agree with a counter that is stepped. */
#include "tests/unit/unit.h"

#include "arch/arm/cortex_m.h"

#include <stdlib.h>

#define CONTROL UINT32_C(0xe000e010)
#define RELOAD UINT32_C(0xe000e014)
#define VALUE UINT32_C(0xe000e018)
enum { ENABLE = 1, INTERRUPT = 2, COUNTED = 1 << 16, WORD = 4 };

struct stepped {
    uint32_t control, reload, value;
    bool pending;
};

static void step(struct stepped *timer)
{
    if (!(timer->control & ENABLE))
        return;
    if (!timer->value) {
        timer->value = timer->reload;
    } else if (!--timer->value) {
        timer->control |= COUNTED;
        timer->pending |= timer->control & INTERRUPT;
    }
}

static void write_at_random(struct gp_core *core, struct stepped *timer, unsigned *seed)
{
    unsigned choice = rand_r(seed) % 8, value = rand_r(seed) % 12;
    if (choice == 0) {
        gp_m_write(core, CONTROL, WORD, value % 4);
        timer->control = (timer->control & COUNTED) | value % 4;
    } else if (choice == 1) {
        gp_m_write(core, RELOAD, WORD, timer->reload = value);
    } else if (choice == 2) {
        gp_m_write(core, VALUE, WORD, value);
        timer->value = 0;
        timer->control &= ~COUNTED;
    }
}

static void it_agrees_with_a_stepped_counter(void **)
{
    struct gp_cortex_m state = {};
    struct gp_core core = {.model = gp_cpu_model_by_name("cortex-m3"), .controller = &state};
    struct stepped timer = {};
    for (unsigned round = 0, seed = 1; round < 100000; round++) {
        write_at_random(&core, &timer, &seed);
        uint64_t due = gp_m_run_systick(&core);
        for (int left = rand_r(&seed) % 30; left > 0; left--) {
            step(&timer);
            assert_int_equal(timer.pending, ++core.now >= due);
        }
        assert_int_equal(gp_m_read(&core, VALUE, WORD), timer.value);
        assert_int_equal(gp_m_read(&core, CONTROL, WORD), timer.control);
        assert_int_equal(gp_m_has(state.pending, GP_M_SYSTICK), timer.pending);
        timer.control &= ~COUNTED;
        gp_m_put(state.pending, GP_M_SYSTICK, timer.pending = false);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_agrees_with_a_stepped_counter)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
