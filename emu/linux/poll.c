/* poll and select. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

enum { POLLFD_SIZE = 8, REVENTS_OFFSET = 6, SET_COUNT = 3 };

/* Polls what is in call->wait, and leaves the results there. */
static int poll_now(struct gp_syscall *call)
{
    gp_fire_timers(call->process);
    if (call->wait->recheck)
        return -ENOMEM;
    int ready = poll(call->wait->descriptors.items, call->wait->descriptors.count, 0);
    return ready < 0 && errno == EINTR ? 0 : (int)gp_or_errno(ready);
}

int64_t gp_call_finish_polling(struct gp_syscall *call, int64_t ready, uint64_t timeout,
                               unsigned unit)
{
    if (!ready && (!gp_call_timed_out(call) || gp_signal_next(call->process, call->task)))
        ready = gp_call_park(call, -EINTR);
    if (ready == GP_PARKED)
        return ready;
    gp_task_cancel_wait(call->process, call->task);
    if (timeout && call->wait->deadline != GP_NEVER)
        gp_store_time(call->process, timeout, call->time_size, unit,
                      gp_time_until(call->process, call->wait->deadline));
    return ready;
}

void gp_call_set_milliseconds(struct gp_syscall *call, int64_t timeout)
{
    if (timeout >= 0 && !call->wait->again)
        call->wait->deadline = gp_deadline_after(call->process, timeout * GP_MILLISECOND);
}

static int64_t poll_array(struct gp_syscall *call, uint64_t address, uint64_t count)
{
    enum { NEVER_OPEN = INT32_MAX };
    struct gp_process *process = call->process;
    if (count > process->limits[RLIMIT_NOFILE].rlim_cur)
        return -EINVAL;
    if (!gp_call_buffer(call, address, count * POLLFD_SIZE, GP_WRITE))
        return -EFAULT;
    for (size_t i = 0; i < count; i++) {
        uint64_t members[2];
        gp_load_struct(process, address + i * POLLFD_SIZE, "Ih", members);
        const struct gp_descriptor *descriptor = gp_descriptor_find(process, (int64_t)members[0]);
        gp_call_watch(call,
                      descriptor                ? descriptor->host
                      : (int64_t)members[0] < 0 ? -1
                                                : NEVER_OPEN,
                      (short)gp_to_host(process, GP_POLL_EVENTS, members[1]));
    }
    int ready = poll_now(call);
    for (size_t i = 0; ready >= 0 && i < count; i++)
        gp_memory_put(
            process->memory, address + i * POLLFD_SIZE + REVENTS_OFFSET, 2,
            gp_to_guest(process, GP_POLL_EVENTS, call->wait->descriptors.items[i].revents));
    return ready;
}

static int64_t serve_poll(struct gp_syscall *call)
{
    gp_call_set_milliseconds(call, call->argument[2]);
    return gp_call_finish_polling(call, poll_array(call, call->argument[0], call->argument[1]), 0,
                                  0);
}

static int64_t serve_ppoll(struct gp_syscall *call)
{
    const int64_t *argument = call->argument;
    int result = gp_call_set_timeout(call, argument[2], 1);
    if (result || (result = gp_call_mask_signals(call, argument[3], argument[4])))
        return result;
    return gp_call_finish_polling(call, poll_array(call, argument[0], argument[1]), argument[2], 1);
}

static const short asked[SET_COUNT] = {POLLIN, POLLOUT, POLLPRI};

struct sets {
    uint8_t *bytes[SET_COUNT]; /* or NULL */
    size_t count, size;
    unsigned byte_order; /* what to XOR into the index of a byte */
};

static uint8_t *byte_of(const struct sets *sets, int set, size_t number)
{
    return &sets->bytes[set][number / 8 ^ sets->byte_order];
}

static short events_of(const struct sets *sets, size_t number)
{
    short wanted = 0;
    for (int set = 0; set < SET_COUNT; set++)
        if (sets->bytes[set] && *byte_of(sets, set, number) >> number % 8 & 1)
            wanted |= asked[set];
    return wanted;
}

/* Counts the bits of the result, and writes them if asked to. */
static int64_t report(const struct gp_syscall *call, const struct sets *sets, bool write)
{
    static const short also[SET_COUNT] = {POLLHUP | POLLERR, POLLERR, 0};
    int64_t ready = 0;
    for (int set = 0; write && set < SET_COUNT; set++)
        if (sets->bytes[set])
            memset(sets->bytes[set], 0, sets->size);
    for (size_t number = 0; number < sets->count; number++) {
        const struct pollfd *polled = &call->wait->descriptors.items[number];
        for (int set = 0; polled->revents && set < SET_COUNT; set++) {
            if (!(polled->events & asked[set]) || !(polled->revents & (asked[set] | also[set])))
                continue;
            ready++;
            if (write)
                *byte_of(sets, set, number) |= 1 << number % 8;
        }
    }
    return ready;
}

static int64_t select_sets(struct gp_syscall *call, struct sets *sets)
{
    const struct gp_process *process = call->process;
    unsigned word = process->arch->word_size;
    if (call->argument[0] < 0)
        return -EINVAL;
    *sets = (struct sets){.count = call->argument[0],
                          .byte_order = process->arch->big_endian ? word - 1 : 0};
    size_t table_size = gp_align_up(process->descriptors.table.count + 1, 64);
    sets->count = sets->count < table_size ? sets->count : table_size;
    sets->size = gp_align_up(sets->count, 8 * word) / 8;
    for (int set = 0; set < SET_COUNT; set++)
        if (call->argument[1 + set] && !(sets->bytes[set] = gp_call_buffer(
                                             call, call->argument[1 + set], sets->size, GP_WRITE)))
            return -EFAULT;
    for (size_t number = 0; number < sets->count; number++) {
        const struct gp_descriptor *descriptor = gp_descriptor_find(process, (int64_t)number);
        short events = events_of(sets, number);
        if (events && !descriptor)
            return -EBADF;
        gp_call_watch(call, events ? descriptor->host : -1, events);
    }
    int result = poll_now(call);
    if (result < 0)
        return result;
    if (report(call, sets, false))
        return report(call, sets, true);
    /* A hang-up that select does not report must not end the wait again and again. */
    GP_ARRAY_EACH (polled, &call->wait->descriptors)
        if (polled->revents)
            polled->fd = -1;
    return 0;
}

/* `detail` is the unit of the timeout. */
static int64_t serve_select(struct gp_syscall *call)
{
    uint64_t timeout = call->argument[4], mask[2] = {};
    if (call->argument[5] && !gp_load_struct(call->process, call->argument[5], "ww", mask))
        return -EFAULT;
    int result = gp_call_set_timeout(call, timeout, call->row->detail);
    if (result || (result = gp_call_mask_signals(call, mask[0], mask[1])))
        return result;
    struct sets sets = {};
    int64_t ready =
        gp_call_finish_polling(call, select_sets(call, &sets), timeout, call->row->detail);
    for (int set = 0; !ready && set < SET_COUNT; set++)
        if (sets.bytes[set])
            memset(sets.bytes[set], 0, sets.size);
    return ready;
}

const struct gp_syscall_row gp_poll_calls[] = {
    {"poll", "xui", serve_poll, 0},
    {"ppoll", "xuxxz", serve_ppoll, 0},
    {"select", "ixxxx", serve_select, GP_MICROSECOND},
    {"pselect6", "ixxxxx", serve_select, 1},
    {},
};
