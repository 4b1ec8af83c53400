#include "emu/linux/syscall.h"

#include "base/bytes.h"
#include "base/random.h"

#include <sys/random.h>

/* The virtual machine was started at 2024-01-01 00:00:00 UTC, this long before the guest. */
constexpr uint64_t VIRTUAL_BOOT = 1704067200 * GP_SECOND;
constexpr uint64_t VIRTUAL_UPTIME = 100 * GP_SECOND;

static uint64_t host_clock(clockid_t clock)
{
    struct timespec time = {};
    clock_gettime(clock, &time);
    return time.tv_sec * GP_SECOND + time.tv_nsec;
}

uint64_t gp_now(const struct gp_process *process)
{
    if (!process->deterministic)
        return host_clock(CLOCK_MONOTONIC);
    return VIRTUAL_UPTIME + gp_machine_instructions(process->machine) + process->clocks.skipped;
}

uint64_t gp_cpu_time(const struct gp_process *process)
{
    return (process->deterministic ? gp_machine_instructions(process->machine)
                                   : host_clock(CLOCK_THREAD_CPUTIME_ID)) -
           process->clocks.cpu_start;
}

void gp_set_cpu_time(struct gp_process *process, uint64_t time)
{
    process->clocks.cpu_start += gp_cpu_time(process) - time;
}

/* Negative ids are the CPU clocks of given threads and processes. */
static int read_cpu_clock(const struct gp_process *process, clockid_t clock, uint64_t *nanoseconds)
{
    enum { PER_THREAD = 4, ID_SHIFT = 3 };
    int32_t id = ~(clock >> ID_SHIFT);
    const struct gp_task *task = id ? gp_task_find(process, id) : process->scheduler.current;
    if (clock & PER_THREAD ? !task : id && id != process->family.pid)
        return -EINVAL;
    *nanoseconds = clock & PER_THREAD ? gp_task_cpu_time(process, task) : gp_cpu_time(process);
    return 0;
}

int gp_read_clock(const struct gp_process *process, clockid_t clock, uint64_t *nanoseconds)
{
    switch (clock) {
    case CLOCK_PROCESS_CPUTIME_ID:
        *nanoseconds = gp_cpu_time(process);
        return 0;
    case CLOCK_THREAD_CPUTIME_ID:
        *nanoseconds = gp_task_cpu_time(process, process->scheduler.current);
        return 0;
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_TAI:
        *nanoseconds = process->deterministic ? VIRTUAL_BOOT + gp_now(process) : host_clock(clock);
        return 0;
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_BOOTTIME:
        *nanoseconds = process->deterministic ? gp_now(process) : host_clock(clock);
        return 0;
    default:
        return clock < 0 ? read_cpu_clock(process, clock, nanoseconds) : -EINVAL;
    }
}

uint64_t gp_deadline_after(const struct gp_process *process, uint64_t duration)
{
    uint64_t deadline = gp_now(process) + duration;
    return duration > INT64_MAX || deadline > INT64_MAX ? GP_NEVER : deadline;
}

uint64_t gp_deadline_at(const struct gp_process *process, clockid_t clock, uint64_t time)
{
    uint64_t shown = 0;
    gp_read_clock(process, clock, &shown);
    return gp_deadline_after(process, time > shown ? time - shown : 0);
}

uint64_t gp_time_until(const struct gp_process *process, uint64_t deadline)
{
    uint64_t now = gp_now(process);
    return deadline > now ? deadline - now : 0;
}

void gp_fill_random(struct gp_process *process, void *bytes, size_t size)
{
    for (uint8_t *next = bytes, *end = next + size; next < end;) {
        ssize_t filled = end - next < 8 ? end - next : 8;
        if (process->deterministic)
            gp_put_integer(next, filled, false, gp_random(&process->clocks.seed));
        else if ((filled = getrandom(next, end - next, 0)) < 0 && errno != EINTR)
            return;
        next += filled > 0 ? filled : 0;
    }
}

static int64_t serve_getrandom(struct gp_syscall *call)
{
    uint64_t address = call->argument[0], size = call->argument[1];
    if (call->argument[2] & ~(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE))
        return -EINVAL;
    uint64_t usable = gp_memory_extent(call->process->memory, address, size, GP_WRITE);
    gp_fill_random(call->process, gp_call_buffer(call, address, usable, GP_WRITE), usable);
    return gp_unless_fault(usable || !size, usable);
}

static int64_t serve_clock_gettime(struct gp_syscall *call)
{
    bool resolution = call->row->detail;
    uint64_t address = call->argument[1], time;
    int result = gp_read_clock(call->process, call->argument[0], &time);
    if (result || (resolution && !address))
        return result;
    return gp_unless_fault(
        gp_store_time(call->process, address, call->time_size, 1, resolution ? 1 : time), 0);
}

static int64_t serve_gettimeofday(struct gp_syscall *call)
{
    uint64_t address = call->argument[0], zone = call->argument[1], time;
    gp_read_clock(call->process, CLOCK_REALTIME, &time);
    return gp_unless_fault(
        (!address ||
         gp_store_time(call->process, address, call->time_size, GP_MICROSECOND, time)) &&
            (!zone || gp_store_struct(call->process, zone, "ii", GP_VALUES(0, 0))),
        0);
}

static int64_t serve_time(struct gp_syscall *call)
{
    uint64_t address = call->argument[0], time;
    gp_read_clock(call->process, CLOCK_REALTIME, &time);
    time /= GP_SECOND;
    return gp_unless_fault(!address || gp_store_struct(call->process, address, "w", &time), time);
}

static int64_t sleep_on(struct gp_syscall *call, clockid_t clock, bool absolute, uint64_t wanted,
                        uint64_t remaining)
{
    struct gp_process *process = call->process;
    if (!call->wait->again) {
        uint64_t time;
        int result = gp_read_clock(process, clock, &time);
        if (result || (result = gp_load_time(process, wanted, call->time_size, 1, &time)))
            return result;
        call->wait->deadline =
            absolute ? gp_deadline_at(process, clock, time) : gp_deadline_after(process, time);
    } else if (gp_call_timed_out(call)) {
        return 0;
    }
    int64_t result = gp_call_park(call, -EINTR);
    if (result == -EINTR && remaining && !absolute &&
        !gp_store_time(process, remaining, call->time_size, 1,
                       gp_time_until(process, call->wait->deadline)))
        return -EFAULT;
    return result;
}

static int64_t serve_nanosleep(struct gp_syscall *call)
{
    return sleep_on(call, CLOCK_MONOTONIC, false, call->argument[0], call->argument[1]);
}

static int64_t serve_clock_nanosleep(struct gp_syscall *call)
{
    const int64_t *argument = call->argument;
    return sleep_on(call, argument[0], argument[1] & TIMER_ABSTIME, argument[2], argument[3]);
}

const struct gp_syscall_row gp_time_calls[] = {
    {"getrandom", "xzu", serve_getrandom, 0},
    {"clock_gettime", "ix", serve_clock_gettime, false},
    {"clock_getres", "ix", serve_clock_gettime, true},
    {"gettimeofday", "xx", serve_gettimeofday, 0},
    {"time", "x", serve_time, 0},
    {"nanosleep", "xx", serve_nanosleep, 0},
    {"clock_nanosleep", "iixx", serve_clock_nanosleep, 0},
    {"clock_settime", "ix", gp_serve_constant, -EPERM},
    {"settimeofday", "xx", gp_serve_constant, -EPERM},
    {},
};
