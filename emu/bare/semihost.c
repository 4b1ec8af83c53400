#include "emu/bare/semihost.h"

#include "arch/call_abi.h"
#include "base/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum { NANOSECONDS = 1000000000, CENTISECONDS = 100 };

static uint64_t host_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * (uint64_t)NANOSECONDS + now.tv_nsec;
}

static char *join_arguments(const gp_program *program)
{
    char *const alone[] = {(char *)program->path, nullptr};
    char *const *arguments = program->arguments ? program->arguments : alone;
    size_t size = 1;
    for (char *const *word = arguments; *word; word++)
        size += strlen(*word) + sizeof "\"\"";
    char *line = calloc(size, 1), *end = line;
    /* newlib's start-up code knows quotes, but no escapes. */
    for (char *const *word = arguments; line && *word; word++) {
        const char *quote = **word && !strchr(*word, ' ') ? "" : strchr(*word, '"') ? "'" : "\"";
        end += sprintf(end, "%s%s%s%s", word == arguments ? "" : " ", quote, *word, quote);
    }
    return line;
}

struct gp_semihost *gp_semihost_create(const gp_program *program)
{
    struct gp_semihost *semihost = calloc(1, sizeof *semihost);
    if (!semihost)
        return nullptr;
    const int *given = program->standard_descriptors;
    for (int i = 0; i < GP_STANDARD_STREAMS; i++)
        semihost->standard[i] = fcntl(given ? given[i] : i, F_DUPFD_CLOEXEC, GP_STANDARD_STREAMS);
    semihost->started = host_nanoseconds();
    semihost->before_output = program->before_output;
    semihost->output_context = program->output_context;
    if ((semihost->command_line = join_arguments(program)))
        return semihost;
    gp_semihost_destroy(semihost);
    return nullptr;
}

void gp_semihost_destroy(struct gp_semihost *semihost)
{
    if (!semihost)
        return;
    for (int i = 0; i < GP_SEMIHOST_FILES; i++)
        if (semihost->files[i].is_open && !semihost->files[i].is_console)
            close(semihost->files[i].descriptor);
    for (int i = 0; i < GP_STANDARD_STREAMS; i++)
        if (semihost->standard[i] >= 0)
            close(semihost->standard[i]);
    free(semihost->command_line);
    free(semihost);
}

static unsigned word_size(const struct gp_semihost_call *call)
{
    return call->bare->machine->arch->word_size;
}

static int64_t put_words(struct gp_semihost_call *call, uint64_t address, const uint64_t *words,
                         unsigned count)
{
    unsigned size = word_size(call);
    if (!gp_bare_bytes(call->bare, address, count * size, GP_WRITE))
        return -EFAULT;
    for (unsigned i = 0; i < count; i++)
        gp_memory_put(call->bare->machine->memory, address + i * size, size, words[i]);
    return 0;
}

static int64_t put_text(struct gp_semihost_call *call, uint64_t address, uint64_t capacity,
                        const char *text)
{
    size_t size = strlen(text) + 1;
    void *bytes = size <= capacity ? gp_bare_bytes(call->bare, address, size, GP_WRITE) : nullptr;
    if (bytes)
        memcpy(bytes, text, size);
    return bytes ? 0 : size <= capacity ? -EFAULT : -E2BIG;
}

/* ---- Time, in the CPU's cycles -------------------------------------------------------------- */

static uint64_t ticks(struct gp_bare *bare)
{
    if (bare->machine->options.deterministic)
        return gp_bare_core(bare, nullptr)->now;
    return (host_nanoseconds() - bare->semihost->started) / (NANOSECONDS / GP_CYCLES_PER_SECOND);
}

static int64_t sys_clock(struct gp_semihost_call *call)
{
    return (int64_t)ticks(call->bare) / (GP_CYCLES_PER_SECOND / CENTISECONDS);
}

static int64_t sys_time(struct gp_semihost_call *call)
{
    return call->bare->machine->options.deterministic
               ? (int64_t)ticks(call->bare) / GP_CYCLES_PER_SECOND
               : time(nullptr);
}

static int64_t sys_elapsed(struct gp_semihost_call *call)
{
    uint64_t count = ticks(call->bare);
    return put_words(call, call->argument, (uint64_t[]){count, count >> 32},
                     sizeof count / word_size(call));
}

static int64_t sys_tickfreq(struct gp_semihost_call *)
{
    return GP_CYCLES_PER_SECOND;
}

/* ---- The program ---------------------------------------------------------------------------- */

static int64_t sys_errno(struct gp_semihost_call *call)
{
    return call->bare->semihost->last_error;
}

static int64_t sys_iserror(struct gp_semihost_call *call)
{
    return gp_sign_extend(call->fields[0], 8 * word_size(call)) < 0;
}

static int64_t sys_tmpnam(struct gp_semihost_call *call)
{
    char name[64];
    snprintf(name, sizeof name, P_tmpdir "/guestprof-%x-%02x", getpid(), (uint8_t)call->fields[1]);
    return put_text(call, call->fields[0], call->fields[2], name);
}

static int64_t sys_get_cmdline(struct gp_semihost_call *call)
{
    const char *line = call->bare->semihost->command_line;
    int64_t result = put_text(call, call->fields[0], call->fields[1], line);
    return result
               ? result
               : put_words(call, call->argument + word_size(call), (uint64_t[]){strlen(line)}, 1);
}

/* Where the board's memory is not known, it goes on for a good way after the data. */
static uint64_t find_memory_end(struct gp_bare *bare)
{
    enum { DEFAULT_HEAP = 128 << 20 };
    struct gp_memory *memory = bare->machine->memory;
    uint64_t start = gp_align_up(bare->data_end, GP_PAGE_SIZE);
    uint64_t end = MIN(start + DEFAULT_HEAP, gp_memory_size(memory));
    for (const struct gp_region *region = gp_memory_region_from(memory, start);
         region && region->range.start < end; region = gp_ranges_next(region))
        if (!(region->access & GP_WRITE))
            end = MAX(start, region->range.start);
    return gp_bare_add_memory(bare, start, end - start, nullptr) ? end : start;
}

/* The heap and the stack grow towards each other. */
static int64_t sys_heapinfo(struct gp_semihost_call *call)
{
    enum { ALIGNMENT = 16 };
    struct gp_bare *bare = call->bare;
    if (!bare->memory_end)
        bare->memory_end = find_memory_end(bare);
    uint64_t low = gp_align_up(bare->data_end, ALIGNMENT), high = bare->memory_end;
    /* picolibc gives the block itself, full of zeros, instead of a pointer to it. */
    return put_words(call, call->fields[0] ? call->fields[0] : call->argument,
                     (uint64_t[]){low, high, high, low}, 4);
}

enum { APPLICATION_EXIT = 0x20026 };

static int64_t sys_exit_extended(struct gp_semihost_call *call)
{
    gp_bare_exit(call->bare, call->fields[0] == APPLICATION_EXIT ? (uint8_t)call->fields[1] : 1);
    return 0;
}

/* With 32 bits, the argument is the reason itself, and there is no status. */
static int64_t sys_exit(struct gp_semihost_call *call)
{
    struct gp_memory *memory = call->bare->machine->memory;
    call->fields[0] = call->argument;
    for (unsigned i = 0; i < 2 && word_size(call) == sizeof(uint64_t); i++)
        gp_memory_get(memory, call->argument + i * sizeof(uint64_t), sizeof(uint64_t),
                      &call->fields[i]);
    return sys_exit_extended(call);
}

/* SYS_SYSTEM is left out: a guest runs no commands on the host. */
static const struct operation {
    gp_semihost_operation *serve;
    uint8_t field_count;
} operations[] = {
    [0x01] = {gp_sys_open, 3},   [0x02] = {gp_sys_close, 1},  [0x03] = {gp_sys_writec, 0},
    [0x04] = {gp_sys_write0, 0}, [0x05] = {gp_sys_write, 3},  [0x06] = {gp_sys_read, 3},
    [0x07] = {gp_sys_readc, 0},  [0x08] = {sys_iserror, 1},   [0x09] = {gp_sys_istty, 1},
    [0x0a] = {gp_sys_seek, 2},   [0x0c] = {gp_sys_flen, 1},   [0x0d] = {sys_tmpnam, 3},
    [0x0e] = {gp_sys_remove, 2}, [0x0f] = {gp_sys_rename, 4}, [0x10] = {sys_clock, 0},
    [0x11] = {sys_time, 0},      [0x13] = {sys_errno, 0},     [0x15] = {sys_get_cmdline, 2},
    [0x16] = {sys_heapinfo, 1},  [0x18] = {sys_exit, 0},      [0x20] = {sys_exit_extended, 2},
    [0x30] = {sys_elapsed, 0},   [0x31] = {sys_tickfreq, 0},
};

static int64_t perform(struct gp_semihost_call *call, uint32_t number)
{
    if (number >= GP_COUNT(operations) || !operations[number].serve)
        return -ENOSYS;
    for (unsigned i = 0; i < operations[number].field_count; i++)
        if (!gp_memory_get(call->bare->machine->memory, call->argument + i * word_size(call),
                           word_size(call), &call->fields[i]))
            return -EFAULT;
    return operations[number].serve(call);
}

bool gp_semihost_serve(struct gp_bare *bare)
{
    gp_machine *machine = bare->machine;
    unsigned first = machine->arch->call_abi->first_argument;
    struct gp_semihost_call call = {bare,
                                    .argument = gp_engine_register(machine->engine, first + 1)};
    machine->in_system_call = true;
    int64_t result = perform(&call, gp_engine_register(machine->engine, first));
    machine->in_system_call = false;
    if (call.is_stopped)
        return false;
    if (result < 0)
        bare->semihost->last_error = (int)-result;
    gp_engine_set_register(machine->engine, first, result < 0 ? -1 : result);
    return true;
}
