/* Interval timers, POSIX timers and timerfds, all on the guest's clocks. */
#include "emu/linux/syscall.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/time.h>
#include <unistd.h>

/* Interval timer N has the id -1 - N. */
enum { INTERVAL_TIMERS = 3, MOST_TIMERS = 4096 };

static struct gp_timer *find(const struct gp_process *process, int64_t id)
{
    GP_ARRAY_EACH (timer, &process->clocks.timers)
        if (timer->id == id)
            return timer;
    return nullptr;
}

static struct gp_timer *add(struct gp_process *process, int32_t id, clockid_t clock, int signal)
{
    struct gp_timer timer = {
        .id = id,
        .clock = clock,
        .on_cpu_time =
            clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID,
        .deadline = GP_NEVER,
        .signal = signal,
        .counter = -1,
    };
    if (process->clocks.timers.count == MOST_TIMERS ||
        !gp_array_push(&process->clocks.timers, timer))
        return nullptr;
    return &process->clocks.timers.items[process->clocks.timers.count - 1];
}

static void drop(struct gp_process *process, struct gp_timer *timer)
{
    if (timer->counter >= 0)
        close(timer->counter);
    *timer = process->clocks.timers.items[--process->clocks.timers.count];
}

void gp_drop_timers(struct gp_process *process, bool keep_interval_timers)
{
    for (size_t i = process->clocks.timers.count; i-- > 0;) {
        struct gp_timer *timer = &process->clocks.timers.items[i];
        if (!timer->users && (timer->id >= 0 || !keep_interval_timers))
            drop(process, timer);
    }
}

void gp_count_timer_user(struct gp_process *process, int32_t id, int change)
{
    struct gp_timer *timer = find(process, id);
    if (!(timer->users += change))
        drop(process, timer);
}

static uint64_t time_of(const struct gp_process *process, const struct gp_timer *timer)
{
    return timer->on_cpu_time ? gp_cpu_time(process) : gp_now(process);
}

static void fire(struct gp_process *process, struct gp_timer *timer, uint64_t expiries)
{
    struct gp_task *task = timer->tid ? gp_task_find(process, timer->tid) : nullptr;
    if (timer->counter >= 0)
        eventfd_write(timer->counter, expiries);
    if (!timer->signal || (timer->tid && !task))
        return;
    /* A timer has one signal pending at most, which counts the expiries that it stands for. */
    GP_ARRAY_EACH (info, task ? &task->signals.pending.infos : &process->signals.pending.infos) {
        if (info->ssi_code == SI_TIMER && info->ssi_tid == (uint32_t)timer->id) {
            timer->overrun = (int32_t)(info->ssi_overrun += expiries);
            return;
        }
    }
    timer->overrun = (int32_t)(expiries - 1);
    gp_signal_send(process, task,
                   &(gp_siginfo){.ssi_signo = timer->signal,
                                 .ssi_code = timer->id < 0 ? SI_KERNEL : SI_TIMER,
                                 .ssi_tid = timer->id,
                                 .ssi_overrun = timer->overrun,
                                 .ssi_ptr = timer->value});
}

uint64_t gp_fire_timers(struct gp_process *process)
{
    uint64_t next = GP_NEVER;
    GP_ARRAY_EACH (timer, &process->clocks.timers) {
        uint64_t now = timer->deadline == GP_NEVER ? 0 : time_of(process, timer);
        if (now >= timer->deadline) {
            uint64_t expiries =
                1 + (timer->interval ? (now - timer->deadline) / timer->interval : 0);
            timer->deadline =
                timer->interval ? timer->deadline + expiries * timer->interval : GP_NEVER;
            fire(process, timer, expiries);
        }
        if (!timer->on_cpu_time && timer->deadline < next)
            next = timer->deadline;
    }
    return next;
}

uint64_t gp_timer_remaining(const struct gp_process *process, const struct gp_timer *timer)
{
    uint64_t now = time_of(process, timer);
    if (timer->deadline == GP_NEVER)
        return 0;
    return timer->deadline > now + GP_MICROSECOND ? timer->deadline - now : GP_MICROSECOND;
}

/* Writes the old itimerspec or itimerval and sets the new; either address may be 0. */
static int exchange(struct gp_syscall *call, struct gp_timer *timer, unsigned unit, bool absolute,
                    uint64_t new, uint64_t old)
{
    struct gp_process *process = call->process;
    unsigned size = call->time_size;
    uint64_t interval = 0, value = 0;
    int result = timer ? 0 : -EINVAL;
    if (result || (new && ((result = gp_load_time(process, new, size, unit, &interval)) ||
                           (result = gp_load_time(process, new + 2 * size, size, unit, &value)))))
        return result;
    gp_fire_timers(process);
    if (old &&
        (!gp_store_time(process, old, size, unit, timer->interval) ||
         !gp_store_time(process, old + 2 * size, size, unit, gp_timer_remaining(process, timer))))
        return -EFAULT;
    if (!new)
        return gp_unless_fault(old, 0);

    uint64_t shown = 0;
    if (absolute)
        gp_read_clock(process, timer->clock, &shown);
    timer->interval = value ? interval : 0;
    timer->deadline =
        value ? time_of(process, timer) + (value > shown ? value - shown : 0) : GP_NEVER;
    if (timer->counter >= 0 && gp_host_is_ready(timer->counter, POLLIN))
        eventfd_read(timer->counter, &value);
    gp_fire_timers(process);
    return 0;
}

static struct gp_timer *interval_timer(struct gp_process *process, uint64_t which)
{
    static const int signals[INTERVAL_TIMERS] = {SIGALRM, SIGVTALRM, SIGPROF};
    if (which >= INTERVAL_TIMERS)
        return nullptr;
    struct gp_timer *timer = find(process, -1 - (int)which);
    return timer ? timer
                 : add(process, -1 - (int)which,
                       which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID,
                       signals[which]);
}

static int64_t serve_itimer(struct gp_syscall *call)
{
    bool sets = call->row->detail;
    return exchange(call, interval_timer(call->process, call->argument[0]), GP_MICROSECOND, false,
                    sets ? call->argument[1] : 0, call->argument[1 + sets]);
}

static int64_t serve_alarm(struct gp_syscall *call)
{
    struct gp_timer *timer = interval_timer(call->process, ITIMER_REAL);
    uint64_t seconds = call->argument[0];
    if (!timer)
        return -ENOMEM;
    uint64_t left = gp_timer_remaining(call->process, timer);
    timer->interval = 0;
    timer->deadline = seconds ? gp_deadline_after(call->process, seconds * GP_SECOND) : GP_NEVER;
    return left && left < GP_SECOND ? 1 : (left + GP_SECOND / 2) / GP_SECOND;
}

static int64_t serve_timer_create(struct gp_syscall *call)
{
    enum { VALUE, SIGNAL, NOTIFY, TID };
    struct gp_process *process = call->process;
    uint64_t id = process->clocks.next_timer_id, ignored;
    uint64_t event[] = {id, gp_to_guest(process, GP_SIGNALS, SIGALRM), SIGEV_SIGNAL, 0};
    if (call->argument[1] && !gp_load_struct(process, call->argument[1], "wiii", event))
        return -EFAULT;
    bool silent = event[NOTIFY] == SIGEV_NONE, to_thread = event[NOTIFY] == SIGEV_THREAD_ID;
    if (gp_read_clock(process, call->argument[0], &ignored) ||
        (!silent && event[SIGNAL] - 1 >= process->abi->signals->signal_count) ||
        (to_thread && !gp_task_find(process, event[TID])))
        return -EINVAL;
    if (!gp_store_struct(process, call->argument[2], "i", &id))
        return -EFAULT;
    struct gp_timer *timer = add(process, process->clocks.next_timer_id++, call->argument[0],
                                 silent ? 0 : gp_to_host(process, GP_SIGNALS, event[SIGNAL]));
    if (!timer)
        return -EAGAIN;
    timer->value = event[VALUE];
    timer->tid = to_thread ? (int32_t)event[TID] : 0;
    return 0;
}

/* The timer that the first argument names, as an id or as a descriptor. */
static struct gp_timer *named_timer(const struct gp_syscall *call)
{
    if (call->descriptor)
        return call->descriptor->kind == GP_KIND_TIMER ? find(call->process, call->descriptor->id)
                                                       : nullptr;
    struct gp_timer *timer = find(call->process, call->argument[0]);
    return timer && timer->id >= 0 && !timer->users ? timer : nullptr;
}

static int64_t serve_settime(struct gp_syscall *call)
{
    const int64_t *argument = call->argument;
    return exchange(call, named_timer(call), 1, argument[1] & TIMER_ABSTIME, argument[2],
                    argument[3]);
}

static int64_t serve_gettime(struct gp_syscall *call)
{
    return exchange(call, named_timer(call), 1, false, 0, call->argument[1]);
}

static int64_t serve_timer_getoverrun(struct gp_syscall *call)
{
    const struct gp_timer *timer = named_timer(call);
    return timer ? timer->overrun & INT32_MAX : -EINVAL;
}

static int64_t serve_timer_delete(struct gp_syscall *call)
{
    struct gp_timer *timer = named_timer(call);
    if (!timer)
        return -EINVAL;
    drop(call->process, timer);
    return 0;
}

static int64_t serve_timerfd_create(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    int flags = (int)call->argument[1];
    uint64_t ignored;
    if (flags & ~(O_CLOEXEC | O_NONBLOCK) || gp_read_clock(process, call->argument[0], &ignored))
        return -EINVAL;
    int number = gp_descriptor_add(process, gp_or_errno(eventfd(0, flags | O_CLOEXEC)),
                                   flags & O_CLOEXEC, GP_KIND_COUNTER);
    if (number < 0)
        return number;
    struct gp_descriptor *descriptor = gp_descriptor_find(process, number);
    struct gp_timer *timer = add(process, process->clocks.next_timer_id++, call->argument[0], 0);
    if (timer) {
        timer->users = 1;
        descriptor->id = timer->id;
        descriptor->kind = GP_KIND_TIMER;
        if ((timer->counter = fcntl(descriptor->host, F_DUPFD_CLOEXEC, 0)) >= 0)
            return number;
    }
    gp_descriptor_close(process, number);
    return -EMFILE;
}

const struct gp_syscall_row gp_timer_calls[] = {
    {"setitimer", "ixx", serve_itimer, true},
    {"getitimer", "ix", serve_itimer, false},
    {"alarm", "u", serve_alarm, 0},
    {"timer_create", "ixx", serve_timer_create, 0},
    {"timer_settime", "iixx", serve_settime, 0},
    {"timer_gettime", "ix", serve_gettime, 0},
    {"timer_getoverrun", "i", serve_timer_getoverrun, 0},
    {"timer_delete", "i", serve_timer_delete, 0},
    {"timerfd_create", "iO", serve_timerfd_create, 0},
    {"timerfd_settime", "dixx", serve_settime, 0},
    {"timerfd_gettime", "dx", serve_gettime, 0},
    {},
};
