/* Waiting for children. Only the guest's own are asked after: the host process may have others. */
#include "emu/linux/syscall.h"

#include <sys/wait.h>
#include <unistd.h>

void gp_add_child(struct gp_process *process, pid_t host, int exit_signal)
{
    struct gp_child child = {host, (int)syscall(SYS_pidfd_open, host, 0), exit_signal};
    process->family.children.items[process->family.children.count++] = child;
}

int gp_open_pidfd(struct gp_process *process, pid_t host, unsigned flags)
{
    int number = gp_descriptor_add(process, gp_or_errno(syscall(SYS_pidfd_open, host, flags)), true,
                                   GP_KIND_PROCESS);
    if (number >= 0)
        gp_descriptor_find(process, number)->id = host;
    return number;
}

static int64_t serve_pidfd_open(struct gp_syscall *call)
{
    return gp_open_pidfd(call->process, call->argument[0], call->argument[1]);
}

static void stop_watching(struct gp_child *child)
{
    if (child->exit_descriptor >= 0)
        close(child->exit_descriptor);
    child->exit_descriptor = -1;
}

void gp_forget_children(struct gp_process *process)
{
    GP_ARRAY_EACH (child, &process->family.children)
        stop_watching(child);
    gp_array_free(&process->family.children);
}

static void remove_child(struct gp_process *process, struct gp_child *child)
{
    const struct gp_child *end = process->family.children.items + --process->family.children.count;
    gp_assign_pid(process, gp_pid_to_guest(process, child->host), 0);
    stop_watching(child);
    memmove(child, child + 1, (end - child) * sizeof *child);
}

void gp_wake_parents(struct gp_process *process)
{
    for (struct gp_task *task = TAILQ_FIRST(&process->scheduler.polling), *next; task;
         task = next) {
        next = TAILQ_NEXT(task, wait.links);
        if (task->wait.children)
            gp_task_wake(process, task);
    }
}

static bool leaves_no_zombies(const struct gp_process *process)
{
    const struct gp_signal_action *action = &process->signals.actions[SIGCHLD];
    return action->handler == GP_IGNORE || action->flags & SA_NOCLDWAIT;
}

static void announce_death(struct gp_process *process, struct gp_child *child,
                           const siginfo_t *host)
{
    gp_siginfo info = gp_signal_from_host(process, host);
    info.ssi_signo = child->exit_signal;
    stop_watching(child);
    gp_wake_parents(process);
    if (child->exit_signal > 0 && child->exit_signal <= GP_LAST_SIGNAL)
        gp_signal_send(process, nullptr, &info);
}

void gp_child_died(struct gp_process *process, struct gp_child *child)
{
    siginfo_t info = {};
    bool reaps = leaves_no_zombies(process);
    bool lost = waitid(P_PID, child->host, &info, WEXITED | WNOHANG | (reaps ? 0 : WNOWAIT)) != 0;
    announce_death(process, child, &info);
    if (reaps || lost)
        remove_child(process, child);
}

int64_t gp_kill_process(struct gp_syscall *call, pid_t host)
{
    enum { GRACE_SECONDS = 5 };
    const struct gp_child *found = nullptr;
    GP_ARRAY_EACH (child, &call->process->family.children)
        if (child->host == host && child->exit_descriptor >= 0)
            found = child;
    if (!found && call->wait->again)
        return 0;
    if (!found || gp_call_timed_out(call) || (!call->wait->again && !gp_runs_our_executable(host)))
        return gp_or_errno(kill(host, SIGKILL));
    if (!call->wait->again) {
        sigqueue(host, SIGCONT, (union sigval){.sival_int = GP_PLEASE_DIE});
        call->wait->deadline = gp_deadline_after(call->process, GRACE_SECONDS * GP_SECOND);
    }
    call->wait->children = true;
    return gp_call_park(call, 0);
}

struct change {
    gp_siginfo info; /* zeros if there is none */
    struct rusage usage;
};

static bool matches(const struct gp_child *child, idtype_t type, pid_t id)
{
    return type == P_ALL ||
           (type == P_PID ? child->host == id : getpgid(child->host) == (id ? id : getpgrp()));
}

static uint64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * GP_SECOND + time.tv_usec * GP_MICROSECOND;
}

/* Returns 0, with or without a change, or what the call should return. */
static int64_t await_change(struct gp_syscall *call, idtype_t type, pid_t id, int options,
                            struct change *change)
{
    struct gp_process *process = call->process;
    bool any = false;
    *change = (struct change){};
    GP_ARRAY_EACH (child, &process->family.children) {
        siginfo_t info = {};
        if (!matches(child, type, id) ||
            syscall(SYS_waitid, P_PID, child->host, &info, (options & ~__WCLONE) | WNOHANG,
                    &change->usage) != 0)
            continue;
        any = true;
        call->wait->recheck |= child->exit_descriptor < 0;
        if (!info.si_pid)
            continue;
        call->wait->recheck = false;
        if (info.si_code < CLD_TRAPPED && child->exit_descriptor >= 0 &&
            leaves_no_zombies(process)) {
            /* It died before we noticed, and so was never there to be waited for. */
            announce_death(process, child, &info);
            remove_child(process, child);
            return await_change(call, type, id, options, change);
        }
        change->info = gp_signal_from_host(process, &info);
        if (process->deterministic)
            change->usage = (struct rusage){};
        if (info.si_code < CLD_TRAPPED && child->exit_descriptor >= 0)
            announce_death(process, child, &info);
        if (info.si_code < CLD_TRAPPED && !(options & WNOWAIT)) {
            process->family.children_time +=
                nanoseconds(change->usage.ru_utime) + nanoseconds(change->usage.ru_stime);
            remove_child(process, child);
        }
        return 0;
    }
    if (!any || options & WNOHANG) {
        call->wait->recheck = false;
        return any ? 0 : -ECHILD;
    }
    call->wait->children = true;
    return gp_call_park(call, GP_RESTARTABLE);
}

static int wait_status(const struct gp_process *process, const gp_siginfo *info)
{
    int signal = gp_to_guest(process, GP_SIGNALS, info->ssi_status);
    switch (info->ssi_code) {
    case CLD_EXITED:
        return W_EXITCODE(info->ssi_status, 0);
    case CLD_KILLED:
        return signal;
    case CLD_DUMPED:
        return signal | WCOREFLAG;
    case CLD_CONTINUED:
        return __W_CONTINUED;
    default:
        return W_STOPCODE(signal);
    }
}

static int64_t serve_wait4(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    int64_t pid = call->argument[0], status = call->argument[1], options = call->argument[2],
            usage = call->argument[3];
    struct change change;
    if (options & ~(WNOHANG | WUNTRACED | WCONTINUED | __WNOTHREAD | __WALL | __WCLONE))
        return -EINVAL;
    int64_t result = await_change(call,
                                  pid == -1 ? P_ALL
                                  : pid > 0 ? P_PID
                                            : P_PGID,
                                  (pid_t)llabs(pid), (int)options | WEXITED, &change);
    if (result || !change.info.ssi_pid)
        return result;
    return gp_unless_fault((!status || gp_memory_put(process->memory, status, 4,
                                                     wait_status(process, &change.info))) &&
                               (!usage || gp_store_usage(call, usage, &change.usage)),
                           change.info.ssi_pid);
}

static int64_t serve_waitid(struct gp_syscall *call)
{
    enum { BY_PIDFD = P_PGID + 1 };
    const int64_t *argument = call->argument;
    struct change change;
    const struct gp_descriptor *pidfd =
        argument[0] == BY_PIDFD ? gp_descriptor_find(call->process, argument[1]) : nullptr;
    if (argument[0] > BY_PIDFD || !(argument[3] & (WEXITED | WSTOPPED | WCONTINUED)))
        return -EINVAL;
    if (argument[0] == BY_PIDFD && (!pidfd || pidfd->kind != GP_KIND_PROCESS))
        return -EBADF;
    int64_t result = await_change(call, pidfd ? P_PID : argument[0],
                                  pidfd ? pidfd->id : gp_pid_to_host(call->process, argument[1]),
                                  argument[3], &change);
    if (result)
        return result;
    return gp_unless_fault(
        (!argument[2] || gp_siginfo_store(call->process, argument[2], &change.info)) &&
            (!argument[4] || gp_store_usage(call, argument[4], &change.usage)),
        0);
}

const struct gp_syscall_row gp_wait_calls[] = {
    {"wait4", "nxux", serve_wait4, 0},
    {"waitpid", "nxu", serve_wait4, 0},
    {"waitid", "uixux", serve_waitid, 0},
    {"pidfd_open", "nO", serve_pidfd_open, 0},
    {},
};
