/* Short scenes, chosen by the first argument, for tests that look at a guest from outside. */
#include "check.h"

#include <dirent.h>
#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/time.h>

#define SPINNER(name)                                                                              \
    __attribute__((noinline)) void name(long rounds)                                               \
    {                                                                                              \
        for (volatile long i = 0; i < rounds; i++)                                                 \
            continue;                                                                              \
        __asm__ volatile("" ::"r"(#name)); /* or the linker would merge them */                    \
    }

SPINNER(in_parent)
SPINNER(in_child)
SPINNER(after_exec)
SPINNER(in_thread)

static char **arguments;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static int counters[5000];
static volatile uint32_t history;

static long number(void)
{
    return strtol(arguments[2], NULL, 10);
}

static void *race(void *name)
{
    prctl(PR_SET_NAME, name);
    for (int i = 0; i < 100; i++) {
        in_thread(500 + history % 500);
        pthread_mutex_lock(&lock);
        history = history * 31 + *(char *)name + (uint32_t)nanoseconds(CLOCK_MONOTONIC);
        pthread_mutex_unlock(&lock);
        if (i % 30 == 0)
            nap(1);
    }
    return NULL;
}

static void tick(int signal)
{
    history += signal;
}

/* Everything that would differ from run to run. */
static void chance(void)
{
    uint32_t bits[3];
    CHECK(getrandom(bits, 4, 0) == 4 && read(open("/dev/urandom", O_RDONLY), bits + 1, 4) == 4);
    memcpy(bits + 2, (void *)getauxval(AT_RANDOM), 4);
    history = bits[0] ^ bits[1] ^ bits[2];
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 700}, {0, 700}}, NULL);
    pthread_t threads[] = {start(race, "hare"), start(race, "tortoise"), start(race, "snail")};
    for (int i = 0; i < 3; i++)
        finish(threads[i]);
    printf("%u %d %lld %ld %p\n", history, getpid(), (long long)nanoseconds(CLOCK_REALTIME),
           (long)clock(), (void *)bits);
}

static void long_sleep(void)
{
    time_t before = time(NULL);
    sleep(86400);
    printf("%ld\n", (long)(time(NULL) - before));
}

/* Each thread waits on a counter of its own, and passes a token to the one before it. */
static void *meet(void *argument)
{
    long index = (long)argument;
    eventfd_t token;
    pthread_barrier_wait(&barrier);
    CHECK(eventfd_read(counters[index + 1], &token) == 0 &&
          eventfd_write(counters[index], token + 1) == 0);
    return argument;
}

static void many_threads(void)
{
    long count = number();
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_barrier_init(&barrier, NULL, count + 1);
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
          setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0);
    for (long i = 0; i <= count; i++)
        CHECK((counters[i] = eventfd(0, 0)) >= 0);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &small, meet, (void *)i) == 0);
    pthread_barrier_wait(&barrier);
    eventfd_t token;
    CHECK(eventfd_write(counters[count], 1) == 0 && eventfd_read(counters[0], &token) == 0 &&
          token == (eventfd_t)count + 1);
    for (long i = 0; i < count; i++)
        CHECK(finish(threads[i]) == (void *)i);
    free(threads);
}

static void many_mappings(void)
{
    long count = number();
    long **pages = calloc(count, sizeof *pages);
    for (long i = 0; i < count; i++) {
        pages[i] = (long *)map_pages(1, PROT_READ | PROT_WRITE, MAP_PRIVATE);
        *pages[i] = i;
        CHECK(i % 2 || mprotect(pages[i], PAGE, PROT_READ) == 0);
    }
    for (long i = 0; i < count; i++)
        CHECK(*pages[i] == i && munmap(pages[i], PAGE) == 0);
    free(pages);
}

static void family(void)
{
    enum { TO_GUEST, TO_HOST, KILLED, CHILDREN };
    pid_t children[CHILDREN];
    in_parent(100000);
    for (int i = 0; i < CHILDREN; i++) {
        if ((children[i] = fork()))
            continue;
        in_child(100000);
        if (i == TO_HOST)
            execl("/bin/sh", "sh", "-c", "exit 0", NULL);
        if (i == TO_GUEST)
            execl(arguments[0], arguments[0], "successor", NULL);
        for (raise(SIGSTOP);;)
            pause();
    }
    CHECK(status_of(children[TO_GUEST]) == 0 && status_of(children[TO_HOST]) == 0);
    CHECK(waitpid(children[KILLED], NULL, WUNTRACED) > 0 && kill(children[KILLED], SIGKILL) == 0);
    CHECK(status_of(children[KILLED]) == SIGKILL);
    printf("%d %d %d\n", children[TO_GUEST], children[TO_HOST], children[KILLED]);
}

static void successor(void)
{
    after_exec(100000);
}

static void libraries(void)
{
    for (char **path = arguments + 2; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        CHECK(library);
        void (*enter)(void) = (void (*)(void))dlsym(library, "enter");
        enter();
        printf("%p\n", (void *)enter);
        CHECK(dlclose(library) == 0);
    }
}

static void unknown_calls(void)
{
    for (int i = 0; i < 3; i++) {
        FAILS(syscall(SYS_io_uring_setup, 0, NULL), ENOSYS);
        FAILS(syscall(SYS_io_uring_setup + 500), ENOSYS);
    }
    finish(start(race, "fallback"));
}

/* Hot code sets the translator's thread to work, and the forks meet it at every stage of that. */
static void many_forks(void)
{
    char text[64];
    for (int i = 0; i < 700; i++)
        snprintf(text, sizeof text, "%d %f", i, i * 1.5);
    for (int i = 0; i < 30; i++) {
        in_parent(8000);
        if (!fork())
            _exit((int)strtod("7.5", NULL));
    }
    for (int status; wait(&status) > 0;)
        CHECK(status == W_EXITCODE(7, 0));
}

static void leave(int signal)
{
    _exit(signal == SIGUSR1 ? 42 : 1);
}

static void ready_then(void)
{
    signal(SIGINT, SIG_DFL); /* a shell ignores these for a job in the background */
    signal(SIGQUIT, SIG_DFL);
    signal(SIGUSR1, leave);
    in_parent(100000);
    CHECK(write(1, "ready\n", 6) == 6);
    if (strcmp(arguments[2], "read") == 0)
        getchar();
    for (;;)
        CHECK(strcmp(arguments[2], "write") != 0 || write(1, "y\n", 2) == 2);
}

/* What guestprof has for itself must be out of reach, by any road. */
static void isolation(void)
{
    char path[100];
    CHECK(symlink("/proc/thread-self", "link") == 0 && chdir("/proc/self/net") == 0);
    FAILS(open("../mem", O_RDONLY), EACCES);
    FAILS(openat(open("/proc/self", O_PATH), "map_files", O_RDONLY), EACCES);
    FAILS(open("/proc/self/root/proc/self/./mem", O_RDONLY), EACCES);
    snprintf(path, sizeof path, "%s/link/mem", arguments[2]);
    FAILS(open(path, O_RDONLY), EACCES);

    CHECK(syscall(SYS_close_range, 3, ~0U, 0) == 0 && chdir("/dev/fd") == 0);
    for (int i = 3; i < 64; i++) {
        snprintf(path, sizeof path, "%d", i);
        FAILS(access(path, F_OK), ENOENT);
        FAILS(write(i, "", 1), EBADF);
        FAILS(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, i, 0), EBADF);
    }
    DIR *listing = opendir(".");
    for (const struct dirent *entry; (entry = readdir(listing));)
        printf("%s ", entry->d_name);
    pid_t child = fork();
    if (!child) {
        snprintf(path, sizeof path, "/proc/%d/mem", getppid());
        FAILS(open(path, O_RDONLY), EACCES);
        snprintf(path, sizeof path, "/proc/%d/fd/3", getppid());
        FAILS(open(path, O_RDONLY), EACCES);
        _exit(0);
    }
    CHECK(status_of(child) == 0);
}

int main(int argc, char **argv)
{
#define SCENE(name)                                                                                \
    {                                                                                              \
        #name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(chance),     SCENE(long_sleep), SCENE(many_threads), SCENE(many_mappings),
                  SCENE(family),     SCENE(successor),  SCENE(libraries),    SCENE(unknown_calls),
                  SCENE(ready_then), SCENE(isolation),  SCENE(many_forks)};
    arguments = argv;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
