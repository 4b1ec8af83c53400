/* Sending signals, and choosing the thread that takes each. */
#include "emu/linux/syscall.h"

#include <sys/eventfd.h>
#include <unistd.h>

enum { MOST_QUEUED = 4096 };

static bool is_ignored(const struct gp_process *process, unsigned signal)
{
    uint64_t handler = process->signals.actions[signal].handler;
    return handler == GP_IGNORE ||
           (handler == GP_DEFAULT_ACTION &&
            (signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH));
}

static bool stops(unsigned signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static bool is_fatal(const struct gp_process *process, unsigned signal)
{
    return process->signals.actions[signal].handler == GP_DEFAULT_ACTION &&
           !is_ignored(process, signal) && !stops(signal);
}

static bool accepts(const struct gp_task *task, unsigned signal)
{
    return task && (~task->signals.blocked | task->signals.awaited) & gp_signal_bit(signal);
}

/* The main thread if it will have the signal, as in the kernel. */
static struct gp_task *choose_task(const struct gp_process *process, unsigned signal)
{
    GP_TABLE_EACH (struct gp_task, task, &process->scheduler.tasks)
        if (accepts(task, signal))
            return task;
    return nullptr;
}

static void alert(struct gp_process *process, struct gp_task *task)
{
    task->signals.alerted = true;
    gp_task_wake(process, task);
}

int gp_signal_send(struct gp_process *process, struct gp_task *task, const gp_siginfo *info)
{
    unsigned signal = info->ssi_signo;
    gp_sigset bit = gp_signal_bit(signal);
    struct gp_signal_queue *queue = task ? &task->signals.pending : &process->signals.pending;
    bool for_cpu_time = signal == SIGPROF || signal == SIGVTALRM;
    if (!task)
        task = for_cpu_time && accepts(process->scheduler.current, signal)
                   ? process->scheduler.current
                   : choose_task(process, signal);
    bool unblocked = task && !(task->signals.blocked & bit);
    if (process->ended || (unblocked && is_ignored(process, signal)))
        return 0;
    if (unblocked && is_fatal(process, signal)) {
        gp_trace_signal(process, info);
        gp_process_kill(process, (int)signal);
        return 0;
    }
    if (signal >= GP_FIRST_QUEUED_SIGNAL || !(queue->set & bit)) {
        if ((signal >= GP_FIRST_QUEUED_SIGNAL && queue->infos.count >= MOST_QUEUED) ||
            !gp_array_push(&queue->infos, *info))
            return -EAGAIN;
        queue->set |= bit;
        gp_signalfds_update(process);
    }
    if (accepts(task, signal))
        alert(process, task);
    return 0;
}

static unsigned first_signal(gp_sigset set)
{
    if ((uint64_t)set)
        return 1 + __builtin_ctzll((uint64_t)set);
    return set ? 65 + __builtin_ctzll((uint64_t)(set >> 64)) : 0;
}

static bool dequeue(struct gp_signal_queue *queue, gp_sigset set, gp_siginfo *taken)
{
    unsigned signal = first_signal(queue->set & set);
    size_t kept = 0;
    bool found = false;
    if (!signal)
        return false;
    queue->set = 0;
    GP_ARRAY_EACH (info, &queue->infos) {
        if (!found && info->ssi_signo == signal) {
            *taken = *info;
            found = true;
        } else {
            queue->set |= gp_signal_bit(info->ssi_signo);
            queue->infos.items[kept++] = *info;
        }
    }
    queue->infos.count = kept;
    return found;
}

bool gp_signal_take(struct gp_process *process, struct gp_task *task, gp_sigset set,
                    gp_siginfo *info)
{
    if (!dequeue(&task->signals.pending, set, info) &&
        !dequeue(&process->signals.pending, set, info))
        return false;
    gp_signalfds_update(process);
    return true;
}

int gp_signal_next(struct gp_process *process, struct gp_task *task)
{
    struct gp_task_signals *signals = &task->signals;
    while (signals->alerted && !process->ended) {
        unsigned signal = first_signal(signals->pending.set & ~signals->blocked);
        if (!signal)
            signal = first_signal(process->signals.pending.set & ~signals->blocked);
        if (process->signals.actions[signal].handler > GP_IGNORE)
            return (int)signal;
        gp_siginfo info;
        if (!signal || !gp_signal_take(process, task, gp_signal_bit(signal), &info))
            break;
        gp_trace_signal(process, &info);
        if (is_fatal(process, signal))
            gp_process_kill(process, (int)signal);
        else if (!is_ignored(process, signal))
            kill(getpid(), SIGSTOP);
    }
    signals->alerted = false;
    return 0;
}

void gp_signals_reroute(struct gp_process *process)
{
    unsigned signal;
    for (gp_sigset left = process->signals.pending.set; (signal = first_signal(left));
         left &= left - 1) {
        struct gp_task *task = choose_task(process, signal);
        if (task)
            alert(process, task);
    }
}

void gp_signals_block(struct gp_process *process, struct gp_task *task, gp_sigset blocked)
{
    gp_sigset newly = blocked & ~task->signals.blocked;
    task->signals.blocked = blocked & ~(gp_signal_bit(SIGKILL) | gp_signal_bit(SIGSTOP));
    if ((task->signals.pending.set | process->signals.pending.set) & ~task->signals.blocked)
        task->signals.alerted = true;
    if (newly & process->signals.pending.set)
        gp_signals_reroute(process);
}

void gp_signals_restore_blocked(struct gp_process *process, struct gp_task *task)
{
    if (!task->signals.restore_blocked)
        return;
    task->signals.restore_blocked = false;
    gp_signals_block(process, task, task->signals.blocked_before);
}

void gp_signal_set_action(struct gp_process *process, int signal, struct gp_signal_action action)
{
    struct gp_signal_action *actions = process->signals.actions;
    actions[signal] = action;
    /* The C library's own handlers, for the signals below SIGRTMIN, look at no context. */
    if (action.handler > GP_IGNORE && action.flags & SA_SIGINFO &&
        (signal <= SIGSYS || signal >= SIGRTMIN))
        gp_engine_keep_all_flags(process->machine->engine);
    if (!is_ignored(process, signal))
        return;
    gp_siginfo dropped;
    GP_TABLE_EACH (struct gp_task, task, &process->scheduler.tasks)
        while (gp_signal_take(process, task, gp_signal_bit(signal), &dropped))
            continue;
}

void gp_signal_queue_clear(struct gp_signal_queue *queue)
{
    queue->set = 0;
    gp_array_free(&queue->infos);
}

void gp_signalfds_update(struct gp_process *process)
{
    if (!process->signals.has_signalfd)
        return;
    gp_sigset pending =
        process->signals.pending.set | process->scheduler.current->signals.pending.set;
    GP_ARRAY_EACH (descriptor, &process->descriptors.table) {
        if (descriptor->kind != GP_KIND_SIGNALS)
            continue;
        if (descriptor->signals & pending)
            eventfd_write(descriptor->host, 1);
        else if (gp_host_is_ready(descriptor->host, POLLIN))
            eventfd_read(descriptor->host, &(eventfd_t){});
    }
}

gp_siginfo gp_signal_from_self(const struct gp_process *process, int signal, int code)
{
    return (gp_siginfo){
        .ssi_signo = signal, .ssi_code = code, .ssi_pid = process->family.pid, .ssi_uid = getuid()};
}
