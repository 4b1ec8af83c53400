/* The Linux layer as an embedding program sees it. */
#include "tests/unit/allocations.h"
#include "tests/unit/linux_rig.h"
#include "tests/unit/unit.h"

#include <sys/stat.h>
#include <unistd.h>

static void every_row_has_a_number_on_some_target(void **)
{
    for (size_t i = 0; gp_syscall_families[i]; i++) {
        for (const struct gp_syscall_row *row = gp_syscall_families[i]; row->name; row++) {
            bool found = strcmp(row->name, "get_tls") == 0; /* far beyond the others */
            for (const struct gp_arch *const *arch = gp_arches; *arch && !found; arch++)
                found = linux_number_of(*arch, row->name);
            if (!found)
                fail_msg("no target has %s", row->name);
        }
    }
}

static void constants_survive_the_round_trip(void **)
{
    for (const struct gp_arch *const *arch = gp_arches; *arch; arch++) {
        for (int kind = 0; kind < GP_CONSTANT_KINDS; kind++) {
            for (const struct gp_constant *pair = (*arch)->linux_abi->constants[kind];
                 pair && (pair->host || pair->guest); pair++) {
                assert_int_equal(gp_constant_to_guest(*arch, kind, pair->host), pair->guest);
                assert_int_equal(gp_constant_to_host(*arch, kind, pair->guest), pair->host);
            }
        }
        for (int signal = 1; signal <= (*arch)->linux_abi->signals->signal_count; signal++)
            assert_int_equal(gp_constant_to_guest(*arch, GP_SIGNALS,
                                                  gp_constant_to_host(*arch, GP_SIGNALS, signal)),
                             signal);
    }
}

static void fork_and_exec_are_refused_unless_allowed(void **)
{
    gp_machine *machine = linux_load(gp_arch_by_name("arm64"), (gp_program){});
    assert_int_equal(LINUX_CALL(machine, "clone", SIGCHLD), -EPERM);
    assert_int_equal(LINUX_CALL(machine, "execve", linux_text(machine, "/bin/sh")), -EPERM);
    gp_machine_destroy(machine);

    gp_outcome outcome;
    machine = linux_load(gp_arch_by_name("arm64"), (gp_program){.allow_exec = true});
    LINUX_CALL(machine, "execve", linux_text(machine, "/bin/sh"));
    assert_true(gp_machine_run(machine, &outcome, nullptr));
    assert_int_equal(outcome.end, GP_END_EXEC);
    gp_machine_destroy(machine);
}

static void a_machine_keeps_its_state_to_itself(void **)
{
    int ends[2];
    char before[PATH_MAX], after[PATH_MAX];
    assert_non_null(getcwd(before, sizeof before));
    assert_int_equal(pipe(ends), 0);
    mode_t mask = umask(022);
    gp_machine *first =
        linux_load(gp_arch_by_name("arm64"),
                   (gp_program){.standard_descriptors = (int[]){ends[0], ends[1], -1}});
    gp_machine *second = linux_load(gp_arch_by_name("arm64"), (gp_program){});

    assert_int_equal(LINUX_CALL(first, "chdir", linux_text(first, "/")), 0);
    assert_int_equal(LINUX_CALL(first, "umask", 077), 022);
    assert_int_equal(LINUX_CALL(first, "write", 1, linux_text(first, "word"), 5), 5);
    assert_int_equal(LINUX_CALL(first, "close", 1), 0);
    assert_int_equal(LINUX_CALL(first, "close", 2), -EBADF);
    assert_int_equal(LINUX_CALL(second, "write", ends[1], LINUX_DATA, 1), -EBADF);
    assert_int_equal(LINUX_CALL(second, "getcwd", LINUX_DATA, PATH_MAX), strlen(before) + 1);
    assert_int_equal(read(ends[0], after, sizeof after), 5);
    assert_string_equal(after, "word");
    assert_string_equal(getcwd(after, sizeof after), before);
    assert_int_equal(umask(mask), 022);

    gp_outcome outcome;
    assert_true(gp_machine_signal(first, SIGTERM, nullptr));
    assert_true(gp_machine_run(first, &outcome, nullptr));
    assert_int_equal(outcome.end, GP_END_KILLED);
    assert_int_equal(outcome.signal, SIGTERM);
    gp_machine_destroy(first);
    gp_machine_destroy(second);
    assert_int_equal(close(ends[0]) | close(ends[1]), 0);
}

static bool load_and_destroy(void *)
{
    gp_error error = {};
    gp_machine *machine = linux_try_to_load(
        gp_arch_by_name("arm"), (gp_program){.environment = (char *[]){"A=b", nullptr}}, &error);
    if (!machine && error.code != GP_ERROR_MEMORY && error.code != GP_ERROR_SYSTEM)
        fail_msg("%s", error.message);
    gp_machine_destroy(machine);
    return machine;
}

static void loading_survives_failed_allocations(void **)
{
    assert_true(fail_each_allocation(load_and_destroy, nullptr) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_has_a_number_on_some_target),
        cmocka_unit_test(constants_survive_the_round_trip),
        cmocka_unit_test(fork_and_exec_are_refused_unless_allowed),
        cmocka_unit_test(a_machine_keeps_its_state_to_itself),
        cmocka_unit_test(loading_survives_failed_allocations),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
