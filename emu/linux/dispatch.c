/* From a trap to the row that serves it, and back to the registers. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

#include <stdio.h>
#include <unistd.h>

enum { CACHE_SIZE = 512, NAME_SIZE = 32, MOST_UNKNOWN = 32 };

struct known_call {
    const struct gp_arch *arch; /* NULL until the slot is filled */
    uint32_t number;
    uint8_t time_size, word_count;
    const struct gp_syscall_row *row;
    char name[NAME_SIZE];
};

struct gp_dispatcher {
    struct known_call cache[CACHE_SIZE];
    char unknown[MOST_UNKNOWN][NAME_SIZE];
    size_t unknown_count;
};

const struct gp_syscall_row *const gp_syscall_families[] = {
    gp_descriptor_calls, gp_directory_calls,
    gp_event_calls,      gp_exec_calls,
    gp_fcntl_calls,      gp_file_calls,
    gp_fork_calls,       gp_futex_calls,
    gp_identity_calls,   gp_io_calls,
    gp_ioctl_calls,      gp_ipc_calls,
    gp_memory_calls,     gp_message_calls,
    gp_poll_calls,       gp_processor_calls,
    gp_resource_calls,   gp_signal_calls,
    gp_socket_calls,     gp_socket_option_calls,
    gp_stat_calls,       gp_thread_calls,
    gp_time_calls,       gp_timer_calls,
    gp_wait_calls,       nullptr,
};

static const struct gp_syscall_row unknown_row = {"", "xxxx", gp_serve_constant, -ENOSYS};

struct gp_dispatcher *gp_dispatcher_create(void)
{
    return calloc(1, sizeof(struct gp_dispatcher));
}

void gp_dispatcher_destroy(struct gp_dispatcher *dispatcher)
{
    free(dispatcher);
}

static const struct gp_syscall_row *find_row(const char *name, size_t length)
{
    for (size_t i = 0; gp_syscall_families[i]; i++)
        for (const struct gp_syscall_row *row = gp_syscall_families[i]; row->name; row++)
            if (strncmp(row->name, name, length) == 0 && !row->name[length])
                return row;
    return &unknown_row;
}

static void note_unknown(struct gp_dispatcher *dispatcher, const char name[NAME_SIZE])
{
    for (size_t i = 0; i < dispatcher->unknown_count; i++)
        if (strcmp(dispatcher->unknown[i], name) == 0)
            return;
    if (dispatcher->unknown_count < MOST_UNKNOWN)
        memcpy(dispatcher->unknown[dispatcher->unknown_count++], name, NAME_SIZE);
}

void gp_forget_unknown_calls(struct gp_dispatcher *dispatcher)
{
    dispatcher->unknown_count = 0;
}

bool gp_machine_unknown_calls(const gp_machine *machine, char *text, size_t capacity)
{
    const struct gp_process *process = gp_process_of(machine);
    size_t count = process ? process->dispatcher->unknown_count : 0, used = 0;
    for (size_t i = 0; i < count && used < capacity; i++)
        used += snprintf(text + used, capacity - used, "%s%s", i ? ", " : "",
                         process->dispatcher->unknown[i]);
    return count;
}

static void learn(struct gp_process *process, uint32_t number, struct known_call *known)
{
    *known = (struct known_call){process->arch, number, .time_size = process->arch->word_size};
    if (!gp_call_name(process->arch, number, known->name, NAME_SIZE))
        snprintf(known->name, NAME_SIZE, "syscall_%u", number);
    size_t length = strlen(known->name);
    if (gp_call_has_wide_time(process->arch, number)) {
        /* The same row as the older call, whose name lacks the suffix. */
        known->time_size = 8;
        length -= strlen(strstr(known->name, "_time64") ? "_time64" : "64");
    }
    known->row = find_row(known->name, length);
    if (known->row == &unknown_row)
        note_unknown(process->dispatcher, known->name);

    const uint64_t no_words[GP_CALL_WORDS] = {};
    unsigned count = 0;
    for (const char *letter = known->row->signature; *letter; letter++)
        gp_take_argument(process, *letter, no_words, &count);
    known->word_count = count;
}

static const struct known_call *look_up(struct gp_process *process, uint32_t number)
{
    struct known_call *known = &process->dispatcher->cache[number % CACHE_SIZE];
    if (known->arch != process->arch || known->number != number)
        learn(process, number, known);
    return known;
}

static uint64_t argument_word(const struct gp_process *process, unsigned index)
{
    const struct gp_linux_abi *abi = process->abi;
    struct gp_engine *engine = process->machine->engine;
    if (index < abi->argument_count)
        return gp_engine_register(engine, abi->arguments[index]);
    uint64_t word = 0, size = process->arch->word_size;
    if (abi->stack_arguments)
        gp_memory_get(process->memory,
                      gp_engine_register(engine, process->arch->sp) + abi->stack_arguments +
                          (index - abi->argument_count) * size,
                      size, &word);
    return word;
}

void gp_syscall_enter(struct gp_process *process)
{
    const struct gp_linux_abi *abi = process->abi;
    struct gp_wait *wait = &process->scheduler.current->wait;
    unsigned first = 0;
    wait->number = gp_engine_register(process->machine->engine, abi->number_register);
    if (abi->has_indirect_call && wait->number == abi->call_base)
        wait->number = argument_word(process, first++);
    unsigned count = look_up(process, wait->number)->word_count;
    for (unsigned i = 0; i < count; i++)
        wait->words[i] = argument_word(process, first + i);
    wait->woken = false;
    wait->deadline = GP_NEVER;
    wait->progress = 0;
    gp_syscall_attempt(process);
}

static void finish(struct gp_process *process, struct gp_task *task, int64_t result)
{
    enum { LAST_ERRNO = 4095 };
    const struct gp_linux_abi *abi = process->abi;
    struct gp_engine *engine = process->machine->engine;
    bool restartable = result == GP_RESTARTABLE || result == GP_RESTART_ALWAYS;
    if (result != -EINTR && !restartable)
        gp_signals_restore_blocked(process, task);
    if (restartable) {
        int signal = gp_signal_next(process, task);
        if (!signal || result == GP_RESTART_ALWAYS ||
            process->signals.actions[signal].flags & SA_RESTART) {
            struct gp_cpu *cpu = gp_engine_edit_cpu(engine, GP_CPU_GENERAL);
            cpu->pc -= abi->call_length[cpu->pc & process->arch->mode_mask];
            return;
        }
        result = -EINTR;
    }
    bool failed = result < 0 && result >= -LAST_ERRNO,
         flagged = abi->error_register != GP_NO_REGISTER;
    if (failed)
        result = gp_to_guest(process, GP_ERRNOS, -result) * (flagged ? 1 : -1);
    if (flagged)
        gp_engine_set_register(engine, abi->error_register, failed);
    gp_engine_set_register(engine, abi->result_register,
                           gp_bits(result, 0, 8 * process->arch->word_size));
}

static int64_t serve(struct gp_syscall *call, const uint64_t *words)
{
    int result = gp_decode_arguments(call, words);
    return result ? result : call->row->serve(call);
}

void gp_syscall_attempt(struct gp_process *process)
{
    struct gp_task *task = process->scheduler.current;
    const struct known_call *known = look_up(process, task->wait.number);
    struct gp_syscall call; /* too large to clear */
    call.process = process;
    call.task = task;
    call.wait = &task->wait;
    call.row = known->row;
    call.time_size = known->time_size;

    char line[GP_TRACE_SIZE];
    bool again = task->wait.again;
    if (process->trace)
        gp_trace_call(&call, known->name, line);
    process->machine->in_system_call = true;
    int64_t result = serve(&call, task->wait.words);
    if (process->trace && !(again && result == GP_PARKED))
        gp_trace_result(process, call.row, result, line);
    if (result == GP_PARKED)
        return;
    process->machine->in_system_call = false;
    if (result == GP_NO_RESULT || process->ended)
        return;
    task->wait.again = false;
    /* Left over if its path or directory went away during the wait. */
    gp_opening_destroy(task->wait.opening);
    task->wait.opening = nullptr;
    finish(process, task, result);
}

int64_t gp_serve_as(struct gp_syscall *call, const char *name, const uint64_t *words)
{
    call->row = find_row(name, strlen(name));
    return serve(call, words);
}

int64_t gp_serve_constant(struct gp_syscall *call)
{
    return call->row->detail;
}

int64_t gp_serve_on_host(struct gp_syscall *call)
{
    return gp_host_syscall(call, call->row->detail, call->argument);
}

int64_t gp_host_syscall(struct gp_syscall *call, long number, const int64_t arguments[6])
{
    gp_machine_begin_blocking(call->process->machine);
    int64_t result = syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
                             arguments[4], arguments[5]);
    gp_machine_end_blocking(call->process->machine);
    return gp_or_errno(result);
}

void *gp_call_buffer(const struct gp_syscall *call, uint64_t address, uint64_t size,
                     unsigned access)
{
    struct gp_memory *memory = call->process->memory;
    return size ? gp_memory_at(memory, address, size, access) : gp_memory_base(memory);
}
