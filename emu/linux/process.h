/* A Linux process: all the state that a kernel would keep for it. Its threads take turns on the one
 * host thread that runs the machine. */
#pragma once

#include "arch/linux_abi.h"
#include "base/array.h"
#include "base/table.h"
#include "emu/linux/clocks.h"
#include "emu/linux/descriptors.h"
#include "emu/linux/family.h"
#include "emu/linux/scheduler.h"
#include "emu/linux/signals.h"
#include "emu/machine.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>

/* A thread. */
struct gp_task {
    struct gp_table_entry entry; /* in gp_scheduler.tasks, by tid */
    int32_t tid;
    struct gp_thread thread;
    struct gp_cpu cpu; /* while the engine has another thread's */
    struct gp_wait wait;
    struct gp_task_signals signals;
    uint64_t clear_tid, robust_list;
    uint64_t cpu_time; /* up to its last turn */
    cpu_set_t barred_processors;
};

/* What exec replaces. */
struct gp_address_space {
    struct gp_file *program;
    uint64_t data_start, data_end; /* the last segment of the program */
    uint64_t break_start, break_end;
    uint64_t map_top, stack_bottom, stack_start;
    uint64_t arguments, environment, environment_end;
    uint64_t auxv, auxv_end;
    uint64_t trampolines[2]; /* by with_info */
    struct gp_table files;   /* ELF files that have been mapped */
};

struct gp_process {
    struct gp_system system;
    gp_machine *machine;
    const struct gp_arch *arch; /* these three follow the machine's */
    const struct gp_linux_abi *abi;
    struct gp_memory *memory;

    bool deterministic, allow_fork, allow_exec;
    void (*trace)(void *context, const char *line);
    void *trace_context;
    void (*before_output)(void *context, int descriptor, char last);
    void *output_context;
    struct gp_perf_files perf_files;
    char *sysroot; /* or NULL */
    bool sysroot_given;

    struct gp_address_space space;
    struct gp_descriptors descriptors;
    int directory; /* a host descriptor for the working directory */
    mode_t umask, host_umask;
    struct rlimit limits[RLIM_NLIMITS];
    struct gp_scheduler scheduler;
    struct gp_process_signals signals;
    struct gp_clocks clocks;
    struct gp_family family;
    struct gp_dispatcher *dispatcher;

    bool ended;
    gp_outcome outcome;
    struct gp_command *successor; /* the host program of GP_END_EXEC */
    int successor_file;
};

/* NULL unless the machine runs a Linux program. */
struct gp_process *gp_process_of(const gp_machine *machine);

static inline void gp_process_exit(struct gp_process *process, int status)
{
    process->ended = true;
    process->outcome = (gp_outcome){.end = GP_END_EXITED, .status = status & 0xff};
}

static inline void gp_process_kill(struct gp_process *process, int signal)
{
    process->ended = true;
    process->outcome = (gp_outcome){.end = GP_END_KILLED, .status = 128 + signal, .signal = signal};
}

static inline int32_t gp_to_host(const struct gp_process *process, enum gp_constant_kind kind,
                                 int64_t value)
{
    return gp_constant_to_host(process->arch, kind, (int32_t)value);
}

static inline int32_t gp_to_guest(const struct gp_process *process, enum gp_constant_kind kind,
                                  int64_t value)
{
    return gp_constant_to_guest(process->arch, kind, (int32_t)value);
}

/* A host call's result as the kernel would give it. */
static inline int64_t gp_or_errno(int64_t result)
{
    return result < 0 ? -errno : result;
}
