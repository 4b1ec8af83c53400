#include "emu/aot/compiler.h"

#include "base/error.h"
#include "base/thread.h"
#include "base/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char script[] = "SECTIONS { .image 0 : { KEEP(*(.header)) *(.text .text.*) *(.aside)"
                             " *(.rodata .rodata.*) . = ALIGN(8); runs = .; KEEP(*(.runs))"
                             " fixups = .; KEEP(*(.fixups)) } .bss ALIGN(4096) : { *(.bss .bss.*) }"
                             " end = .; /DISCARD/ : { *(*) } }\n";

static const char *const command[] = {
    "gcc", "unit.c", "-o", "unit", "-pipe", "-w", "-O1", "-march=x86-64-v3", "-fwrapv",
    "-fno-strict-aliasing", "-fno-math-errno", "-ffp-contract=off",
    /* The parts of -O2 that pay. The rest only costs compile time. */
    "-foptimize-sibling-calls", "-freorder-blocks-algorithm=stc", "-fexpensive-optimizations",
    "-fpeephole2", "-falign-functions", "-falign-loops", "-falign-jumps",
    /* These find nothing here, or only more values than the pins leave registers for. */
    "-ftrack-macro-expansion=0", "-fno-tree-pta", "-fno-tree-loop-im", "-fno-move-loop-invariants",
    "-fno-ivopts",
    /* No register is ever wider than 128 bits. */
    "-mno-vzeroupper",
    /* The registers of abi.h. Functions call out from assembly. */
    "-ffixed-r14", "-ffixed-r15", "-mno-red-zone",
    /* Declaring these is not enough: gcc takes them for itself on a path that never returns. */
    "-ffixed-rbx", "-ffixed-r13",
    /* The stack that they run on has room for frames of this size. */
    "-Werror=frame-larger-than=2048",
    /* A flat image, with nothing from the C library or the distribution's defaults. */
    "-fpie", "-fno-stack-protector", "-fno-stack-clash-protection", "-fcf-protection=none",
    "-fno-asynchronous-unwind-tables", "-nostdlib", "-static",
    "-Wl,-T,unit.ld,--oformat=binary,--build-id=none", nullptr};

bool gp_aot_host_is_fit(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("fma") && __builtin_cpu_supports("aes") &&
           __builtin_cpu_supports("pclmul");
}

static int spawn(const char *folder, pid_t *process)
{
    char *search_path = getenv("PATH");
    char path[PATH_MAX], temporary[] = "TMPDIR=.";
    snprintf(path, sizeof path, "PATH=%s", search_path ? search_path : "/usr/bin:/bin");
    char *environment[] = {path, temporary, nullptr};

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addchdir_np(&files, folder);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);

    /* In a group of its own, the terminal's signals miss it and one kill reaches all its stages. */
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

    int cause =
        posix_spawnp(process, command[0], &files, &attributes, (char *const *)command, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

struct launch {
    const char *folder;
    pid_t process;
    int cause;
};

static void *launch_without_descriptors(void *context)
{
    struct launch *launch = context;
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE);
    launch->cause = spawn(launch->folder, &launch->process);
    return nullptr;
}

/* From a thread that has given up our descriptors, or the child would for a moment hold open what
 * the guest has just closed. */
static int start(const char *folder, pid_t *process)
{
    struct launch launch = {.folder = folder, .cause = EAGAIN};
    pthread_t thread;
    if (gp_thread_start(&thread, "gp-launch", launch_without_descriptors, &launch, nullptr))
        pthread_join(thread, nullptr);
    *process = launch.process;
    return launch.cause;
}

void gp_aot_compiler_take_turn(struct gp_aot_compiler *compiler)
{
    TEMP_FAILURE_RETRY(sem_wait(&compiler->turn));
}

void gp_aot_compiler_end_turn(struct gp_aot_compiler *compiler)
{
    sem_post(&compiler->turn);
}

static bool run(struct gp_aot_compiler *compiler, const char *folder, gp_error *error)
{
    pid_t process = 0;
    int cause = compiler->cancelled ? ECANCELED : start(folder, &process);
    if (cause)
        return gp_fail(error, cause == ENOENT ? GP_ERROR_NOT_FOUND : GP_ERROR_SYSTEM,
                       "cannot run %s, which translation needs: %s", command[0], strerror(cause));

    /* It stays a zombie until nobody would kill it any more, so that its id is not given out. */
    siginfo_t end = {};
    compiler->running = process;
    gp_aot_compiler_end_turn(compiler);
    TEMP_FAILURE_RETRY(waitid(P_PID, process, &end, WEXITED | WNOWAIT));
    gp_aot_compiler_take_turn(compiler);
    compiler->running = 0;
    waitpid(process, nullptr, 0);
    if (!compiler->cancelled && end.si_code == CLD_EXITED && end.si_status == 0)
        return true;

    size_t size = 0;
    char *log = gp_read_whole_file(folder, "log", &size);
    const char *complaint = log ? strcasestr(log, "error") : nullptr;
    complaint = complaint ? complaint : log ? log : "";
    gp_fail(error, GP_ERROR_SYSTEM, "%s failed on translated code: %.*s", command[0],
            (int)strcspn(complaint, "\n"), complaint);
    free(log);
    return false;
}

void *gp_aot_compile(struct gp_aot_compiler *compiler, const char *folder, const char *source,
                     size_t source_size, size_t *image_size, gp_error *error)
{
    void *image = nullptr;
    bool written = gp_write_whole_file(folder, "unit.c", source, source_size) &&
                   gp_write_whole_file(folder, "unit.ld", script, strlen(script));
    if (written && !run(compiler, folder, error))
        return nullptr;
    if (!written || !(image = gp_read_whole_file(folder, "unit", image_size)))
        gp_fail(error, GP_ERROR_SYSTEM, "cannot translate in %s: %s", folder, strerror(errno));
    return image;
}

void gp_aot_compiler_cancel(struct gp_aot_compiler *compiler)
{
    compiler->cancelled = true;
    gp_aot_compiler_take_turn(compiler);
    if (compiler->running)
        kill(-compiler->running, SIGKILL);
    gp_aot_compiler_end_turn(compiler);
}
