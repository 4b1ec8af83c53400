#include <string.h>

#include "base/embed.h"
#include "tests/unit/unit.h"

GP_EMBED(own_source, "tests/unit/test_embed.c");

static void embeds_a_whole_file_as_a_string(void **state)
{
    (void)state;
    assert_int_equal(strlen(own_source), GP_EMBEDDED_SIZE(own_source));
    assert_memory_equal(own_source, "#include <string.h>\n", 20);
    assert_string_equal(own_source + GP_EMBEDDED_SIZE(own_source) - 3, "\n}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(embeds_a_whole_file_as_a_string)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
