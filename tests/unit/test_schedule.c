#include "profiler/schedule.h"
#include "tests/unit/unit.h"

static void test_each_stratum_has_one_point_and_they_leave_no_gap(void **)
{
    struct gp_schedule schedule = gp_schedule_begin(GP_CLOCK_INSTRUCTIONS, 0, 500);
    uint64_t covered = 500, ticks = 0;
    for (; covered < UINT64_C(100000000000); ticks++) {
        assert_uint_in_range(schedule.at, covered, covered + schedule.period - 1);
        covered += schedule.period;
        gp_schedule_advance(&schedule, 0);
    }
    /* 1,000 to 10^5, then 1,000 ln(2,560) to 256 million, then the integral of 1 / (16 sqrt N). */
    assert_uint_in_range(ticks, 46000, 46700);
}

static void test_only_a_very_deep_stack_lengthens_the_default_period(void **)
{
    static const struct {
        uint64_t fixed, depth, period;
    } cases[] = {{0, 10000, 100}, {0, 1010000, 1000000}, {7, 1010000, 7}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct gp_schedule schedule = gp_schedule_begin(GP_CLOCK_INSTRUCTIONS, cases[i].fixed, 0);
        schedule.depth = cases[i].depth;
        gp_schedule_advance(&schedule, 0);
        assert_int_equal(schedule.period, cases[i].period);
    }
}

static void test_period_one_is_every_instruction(void **)
{
    struct gp_schedule schedule = gp_schedule_begin(GP_CLOCK_INSTRUCTIONS, 1, 0);
    for (uint64_t i = 0; i < 100; i++, gp_schedule_advance(&schedule, 0))
        assert_int_equal(schedule.at, i);
}

static void test_a_loop_as_long_as_the_period_is_sampled_evenly(void **)
{
    enum { PERIOD = 10, EACH = 10000, FIVE_SIGMA = 475 };
    unsigned hits[PERIOD] = {};
    struct gp_schedule schedule = gp_schedule_begin(GP_CLOCK_INSTRUCTIONS, PERIOD, 0);
    for (unsigned i = 0; i < PERIOD * EACH; i++, gp_schedule_advance(&schedule, 0))
        hits[schedule.at % PERIOD]++;
    for (unsigned i = 0; i < PERIOD; i++)
        assert_uint_in_range(hits[i], EACH - FIVE_SIGMA, EACH + FIVE_SIGMA);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_stratum_has_one_point_and_they_leave_no_gap),
        cmocka_unit_test(test_only_a_very_deep_stack_lengthens_the_default_period),
        cmocka_unit_test(test_period_one_is_every_instruction),
        cmocka_unit_test(test_a_loop_as_long_as_the_period_is_sampled_evenly),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
