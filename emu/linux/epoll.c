/* epoll, eventfd and inotify, which are the host's own. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

enum { MOST_EVENTS = 256 };

static int64_t serve_epoll_create(struct gp_syscall *call)
{
    bool takes_size = call->row->detail;
    int64_t flags = takes_size ? 0 : call->argument[0];
    if (takes_size && call->argument[0] <= 0)
        return -EINVAL;
    return gp_descriptor_add(call->process, gp_or_errno(epoll_create1((int)flags | O_CLOEXEC)),
                             flags, GP_KIND_FILE);
}

static int64_t serve_epoll_ctl(struct gp_syscall *call)
{
    const int64_t *argument = call->argument;
    uint64_t members[2] = {};
    if (argument[1] != EPOLL_CTL_DEL && !gp_load_struct(call->process, argument[3], "iq", members))
        return -EFAULT;
    struct epoll_event event = {members[0], {.u64 = members[1]}};
    return GP_HOST(call, SYS_epoll_ctl, argument[0], argument[1], argument[2], (intptr_t)&event);
}

static int64_t serve_epoll_wait(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    const int64_t *argument = call->argument;
    bool takes_timespec = call->row->detail;
    int64_t capacity = argument[2] < MOST_EVENTS ? argument[2] : MOST_EVENTS;
    size_t size = process->abi->wide_alignment + sizeof(uint64_t);
    if (capacity <= 0)
        return -EINVAL;
    if (!gp_call_buffer(call, argument[1], capacity * size, GP_WRITE))
        return -EFAULT;
    call->time_size = 8;
    if (!takes_timespec)
        gp_call_set_milliseconds(call, argument[3]);
    int result = takes_timespec ? gp_call_set_timeout(call, argument[3], 1) : 0;
    if (result || (result = gp_call_mask_signals(call, argument[4], argument[5])))
        return result;

    struct epoll_event events[MOST_EVENTS];
    gp_fire_timers(process);
    int64_t ready = GP_HOST(call, SYS_epoll_wait, argument[0], (intptr_t)events, capacity, 0);
    for (int64_t i = 0; i < ready; i++)
        gp_store_struct(process, argument[1] + i * size, "iq",
                        GP_VALUES(events[i].events, events[i].data.u64));
    gp_call_watch(call, (int)argument[0], POLLIN);
    return gp_call_finish_polling(call, ready, 0, 0);
}

static int64_t serve_eventfd(struct gp_syscall *call)
{
    int64_t flags = call->argument[1];
    return gp_descriptor_add(call->process,
                             gp_or_errno(eventfd(call->argument[0], (int)flags | O_CLOEXEC)),
                             flags & O_CLOEXEC, GP_KIND_COUNTER);
}

static int64_t serve_inotify_init(struct gp_syscall *call)
{
    int64_t flags = call->argument[0];
    return gp_descriptor_add(call->process, gp_or_errno(inotify_init1((int)flags | O_CLOEXEC)),
                             flags & O_CLOEXEC, GP_KIND_INOTIFY);
}

void gp_swap_events(const struct gp_syscall *call, uint8_t *bytes, size_t size)
{
    if (call->descriptor->kind != GP_KIND_INOTIFY) {
        gp_swap_struct(call->process, "q", bytes, size);
        return;
    }
    for (size_t offset = 0; offset + sizeof(struct inotify_event) <= size;) {
        size_t name_size =
            gp_get_integer(bytes + offset + offsetof(struct inotify_event, len), 4, false);
        gp_swap_struct(call->process, "iiii", bytes + offset, size - offset);
        offset += sizeof(struct inotify_event) + name_size;
    }
}

const struct gp_syscall_row gp_event_calls[] = {
    {"epoll_create", "i", serve_epoll_create, true},
    {"epoll_create1", "O", serve_epoll_create, false},
    {"epoll_ctl", "didx", serve_epoll_ctl, 0},
    {"epoll_wait", "dxii", serve_epoll_wait, false},
    {"epoll_pwait", "dxiixz", serve_epoll_wait, false},
    {"epoll_pwait2", "dxixxz", serve_epoll_wait, true},
    {"eventfd", "u", serve_eventfd, 0},
    {"eventfd2", "uO", serve_eventfd, 0},
    {"inotify_init", "", serve_inotify_init, 0},
    {"inotify_init1", "O", serve_inotify_init, 0},
    {"inotify_add_watch", "dTu", gp_serve_on_host, SYS_inotify_add_watch},
    {"inotify_rm_watch", "di", gp_serve_on_host, SYS_inotify_rm_watch},
    {},
};
