/* Ends the waits of parked threads: deadlines, timers, descriptors and children. */
#include "emu/linux/process.h"

#include "base/error.h"

#include <sys/epoll.h>
#include <unistd.h>

enum { RECHECK_INTERVAL = GP_MILLISECOND, CROWD = 32 };

/* Returns the next deadline. */
static uint64_t wake_sleepers(struct gp_process *process)
{
    uint64_t next = gp_fire_timers(process);
    const struct gp_wait *wait;
    while ((wait = gp_ranges_from(&process->scheduler.sleepers, 0))) {
        if (gp_time_until(process, wait->alarm.start))
            return wait->alarm.start < next ? wait->alarm.start : next;
        gp_task_wake(process, wait->task);
    }
    return next;
}

void gp_scheduler_stop_polling(struct gp_scheduler *scheduler)
{
    if (scheduler->epoll >= 0)
        close(scheduler->epoll);
    scheduler->epoll = -1;
    gp_array_free(&scheduler->polled);
    gp_array_free(&scheduler->settlers);
}

/* Entries are never removed from the epoll instance, so one may outlive its wait. */
static struct gp_task *settled_on(const struct gp_process *process, size_t host)
{
    const struct gp_scheduler *scheduler = &process->scheduler;
    struct gp_task *task = host < scheduler->settlers.count
                               ? gp_task_find(process, scheduler->settlers.items[host])
                               : nullptr;
    return task && task->wait.list == &scheduler->settled &&
                   task->wait.descriptors.items->fd == (int)host
               ? task
               : nullptr;
}

/* Polling every descriptor for every event would take time that grows with the square of a crowd.
 * A thread that cannot settle is simply polled for. */
static void settle(struct gp_process *process, struct gp_task *task)
{
    struct gp_scheduler *scheduler = &process->scheduler;
    const struct gp_wait *wait = &task->wait;
    int host = wait->descriptors.count == 1 ? wait->descriptors.items->fd : -1;
    if (host < 0 || wait->recheck || settled_on(process, host) ||
        !gp_array_reserve(&scheduler->settlers, (size_t)host + 1) ||
        (scheduler->epoll < 0 && (scheduler->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0))
        return;
    struct epoll_event event = {(uint16_t)wait->descriptors.items->events | EPOLLONESHOT,
                                {.fd = host}};
    if (epoll_ctl(scheduler->epoll, EPOLL_CTL_MOD, host, &event) != 0 &&
        epoll_ctl(scheduler->epoll, EPOLL_CTL_ADD, host, &event) != 0)
        return;
    while (scheduler->settlers.count <= (size_t)host)
        scheduler->settlers.items[scheduler->settlers.count++] = 0;
    scheduler->settlers.items[host] = task->tid;
    gp_task_move(task, &scheduler->settled);
}

static void wake_settled(struct gp_process *process)
{
    struct epoll_event events[CROWD];
    int count = epoll_wait(process->scheduler.epoll, events, CROWD, 0);
    for (int i = 0; i < count; i++) {
        struct gp_task *task = settled_on(process, events[i].data.fd);
        if (task)
            gp_task_wake(process, task);
    }
}

/* Lists wake_descriptor and the epoll instance, then each polling thread's descriptors, then each
 * child's. */
static bool gather(struct gp_process *process, bool *recheck)
{
    struct gp_scheduler *scheduler = &process->scheduler;
    struct gp_task *task = TAILQ_FIRST(&scheduler->polling), *next;
    for (; task && scheduler->polled.count > CROWD; task = next) {
        next = TAILQ_NEXT(task, wait.links);
        settle(process, task);
    }
    scheduler->polled.count = 0;
    bool listed = gp_array_push(&scheduler->polled,
                                (struct pollfd){process->machine->wake_descriptor, POLLIN, 0}) &&
                  gp_array_push(&scheduler->polled, (struct pollfd){scheduler->epoll, POLLIN, 0});
    TAILQ_FOREACH(task, &scheduler->polling, wait.links)
    {
        *recheck |= task->wait.recheck;
        GP_ARRAY_EACH (descriptor, &task->wait.descriptors)
            listed = listed && gp_array_push(&scheduler->polled, *descriptor);
    }
    GP_ARRAY_EACH (child, &process->family.children)
        listed = listed && gp_array_push(&scheduler->polled,
                                         (struct pollfd){child->exit_descriptor, POLLIN, 0});
    return listed || gp_out_of_memory(&process->machine->failure);
}

static void wake_ready(struct gp_process *process)
{
    struct gp_scheduler *scheduler = &process->scheduler;
    const struct pollfd *polled = scheduler->polled.items;
    if (polled++->revents)
        gp_machine_drain_wakes(process->machine);
    if (polled++->revents)
        wake_settled(process);
    for (struct gp_task *task = TAILQ_FIRST(&scheduler->polling), *next; task; task = next) {
        next = TAILQ_NEXT(task, wait.links);
        bool ready = task->wait.recheck;
        for (size_t i = 0; i < task->wait.descriptors.count; i++)
            ready |= polled++->revents != 0;
        if (ready)
            gp_task_wake(process, task);
    }
    for (size_t i = process->family.children.count; i-- > 0;)
        if (polled[i].revents)
            gp_child_died(process, &process->family.children.items[i]);
}

/* Returns how long it waited in vain, if that was all of the time that it could. */
static uint64_t poll_host(struct gp_process *process, uint64_t timeout)
{
    struct gp_scheduler *scheduler = &process->scheduler;
    bool recheck = false;
    if (!gather(process, &recheck))
        return 0;
    if (recheck && timeout > RECHECK_INTERVAL)
        timeout = RECHECK_INTERVAL;
    struct timespec duration = {timeout / GP_SECOND, timeout % GP_SECOND};
    gp_machine_begin_blocking(process->machine);
    int ready = ppoll(scheduler->polled.items, scheduler->polled.count, &duration, nullptr);
    gp_machine_end_blocking(process->machine);
    if (ready < 0 && errno != EINTR)
        gp_set_error(&process->machine->failure, GP_ERROR_SYSTEM,
                     "cannot wait for the guest's descriptors: %s", strerror(errno));
    wake_ready(process);
    scheduler->next_poll = gp_machine_instructions(process->machine) + GP_SLICE;
    return ready ? 0 : timeout;
}

void gp_serve_events(struct gp_process *process)
{
    struct gp_scheduler *scheduler = &process->scheduler;
    uint64_t deadline = wake_sleepers(process);
    bool polls = !TAILQ_EMPTY(&scheduler->polling) || !TAILQ_EMPTY(&scheduler->settled) ||
                 process->family.children.count;
    if (!TAILQ_EMPTY(&scheduler->runnable) || process->ended) {
        if (polls && gp_machine_instructions(process->machine) >= scheduler->next_poll)
            poll_host(process, 0);
        return;
    }

    /* The virtual clock leaps to the deadline, unless someone outside may act before it. */
    bool leaps = process->deterministic && deadline != GP_NEVER;
    uint64_t idle = gp_time_until(process, deadline);
    if (!leaps || polls || process->family.forked)
        idle = poll_host(process, idle);
    if (leaps)
        process->clocks.skipped += idle;
}
