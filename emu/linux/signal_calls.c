/* System calls about signals. */
#include "emu/linux/syscall.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

static int64_t serve_sigaction(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    const struct gp_record *record = process->abi->action;
    int signal = (int)call->argument[0];
    uint64_t new = call->argument[1], old = call->argument[2],
             mask = record->fields[GP_SA_MASK].offset;
    if (!signal || (size_t)call->argument[3] != gp_sigset_size(process) ||
        (new && (signal == SIGKILL || signal == SIGSTOP)))
        return -EINVAL;

    struct gp_signal_action before = process->signals.actions[signal];
    if (new) {
        uint64_t fields[GP_MOST_FIELDS];
        gp_sigset blocked;
        if (!gp_load_record(process, new, record, fields) ||
            !gp_sigset_load(process, new + mask, &blocked))
            return -EFAULT;
        gp_signal_set_action(
            process, signal,
            (struct gp_signal_action){fields[GP_SA_HANDLER], fields[GP_SA_RESTORER],
                                      gp_to_host(process, GP_ACTION_FLAGS, fields[GP_SA_FLAGS]),
                                      blocked});
    }
    const uint64_t fields[GP_MOST_FIELDS] = {
        [GP_SA_HANDLER] = before.handler,
        [GP_SA_FLAGS] = (uint32_t)gp_to_guest(process, GP_ACTION_FLAGS, before.flags),
        [GP_SA_RESTORER] = before.restorer};
    return gp_unless_fault(!old || (gp_store_record(process, old, record, fields) &&
                                    gp_sigset_store(process, old + mask, before.mask)),
                           0);
}

/* The older call, which getcontext() still uses on ia32, has only the first 32 signals. */
static int64_t serve_sigprocmask(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    bool older = call->row->detail;
    int operation = gp_to_host(process, GP_MASK_OPERATIONS, call->argument[0]);
    uint64_t new = call->argument[1], old = call->argument[2];
    size_t word = process->arch->word_size, size = older ? word : gp_sigset_size(process);
    gp_sigset before = call->task->signals.blocked, kept = older ? before >> 32 << 32 : 0;
    uint8_t bytes[sizeof(gp_sigset)] = {};
    if (!older && (size_t)call->argument[3] != size)
        return -EINVAL;
    if (new) {
        if (!gp_memory_read(process->memory, new, bytes, size))
            return -EFAULT;
        if (operation < SIG_BLOCK || operation > SIG_SETMASK)
            return -EINVAL;
        gp_sigset set = gp_sigset_decode(process, bytes, bytes + word);
        gp_signals_block(process, call->task,
                         operation == SIG_BLOCK     ? before | set
                         : operation == SIG_UNBLOCK ? before & ~set
                                                    : set | kept);
    }
    gp_sigset_encode(process, before, bytes, bytes + word);
    return gp_unless_fault(!old || gp_memory_write(process->memory, old, bytes, size), 0);
}

static int64_t serve_sigpending(struct gp_syscall *call)
{
    const struct gp_task_signals *signals = &call->task->signals;
    gp_sigset pending =
        (signals->pending.set | call->process->signals.pending.set) & signals->blocked;
    return gp_unless_fault(gp_sigset_store(call->process, call->argument[0], pending), 0);
}

/* Also pause, which has no mask. */
static int64_t serve_sigsuspend(struct gp_syscall *call)
{
    int result = gp_call_mask_signals(call, call->argument[0], call->argument[1]);
    return result ? result : gp_call_park(call, -EINTR);
}

static int64_t serve_sigtimedwait(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    uint64_t info_address = call->argument[1], timeout = call->argument[2];
    gp_sigset set;
    gp_siginfo info;
    if ((size_t)call->argument[3] != gp_sigset_size(process))
        return -EINVAL;
    if (!gp_sigset_load(process, call->argument[0], &set))
        return -EFAULT;
    int result = gp_call_set_timeout(call, timeout, 1);
    if (result)
        return result;
    if (gp_signal_take(process, call->task, set, &info))
        return gp_unless_fault(!info_address || gp_siginfo_store(process, info_address, &info),
                               gp_to_guest(process, GP_SIGNALS, info.ssi_signo));
    if (gp_call_timed_out(call))
        return -EAGAIN;
    call->task->signals.awaited = set;
    return gp_call_park(call, -EINTR);
}

static int64_t serve_sigaltstack(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    uint64_t new = call->argument[0], old = call->argument[1];
    uint64_t sp = gp_engine_register(process->machine->engine, process->arch->sp);
    struct gp_signal_stack before = call->task->signals.stack;
    int result = new ? gp_signal_stack_load(process, new, sp, &call->task->signals.stack) : 0;
    return result ? result
                  : gp_unless_fault(!old || gp_signal_stack_store(process, old, sp, &before), 0);
}

static int64_t serve_sigreturn(struct gp_syscall *call)
{
    gp_return_from_handler(call->process, call->row->detail);
    return GP_NO_RESULT;
}

/* `pid` is the host's. The thread and the guest's siginfo_t are optional. */
static int64_t send_to(struct gp_syscall *call, pid_t pid, int32_t tid, int signal,
                       uint64_t address)
{
    struct gp_process *process = call->process;
    gp_siginfo info = gp_signal_from_self(process, signal, tid ? SI_TKILL : SI_USER);
    if (address && !gp_siginfo_load(process, address, &info))
        return -EFAULT;
    info.ssi_signo = signal;
    if (pid == getpid()) {
        struct gp_task *task = tid ? gp_task_find(process, tid) : nullptr;
        if (tid && !task)
            return -ESRCH;
        return signal ? gp_signal_send(process, task, &info) : 0;
    }
    if (signal == SIGKILL && !tid)
        return gp_kill_process(call, pid);
    if (address)
        return gp_or_errno(
            sigqueue(pid, signal, (union sigval){.sival_ptr = (void *)info.ssi_ptr}));
    return gp_or_errno(tid ? tgkill(pid, gp_pid_to_host(process, tid), signal) : kill(pid, signal));
}

static int64_t serve_kill(struct gp_syscall *call)
{
    return send_to(call, call->argument[0], 0, call->argument[1], call->argument[2]);
}

static int64_t serve_pidfd_send_signal(struct gp_syscall *call)
{
    const struct gp_descriptor *pidfd = call->descriptor;
    if (pidfd->kind == GP_KIND_PROCESS &&
        (call->wait->again || !gp_host_is_ready(pidfd->host, POLLIN)))
        return send_to(call, pidfd->id, 0, call->argument[1], call->argument[2]);
    /* The process is dead, and its id may be another's by now. */
    return GP_HOST(call, SYS_pidfd_send_signal, call->argument[0], call->argument[1], 0,
                   call->argument[3]);
}

static int64_t serve_tgkill(struct gp_syscall *call)
{
    const int64_t *argument = call->argument;
    if (argument[0] <= 0 || argument[1] <= 0)
        return -EINVAL;
    return send_to(call, argument[0], argument[1], argument[2], argument[3]);
}

static int64_t serve_tkill(struct gp_syscall *call)
{
    if (call->argument[0] <= 0)
        return -EINVAL;
    return send_to(call, getpid(), call->argument[0], call->argument[1], 0);
}

/* A signalfd is an eventfd that gp_signalfds_update() keeps in step. */
static int64_t serve_signalfd(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    int number = (int)call->argument[0], flags = (int)call->argument[3];
    gp_sigset set;
    if ((size_t)call->argument[2] != gp_sigset_size(process) || flags & ~(O_CLOEXEC | O_NONBLOCK))
        return -EINVAL;
    if (!gp_sigset_load(process, call->argument[1], &set))
        return -EFAULT;
    if (number == -1 &&
        (number = gp_descriptor_add(process, gp_or_errno(eventfd(0, flags | O_CLOEXEC)),
                                    flags & O_CLOEXEC, GP_KIND_SIGNALS)) < 0)
        return number;
    struct gp_descriptor *descriptor = gp_descriptor_find(process, number);
    if (!descriptor || descriptor->kind != GP_KIND_SIGNALS)
        return descriptor ? -EINVAL : -EBADF;
    descriptor->signals = set;
    process->signals.has_signalfd = true;
    gp_signalfds_update(process);
    return number;
}

int64_t gp_read_signalfd(struct gp_syscall *call, uint8_t *bytes, size_t size)
{
    struct gp_process *process = call->process;
    size_t used = 0;
    gp_siginfo info;
    if (size < sizeof info)
        return -EINVAL;
    while (size - used >= sizeof info &&
           gp_signal_take(process, call->task, call->descriptor->signals, &info)) {
        info.ssi_int = (int32_t)info.ssi_ptr;
        info.ssi_signo = gp_to_guest(process, GP_SIGNALS, info.ssi_signo);
        info.ssi_code = gp_to_guest(process, GP_SIGNAL_CODES, info.ssi_code);
        gp_swap_struct(process, "iiiiiiiiiiiiqqqq", memcpy(bytes + used, &info, sizeof info),
                       sizeof info);
        used += sizeof info;
    }
    if (used)
        return used;
    gp_signalfds_update(process);
    return gp_call_would_block(call, call->descriptor->host, POLLIN);
}

const struct gp_syscall_row gp_signal_calls[] = {
    {"rt_sigaction", "Sxxz", serve_sigaction, 0},
    {"rt_sigprocmask", "ixxz", serve_sigprocmask, false},
    {"sigprocmask", "ixx", serve_sigprocmask, true},
    {"pidfd_send_signal", "dSxu", serve_pidfd_send_signal, 0},
    {"rt_sigpending", "xz", serve_sigpending, 0},
    {"rt_sigsuspend", "xz", serve_sigsuspend, 0},
    {"pause", "", serve_sigsuspend, 0},
    {"rt_sigtimedwait", "xxxz", serve_sigtimedwait, 0},
    {"sigaltstack", "xx", serve_sigaltstack, 0},
    {"sigreturn", "", serve_sigreturn, false},
    {"rt_sigreturn", "", serve_sigreturn, true},
    {"kill", "nS", serve_kill, 0},
    {"rt_sigqueueinfo", "nSx", serve_kill, 0},
    {"tgkill", "niS", serve_tgkill, 0},
    {"rt_tgsigqueueinfo", "niSx", serve_tgkill, 0},
    {"tkill", "iS", serve_tkill, 0},
    {"signalfd", "ixz", serve_signalfd, 0},
    {"signalfd4", "ixzO", serve_signalfd, 0},
    {},
};
