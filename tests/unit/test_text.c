#include "base/array.h"
#include "base/random.h"
#include "base/text.h"
#include "tests/unit/unit.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static void test_examples(void **)
{
    static const char *const pairs[][2] = {
        {"plain \\ caf\xc3\xa9 \xf0\x9f\x94\xa5", "plain \\ caf\xc3\xa9 \xf0\x9f\x94\xa5"},
        {"a\nb\t\x1b[2J\x7f", "a\\nb\\t\\x1b[2J\\x7f"},
        {"\xc2\x9b \xe2\x80\xa8", "\\u009b \\u2028"},
        {"\xc0\xaf \xed\xa0\x80 \xe2\x82", "\\xc0\\xaf \\xed\\xa0\\x80 \\xe2\\x82"},
    };
    for (size_t i = 0; i < GP_COUNT(pairs); i++) {
        char escaped[64];
        assert_int_equal(gp_escape(escaped, sizeof escaped, pairs[i][0]), strlen(pairs[i][1]));
        assert_string_equal(escaped, pairs[i][1]);
    }
}

/* The C library is the judge of what is UTF-8 and what is a control. */
static void test_random_bytes_cut_anywhere_are_valid_and_inert(void **)
{
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char text[17] = "", escaped[64];
        wchar_t wide[sizeof escaped];
        for (size_t i = 0; i + 1 < sizeof text; i++)
            text[i] = (char)(gp_random(&seed) | (round % 2 ? 0x80 : 0));
        size_t capacity = 1 + gp_random(&seed) % sizeof escaped;
        gp_escape(escaped, capacity, text);
        assert_true(strlen(escaped) < capacity);
        size_t count = mbstowcs(wide, escaped, GP_COUNT(wide));
        assert_true(count != (size_t)-1);
        while (count--)
            assert_false(iswcntrl(wide[count]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_examples),
        cmocka_unit_test(test_random_bytes_cut_anywhere_are_valid_and_inert),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
