/* Futexes. Threads of other processes cannot be woken directly, so a thread that waits in shared
 * memory also looks at the word from time to time. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

#include <linux/futex.h>

enum { ADDRESS, OPERATION, VALUE, TIMEOUT, OTHER_ADDRESS, OTHER_VALUE };

static bool get(const struct gp_process *process, uint64_t address, uint32_t *value)
{
    uint64_t word = 0;
    bool readable = gp_memory_get(process->memory, address, sizeof *value, &word);
    *value = word;
    return readable;
}

/* Atomic, even against other processes. The word is known to be writable. */
static bool replace(const struct gp_process *process, uint64_t address, uint32_t old, uint32_t new)
{
    _Atomic uint32_t *word = gp_memory_at(process->memory, address, sizeof *word, GP_WRITE);
    bool swapped = process->arch->big_endian;
    uint32_t expected = swapped ? __builtin_bswap32(old) : old;
    return atomic_compare_exchange_strong(word, &expected, swapped ? __builtin_bswap32(new) : new);
}

static bool is_writable(const struct gp_process *process, uint64_t address)
{
    return address % 4 == 0 && gp_memory_at(process->memory, address, 4, GP_WRITE);
}

/* Wakes up to `count` waiters, then moves up to `moved` more to another futex. */
static int64_t wake(struct gp_process *process, uint64_t address, uint32_t bits, int64_t count,
                    int64_t moved, uint64_t target)
{
    int64_t done = 0;
    for (struct gp_task *task = TAILQ_FIRST(gp_futex_bucket(process, address)), *next;
         task && done < count + moved; task = next) {
        next = TAILQ_NEXT(task, wait.futex_links);
        if (task->wait.futex != address || !(task->wait.futex_bits & bits))
            continue;
        task->wait.woken = true;
        if (done++ < count)
            gp_task_wake(process, task);
        else if (target != address)
            gp_task_queue_on_futex(process, task, target, task->wait.futex_bits);
    }
    return done;
}

static int64_t wake_some(struct gp_process *process, uint64_t address, uint32_t bits, int32_t count)
{
    return wake(process, address, bits, count > 0 ? count : 1, 0, 0);
}

static int set_deadline(struct gp_syscall *call, bool absolute, clockid_t clock)
{
    uint64_t time;
    if (!absolute)
        return gp_call_set_timeout(call, call->argument[TIMEOUT], 1);
    if (!call->argument[TIMEOUT] || call->wait->again)
        return 0;
    int result = gp_load_time(call->process, call->argument[TIMEOUT], call->time_size, 1, &time);
    if (!result)
        call->wait->deadline = gp_deadline_at(call->process, clock, time);
    return result;
}

static int64_t sleep_on_word(struct gp_syscall *call, uint32_t bits)
{
    uint64_t address = call->argument[ADDRESS];
    if (gp_call_timed_out(call))
        return -ETIMEDOUT;
    call->wait->recheck = !(call->argument[OPERATION] & FUTEX_PRIVATE_FLAG) &&
                          gp_memory_region(call->process->memory, address)->shared;
    gp_task_queue_on_futex(call->process, call->task, address, bits);
    return gp_call_park(call, call->wait->deadline == GP_NEVER ? GP_RESTARTABLE : -EINTR);
}

static int64_t wait_for_change(struct gp_syscall *call, uint32_t value, uint32_t bits)
{
    if (call->wait->woken)
        return 0;
    if (value != (uint32_t)call->argument[VALUE])
        return call->wait->again ? 0 : -EAGAIN;
    return sleep_on_word(call, bits);
}

static int64_t wake_and_operate(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    uint64_t other = call->argument[OTHER_ADDRESS], code = call->argument[OTHER_VALUE];
    uint32_t operand = gp_sign_extend(gp_bits(code, 12, 12), 12), old;
    int32_t limit = (int32_t)gp_sign_extend(gp_bits(code, 0, 12), 12);
    unsigned operation = gp_bits(code, 28, 3), comparison = gp_bits(code, 24, 4);
    if (gp_bits(code, 28, 4) & FUTEX_OP_OPARG_SHIFT)
        operand = UINT32_C(1) << operand % 32;
    if (operation > FUTEX_OP_XOR || comparison > FUTEX_OP_CMP_GE)
        return -ENOSYS;
    if (!is_writable(process, other))
        return -EFAULT;
    do
        get(process, other, &old);
    while (!replace(process, other, old,
                    (uint32_t[]){operand, old + operand, old | operand, old & ~operand,
                                 old ^ operand}[operation]));
    int32_t seen = (int32_t)old;
    const bool holds[] = {seen == limit, seen != limit, seen<limit, seen <= limit, seen> limit,
                          seen >= limit};
    int64_t woken =
        wake_some(process, call->argument[ADDRESS], FUTEX_BITSET_MATCH_ANY, call->argument[VALUE]);
    return woken + (holds[comparison]
                        ? wake_some(process, other, FUTEX_BITSET_MATCH_ANY, call->argument[TIMEOUT])
                        : 0);
}

/* There are no priorities to inherit, so these are plain locks whose word holds the owner. */
static int64_t lock(struct gp_syscall *call, bool waits)
{
    uint64_t address = call->argument[ADDRESS];
    uint32_t value, owner, tid = call->task->tid;
    do {
        get(call->process, address, &value);
        owner = value & FUTEX_TID_MASK;
        if (owner == tid || (owner && !waits))
            return owner == tid ? -EDEADLK : -EAGAIN;
    } while (!replace(call->process, address, value, value | FUTEX_WAITERS | (owner ? 0 : tid)));
    if (!owner)
        return 0;
    int64_t result = sleep_on_word(call, FUTEX_BITSET_MATCH_ANY);
    return result == -EINTR || result == GP_RESTARTABLE ? GP_RESTART_ALWAYS : result;
}

static int64_t unlock(struct gp_syscall *call, uint32_t value)
{
    if ((value & FUTEX_TID_MASK) != (uint32_t)call->task->tid)
        return -EPERM;
    gp_memory_put(call->process->memory, call->argument[ADDRESS], 4, 0);
    wake_some(call->process, call->argument[ADDRESS], FUTEX_BITSET_MATCH_ANY, 1);
    return 0;
}

static int64_t serve_futex(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    const int64_t *argument = call->argument;
    uint64_t address = argument[ADDRESS];
    int command = (int)argument[OPERATION] & FUTEX_CMD_MASK, result;
    bool with_bits = command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET;
    uint32_t bits = with_bits ? argument[OTHER_VALUE] : FUTEX_BITSET_MATCH_ANY, value;
    clockid_t clock = argument[OPERATION] & FUTEX_CLOCK_REALTIME || command == FUTEX_LOCK_PI
                          ? CLOCK_REALTIME
                          : CLOCK_MONOTONIC;
    if (address % 4 || !bits)
        return -EINVAL;
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
        return wake_some(process, address, bits, (int32_t)argument[VALUE]);
    if (!get(process, address, &value))
        return gp_unless_fault(call->wait->woken, 0);
    switch (command) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        result = set_deadline(call, with_bits, clock);
        return result ? result : wait_for_change(call, value, bits);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        if (command == FUTEX_CMP_REQUEUE && value != (uint32_t)argument[OTHER_VALUE])
            return -EAGAIN;
        return wake(process, address, bits, (int32_t)argument[VALUE], (int32_t)argument[TIMEOUT],
                    argument[OTHER_ADDRESS]);
    case FUTEX_WAKE_OP:
        return wake_and_operate(call);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
        result = !is_writable(process, address) ? -EFAULT
                 : command == FUTEX_TRYLOCK_PI  ? 0
                                                : set_deadline(call, true, clock);
        return result ? result : lock(call, command != FUTEX_TRYLOCK_PI);
    case FUTEX_UNLOCK_PI:
        return unlock(call, value);
    default:
        return -ENOSYS;
    }
}

static void abandon(struct gp_process *process, const struct gp_task *task, uint64_t entry,
                    uint64_t offset)
{
    uint64_t address = (entry & ~UINT64_C(1)) + offset; /* bit 0 marks priority inheritance */
    uint32_t value;
    if (!entry || !is_writable(process, address))
        return;
    do {
        get(process, address, &value);
        if ((value & FUTEX_TID_MASK) != (uint32_t)task->tid)
            return;
    } while (!replace(process, address, value, (value & FUTEX_WAITERS) | FUTEX_OWNER_DIED));
    wake_some(process, address, FUTEX_BITSET_MATCH_ANY, 1);
}

void gp_release_futexes(struct gp_process *process, struct gp_task *task)
{
    enum { FIRST, OFFSET, PENDING };
    uint64_t head[3];
    if (task->robust_list && gp_load_struct(process, task->robust_list, "wWw", head)) {
        uint64_t entry = head[FIRST], next;
        for (int i = 0; i < ROBUST_LIST_LIMIT && entry != task->robust_list &&
                        gp_load_struct(process, entry & ~UINT64_C(1), "w", &next);
             i++, entry = next)
            abandon(process, task, entry, head[OFFSET]);
        abandon(process, task, head[PENDING], head[OFFSET]);
    }
    if (task->clear_tid && gp_memory_put(process->memory, task->clear_tid, 4, 0))
        wake_some(process, task->clear_tid, FUTEX_BITSET_MATCH_ANY, 1);
}

static int64_t serve_set_robust_list(struct gp_syscall *call)
{
    if (call->argument[1] != 3 * call->process->arch->word_size)
        return -EINVAL;
    call->task->robust_list = call->argument[0];
    return 0;
}

static int64_t serve_get_robust_list(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    const struct gp_task *task =
        call->argument[0] ? gp_task_find(process, call->argument[0]) : call->task;
    if (!task)
        return -ESRCH;
    return gp_unless_fault(gp_store_struct(process, call->argument[1], "w", &task->robust_list) &&
                               gp_store_struct(process, call->argument[2], "w",
                                               GP_VALUES(3 * process->arch->word_size)),
                           0);
}

const struct gp_syscall_row gp_futex_calls[] = {
    {"futex", "xiuxxu", serve_futex, 0},
    {"set_robust_list", "xz", serve_set_robust_list, 0},
    {"get_robust_list", "ixx", serve_get_robust_list, 0},
    {},
};
