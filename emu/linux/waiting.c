/* How a system call waits without blocking the host thread. */
#include "emu/linux/syscall.h"

#include <fcntl.h>
#include <sys/socket.h>

int64_t gp_call_park(struct gp_syscall *call, int64_t interrupted)
{
    if (interrupted && gp_signal_next(call->process, call->task)) {
        gp_task_cancel_wait(call->process, call->task);
        return interrupted;
    }
    gp_task_park(call->process, call->task);
    return GP_PARKED;
}

void gp_call_watch(struct gp_syscall *call, int host, short events)
{
    if (!gp_array_push(&call->wait->descriptors, (struct pollfd){host, events, 0}))
        call->wait->recheck = true;
}

int gp_call_set_timeout(struct gp_syscall *call, uint64_t address, unsigned unit)
{
    uint64_t duration;
    if (!address || call->wait->again)
        return 0;
    int result = gp_load_time(call->process, address, call->time_size, unit, &duration);
    if (!result)
        call->wait->deadline = gp_deadline_after(call->process, duration);
    return result;
}

bool gp_call_timed_out(const struct gp_syscall *call)
{
    return call->wait->deadline != GP_NEVER && !gp_time_until(call->process, call->wait->deadline);
}

bool gp_host_is_ready(int host, short events)
{
    return poll(&(struct pollfd){host, events, 0}, 1, 0) > 0;
}

int64_t gp_call_would_block(struct gp_syscall *call, int host, short events)
{
    int flags = fcntl(host, F_GETFL);
    if ((flags & O_ACCMODE) == (events == POLLIN ? O_WRONLY : O_RDONLY))
        return -EBADF;
    if (flags & O_NONBLOCK || gp_call_timed_out(call))
        return -EAGAIN;

    struct timeval timeout;
    if (!call->wait->again &&
        getsockopt(host, SOL_SOCKET, events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO, &timeout,
                   &(socklen_t){sizeof timeout}) == 0 &&
        (timeout.tv_sec || timeout.tv_usec))
        call->wait->deadline = gp_deadline_after(
            call->process, timeout.tv_sec * GP_SECOND + timeout.tv_usec * GP_MICROSECOND);
    gp_call_watch(call, host, events);
    return gp_call_park(call, call->wait->deadline == GP_NEVER ? GP_RESTARTABLE : -EINTR);
}

int gp_call_mask_signals(struct gp_syscall *call, uint64_t address, uint64_t size)
{
    struct gp_task_signals *signals = &call->task->signals;
    gp_sigset blocked;
    if (!address || call->wait->again)
        return 0;
    if (size != gp_sigset_size(call->process))
        return -EINVAL;
    if (!gp_sigset_load(call->process, address, &blocked))
        return -EFAULT;
    signals->blocked_before = signals->blocked;
    signals->restore_blocked = true;
    gp_signals_block(call->process, call->task, blocked);
    return 0;
}

int64_t gp_call_wrote(struct gp_syscall *call, int64_t result)
{
    if (result != -EPIPE && result != -EFBIG)
        return result;
    /* Both are blocked on the host while a guest runs. */
    int signal = result == -EPIPE ? SIGPIPE : SIGXFSZ;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    if (sigtimedwait(&set, nullptr, &(struct timespec){}) == signal) {
        gp_siginfo info = gp_signal_from_self(call->process, signal, SI_USER);
        gp_signal_send(call->process, call->task, &info);
    }
    return result;
}
