#include "emu/host_fault.h"

#include <pthread.h>
#include <stddef.h>

/* Signal actions belong to the process, so these cannot belong to a machine. */
static pthread_mutex_t installing = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction earlier_actions[SIGSEGV + 1];
[[gnu::tls_model("initial-exec")]] static thread_local struct gp_fault_handler *current;

/* In assembly so that the handler knows the one instruction that may fault, and where to go on. */
__asm__(".pushsection .text\n"
        ".globl gp_host_can_read\n"
        ".hidden gp_host_can_read\n"
        ".type gp_host_can_read, @function\n"
        "gp_host_can_read:\n"
        "    movzbl (%rdi), %eax\n"
        "    movl $1, %eax\n"
        "    ret\n"
        ".size gp_host_can_read, . - gp_host_can_read\n"
        ".popsection");

static bool cannot_read(void)
{
    return false;
}

static void pass_on(int signal, siginfo_t *fault, void *host)
{
    const struct sigaction *earlier = &earlier_actions[signal];
    if (earlier->sa_handler == SIG_DFL || earlier->sa_handler == SIG_IGN) {
        sigaction(signal, earlier, nullptr);
        if (fault->si_code <= 0) /* sent, so returning would not bring it back */
            raise(signal);
    } else if (earlier->sa_flags & SA_SIGINFO) {
        earlier->sa_sigaction(signal, fault, host);
    } else {
        earlier->sa_handler(signal);
    }
}

static void on_fault(int signal, siginfo_t *fault, void *context)
{
    ucontext_t *host = context;
    greg_t *pc = &host->uc_mcontext.gregs[REG_RIP];
    bool from_cpu = fault->si_code > 0;
    if (from_cpu && *pc == (greg_t)gp_host_can_read)
        *pc = (greg_t)cannot_read;
    else if ((!from_cpu && signal != SIGABRT) || !current ||
             !current->recover(current, fault, host))
        pass_on(signal, fault, host);
}

static void take(int signal)
{
    struct sigaction ours = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, found;
    sigaction(signal, nullptr, &found);
    if (found.sa_sigaction != on_fault)
        sigaction(signal, &ours, &earlier_actions[signal]);
}

void gp_host_faults_install(void)
{
    pthread_mutex_lock(&installing);
    take(SIGSEGV);
    take(SIGBUS);
    take(SIGABRT);
    pthread_mutex_unlock(&installing);
}

struct gp_fault_handler *gp_host_faults_route(struct gp_fault_handler *handler)
{
    struct gp_fault_handler *before = current;
    current = handler;
    return before;
}
