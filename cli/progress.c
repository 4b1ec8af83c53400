#include "cli/progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { BEATS_A_SECOND = 4, SILENT_BEATS = 6, BEAT_NANOSECONDS = 1000000000 / BEATS_A_SECOND };

/* One for the process, as the terminal is. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t stopping;
    pthread_t thread;
    gp_machine *machine;
    uint64_t limit;
    bool active, shown, in_mid_line;
    bool reaches_terminal[STDERR_FILENO + 1];
    unsigned beats, silent_beats;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER, .stopping = PTHREAD_COND_INITIALIZER};

static void erase(void)
{
    if (progress.shown)
        fputs("\r\033[K", stderr);
    progress.shown = false;
}

static void draw(uint64_t count, uint64_t in_last_beat)
{
    char share[32] = "", line[128];
    if (progress.limit)
        snprintf(share, sizeof share, " (%.0f%%)", 100.0 * (double)count / (double)progress.limit);
    snprintf(line, sizeof line,
             "guestprof: %u s, %.2f billion instructions%s, %.0f million a second",
             progress.beats / BEATS_A_SECOND, (double)count / 1e9, share,
             (double)in_last_beat * BEATS_A_SECOND / 1e6);
    struct winsize size = {};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    fprintf(stderr, "\r%.*s\033[K\r", size.ws_col ? size.ws_col - 1 : (int)sizeof line, line);
    progress.shown = true;
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void *show_progress(void *unused)
{
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    pthread_mutex_lock(&progress.lock);
    for (uint64_t before = 0; progress.active;) {
        next.tv_nsec += BEAT_NANOSECONDS;
        next.tv_sec += next.tv_nsec / (BEATS_A_SECOND * BEAT_NANOSECONDS);
        next.tv_nsec %= BEATS_A_SECOND * BEAT_NANOSECONDS;
        pthread_cond_clockwait(&progress.stopping, &progress.lock, CLOCK_MONOTONIC, &next);
        uint64_t count = gp_machine_instructions(progress.machine);
        progress.beats++;
        /* A guest that waits may be waiting for the keyboard, or for a child that writes. */
        progress.silent_beats = count == before ? 0 : progress.silent_beats + 1;
        if (progress.active && progress.silent_beats >= SILENT_BEATS && !progress.in_mid_line &&
            !is_in_background())
            draw(count, count - before);
        else
            erase();
        before = count;
    }
    pthread_mutex_unlock(&progress.lock);
    return unused;
}

void make_way_for_output(void *, int descriptor, char last)
{
    if (descriptor > STDERR_FILENO || !progress.reaches_terminal[descriptor])
        return;
    pthread_mutex_lock(&progress.lock);
    erase();
    progress.silent_beats = 0;
    progress.in_mid_line = last != '\n';
    pthread_mutex_unlock(&progress.lock);
}

static void before_fork(void)
{
    pthread_mutex_lock(&progress.lock);
    erase();
    progress.silent_beats = 0;
}

static void after_fork(void)
{
    pthread_mutex_unlock(&progress.lock);
}

static void in_child(void)
{
    progress.active = false;
    after_fork();
}

void start_progress(gp_machine *machine, uint64_t limit)
{
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    progress.machine = machine;
    progress.limit = limit;
    progress.reaches_terminal[STDOUT_FILENO] = isatty(STDOUT_FILENO);
    progress.reaches_terminal[STDERR_FILENO] = progress.active = true;

    sigset_t all;
    pthread_attr_t attributes;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    if (pthread_create(&progress.thread, &attributes, show_progress, nullptr) == 0)
        pthread_atfork(before_fork, after_fork, in_child);
    else
        progress.active = false;
    pthread_attr_destroy(&attributes);
}

void stop_progress(void)
{
    if (!progress.active)
        return;
    pthread_mutex_lock(&progress.lock);
    progress.active = false;
    erase();
    pthread_cond_signal(&progress.stopping);
    pthread_mutex_unlock(&progress.lock);
    pthread_join(progress.thread, nullptr);
}
