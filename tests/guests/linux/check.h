/* For guests that check the kernel's behaviour. They run natively too, which checks the checks. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, MILLISECOND = 1000000 };

static inline void check(int holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s (errno %d)\n", line, text, errno);
    _exit(1);
}

#define CHECK(...) check(!!(__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define FAILS(call, error) CHECK((long)(call) == -1 && errno == (error))
#define RUN(test) (test(), puts(#test), fflush(stdout))

static inline int64_t nanoseconds(clockid_t clock)
{
    struct timespec time;
    CHECK(clock_gettime(clock, &time) == 0);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static inline void nap(long milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * MILLISECOND}, NULL);
}

static inline char *map_pages(size_t count, int protection, int flags)
{
    char *pages = mmap(NULL, count * PAGE, protection, flags | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

static inline pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static inline void *finish(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static inline int exited(int code)
{
    return code << 8;
}

static inline int status_of(pid_t child)
{
    int status;
    while (waitpid(child, &status, 0) != child)
        CHECK(errno == EINTR);
    return status;
}

static inline void catch (int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    CHECK(sigaction(signal, &action, NULL) == 0);
}

static inline sigset_t set_of(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

static inline void mask(int how, int signal)
{
    sigset_t set = set_of(signal);
    CHECK(pthread_sigmask(how, &set, NULL) == 0);
}

/* Returns the length, and adds a NUL. */
static inline size_t read_file(const char *path, char *text, size_t capacity)
{
    FILE *file = fopen(path, "r");
    CHECK(file);
    size_t length = fread(text, 1, capacity - 1, file);
    text[length] = '\0';
    fclose(file);
    return length;
}

static inline void write_file(const char *path, const char *text, mode_t mode)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    CHECK(write(file, text, strlen(text)) == (ssize_t)strlen(text) && close(file) == 0);
}
