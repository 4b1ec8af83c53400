/* The guest's processors, which are numbered from 0. A thread's affinity is kept and shown, but
 * binds nothing, since all threads take turns on one. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

#include <sys/param.h>

enum { VIRTUAL_PROCESSORS = 2 };

unsigned gp_processor_count(const struct gp_process *process)
{
    cpu_set_t set;
    return process->deterministic || sched_getaffinity(0, sizeof set, &set) != 0
               ? VIRTUAL_PROCESSORS
               : CPU_COUNT(&set);
}

/* Sets of another process's threads are not ours to know: they read as whole, and are not kept. */
static int find_barred(struct gp_syscall *call, cpu_set_t **barred)
{
    int64_t id = call->argument[0];
    struct gp_task *task = id ? gp_task_find(call->process, id) : call->task;
    if (task)
        *barred = &task->barred_processors;
    else if (id < 0 || (kill(gp_pid_to_host(call->process, id), 0) != 0 && errno == ESRCH))
        return -ESRCH;
    return 0;
}

static int64_t serve_sched_getaffinity(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    unsigned word = process->arch->word_size, count = gp_processor_count(process);
    uint64_t room = call->argument[1], size = MIN(gp_align_up(count, 64) / 8, room);
    cpu_set_t none = {}, *barred = &none, allowed = {};
    int result = room % word || room * 8 < count ? -EINVAL : find_barred(call, &barred);
    if (result)
        return result;
    for (unsigned processor = 0; processor < count; processor++)
        if (!CPU_ISSET(processor, barred))
            CPU_SET(processor, &allowed);
    for (uint64_t offset = 0; offset < size; offset += word)
        if (!gp_memory_put(process->memory, call->argument[2] + offset, word,
                           gp_get_integer((const uint8_t *)&allowed + offset, word, false)))
            return -EFAULT;
    return size;
}

static int64_t serve_sched_setaffinity(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    unsigned word = process->arch->word_size, count = gp_processor_count(process);
    uint8_t words[sizeof(cpu_set_t)] = {};
    if (!gp_memory_read(process->memory, call->argument[2], words,
                        MIN((uint64_t)call->argument[1], gp_align_up(count, 64) / 8)))
        return -EFAULT;
    cpu_set_t unkept, *barred = &unkept, wanted = {};
    int result = find_barred(call, &barred);
    if (result)
        return result;
    for (unsigned processor = 0; processor < count; processor++) {
        const uint8_t *bytes = words + processor / (8 * word) * word;
        if (!gp_bits(gp_get_integer(bytes, word, process->arch->big_endian), processor % (8 * word),
                     1))
            CPU_SET(processor, &wanted);
    }
    if (CPU_COUNT(&wanted) == (int)count)
        return -EINVAL;
    *barred = wanted;
    return 0;
}

static int64_t serve_getcpu(struct gp_syscall *call)
{
    unsigned processor = 0;
    while (CPU_ISSET(processor, &call->task->barred_processors))
        processor++;
    const uint64_t answers[] = {processor, 0 /* its node */};
    for (size_t i = 0; i < GP_COUNT(answers); i++)
        if (call->argument[i] &&
            !gp_store_struct(call->process, call->argument[i], "i", &answers[i]))
            return -EFAULT;
    return 0;
}

const struct gp_syscall_row gp_processor_calls[] = {
    {"getcpu", "xx", serve_getcpu, 0},
    {"sched_getaffinity", "izx", serve_sched_getaffinity, 0},
    {"sched_setaffinity", "izx", serve_sched_setaffinity, 0},
    {},
};
