#include "emu/linux/syscall.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { STANDARD_COUNT = 3 };

struct gp_descriptor *gp_descriptor_find(const struct gp_process *process, int64_t number)
{
    const struct gp_descriptors *descriptors = &process->descriptors;
    if ((uint64_t)number >= descriptors->table.count || descriptors->table.items[number].host < 0)
        return nullptr;
    return &descriptors->table.items[number];
}

enum gp_descriptor_kind gp_descriptor_kind(const struct gp_process *process,
                                           struct gp_descriptor *descriptor)
{
    enum { MEMORY_DEVICES = 1, RANDOM = 8, URANDOM = 9 };
    struct stat status;
    if (descriptor->kind || fstat(descriptor->host, &status) != 0)
        return descriptor->kind;
    if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISBLK(status.st_mode))
        return descriptor->kind = GP_KIND_FILE;
    if (!S_ISCHR(status.st_mode))
        return descriptor->kind = GP_KIND_STREAM;
    if (major(status.st_rdev) != MEMORY_DEVICES)
        return descriptor->kind = GP_KIND_POLLED;
    bool random = minor(status.st_rdev) == RANDOM || minor(status.st_rdev) == URANDOM;
    return descriptor->kind = random && process->deterministic ? GP_KIND_RANDOM : GP_KIND_FILE;
}

/* Replaces whatever has the number. Closes the host descriptor on failure. */
static int install(struct gp_process *process, size_t number, struct gp_descriptor descriptor)
{
    struct gp_descriptors *descriptors = &process->descriptors;
    if (descriptor.host < 0)
        return descriptor.host;
    bool allowed = number < process->limits[RLIMIT_NOFILE].rlim_cur;
    if (!allowed || !gp_array_reserve(&descriptors->table, number + 1)) {
        close(descriptor.host);
        return allowed ? -ENOMEM : -EMFILE;
    }
    while (descriptors->table.count <= number)
        descriptors->table.items[descriptors->table.count++] = (struct gp_descriptor){.host = -1};
    if (descriptor.kind == GP_KIND_TIMER)
        gp_count_timer_user(process, descriptor.id, 1);
    gp_descriptor_close(process, (int64_t)number);
    descriptors->table.items[number] = descriptor;
    return (int)number;
}

static size_t free_number(struct gp_process *process, size_t lowest)
{
    size_t *lowest_free = &process->descriptors.lowest_free;
    while (gp_descriptor_find(process, (int64_t)*lowest_free))
        ++*lowest_free;
    size_t number = lowest > *lowest_free ? lowest : *lowest_free;
    while (gp_descriptor_find(process, (int64_t)number))
        number++;
    return number;
}

int gp_descriptor_add(struct gp_process *process, int64_t host, bool close_on_exec,
                      enum gp_descriptor_kind kind)
{
    return install(
        process, free_number(process, 0),
        (struct gp_descriptor){.host = (int)host, .close_on_exec = close_on_exec, .kind = kind});
}

int gp_descriptor_add_pair(struct gp_process *process, const int host[2], bool close_on_exec,
                           uint64_t address, int numbers[2])
{
    for (int i = 0; i < 2; i++)
        numbers[i] = gp_descriptor_add(process, host[i], close_on_exec, GP_KIND_STREAM);
    int result = numbers[0] < 0 ? numbers[0] : numbers[1] < 0 ? numbers[1] : 0;
    if (!result && address != GP_NOWHERE &&
        !gp_copy_to_guest(process, address, "ii", numbers, 2 * sizeof(int)))
        result = -EFAULT;
    for (int i = 0; result && i < 2; i++)
        gp_descriptor_close(process, numbers[i]);
    return result;
}

/* Never one of the host's standard three, even if that is closed: others write to those blindly. */
static int copy_host(int host)
{
    return (int)gp_or_errno(fcntl(host, F_DUPFD_CLOEXEC, STANDARD_COUNT));
}

static int duplicate_as(struct gp_process *process, int64_t number, size_t target,
                        bool close_on_exec)
{
    const struct gp_descriptor *original = gp_descriptor_find(process, number);
    if (!original)
        return -EBADF;
    struct gp_descriptor copy = *original;
    copy.host = copy_host(original->host);
    copy.close_on_exec = close_on_exec;
    return install(process, target, copy);
}

int gp_descriptor_duplicate(struct gp_process *process, int64_t number, size_t lowest,
                            bool close_on_exec)
{
    return duplicate_as(process, number, free_number(process, lowest), close_on_exec);
}

int gp_descriptor_close(struct gp_process *process, int64_t number)
{
    struct gp_descriptor *descriptor = gp_descriptor_find(process, number);
    if (!descriptor)
        return -EBADF;
    if (descriptor->kind == GP_KIND_TIMER)
        gp_count_timer_user(process, descriptor->id, -1);
    int host = descriptor->host;
    *descriptor = (struct gp_descriptor){.host = -1};
    if ((size_t)number < process->descriptors.lowest_free)
        process->descriptors.lowest_free = number;
    return (int)gp_or_errno(close(host));
}

void gp_descriptors_close(struct gp_process *process, bool only_close_on_exec)
{
    for (size_t i = 0; i < process->descriptors.table.count; i++)
        if (!only_close_on_exec || process->descriptors.table.items[i].close_on_exec)
            gp_descriptor_close(process, (int64_t)i);
}

bool gp_descriptors_inherit(struct gp_process *process, const int standard[3], bool others)
{
    for (int i = 0; i < STANDARD_COUNT; i++) {
        /* One that was closed when we started may be ours by now, and then is close-on-exec. */
        if (!standard && fcntl(i, F_GETFD) != 0)
            continue;
        int result = install(process, i,
                             (struct gp_descriptor){.host = copy_host(standard ? standard[i] : i)});
        if (result < 0 && result != -EBADF)
            return false;
    }
    DIR *listing = others ? opendir("/proc/self/fd") : nullptr;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int host = (int)strtol(entry->d_name, nullptr, 10);
        if (host >= STANDARD_COUNT && fcntl(host, F_GETFD) == 0 &&
            fcntl(host, F_SETFD, FD_CLOEXEC) == 0)
            install(process, host, (struct gp_descriptor){.host = host});
    }
    if (listing)
        closedir(listing);
    return listing || !others;
}

static int64_t serve_close(struct gp_syscall *call)
{
    return gp_descriptor_close(call->process, call->argument[0]);
}

static int64_t serve_close_range(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    int64_t first = call->argument[0], last = call->argument[1], flags = call->argument[2];
    if (first > last || flags & ~(CLOSE_RANGE_CLOEXEC | CLOSE_RANGE_UNSHARE))
        return -EINVAL;
    for (int64_t i = first; i <= last && (size_t)i < process->descriptors.table.count; i++) {
        if (flags & CLOSE_RANGE_CLOEXEC)
            process->descriptors.table.items[i].close_on_exec = true;
        else
            gp_descriptor_close(process, i);
    }
    return 0;
}

static int64_t serve_dup(struct gp_syscall *call)
{
    return gp_descriptor_duplicate(call->process, call->argument[0], 0, false);
}

static int64_t serve_dup3(struct gp_syscall *call)
{
    int64_t number = call->argument[0], target = call->argument[1], flags = call->argument[2];
    bool is_dup2 = call->row->detail;
    if (flags & ~O_CLOEXEC || (number == target && !is_dup2))
        return -EINVAL;
    if (!gp_descriptor_find(call->process, number) ||
        (uint64_t)target >= call->process->limits[RLIMIT_NOFILE].rlim_cur)
        return -EBADF;
    return number == target ? target : duplicate_as(call->process, number, target, flags);
}

static int64_t serve_pipe(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    bool in_registers = call->row->detail;
    int flags = (int)call->argument[1], host[2], numbers[2];
    if (pipe2(host, flags | O_CLOEXEC) != 0)
        return -errno;
    int result =
        gp_descriptor_add_pair(process, host, flags & O_CLOEXEC,
                               in_registers ? GP_NOWHERE : (uint64_t)call->argument[0], numbers);
    if (result || !in_registers)
        return result;
    gp_engine_set_register(process->machine->engine, process->abi->second_register, numbers[1]);
    return numbers[0];
}

const struct gp_syscall_row gp_descriptor_calls[] = {
    {"close", "i", serve_close, 0},
    {"close_range", "uuu", serve_close_range, 0},
    {"dup", "i", serve_dup, 0},
    {"dup2", "ii", serve_dup3, true},
    {"dup3", "iiO", serve_dup3, false},
    {"pipe", "x", serve_pipe, false},
    {"pipe2", "xO", serve_pipe, false},
    {"pipe_in_registers", "", serve_pipe, true},
    {},
};
