#include "check.h"

#include <grp.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>

static char text[PAGE];
static volatile sig_atomic_t deaths;
static volatile int exec_failure;

static void count_death(int signal, siginfo_t *info, void *context)
{
    (void)context;
    deaths += signal == SIGCHLD && info->si_code == CLD_EXITED && info->si_status == 7;
}

static void children_report_how_they_end(void)
{
    int status;
    pid_t parent = getpid(), child;
    catch(SIGCHLD, count_death, SA_RESTART);
    if (!(child = fork()))
        _exit(getppid() == parent && getpid() != parent ? 7 : 1);
    while (!deaths)
        continue;
    CHECK(status_of(child) == exited(7));
    FAILS(wait(NULL), ECHILD);

    if (!(child = fork()))
        for (;;)
            pause();
    CHECK(waitpid(child, &status, WNOHANG) == 0 && kill(child, SIGSTOP) == 0);
    CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status) &&
          WSTOPSIG(status) == SIGSTOP);
    CHECK(kill(child, SIGCONT) == 0 && kill(child, SIGUSR1) == 0);
    siginfo_t info;
    CHECK(waitid(P_PID, child, &info, WEXITED | WNOWAIT) == 0 && info.si_code == CLD_KILLED &&
          info.si_status == SIGUSR1);
    CHECK(WTERMSIG(status_of(child)) == SIGUSR1);

    if (!(child = fork()))
        for (;;)
            pause();
    int handle = (int)syscall(SYS_pidfd_open, child, 0);
    CHECK(syscall(SYS_pidfd_send_signal, handle, SIGTERM, NULL, 0) == 0);
    CHECK(waitid(P_PIDFD, handle, &info, WEXITED) == 0 && info.si_pid == child &&
          close(handle) == 0);

    signal(SIGCHLD, SIG_IGN);
    if (!fork())
        _exit(0);
    FAILS(wait(NULL), ECHILD);
    signal(SIGCHLD, SIG_DFL);
}

static void only_shared_memory_is_shared(void)
{
    sem_t *semaphores = (sem_t *)map_pages(1, PROT_READ | PROT_WRITE, MAP_SHARED);
    CHECK(sem_init(&semaphores[0], 1, 0) == 0 && sem_init(&semaphores[1], 1, 0) == 0);
    pid_t child = fork();
    for (int i = 0; i < 5; i++)
        CHECK(sem_post(&semaphores[!child]) == 0 && sem_wait(&semaphores[!!child]) == 0);
    if (!child)
        _exit(text[0] = 1);
    CHECK(status_of(child) == exited(1) && text[0] == 0);
}

static void system_v_objects_are_shared(void)
{
    struct shmid_ds segment;
    struct semid_ds set;
    struct msqid_ds queue;
    struct {
        long type;
        char text[4];
    } message = {7, "abc"};
    int memory = shmget(IPC_PRIVATE, 5000, 0600), semaphores = semget(IPC_PRIVATE, 2, 0600);
    int messages = msgget(IPC_PRIVATE, 0600);
    char *shared = shmat(memory, NULL, 0);
    CHECK(shmctl(memory, IPC_STAT, &segment) == 0 && shmctl(memory, IPC_RMID, NULL) == 0);
    CHECK(segment.shm_segsz == 5000 && segment.shm_nattch == 1 && segment.shm_cpid == getpid());
    CHECK(semctl(semaphores, 0, SETALL, (unsigned short[]){300, 0}) == 0);
    pid_t child = fork();
    if (!child) {
        shared[PAGE] = 1;
        _exit(msgsnd(messages, &message, 4, 0) || semop(semaphores, &(struct sembuf){1, 1, 0}, 1));
    }
    CHECK(semop(semaphores, &(struct sembuf){1, -1, 0}, 1) == 0 && shared[PAGE] == 1);
    CHECK(shmdt(shared) == 0 && semctl(semaphores, 0, GETVAL) == 300);
    CHECK(semctl(semaphores, 0, IPC_STAT, &set) == 0 && set.sem_nsems == 2 &&
          (set.sem_perm.mode & 0777) == 0600);
    CHECK(msgctl(messages, IPC_STAT, &queue) == 0 && queue.msg_qnum == 1 &&
          queue.msg_lspid == child);
    CHECK(status_of(child) == 0);
    message.type = 0;
    CHECK(msgrcv(messages, &message, 4, 7, 0) == 4 && message.type == 7);
    CHECK(semctl(semaphores, 0, IPC_RMID) == 0 && msgctl(messages, IPC_RMID, NULL) == 0);
}

static void failed_execs_are_reported(void)
{
    pid_t child;
    char *arguments[] = {"name", NULL};
    CHECK(posix_spawn(&child, "missing", NULL, NULL, arguments, environ) == ENOENT);
    write_file("text", "no program", 0644);
    FAILS(execv("text", arguments), EACCES);
    CHECK(chmod("text", 0755) == 0);
    FAILS(execv("text", arguments), ENOEXEC);
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)
    if (!(child = vfork())) {
        execv(".", arguments);
        exec_failure = errno;
        _exit(3);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)
    CHECK(status_of(child) == exited(3));
#ifdef __GLIBC__ /* on some targets musl's vfork is a fork */
    CHECK(exec_failure == EACCES);
#endif
}

static void a_child_sets_its_groups(void)
{
    pid_t child = fork();
    if (!child) {
        gid_t groups[3] = {0};
        int result = setgroups(2, (gid_t[]){1, 258});
        dprintf(STDOUT_FILENO, "setgroups: %d\n", result); /* as the host allows */
        CHECK(result || (getgroups(3, groups) == 2 && groups[0] == 1 && groups[1] == 258));
        _exit(0);
    }
    CHECK(status_of(child) == 0);
}

static void expect_output(const char *path, char *const *arguments, const char *expected)
{
    posix_spawn_file_actions_t actions;
    pid_t child;
    int ends[2];
    size_t length = 0;
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], 1);
    CHECK(posix_spawn(&child, path, &actions, NULL, arguments, (char *[]){"WORD=given", NULL}) ==
          0);
    close(ends[1]);
    for (ssize_t size; (size = read(ends[0], text + length, sizeof text - 1 - length)) > 0;)
        length += size;
    text[length] = '\0';
    CHECK(strcmp(text, expected) == 0 && status_of(child) == 0 && close(ends[0]) == 0);
}

static int describe_inheritance(char **argv)
{
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    printf("%s %s %d %d %d %d", argv[argv[2] ? 2 : 0], getenv("WORD"), fcntl(8, F_GETFD),
           fcntl(9, F_GETFD), signal(SIGHUP, SIG_DFL) == SIG_IGN, sigismember(&blocked, SIGUSR2));
    return 0;
}

static void programs_and_scripts_are_run(void)
{
    CHECK(mkdir("inner", 0700) == 0 && chdir("inner") == 0);
    write_file("data", "data\n", 0600);
    int data = open("data", O_RDONLY);
    CHECK(dup2(data, 8) == 8 && dup3(data, 9, O_CLOEXEC) == 9);
    signal(SIGHUP, SIG_IGN);
    mask(SIG_BLOCK, SIGUSR2);
    umask(027);
    expect_output("/proc/self/exe", (char *[]){"again", "describe", NULL}, "again given 0 -1 1 1");

    write_file("by-guest", "#! /proc/self/exe  describe \n", 0700);
    expect_output("by-guest", (char *[]){"ignored", NULL}, "by-guest given 0 -1 1 1");
    write_file("by-host", "#!/bin/sh\nkill -HUP $$; echo $1 $WORD; umask; cat data - <&8\n", 0700);
    expect_output("./by-host", (char *[]){"ignored", "first", NULL},
                  "first given\n0027\ndata\ndata\n");
    CHECK(system("exit 5") == exited(5));
}

static void *replace_process(void *unused)
{
    execl("/bin/sh", "sh", "-c", "echo became a shell", NULL);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return describe_inheritance(argv);
    RUN(children_report_how_they_end);
    RUN(only_shared_memory_is_shared);
    RUN(system_v_objects_are_shared);
    RUN(failed_execs_are_reported);
    RUN(a_child_sets_its_groups);
    RUN(programs_and_scripts_are_run);
    finish(start(replace_process, NULL));
    return 1;
}
