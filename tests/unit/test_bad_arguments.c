/* System calls with awkward arguments, at random, as an unprivileged user in a scratch folder. */
#include "base/bytes.h"
#include "base/random.h"
#include "emu/host_fault.h"
#include "tests/unit/differential.h"
#include "tests/unit/linux_rig.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t awkward_word(uint64_t *seed)
{
    static const int64_t edges[] = {0,          0,
                                    1,          2,
                                    8,          16,
                                    -1,         -GP_PAGE_SIZE,
                                    INT32_MAX,  INT32_MIN,
                                    INT64_MAX,  INT64_MIN,
                                    LINUX_DATA, LINUX_BASE + LINUX_SIZE - 3};
    uint64_t choice = gp_random(seed), value = choice >> 8;
    return choice % 4 == 0   ? value % 12
           : choice % 4 == 1 ? LINUX_DATA + value % GP_PAGE_SIZE / 4 * 4
                             : (uint64_t)edges[value % GP_COUNT(edges)];
}

/* Only calls that cannot reach beyond the machine and the socket pair that it is given. */
static void other_calls_do_no_harm(void **)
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
    uint64_t seed = 1;
    for (const struct gp_arch *const *arch = gp_arches; *arch; arch++) {
        int ends[2];
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
        gp_machine *machine =
            linux_load(*arch, (gp_program){.standard_descriptors = (int[]){ends[0], ends[1], -1}});
        for (size_t i = 0; i < GP_COUNT(names); i++) {
            uint32_t number = linux_number_of(*arch, names[i]);
            for (int round = 0; number && round < 300; round++) {
                uint64_t arguments[6];
                for (size_t j = 0; j < GP_COUNT(arguments); j++)
                    arguments[j] = awkward_word(&seed);
                for (int j = 0; j < 16; j++)
                    gp_memory_put(machine->memory,
                                  LINUX_DATA + gp_random(&seed) % GP_PAGE_SIZE / 4 * 4,
                                  (*arch)->word_size, awkward_word(&seed));
                linux_call(machine, number, arguments);
            }
        }
        assert_int_equal(LINUX_CALL(machine, "getpid", 0), 1000);
        assert_int_equal(machine->failure.code, GP_ERROR_NONE);
        gp_machine_destroy(machine);
        assert_int_equal(close(ends[0]) | close(ends[1]), 0);
    }
}

/* ---- Memory and file calls ---- */

enum { MACHINES = 4, CALLS_PER_MACHINE = 2500, DESCRIPTORS = 10, ARENA_PAGES = 12 };
enum { LARGEST_FILE = 1 << 20 };

struct storm {
    gp_machine *machine;
    struct gp_process *process;
    uint64_t seed;
    GP_ARRAY(struct choice {
        const struct gp_syscall_row *row;
        uint32_t number;
    })
    choices;
    size_t calls, successes, faults;
};

static uint64_t pick(struct storm *storm, uint64_t count)
{
    return gp_random(&storm->seed) % count;
}

static void list_calls(struct storm *storm, const struct gp_arch *arch)
{
    const struct gp_syscall_row *families[] = {gp_memory_calls,    gp_io_calls,   gp_file_calls,
                                               gp_directory_calls, gp_stat_calls, gp_fcntl_calls,
                                               gp_descriptor_calls};
    for (size_t i = 0; i < GP_COUNT(families); i++) {
        for (const struct gp_syscall_row *row = families[i]; row->name; row++) {
            struct choice choice = {row, linux_number_of(arch, row->name)};
            bool concerns_others =
                strcmp(row->name, "sync") == 0 || strcmp(row->name, "syncfs") == 0;
            /* The memory calls are few, and it takes several of them to make an awkward layout. */
            unsigned weight =
                families[i] == gp_memory_calls && row->serve != gp_serve_constant ? 6 : 1;
            for (; choice.number && !concerns_others && weight; weight--)
                assert_true(gp_array_push(&storm->choices, choice));
        }
    }
}

static uint64_t pointer(struct storm *storm)
{
    uint64_t page = LINUX_BASE + pick(storm, ARENA_PAGES) * GP_PAGE_SIZE;
    const uint64_t pointers[] = {page, page, page, page - pick(storm, 32),
                                 storm->process->abi->top - pick(storm, 3) * GP_PAGE_SIZE};
    return pick(storm, 3) ? pointers[pick(storm, GP_COUNT(pointers))] : awkward_word(&storm->seed);
}

static uint64_t length(struct storm *storm)
{
    return pick(storm, 2) ? pick(storm, 5) * GP_PAGE_SIZE : awkward_word(&storm->seed);
}

static uint64_t name(struct storm *storm)
{
    static const char *const names[] = {"a", "b",      "a/b",        "b/",
                                        "",  "user.a", "perf-1.map", "jit-1.dump"};
    const char *text = names[pick(storm, GP_COUNT(names))];
    uint64_t address = pointer(storm);
    if (pick(storm, 4))
        gp_memory_write(storm->machine->memory, address, text, strlen(text) + 1);
    return address;
}

static uint64_t argument_for(struct storm *storm, char letter)
{
    static const int open_flags[] = {O_RDONLY, O_RDWR, O_RDWR | O_CREAT, O_WRONLY | O_TRUNC,
                                     O_PATH};
    static const int map_flags[] = {MAP_SHARED, MAP_PRIVATE, MAP_PRIVATE | MAP_ANONYMOUS};
    if (strchr("PLFTUs", letter))
        return name(storm);
    if (letter == 'o') /* so that the folder can be removed */
        return S_IRWXU;
    if (!pick(storm, 8))
        return awkward_word(&storm->seed);
    switch (letter) {
    case 'a':
        return pick(storm, 4) ? (uint64_t)AT_FDCWD : pick(storm, DESCRIPTORS);
    case 'O':
        return gp_to_guest(storm->process, GP_OPEN_FLAGS,
                           open_flags[pick(storm, GP_COUNT(open_flags))]);
    case 'M':
        return gp_to_guest(storm->process, GP_MAP_FLAGS,
                           map_flags[pick(storm, GP_COUNT(map_flags))] |
                               (pick(storm, 4) ? MAP_FIXED : 0));
    case 'x':
    case 'b':
        return pointer(storm);
    case 'z':
    case 'l':
        return length(storm);
    case 'f':
    case 'g':
    case 'q':
    case 'Q':
        return 0;
    default:
        return pick(storm, DESCRIPTORS);
    }
}

/* Their `x` is not always a pointer. */
static const char *signature_of(const struct gp_syscall_row *row)
{
    if (strncmp(row->name, "mmap", strlen("mmap")) == 0)
        return "xziMdq";
    return strcmp(row->name, "mprotect") == 0 ? "xzi" : row->signature;
}

/* Any word that the guest's memory turns into a path must stay within the scratch folder. */
static bool leads_outside(const struct storm *storm, uint64_t word)
{
    char text[PATH_MAX];
    uint64_t address = gp_bits(word, 0, 8 * storm->machine->arch->word_size);
    return gp_memory_read_string(storm->machine->memory, address, text, sizeof text) > 0 &&
           (*text == '/' || strstr(text, ".."));
}

static bool is_harmless(const struct storm *storm, const char *name, const uint64_t words[6])
{
    for (size_t i = 0; i < 6; i++)
        if (leads_outside(storm, words[i]))
            return false;
    if (strstr(name, "fcntl")) /* it would name a process to signal */
        return gp_to_host(storm->process, GP_FCNTL_COMMANDS, (int32_t)words[1]) != F_SETOWN;
    /* No limit on the size of files holds this back from filling the disk. */
    return strcmp(name, "fallocate") != 0 || !(words[1] & FALLOC_FL_KEEP_SIZE);
}

static void make_a_call(struct storm *storm)
{
    gp_machine *machine = storm->machine;
    const struct choice *choice = &storm->choices.items[pick(storm, storm->choices.count)];
    unsigned word_size = machine->arch->word_size;
    for (uint64_t at = pointer(storm), i = 0; i < 4; i++) /* iovecs, offsets, locks and times */
        gp_memory_put(machine->memory, at + i * word_size, word_size,
                      i % 2 ? length(storm) : pointer(storm));
    uint64_t words[6];
    const char *letter = signature_of(choice->row);
    for (size_t i = 0; i < GP_COUNT(words); i++)
        words[i] = argument_for(storm, *letter ? *letter++ : 'q');
    if (!is_harmless(storm, choice->row->name, words))
        return;
    int64_t result = gp_sign_extend(linux_call(machine, choice->number, words), 8 * word_size);
    unsigned flag = storm->process->abi->error_register;
    if (flag != GP_NO_REGISTER && gp_engine_register(machine->engine, flag))
        result = -result;
    storm->calls++;
    storm->successes += result >= 0;
    storm->faults += result == -EFAULT;
}

/* What the guest may read, the host can; and what it may not, translated code cannot. */
static void check_layout(const struct storm *storm)
{
    const struct gp_memory *memory = storm->machine->memory;
    for (uint64_t page = 0; page < ARENA_PAGES + 4; page++) {
        uint64_t address = LINUX_BASE + page * GP_PAGE_SIZE;
        assert_int_equal(gp_memory_at(memory, address, 1, GP_READ) != nullptr,
                         gp_host_can_read(gp_memory_base(memory) + address));
    }
    assert_int_equal(storm->machine->failure.code, GP_ERROR_NONE);
}

static void run_storm(struct storm *storm, const struct gp_arch *arch)
{
    char folder[] = "XXXXXX";
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    storm->machine = linux_load(arch, (gp_program){.standard_descriptors = (int[]){-1, -1, -1}});
    storm->process = gp_process_of(storm->machine);
    assert_int_equal(chdir(".."), 0);
    for (unsigned call = 1; call <= CALLS_PER_MACHINE; call++) {
        make_a_call(storm);
        if (call % 100 == 0)
            check_layout(storm);
    }
    gp_machine_destroy(storm->machine);
}

static size_t count_descriptors(void)
{
    size_t count = 0;
    DIR *listing = opendir("/proc/self/fd");
    assert_non_null(listing);
    while (readdir(listing)) // NOLINT(*NonNullParamChecker): a failed assertion does not return
        count++;
    closedir(listing);
    return count;
}

static void memory_and_file_calls_do_no_harm(void **)
{
    size_t descriptors = count_descriptors();
    for (const struct gp_arch *const *arch = gp_arches; *arch; arch++) {
        struct storm storm = {.seed = 1 + (arch - gp_arches)};
        list_calls(&storm, *arch);
        for (unsigned i = 0; i < MACHINES * differential_rounds(); i++)
            run_storm(&storm, *arch);
        print_message("%s: %zu calls, of which %zu succeeded and %zu gave EFAULT\n", (*arch)->name,
                      storm.calls, storm.successes, storm.faults);
        assert_true(storm.successes > storm.calls / 20 && storm.faults > storm.calls / 20);
        gp_array_free(&storm.choices);
    }
    assert_int_equal(count_descriptors(), descriptors);
}

/* ---- The scratch folder ---- */

static char scratch[] = P_tmpdir "/guestprof-test-XXXXXX";

static int enter_scratch_folder(void **)
{
    enum { NOBODY = 65534 };
    /* A change of user hides /proc/self/fd, unless the process is made dumpable again. */
    if (geteuid() == 0 &&
        (setgroups(0, nullptr) || setgid(NOBODY) || setuid(NOBODY) || prctl(PR_SET_DUMPABLE, 1)))
        return -1;
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    return setrlimit(RLIMIT_FSIZE, &(struct rlimit){LARGEST_FILE, LARGEST_FILE}) ||
           !mkdtemp(scratch) || chdir(scratch);
}

static int remove_scratch_folder(void **)
{
    return !remove_tree(scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_and_file_calls_do_no_harm),
        cmocka_unit_test(other_calls_do_no_harm),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
