#include "tests/unit/unit.h"

#include "tests/unit/allocations.h"

#include <guestprof/guestprof.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PATH_SIZE = 32 };

struct files {
    char image[PATH_SIZE], names[PATH_SIZE];
};

static int make_file(const char *text, char path[PATH_SIZE])
{
    int descriptor = memfd_create("test", 0);
    assert_int_equal(write(descriptor, text, strlen(text)), strlen(text));
    snprintf(path, PATH_SIZE, "/proc/self/fd/%d", descriptor);
    return descriptor;
}

static bool load_and_run(void *context)
{
    const struct files *files = context;
    gp_firmware firmware = {.cpu = "cortex-m3",
                            .symbols = files->names,
                            .constants = (const gp_area[]){{0x40000000, 4, 1}, {}}};
    gp_error error = {};
    gp_outcome outcome;
    uint64_t result = 0;
    gp_machine *machine =
        gp_machine_create(&(gp_machine_options){.engine = GP_ENGINE_UNICORN}, &error);
    bool ran =
        machine &&
        gp_machine_load_firmware(machine, &(gp_program){.path = files->image}, &firmware, &error) &&
        gp_machine_run(machine, &outcome, &error) &&
        gp_machine_read_register(machine, "r0", &result, &error);
    gp_machine_destroy(machine);
    assert_true(ran ? result == 42 && outcome.end == GP_END_EXITED : error.code != GP_ERROR_NONE);
    return ran;
}

static void any_allocation_may_fail(void **)
{
    struct files files;
    int image =
        make_file(":041000002A207047EB\n:00000001FF\n", files.image); /* movs r0, #42; bx lr */
    int names = make_file("00001000 T answer\n", files.names);
    assert_true(fail_each_allocation(load_and_run, &files) > 0);
    close(image);
    close(names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
