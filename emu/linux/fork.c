/* fork, vfork and clone. A new process is a fork of the host process.
 *
 * So a vfork child does not share its parent's memory. What programs use the sharing for is to
 * leave word of a failed exec in a variable; the child therefore sends back the bytes that it
 * changed in the caller's stack frames and in the program's own data. */
#include "emu/linux/syscall.h"

#include "base/error.h"
#include "base/random.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum { WINDOW_SIZE = 64 << 10, WINDOW_COUNT = 3 };

struct window {
    uint64_t address, size;
    uint8_t before[WINDOW_SIZE], after[WINDOW_SIZE];
    bool filled; /* `after` is */
};

struct gp_vfork {
    struct window *windows; /* shared by both processes */
    int pipe[2];            /* the child closes its end to let the parent go on */
    int32_t child;
};

void gp_vfork_destroy(struct gp_vfork *vfork)
{
    if (!vfork)
        return;
    if (vfork->windows != MAP_FAILED)
        munmap(vfork->windows, WINDOW_COUNT * sizeof(struct window));
    for (int i = 0; i < 2; i++)
        if (vfork->pipe[i] >= 0)
            close(vfork->pipe[i]);
    free(vfork);
}

/* On the first writable bytes of a range. Returns where it ends. */
static uint64_t open_window(const struct gp_process *process, struct window *window, uint64_t start,
                            uint64_t end)
{
    const struct gp_region *region = gp_memory_region_from(process->memory, start);
    while (region && (region->shared || !(region->access & GP_WRITE)) && region->range.start < end)
        region = gp_ranges_next(region);
    if (!region || (start = MAX(start, region->range.start)) >= end)
        return end;
    window->address = start;
    window->size =
        gp_memory_extent(process->memory, start, MIN(end - start, WINDOW_SIZE), GP_WRITE);
    gp_memory_read(process->memory, start, window->before, window->size);
    return start + window->size;
}

static struct gp_vfork *begin_vfork(const struct gp_process *process)
{
    struct gp_vfork *vfork = malloc(sizeof *vfork);
    if (!vfork)
        return nullptr;
    *vfork = (struct gp_vfork){.pipe = {-1, -1}};
    vfork->windows = mmap(nullptr, WINDOW_COUNT * sizeof(struct window), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (vfork->windows == MAP_FAILED || pipe2(vfork->pipe, O_CLOEXEC) != 0) {
        gp_vfork_destroy(vfork);
        return nullptr;
    }
    const struct gp_address_space *space = &process->space;
    uint64_t sp = gp_engine_register(process->machine->engine, process->arch->sp);
    const struct gp_region *stack = gp_memory_region(process->memory, sp);
    open_window(process, &vfork->windows[0], sp, stack ? stack->range.end : 0);
    for (uint64_t i = 1, start = space->data_start; i < WINDOW_COUNT; i++)
        start = open_window(process, &vfork->windows[i], start, space->data_end);
    return vfork;
}

void gp_release_vfork_parent(struct gp_process *process)
{
    struct gp_vfork *vfork = process->family.vfork;
    for (int i = 0; vfork && i < WINDOW_COUNT; i++) {
        struct window *window = &vfork->windows[i];
        window->filled =
            gp_memory_read(process->memory, window->address, window->after, window->size);
    }
    gp_vfork_destroy(vfork);
    process->family.vfork = nullptr;
}

static int64_t await_vfork_child(struct gp_syscall *call)
{
    struct gp_vfork *vfork = call->wait->vfork;
    if (!call->wait->again || !gp_host_is_ready(vfork->pipe[0], POLLIN)) {
        gp_call_watch(call, vfork->pipe[0], POLLIN);
        return gp_call_park(call, 0);
    }
    for (const struct window *window = vfork->windows; window < vfork->windows + WINDOW_COUNT;
         window++) {
        uint8_t *bytes = window->filled
                             ? gp_call_buffer(call, window->address, window->size, GP_WRITE)
                             : nullptr;
        for (size_t i = 0; bytes && i < window->size; i++)
            if (window->before[i] != window->after[i])
                bytes[i] = window->after[i];
    }
    int32_t child = vfork->child;
    gp_vfork_destroy(vfork);
    call->wait->vfork = nullptr;
    return child;
}

/* Our own stdin and stdout must not keep a pipe open after the guest has closed its copies. */
static void let_go_of_standard_streams(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int i = STDIN_FILENO; null > STDOUT_FILENO && i <= STDOUT_FILENO; i++)
        if (fcntl(i, F_GETFD) == 0)
            dup2(null, i);
    if (null >= 0)
        close(null);
}

static void become_child(struct gp_syscall *call, int32_t pid, struct gp_vfork *vfork)
{
    struct gp_process *process = call->process;
    struct gp_task *task = call->task;
    struct gp_family *family = &process->family;
    let_go_of_standard_streams();
    gp_forget_children(process);
    gp_forget_unknown_calls(process->dispatcher);
    gp_vfork_destroy(family->vfork);
    *family = (struct gp_family){
        .pid = pid, .forked = true, .host_pids = family->host_pids, .vfork = vfork};

    gp_tasks_destroy(process, true);
    gp_scheduler_stop_polling(&process->scheduler);
    if (!gp_task_change_tid(process, task, pid))
        gp_out_of_memory(&process->machine->failure);
    task->robust_list = task->cpu_time = process->scheduler.turn_start = 0;
    task->clear_tid = call->argument[GP_CLONE_FLAGS] & CLONE_CHILD_CLEARTID
                          ? call->argument[GP_CLONE_CHILD_TID]
                          : 0;
    gp_set_cpu_time(process, 0);
    process->clocks.seed = gp_random(&process->clocks.seed) + pid;
    gp_drop_timers(process, false);
    gp_signal_queue_clear(&task->signals.pending);
    gp_signal_queue_clear(&process->signals.pending);
    if (call->argument[GP_CLONE_FLAGS] & CLONE_CHILD_SETTID)
        gp_memory_put(process->memory, call->argument[GP_CLONE_CHILD_TID], 4, pid);
}

/* With signals held back, so that the child does not take its parent's inbox for its own. */
static pid_t fork_host(struct gp_process *process)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pid_t host = gp_machine_fork(process->machine);
    int failure = errno;
    if (host == 0)
        gp_signals_clear_inbox(process);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return host < 0 ? -failure : host;
}

static int64_t clone_process(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    int64_t flags = call->argument[GP_CLONE_FLAGS];
    struct gp_vfork *vfork = nullptr;
    struct gp_cpu cpu;
    int32_t pid = gp_prepare_clone(call, &cpu);
    if (pid || (pid = gp_reserve_pid(process)) < 0)
        return pid;
    bool ready = gp_array_reserve(&process->family.children, process->family.children.count + 1) &&
                 (!(flags & CLONE_VFORK) || (vfork = begin_vfork(process)));
    pid_t host = ready ? fork_host(process) : -ENOMEM;
    pid = gp_assign_pid(process, pid, host < 0 ? 0 : host ? host : getpid());
    if (host < 0) {
        gp_vfork_destroy(vfork);
        return host;
    }
    if (host == 0) {
        become_child(call, pid, vfork);
        gp_engine_switch(process->machine->engine, &cpu);
        return 0;
    }

    gp_add_child(process, host, gp_to_host(process, GP_SIGNALS, flags & CSIGNAL));
    if (flags & CLONE_PARENT_SETTID)
        gp_memory_put(process->memory, call->argument[GP_CLONE_PARENT_TID], 4, pid);
    if (flags & CLONE_PIDFD)
        gp_memory_put(process->memory, call->argument[GP_CLONE_PARENT_TID], 4,
                      gp_open_pidfd(process, host, 0));
    if (!vfork)
        return pid;
    close(vfork->pipe[1]);
    vfork->pipe[1] = -1;
    vfork->child = pid;
    call->wait->vfork = vfork;
    return await_vfork_child(call);
}

static int64_t serve_clone(struct gp_syscall *call)
{
    enum {
        FOR_PROCESSES = CSIGNAL | CLONE_VM | CLONE_VFORK | CLONE_SETTLS | CLONE_PARENT_SETTID |
                        CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | CLONE_PIDFD | CLONE_DETACHED |
                        CLONE_UNTRACED
    };
    int64_t flags = call->argument[GP_CLONE_FLAGS];
    if (call->wait->vfork)
        return await_vfork_child(call);
    if (flags & CLONE_THREAD)
        return gp_clone_thread(call);
    if (flags & ~FOR_PROCESSES || (flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
        return -EINVAL;
    return call->process->allow_fork ? clone_process(call) : -EPERM;
}

static int64_t serve_fork(struct gp_syscall *call)
{
    call->argument[GP_CLONE_FLAGS] =
        call->row->detail | gp_to_guest(call->process, GP_SIGNALS, SIGCHLD);
    return serve_clone(call);
}

const struct gp_syscall_row gp_fork_calls[] = {
    {"clone", "xxxxx", serve_clone, 0},
    {"fork", "", serve_fork, 0},
    {"vfork", "", serve_fork, CLONE_VM | CLONE_VFORK},
    {},
};
