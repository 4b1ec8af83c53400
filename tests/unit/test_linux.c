/* The Linux layer as an embedding program sees it. Calls are made by setting a guest's registers.
 */
#include "base/bytes.h"
#include "base/random.h"
#include "emu/linux/syscall.h"
#include "tests/unit/allocations.h"
#include "tests/unit/unit.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BASE = 0x400000, DATA = BASE + GP_PAGE_SIZE, SIZE = 4 * GP_PAGE_SIZE, LAST_CALL = 500 };

/* A program of one writable segment, whose code is never run. */
static int make_program(const struct gp_arch *arch)
{
    bool wide = arch->word_size == 8;
    unsigned word = arch->word_size, header_size = wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
    const uint64_t fields[][2] = {{2, ET_EXEC},
                                  {2, arch->elf_machine},
                                  {4, EV_CURRENT},
                                  {word, BASE},
                                  {word, header_size},
                                  {word, 0},
                                  {4, arch->elf_machine == EM_ARM ? EF_ARM_EABI_VER5 : 0},
                                  {2, header_size},
                                  {2, wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)},
                                  {2, 1},
                                  {6, 0},
                                  {4, PT_LOAD},
                                  {wide ? 4 : 0, PF_R | PF_W},
                                  {word, 0},
                                  {word, BASE},
                                  {word, BASE},
                                  {word, header_size},
                                  {word, SIZE},
                                  {wide ? 0 : 4, PF_R | PF_W},
                                  {word, GP_PAGE_SIZE}};
    uint8_t bytes[256] = {ELFMAG0,
                          'E',
                          'L',
                          'F',
                          wide ? ELFCLASS64 : ELFCLASS32,
                          arch->big_endian ? ELFDATA2MSB : ELFDATA2LSB,
                          EV_CURRENT};
    for (size_t i = 0, offset = EI_NIDENT; i < GP_COUNT(fields); offset += fields[i++][0])
        if (fields[i][0])
            gp_put_integer(bytes + offset, fields[i][0], arch->big_endian, fields[i][1]);
    int file = memfd_create("program", MFD_CLOEXEC);
    assert_int_equal(write(file, bytes, sizeof bytes), sizeof bytes);
    return file;
}

static gp_machine *try_to_load(const struct gp_arch *arch, gp_program program, gp_error *error)
{
    char path[GP_DESCRIPTOR_LINK_SIZE];
    int file = make_program(arch);
    gp_machine *machine = gp_machine_create(
        &(gp_machine_options){.engine = GP_ENGINE_UNICORN, .deterministic = true}, error);
    program.path = gp_descriptor_link(file, path);
    if (machine && !gp_machine_load_program(machine, &program, error)) {
        gp_machine_destroy(machine);
        machine = NULL;
    }
    close(file);
    return machine;
}

static gp_machine *load(const struct gp_arch *arch, gp_program program)
{
    gp_error error;
    gp_machine *machine = try_to_load(arch, program, &error);
    if (!machine)
        fail_msg("%s", error.message);
    return machine;
}

/* 0 if the target has no such call. */
static uint32_t number_of(const struct gp_arch *arch, const char *name)
{
    char found[32];
    for (uint32_t number = arch->linux_abi->call_base;
         number < arch->linux_abi->call_base + LAST_CALL; number++)
        if (gp_call_name(arch, number, found, sizeof found) && strcmp(found, name) == 0)
            return number;
    return 0;
}

#define CALL(machine, name, ...)                                                                   \
    call(machine, number_of((machine)->arch, name), (const uint64_t[6]){__VA_ARGS__})

static int64_t call(gp_machine *machine, uint32_t number, const uint64_t arguments[6])
{
    const struct gp_arch *arch = machine->arch;
    const struct gp_linux_abi *abi = arch->linux_abi;
    struct gp_process *process = gp_process_of(machine);
    uint64_t stack = gp_engine_register(machine->engine, arch->sp) + abi->stack_arguments;
    gp_engine_set_register(machine->engine, abi->number_register, number);
    for (unsigned i = 0; i < 6; i++) {
        uint64_t word = gp_bits(arguments[i], 0, 8 * arch->word_size);
        if (i < abi->argument_count)
            gp_engine_set_register(machine->engine, abi->arguments[i], word);
        else
            gp_memory_put(machine->memory, stack + 4 * (i - abi->argument_count), 4, word);
    }
    process->ended = false; /* as a timer that an earlier call set may have made it */
    bool paused = gp_machine_pause(machine);
    gp_syscall_enter(process);
    gp_machine_resume(machine, paused);
    gp_task_wake(process, process->scheduler.current);
    process->scheduler.current->wait.again = false;
    return (int64_t)gp_engine_register(machine->engine, abi->result_register);
}

static uint64_t text(gp_machine *machine, const char *string)
{
    assert_true(gp_memory_write(machine->memory, DATA, string, strlen(string) + 1));
    return DATA;
}

static void every_row_has_a_number_on_some_target(void **state)
{
    (void)state;
    for (size_t i = 0; gp_syscall_families[i]; i++) {
        for (const struct gp_syscall_row *row = gp_syscall_families[i]; row->name; row++) {
            bool found = strcmp(row->name, "get_tls") == 0; /* far beyond LAST_CALL */
            for (const struct gp_arch *const *arch = gp_arches; *arch && !found; arch++)
                found = number_of(*arch, row->name);
            if (!found)
                fail_msg("no target has %s", row->name);
        }
    }
}

static void constants_survive_the_round_trip(void **state)
{
    (void)state;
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

static void fork_and_exec_are_refused_unless_allowed(void **state)
{
    (void)state;
    gp_machine *machine = load(gp_arch_by_name("arm64"), (gp_program){0});
    assert_int_equal(CALL(machine, "clone", SIGCHLD), -EPERM);
    assert_int_equal(CALL(machine, "execve", text(machine, "/bin/sh")), -EPERM);
    gp_machine_destroy(machine);

    gp_outcome outcome;
    machine = load(gp_arch_by_name("arm64"), (gp_program){.allow_exec = true});
    CALL(machine, "execve", text(machine, "/bin/sh"));
    assert_true(gp_machine_run(machine, &outcome, NULL));
    assert_int_equal(outcome.end, GP_END_EXEC);
    gp_machine_destroy(machine);
}

static void a_machine_keeps_its_state_to_itself(void **state)
{
    (void)state;
    int ends[2];
    char before[PATH_MAX], after[PATH_MAX];
    assert_non_null(getcwd(before, sizeof before));
    assert_int_equal(pipe(ends), 0);
    mode_t mask = umask(022);
    gp_machine *first = load(gp_arch_by_name("arm64"),
                             (gp_program){.standard_descriptors = (int[]){ends[0], ends[1], -1}});
    gp_machine *second = load(gp_arch_by_name("arm64"), (gp_program){0});

    assert_int_equal(CALL(first, "chdir", text(first, "/")), 0);
    assert_int_equal(CALL(first, "umask", 077), 022);
    assert_int_equal(CALL(first, "write", 1, text(first, "word"), 5), 5);
    assert_int_equal(CALL(first, "close", 1), 0);
    assert_int_equal(CALL(first, "close", 2), -EBADF);
    assert_int_equal(CALL(second, "write", ends[1], DATA, 1), -EBADF);
    assert_int_equal(CALL(second, "getcwd", DATA, PATH_MAX), strlen(before) + 1);
    assert_int_equal(read(ends[0], after, sizeof after), 5);
    assert_string_equal(after, "word");
    assert_string_equal(getcwd(after, sizeof after), before);
    assert_int_equal(umask(mask), 022);

    gp_outcome outcome;
    assert_true(gp_machine_signal(first, SIGTERM, NULL));
    assert_true(gp_machine_run(first, &outcome, NULL));
    assert_int_equal(outcome.end, GP_END_KILLED);
    assert_int_equal(outcome.signal, SIGTERM);
    gp_machine_destroy(first);
    gp_machine_destroy(second);
    assert_int_equal(close(ends[0]) | close(ends[1]), 0);
}

static uint64_t awkward_word(uint64_t *seed)
{
    static const int64_t edges[] = {0,         0,
                                    1,         2,
                                    8,         16,
                                    -1,        -GP_PAGE_SIZE,
                                    INT32_MAX, INT32_MIN,
                                    INT64_MAX, INT64_MIN,
                                    DATA,      BASE + SIZE - 3};
    uint64_t choice = gp_random(seed), value = choice >> 8;
    return choice % 4 == 0   ? value % 12
           : choice % 4 == 1 ? DATA + value % GP_PAGE_SIZE / 4 * 4
                             : (uint64_t)edges[value % GP_COUNT(edges)];
}

/* Only calls that cannot reach beyond the machine and the socket pair that it is given. */
static void awkward_arguments_do_no_harm(void **state)
{
    static const char *const names[] = {"readv",           "writev",          "read",
                                        "write",           "pread64",         "lseek",
                                        "recvmsg",         "recvfrom",        "recvmmsg",
                                        "getsockopt",      "getsockname",     "ppoll",
                                        "pselect6",        "epoll_pwait",     "fstatfs",
                                        "getdents64",      "getcwd",          "rt_sigaction",
                                        "rt_sigprocmask",  "rt_sigtimedwait", "sigaltstack",
                                        "signalfd4",       "futex",           "timer_create",
                                        "timer_settime",   "timer_delete",    "setitimer",
                                        "clock_gettime",   "clock_nanosleep", "getrandom",
                                        "mincore",         "msync",           "brk",
                                        "getgroups",       "getrusage",       "sched_getaffinity",
                                        "sysinfo",         "waitid",          "get_robust_list",
                                        "set_thread_area", "capget"};
    (void)state;
    uint64_t seed = 1;
    for (const struct gp_arch *const *arch = gp_arches; *arch; arch++) {
        int ends[2];
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
        gp_machine *machine =
            load(*arch, (gp_program){.standard_descriptors = (int[]){ends[0], ends[1], -1}});
        for (size_t i = 0; i < GP_COUNT(names); i++) {
            uint32_t number = number_of(*arch, names[i]);
            for (int round = 0; number && round < 300; round++) {
                uint64_t arguments[6];
                for (size_t j = 0; j < GP_COUNT(arguments); j++)
                    arguments[j] = awkward_word(&seed);
                for (int j = 0; j < 16; j++)
                    gp_memory_put(machine->memory, DATA + gp_random(&seed) % GP_PAGE_SIZE / 4 * 4,
                                  (*arch)->word_size, awkward_word(&seed));
                call(machine, number, arguments);
            }
        }
        assert_int_equal(CALL(machine, "getpid", 0), 1000);
        assert_int_equal(machine->failure.code, GP_ERROR_NONE);
        gp_machine_destroy(machine);
        assert_int_equal(close(ends[0]) | close(ends[1]), 0);
    }
}

static bool load_and_destroy(void *context)
{
    gp_error error = {0};
    (void)context;
    gp_machine *machine = try_to_load(gp_arch_by_name("arm"),
                                      (gp_program){.environment = (char *[]){"A=b", NULL}}, &error);
    if (!machine && error.code != GP_ERROR_MEMORY && error.code != GP_ERROR_SYSTEM)
        fail_msg("%s", error.message);
    gp_machine_destroy(machine);
    return machine;
}

static void loading_survives_failed_allocations(void **state)
{
    (void)state;
    assert_true(fail_each_allocation(load_and_destroy, NULL) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_has_a_number_on_some_target),
        cmocka_unit_test(constants_survive_the_round_trip),
        cmocka_unit_test(fork_and_exec_are_refused_unless_allowed),
        cmocka_unit_test(a_machine_keeps_its_state_to_itself),
        cmocka_unit_test(awkward_arguments_do_no_harm),
        cmocka_unit_test(loading_survives_failed_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
