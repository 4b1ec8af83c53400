#include "check.h"

#include <fenv.h>
#include <poll.h>
#include <setjmp.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <ucontext.h>

#if defined(__x86_64__)
#define PC(context) ((context)->uc_mcontext.gregs[REG_RIP])
#elif defined(__i386__)
#define PC(context) ((context)->uc_mcontext.gregs[REG_EIP])
#elif defined(__arm__)
#define PC(context) ((context)->uc_mcontext.arm_pc)
#else
#define PC(context) ((context)->uc_mcontext.pc)
#endif

static volatile sig_atomic_t calls;
static siginfo_t last;
static volatile pid_t last_thread;
static sigjmp_buf recovery;
static int channel[2];

static void note(int signal, siginfo_t *info, void *context)
{
    (void)context;
    CHECK(signal == info->si_signo);
    last = *info;
    last_thread = gettid();
    calls++;
}

static void plain(int signal)
{
    calls += signal == SIGUSR2;
}

static void set_timer(int which, long microseconds, long interval)
{
    CHECK(setitimer(which, &(struct itimerval){{0, interval}, {0, microseconds}}, NULL) == 0);
}

static void masks_hold_signals_back(void)
{
    sigset_t set;
    struct sigaction action;
    CHECK(signal(SIGUSR2, plain) == SIG_DFL && raise(SIGUSR2) == 0 && calls == 1);
    catch(SIGUSR1, note, SA_RESETHAND);
    mask(SIG_BLOCK, SIGUSR1);
    CHECK(kill(getpid(), SIGUSR1) == 0 && kill(getpid(), SIGUSR1) == 0 && calls == 1);
    CHECK(sigpending(&set) == 0 && sigismember(&set, SIGUSR1) && !sigismember(&set, SIGUSR2));
    sigemptyset(&set);
    FAILS(sigsuspend(&set), EINTR);
    CHECK(calls == 2 && last.si_code == SI_USER && last.si_pid == getpid());
    CHECK(sigprocmask(SIG_SETMASK, &(sigset_t){0}, &set) == 0 && sigismember(&set, SIGUSR1));
    CHECK(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    FAILS(sigaction(SIGKILL, &action, NULL), EINVAL);

    ucontext_t context;
    mask(SIG_BLOCK, SIGCHLD);
    CHECK(getcontext(&context) == 0 && sigismember(&context.uc_sigmask, SIGCHLD));
}

static void real_time_signals_queue(void)
{
    sigset_t set = set_of(SIGRTMAX - 1);
    mask(SIG_BLOCK, SIGRTMAX - 1);
    for (int i = 1; i <= 3; i++)
        CHECK(sigqueue(getpid(), SIGRTMAX - 1, (union sigval){.sival_int = i}) == 0);
    for (int i = 1; i <= 2; i++)
        CHECK(sigwaitinfo(&set, &last) == SIGRTMAX - 1 && last.si_value.sival_int == i &&
              last.si_code == SI_QUEUE);
    struct signalfd_siginfo info;
    struct pollfd ready = {signalfd(-1, &set, SFD_NONBLOCK), POLLIN, 0};
    CHECK(poll(&ready, 1, 0) == 1 && read(ready.fd, &info, sizeof info) == sizeof info);
    CHECK(info.ssi_signo == (unsigned)SIGRTMAX - 1 && info.ssi_int == 3 && poll(&ready, 1, 0) == 0);
    FAILS(sigtimedwait(&set, NULL, &(struct timespec){0, MILLISECOND}), EAGAIN);
}

static void feed(int signal, siginfo_t *info, void *context)
{
    note(signal, info, context);
    CHECK(write(channel[1], "", 1) == 1);
}

static void calls_restart_or_fail(void)
{
    char byte;
    struct timespec left;
    CHECK(pipe(channel) == 0);
    catch(SIGALRM, feed, SA_RESTART);
    set_timer(ITIMER_REAL, 2000, 0);
    CHECK(read(channel[0], &byte, 1) == 1);
    catch(SIGALRM, note, 0);
    set_timer(ITIMER_REAL, 2000, 2000);
    FAILS(read(channel[0], &byte, 1), EINTR);
    catch(SIGALRM, note, SA_RESTART);
    FAILS(nanosleep(&(struct timespec){50, 0}, &left), EINTR);
    CHECK(left.tv_sec >= 45 && left.tv_sec <= 50);
    alarm(50);
    CHECK(alarm(0) >= 45);
}

static void disturb(int signal, siginfo_t *info, void *context)
{
    static volatile double noise = 3;
    noise = noise * 1.5 / (noise + 7) + 1;
    note(signal, info, context);
}

static __attribute__((noinline)) double compute(double x)
{
    uint64_t bits = 1;
    for (int i = 1; i < 3000; i++) {
        bits = bits * 6364136223846793005U + (bits < (uint64_t)i << 52);
        x = x * 0.999 + (bits >> 60 & 1 ? 1.0 / i : -0.25);
    }
    return x + (double)(bits >> 50);
}

static void handlers_keep_all_registers(void)
{
    static volatile double seed = 1;
    volatile double expected = compute(seed), found;
    catch(SIGALRM, disturb, 0);
    catch(SIGPROF, disturb, 0);
    set_timer(ITIMER_REAL, 200, 200);
    for (calls = 0; calls < 30;) {
        found = compute(seed);
        CHECK(found == expected);
    }
    set_timer(ITIMER_REAL, 0, 0);
    calls = 0;
    set_timer(ITIMER_PROF, 1000, 0);
    while (!calls)
        continue;
}

static void posix_timers_carry_values(void)
{
    timer_t timer;
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value.sival_int = 77};
    sigset_t set = set_of(SIGUSR1);
    mask(SIG_BLOCK, SIGUSR1);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = MILLISECOND}, NULL) ==
          0);
    CHECK(sigwaitinfo(&set, &last) == SIGUSR1 && last.si_code == SI_TIMER &&
          last.si_value.sival_int == 77);
    CHECK(timer_delete(timer) == 0);
}

static volatile long steps;
static volatile uintptr_t fault_pc;

static __attribute__((noinline)) void store_between_steps(volatile char *address)
{
    steps++;
    *address = 1;
    steps++;
}

static void repair(int signal, siginfo_t *info, void *context)
{
    note(signal, info, context);
    fault_pc = PC((ucontext_t *)context);
    CHECK(steps % 2 == 1 && mprotect(info->si_addr, PAGE, PROT_READ | PROT_WRITE) == 0);
}

static void faults_resume_at_the_instruction(void)
{
    enum { PAGES = 20 };
    char *pages = map_pages(PAGES, PROT_NONE, MAP_PRIVATE);
    catch(SIGSEGV, repair, 0);
    for (int i = 0; i < PAGES; i++)
        store_between_steps(pages + i * PAGE);
    uintptr_t offset = fault_pc - ((uintptr_t)store_between_steps & ~(uintptr_t)1);
    CHECK(steps == 2 * PAGES && pages[PAGE] == 1 && offset > 0 && offset < 64);
}

static void leave(int signal, siginfo_t *info, void *context)
{
    stack_t stack;
    note(signal, info, context);
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_ONSTACK);
    CHECK(((ucontext_t *)context)->uc_stack.ss_sp == stack.ss_sp);
    siglongjmp(recovery, 1);
}

static __attribute__((noinline)) int overflow(volatile char *previous)
{
    volatile char frame[2000];
    frame[0] = *previous;
    return steps < 0 ? 0 : overflow(frame) + frame[0];
}

static void alternate_stacks_catch_overflow_and_traps(void)
{
    static char stack[1 << 16];
    FAILS(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = 100}, NULL), ENOMEM);
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    for (int i = 0; i < 4; i++)
        catch((int[]){SIGSEGV, SIGILL, SIGTRAP, SIGFPE}[i], leave, SA_ONSTACK);
    if (!sigsetjmp(recovery, 1))
        overflow(stack);
    CHECK(last.si_signo == SIGSEGV);
    if (!sigsetjmp(recovery, 1))
        __builtin_trap();
    CHECK(last.si_signo == SIGILL || last.si_signo == SIGTRAP);
#ifndef __aarch64__
    steps = 0;
    if (!sigsetjmp(recovery, 1))
        steps = calls / steps; // NOLINT(clang-analyzer-core.DivideZero)
    CHECK(last.si_signo == SIGFPE);
#endif
#if defined(__mips__) || defined(__x86_64__)
    static volatile double zero;
    if (!sigsetjmp(recovery, 1)) {
        feenableexcept(FE_DIVBYZERO);
        zero = 1 / zero;
    }
    fedisableexcept(FE_DIVBYZERO);
    CHECK(last.si_signo == SIGFPE && last.si_code == FPE_FLTDIV);
#endif
}

static void *wait_for_signal(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    FAILS(ppoll(NULL, 0, NULL, &none), EINTR);
    CHECK(last_thread == gettid());
    return unused;
}

static void signals_find_a_willing_thread(void)
{
    catch(SIGUSR1, note, 0);
    pthread_t thread = start(wait_for_signal, NULL);
    CHECK(kill(getpid(), SIGUSR1) == 0);
    finish(thread);
    thread = start(wait_for_signal, NULL);
    CHECK(pthread_kill(thread, SIGUSR1) == 0);
    finish(thread);
}

static void broken_pipes_signal_the_guest(void)
{
    catch(SIGPIPE, note, 0);
    close(channel[0]);
    FAILS(write(channel[1], "", 1), EPIPE);
    CHECK(last.si_signo == SIGPIPE);
}

int main(void)
{
    RUN(masks_hold_signals_back);
    RUN(real_time_signals_queue);
    RUN(calls_restart_or_fail);
    RUN(handlers_keep_all_registers);
    RUN(posix_timers_carry_values);
    RUN(faults_resume_at_the_instruction);
    RUN(alternate_stacks_catch_overflow_and_traps);
    RUN(signals_find_a_willing_thread);
    RUN(broken_pipes_signal_the_guest);
    return 0;
}
