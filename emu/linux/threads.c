/* Starting, ending and naming threads. */
#include "emu/guest_reports.h"
#include "emu/linux/syscall.h"

#include <sched.h>
#include <sys/prctl.h>

/* Above every pid, and unlikely to be another process's tid, which shared mutexes rely on. */
static int32_t next_tid(const struct gp_process *process)
{
    enum { FIRST = 1 << 22, PROCESSES = 1 << 12, SPACING = 100000, RANGE = 1 << 29 };
    uint32_t offset = process->family.pid % PROCESSES * SPACING + process->scheduler.threads_made;
    while (gp_task_find(process, FIRST + offset % RANGE))
        offset++;
    return (int32_t)(FIRST + offset % RANGE);
}

static int set_thread_pointer(const struct gp_process *process, struct gp_cpu *cpu, uint64_t value)
{
    struct gp_kernel_port port = gp_kernel_port(process);
    if (process->abi->set_thread_area)
        return process->abi->set_thread_area(&port, cpu, value);
    cpu->reg[process->abi->tls_register] = value;
    return 0;
}

int gp_prepare_clone(struct gp_syscall *call, struct gp_cpu *cpu)
{
    const struct gp_process *process = call->process;
    *cpu = *gp_engine_cpu(process->machine->engine, GP_CPU_ALL);
    cpu->reg[process->abi->result_register] = 0;
    if (process->abi->error_register != GP_NO_REGISTER)
        cpu->reg[process->abi->error_register] = 0;
    if (call->argument[GP_CLONE_STACK])
        cpu->reg[process->arch->sp] = call->argument[GP_CLONE_STACK];
    return call->argument[GP_CLONE_FLAGS] & CLONE_SETTLS
               ? set_thread_pointer(process, cpu, call->argument[GP_CLONE_TLS])
               : 0;
}

int64_t gp_clone_thread(struct gp_syscall *call)
{
    enum { SHARED = CLONE_VM | CLONE_SIGHAND | CLONE_FILES | CLONE_FS };
    struct gp_process *process = call->process;
    const int64_t *argument = call->argument;
    struct gp_cpu cpu;
    int result =
        (argument[GP_CLONE_FLAGS] & SHARED) == SHARED ? gp_prepare_clone(call, &cpu) : -EINVAL;
    if (result)
        return result;
    bool alone = gp_table_count(&process->scheduler.tasks) == 1;
    struct gp_task *task =
        gp_task_create(process, next_tid(process), &cpu, call->task->thread.name);
    if (!task)
        return -EAGAIN;
    if (alone)
        process->scheduler.slice_end = gp_machine_instructions(process->machine) + GP_SLICE;
    task->signals.blocked = call->task->signals.blocked;
    task->barred_processors = call->task->barred_processors;
    task->clear_tid =
        argument[GP_CLONE_FLAGS] & CLONE_CHILD_CLEARTID ? argument[GP_CLONE_CHILD_TID] : 0;
    if (argument[GP_CLONE_FLAGS] & CLONE_PARENT_SETTID)
        gp_memory_put(process->memory, argument[GP_CLONE_PARENT_TID], 4, task->tid);
    if (argument[GP_CLONE_FLAGS] & CLONE_CHILD_SETTID)
        gp_memory_put(process->memory, argument[GP_CLONE_CHILD_TID], 4, task->tid);
    return task->tid;
}

static int64_t serve_exit(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    bool whole_process = call->row->detail;
    if (whole_process || gp_table_count(&process->scheduler.tasks) == 1) {
        GP_TABLE_EACH (struct gp_task, task, &process->scheduler.tasks)
            gp_release_futexes(process, task);
        gp_process_exit(process, (int)call->argument[0]);
    } else {
        gp_release_futexes(process, call->task);
        gp_task_destroy(process, call->task);
        gp_signals_reroute(process);
    }
    return GP_NO_RESULT;
}

static int64_t serve_gettid(struct gp_syscall *call)
{
    return call->task->tid;
}

static int64_t serve_set_tid_address(struct gp_syscall *call)
{
    call->task->clear_tid = call->argument[0];
    return call->task->tid;
}

static int64_t serve_set_thread_area(struct gp_syscall *call)
{
    struct gp_cpu *cpu = gp_engine_edit_cpu(call->process->machine->engine, GP_CPU_STATUS);
    return set_thread_pointer(call->process, cpu, call->argument[0]);
}

static int64_t serve_get_thread_area(struct gp_syscall *call)
{
    const struct gp_linux_abi *abi = call->process->abi;
    const struct gp_cpu *cpu = gp_engine_cpu(call->process->machine->engine, GP_CPU_STATUS);
    struct gp_kernel_port port = gp_kernel_port(call->process);
    return abi->get_thread_area ? abi->get_thread_area(&port, cpu, call->argument[0])
                                : (int64_t)cpu->reg[abi->tls_register];
}

static int64_t serve_sched_yield(struct gp_syscall *call)
{
    call->process->scheduler.next_poll = 0;
    gp_end_turn(call->process);
    return 0;
}

static int64_t serve_prctl(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    uint64_t address = call->argument[1], size = sizeof call->task->thread.name;
    switch (call->argument[0]) {
    case PR_SET_NAME:
        size = gp_memory_extent(process->memory, address, size - 1, GP_READ);
        if (size)
            gp_task_rename(process, call->task, gp_call_buffer(call, address, size, GP_READ), size);
        return gp_unless_fault(size, 0);
    case PR_GET_NAME:
        return gp_unless_fault(
            gp_memory_write(process->memory, address, call->task->thread.name, size), 0);
    case PR_SET_PDEATHSIG:
        return gp_or_errno(
            prctl(PR_SET_PDEATHSIG, gp_to_host(process, GP_SIGNALS, call->argument[1])));
    case GP_GUEST_OPTION:
        return gp_take_guest_report(process->machine, call->argument[1], call->argument[2]);
    case PR_GET_DUMPABLE:
        return 1;
    case PR_SET_DUMPABLE:
    case PR_SET_TIMERSLACK:
        return 0;
    case PR_SET_NO_NEW_PRIVS:
    case PR_GET_NO_NEW_PRIVS:
    case PR_CAPBSET_READ:
        return gp_or_errno(prctl((int)call->argument[0], address, 0, 0, 0));
    default:
        return -EINVAL;
    }
}

const struct gp_syscall_row gp_thread_calls[] = {
    {"exit", "i", serve_exit, false},
    {"exit_group", "i", serve_exit, true},
    {"gettid", "", serve_gettid, 0},
    {"set_tid_address", "x", serve_set_tid_address, 0},
    {"set_thread_area", "x", serve_set_thread_area, 0},
    {"get_thread_area", "x", serve_get_thread_area, 0},
    {"get_tls", "", serve_get_thread_area, 0},
    {"sched_yield", "", serve_sched_yield, 0},
    {"prctl", "ixxxx", serve_prctl, 0},
    /* C libraries try these and do without, which is no news to the user. */
    {"rseq", "xuiu", gp_serve_constant, -ENOSYS},
    {"clone3", "xz", gp_serve_constant, -ENOSYS},
    {},
};
