/* Limits, usage and priorities. Limits are the guest's own, and never bind us. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

#include <sched.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <unistd.h>

constexpr uint64_t VIRTUAL_MEMORY = UINT64_C(2) << 30;

static int exchange_limit(struct gp_process *process, int64_t guest_resource, const char *format,
                          uint64_t unlimited, uint64_t new, uint64_t old)
{
    uint32_t resource = gp_to_host(process, GP_RESOURCES, guest_resource);
    if (resource >= RLIM_NLIMITS)
        return -EINVAL;
    struct rlimit *limit = &process->limits[resource], before = *limit;
    if (new) {
        uint64_t values[2];
        if (!gp_load_struct(process, new, format, values))
            return -EFAULT;
        struct rlimit wanted = {values[0] < unlimited ? values[0] : RLIM_INFINITY,
                                values[1] < unlimited ? values[1] : RLIM_INFINITY};
        if (wanted.rlim_cur > wanted.rlim_max)
            return -EINVAL;
        if (wanted.rlim_max > before.rlim_max)
            return -EPERM;
        *limit = wanted;
        if (resource == RLIMIT_STACK)
            gp_grow_stack(process);
    }
    return old && !gp_store_struct(
                      process, old, format,
                      GP_VALUES(MIN(before.rlim_cur, unlimited), MIN(before.rlim_max, unlimited)))
               ? -EFAULT
               : 0;
}

static int64_t serve_rlimit(struct gp_syscall *call)
{
    bool sets = call->row->detail;
    uint64_t address = call->argument[1];
    return !address ? -EFAULT
                    : exchange_limit(call->process, call->argument[0], "ww",
                                     call->process->abi->unlimited, sets ? address : 0,
                                     sets ? 0 : address);
}

static int64_t serve_prlimit(struct gp_syscall *call)
{
    const int64_t *argument = call->argument;
    if (argument[0] && argument[0] != call->process->family.pid)
        return argument[0] < 0 || kill(gp_pid_to_host(call->process, argument[0]), 0) ? -ESRCH
                                                                                      : -EPERM;
    return exchange_limit(call->process, argument[1], "qq", UINT64_MAX, argument[2], argument[3]);
}

bool gp_store_usage(struct gp_syscall *call, uint64_t address, const struct rusage *usage)
{
    return gp_store_struct(call->process, address, "wwwwwwwwwwwwwwwwww",
                           GP_VALUES(usage->ru_utime.tv_sec, usage->ru_utime.tv_usec,
                                     usage->ru_stime.tv_sec, usage->ru_stime.tv_usec,
                                     usage->ru_maxrss, 0, 0, 0, usage->ru_minflt, usage->ru_majflt,
                                     0, usage->ru_inblock, usage->ru_oublock, 0, 0, 0,
                                     usage->ru_nvcsw, usage->ru_nivcsw));
}

static int64_t serve_getrusage(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    int64_t who = call->argument[0];
    struct rusage usage = {};
    if (who < RUSAGE_CHILDREN || who > RUSAGE_THREAD)
        return -EINVAL;
    if (!process->deterministic)
        getrusage((int)who, &usage);
    uint64_t time = who == RUSAGE_SELF     ? gp_cpu_time(process)
                    : who == RUSAGE_THREAD ? gp_task_cpu_time(process, call->task)
                                           : process->family.children_time;
    usage.ru_utime = (struct timeval){time / GP_SECOND, time % GP_SECOND / GP_MICROSECOND};
    usage.ru_stime = (struct timeval){};
    return gp_unless_fault(gp_store_usage(call, call->argument[1], &usage), 0);
}

static int64_t serve_times(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    const uint64_t tick = GP_SECOND / GP_TICKS_PER_SECOND;
    return gp_unless_fault(!call->argument[0] ||
                               gp_store_struct(process, call->argument[0], "wwww",
                                               GP_VALUES(gp_cpu_time(process) / tick, 0,
                                                         process->family.children_time / tick, 0)),
                           gp_now(process) / tick);
}

static int64_t serve_sysinfo(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    struct sysinfo info = {.uptime = gp_now(process) / GP_SECOND,
                           .totalram = VIRTUAL_MEMORY,
                           .freeram = VIRTUAL_MEMORY / 2,
                           .procs = 1,
                           .mem_unit = 1};
    if (!process->deterministic)
        sysinfo(&info);
    uint64_t unit = info.totalram + info.totalswap > gp_low_bits(8 * process->arch->word_size)
                        ? GP_PAGE_SIZE
                        : 1;
    return gp_unless_fault(
        gp_store_struct(process, call->argument[0], "wwwwwwwwwwhhwwi",
                        GP_VALUES(info.uptime, info.loads[0], info.loads[1], info.loads[2],
                                  info.totalram / unit, info.freeram / unit, info.sharedram / unit,
                                  info.bufferram / unit, info.totalswap / unit,
                                  info.freeswap / unit, info.procs, 0, 0, 0, info.mem_unit * unit)),
        0);
}

static int64_t serve_sched_getparam(struct gp_syscall *call)
{
    return gp_unless_fault(gp_store_struct(call->process, call->argument[1], "i", GP_VALUES(0)), 0);
}

static int64_t serve_sched_setscheduler(struct gp_syscall *call)
{
    return call->argument[1] == SCHED_FIFO || call->argument[1] == SCHED_RR ? -EPERM : 0;
}

static int64_t serve_sched_rr_get_interval(struct gp_syscall *call)
{
    return gp_unless_fault(
        gp_store_time(call->process, call->argument[1], call->time_size, 1, GP_SLICE), 0);
}

static int64_t serve_priority(struct gp_syscall *call)
{
    int64_t *who = &call->argument[1];
    if (call->argument[0] != PRIO_USER)
        *who = gp_task_find(call->process, *who) ? 0 : gp_pid_to_host(call->process, *who);
    return gp_serve_on_host(call);
}

const struct gp_syscall_row gp_resource_calls[] = {
    {"getrlimit", "ix", serve_rlimit, false},
    {"setrlimit", "ix", serve_rlimit, true},
    {"prlimit64", "iixx", serve_prlimit, 0},
    {"getrusage", "ix", serve_getrusage, 0},
    {"times", "x", serve_times, 0},
    {"sysinfo", "x", serve_sysinfo, 0},
    {"sched_getparam", "ix", serve_sched_getparam, 0},
    {"sched_setparam", "ix", gp_serve_constant, 0},
    {"sched_getscheduler", "i", gp_serve_constant, SCHED_OTHER},
    {"sched_setscheduler", "iix", serve_sched_setscheduler, 0},
    {"sched_get_priority_max", "i", gp_serve_on_host, SYS_sched_get_priority_max},
    {"sched_get_priority_min", "i", gp_serve_on_host, SYS_sched_get_priority_min},
    {"sched_rr_get_interval", "ix", serve_sched_rr_get_interval, 0},
    {"getpriority", "ii", serve_priority, SYS_getpriority},
    {"setpriority", "iii", serve_priority, SYS_setpriority},
    {},
};
