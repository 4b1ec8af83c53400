#include "check.h"

#include <fenv.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/stat.h>

enum { WORKERS = 4, ROUNDS = 30000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static _Atomic uint64_t atomic_count;
static volatile long locked_count;
static __thread volatile long own_count;
static atomic_int flag;
static int channel[2];

static void *count(void *argument)
{
    int rounding = (intptr_t)argument % 2 ? FE_UPWARD : FE_TONEAREST;
    int settable = fesetround(rounding) == 0;
    double sum = 0;
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < ROUNDS; i++) {
        atomic_count += UINT64_C(0x100000001);
        own_count++;
        sum += 0.5;
        pthread_mutex_lock(&lock);
        locked_count++;
        pthread_mutex_unlock(&lock);
    }
    CHECK(own_count == ROUNDS && sum == ROUNDS / 2.0 && (!settable || fegetround() == rounding));
    return argument;
}

static void atomics_locks_and_tls(void)
{
    pthread_t threads[WORKERS];
    pthread_barrier_init(&barrier, NULL, WORKERS);
    for (intptr_t i = 0; i < WORKERS; i++)
        threads[i] = start(count, (void *)i);
    for (intptr_t i = 0; i < WORKERS; i++)
        CHECK(finish(threads[i]) == (void *)i);
    CHECK(locked_count == WORKERS * ROUNDS && own_count == 0);
    CHECK(atomic_count == WORKERS * ROUNDS * UINT64_C(0x100000001));
}

static void *read_then_raise_flag(void *unused)
{
    char byte;
    CHECK(read(channel[0], &byte, 1) == 1);
    nap(2);
    flag = 1;
    return unused;
}

static void blocking_and_spinning_stall_nobody(void)
{
    CHECK(pipe(channel) == 0);
    pthread_t thread = start(read_then_raise_flag, NULL);
    nap(2);
    CHECK(write(channel[1], "", 1) == 1);
    while (!flag)
        continue;
    finish(thread);
}

static void *write_much(void *path)
{
    static char much[1 << 20];
    int file = path ? open(path, O_WRONLY) : channel[1];
    CHECK(write(file, much, sizeof much) == sizeof much && close(file) == 0);
    return NULL;
}

static void long_writes_are_whole(void)
{
    static char piece[10000];
    CHECK(mkfifo("fifo", 0600) == 0);
    for (int named = 0; named < 2; named++) {
        pthread_t thread = start(write_much, named ? "fifo" : NULL);
        nap(1);
        int file = named ? open("fifo", O_RDONLY) : channel[0];
        long total = 0;
        for (ssize_t size; (size = read(file, piece, sizeof piece)) > 0;)
            total += size;
        CHECK(total == 1 << 20 && close(file) == 0);
        finish(thread);
    }
}

static void *open_and_close(void *flags)
{
    CHECK(close(open("fifo", (intptr_t)flags)) == 0);
    return NULL;
}

static void fifos_meet_their_other_end(void)
{
    pthread_t thread = start(open_and_close, (void *)O_WRONLY);
    open_and_close((void *)O_RDONLY);
    finish(thread);
    thread = start(open_and_close, (void *)O_WRONLY);
    nap(2);
    CHECK(pthread_cancel(thread) == 0 && finish(thread) == PTHREAD_CANCELED);
}

static void waits_time_out(void)
{
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    int64_t end = nanoseconds(CLOCK_REALTIME) + 5 * MILLISECOND;
    struct timespec deadline = {end / 1000000000, end % 1000000000};
    pthread_mutex_lock(&lock);
    CHECK(pthread_cond_timedwait(&condition, &lock, &deadline) == ETIMEDOUT);
    CHECK(nanoseconds(CLOCK_REALTIME) >= end);
    pthread_mutex_unlock(&lock);
}

static void *take_lock(void *mutex)
{
    CHECK(pthread_mutex_lock(mutex) == 0);
    return NULL;
}

static void robust_and_inheriting_mutexes(void)
{
    static pthread_mutex_t mutexes[2];
    for (int inherits = 0; inherits < 2; inherits++) {
        pthread_mutexattr_t attributes;
        pthread_mutex_t *mutex = &mutexes[inherits];
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
        pthread_mutexattr_setprotocol(&attributes,
                                      inherits ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
        CHECK(pthread_mutex_init(mutex, &attributes) == 0 && pthread_mutex_lock(mutex) == 0);
        pthread_t thread = start(take_lock, mutex);
        nap(2);
        CHECK(pthread_mutex_unlock(mutex) == 0);
        finish(thread);
        CHECK(pthread_mutex_lock(mutex) == EOWNERDEAD);
    }
}

static void *wait_for_ever(void *semaphore)
{
    pthread_setname_np(pthread_self(), "patient");
    sem_post(semaphore);
    pause();
    return NULL;
}

static void threads_are_named_and_cancelled(void)
{
    sem_t named;
    char name[16];
    sem_init(&named, 0, 0);
    pthread_t thread = start(wait_for_ever, &named);
    CHECK(sem_wait(&named) == 0 && pthread_getname_np(thread, name, sizeof name) == 0 &&
          strcmp(name, "patient") == 0);
    CHECK(pthread_setname_np(thread, "renamed") == 0);
    CHECK(pthread_getname_np(thread, name, sizeof name) == 0 && strcmp(name, "renamed") == 0);
    CHECK(pthread_cancel(thread) == 0 && finish(thread) == PTHREAD_CANCELED);
}

static void *count_processors(void *unused)
{
    (void)unused;
    cpu_set_t set;
    CHECK(sched_getaffinity(0, sizeof set, &set) == 0);
    return (void *)(intptr_t)CPU_COUNT(&set);
}

static void affinity_is_kept_and_inherited(void)
{
    cpu_set_t all, one = {0};
    FAILS(sched_setaffinity(0, sizeof one, &one), EINVAL);
    FAILS(sched_getaffinity(INT32_MAX, sizeof all, &all), ESRCH);
    CHECK(sched_getaffinity(0, sizeof all, &all) == 0);
    int last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &all))
        last--;
    CPU_SET(last, &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0 && sched_getcpu() == last);
    CHECK(finish(start(count_processors, NULL)) == (void *)1);
    CHECK(sched_setaffinity(getpid(), sizeof all, &all) == 0);
    CHECK(count_processors(NULL) == (void *)(intptr_t)CPU_COUNT(&all));
}

static void *outlive(void *main_thread)
{
    finish((pthread_t)main_thread);
    puts("outlived the main thread");
    return NULL;
}

int main(void)
{
    RUN(atomics_locks_and_tls);
    RUN(blocking_and_spinning_stall_nobody);
    RUN(long_writes_are_whole);
    RUN(fifos_meet_their_other_end);
    RUN(waits_time_out);
    RUN(robust_and_inheriting_mutexes);
    RUN(threads_are_named_and_cancelled);
    RUN(affinity_is_kept_and_inherited);
    start(outlive, (void *)pthread_self());
    pthread_exit(NULL);
}
