#include "cli/interrupts.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { NANOSECONDS = 1000000000 };

/* A signal handler has no other way to these. */
static gp_machine *_Atomic running;
static atomic_int received;
static struct itimerspec deadline;

static bool is_our_failure(int number, const siginfo_t *info)
{
    bool of_failure = number == SIGABRT || number == SIGILL || number == SIGFPE ||
                      number == SIGTRAP || number == SIGSYS;
    return of_failure && (info->si_code > 0 || info->si_code == SI_TKILL);
}

static void interrupt(int number, siginfo_t *info, void *)
{
    if (is_our_failure(number, info)) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    gp_machine *machine = running;
    int saved_errno = errno;
    bool timed_out = number == TIMEOUT_SIGNAL && info->si_code == SI_TIMER;
    /* A guest without Linux has no signals, and these stop it instead. */
    if (machine && (timed_out || (!gp_machine_signal(machine, number, info) &&
                                  (number == SIGINT || number == SIGTERM || number == SIGHUP)))) {
        received = number;
        gp_machine_stop(machine);
    }
    errno = saved_errno;
}

static const struct sigaction action = {.sa_sigaction = interrupt,
                                        .sa_flags = SA_RESTART | SA_SIGINFO};

void catch_abort(void)
{
    sigaction(SIGABRT, &action, nullptr);
}

/* The library has SIGSEGV, SIGBUS, SIGABRT and SIGPIPE; the terminal must be able to stop us. */
static void catch_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        if (number != SIGSEGV && number != SIGBUS && number != SIGABRT && number != SIGPIPE &&
            number != SIGTTIN && number != SIGTTOU)
            sigaction(number, &action, nullptr);
}

static void start_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = TIMEOUT_SIGNAL};
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
        timer_settime(timer, TIMER_ABSTIME, &deadline, nullptr) != 0)
        fail("cannot set the timeout: %s", strerror(errno));
}

static void set_timeout(double seconds)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double end = fmin((double)now.tv_sec + (double)now.tv_nsec / NANOSECONDS + seconds, INT32_MAX);
    deadline.it_value = (struct timespec){(time_t)end, (long)((end - floor(end)) * NANOSECONDS)};
    start_timer();
    pthread_atfork(nullptr, nullptr, start_timer);
}

void catch_interrupts(gp_machine *machine, double timeout)
{
    running = machine;
    catch_signals();
    if (timeout > 0)
        set_timeout(timeout);
}

int last_interrupt(void)
{
    return received;
}

void end_interrupts(void)
{
    running = nullptr;
}

void die_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    prctl(PR_SET_DUMPABLE, 0); /* a core would be ours, not the guest's */
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
    kill(getpid(), number);
}
