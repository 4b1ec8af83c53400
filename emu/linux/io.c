/* Reading, writing and seeking. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <termios.h>
#include <unistd.h>

enum { WRITES = 1, VECTORED = 2, POSITIONED = 4, CURRENT_POSITION = -1 };

static bool add_vector(const struct gp_syscall *call, uint64_t address, uint64_t size,
                       unsigned access, struct iovec *vector)
{
    struct gp_memory *memory = call->process->memory;
    uint64_t usable = size ? gp_memory_extent(memory, address, size, access) : 0;
    *vector = (struct iovec){gp_memory_base(memory) + (usable ? address : 0), usable};
    return usable == size;
}

int gp_load_vectors(const struct gp_syscall *call, uint64_t address, uint64_t count,
                    unsigned access, struct iovec *vectors)
{
    size_t total = 0;
    if (count > GP_MOST_VECTORS)
        return -EINVAL;
    for (unsigned i = 0; i < count; i++) {
        uint64_t members[2];
        if (!gp_load_struct(call->process, address + 2 * i * call->process->arch->word_size, "wW",
                            members))
            return -EFAULT;
        if ((int64_t)members[1] < 0)
            return -EINVAL;
        bool whole = add_vector(call, members[0], members[1], access, &vectors[i]);
        total += vectors[i].iov_len;
        if (!whole)
            return total ? (int)i + 1 : -EFAULT;
    }
    return (int)count;
}

size_t gp_skip_vectors(struct iovec **vectors, size_t *count, size_t bytes)
{
    for (; *count > 1 && bytes >= (*vectors)->iov_len; ++*vectors, --*count)
        bytes -= (*vectors)->iov_len;
    if (*count) {
        bytes = bytes < (*vectors)->iov_len ? bytes : (*vectors)->iov_len;
        **vectors =
            (struct iovec){(char *)(*vectors)->iov_base + bytes, (*vectors)->iov_len - bytes};
    }
    size_t left = 0;
    for (size_t i = 0; i < *count; i++)
        left += (*vectors)[i].iov_len;
    return left;
}

static void read_code_names(struct gp_syscall *call, const struct iovec *vector, size_t written)
{
    struct gp_process *process = call->process;
    struct gp_descriptor *descriptor = call->descriptor;
    if (!descriptor->perf_kind) {
        char path[PATH_MAX];
        descriptor->perf_kind = gp_descriptor_path(descriptor->host, path) > 0
                                    ? gp_perf_kind_of(path)
                                    : GP_PERF_NEITHER;
    }
    for (size_t size; written && descriptor->perf_kind != GP_PERF_NEITHER;
         written -= size, vector++) {
        size = vector->iov_len < written ? vector->iov_len : written;
        gp_perf_files_write(&process->perf_files, process->machine, descriptor->perf_kind,
                            vector->iov_base, size);
    }
}

static void announce_output(const struct gp_syscall *call, const struct iovec *vectors,
                            size_t count)
{
    const struct gp_process *process = call->process;
    while (count && !vectors[count - 1].iov_len)
        count--;
    if (count && process->before_output)
        process->before_output(
            process->output_context, (int)call->argument[0],
            ((char *)vectors[count - 1].iov_base)[vectors[count - 1].iov_len - 1]);
}

static int64_t transfer(struct gp_syscall *call, const struct iovec *vectors, size_t count,
                        int64_t position, int flags)
{
    bool writes = call->row->detail & WRITES;
    if (writes && call->descriptor->kind != GP_KIND_FILE)
        announce_output(call, vectors, count);
    int64_t result = GP_HOST(call, writes ? SYS_pwritev2 : SYS_preadv2, call->descriptor->host,
                             (intptr_t)vectors, (int64_t)count, position, 0, flags);
    if (writes && result > 0 && call->descriptor->kind == GP_KIND_FILE)
        read_code_names(call, vectors, result);
    return writes ? gp_call_wrote(call, result) : result;
}

/* One try at a pipe, socket or terminal; -EAGAIN if it is not ready. */
static int64_t try_transfer(struct gp_syscall *call, const struct iovec *vectors, size_t count,
                            size_t size)
{
    struct gp_descriptor *descriptor = call->descriptor;
    bool writes = call->row->detail & WRITES;
    if (descriptor->kind == GP_KIND_STREAM) {
        int64_t result = transfer(call, vectors, count, CURRENT_POSITION, RWF_NOWAIT);
        if (result != -EOPNOTSUPP)
            return result;
        descriptor->kind = GP_KIND_POLLED;
    }
    if (size && !gp_host_is_ready(descriptor->host, writes ? POLLOUT : POLLIN))
        return -EAGAIN;
    /* Being ready promises room for no more than this. */
    struct iovec piece;
    if (writes && size > PIPE_BUF) {
        piece = (struct iovec){vectors->iov_base,
                               vectors->iov_len < PIPE_BUF ? vectors->iov_len : PIPE_BUF};
        vectors = &piece;
        count = 1;
    }
    int64_t result = transfer(call, vectors, count, CURRENT_POSITION, 0);
    return result == -EINTR ? -EAGAIN : result;
}

/* How soon somebody reads the guest's output must not decide which of its threads runs next, so a
 * deterministic guest waits as a whole. A reader that does not come may be waiting for one of them.
 */
static bool await_reader(struct gp_syscall *call)
{
    enum { PATIENCE_MILLISECONDS = 2000 };
    gp_machine *machine = call->process->machine;
    struct gp_descriptor *descriptor = call->descriptor;
    if (!machine->options.deterministic ||
        descriptor - call->process->descriptors.table.items > STDERR_FILENO ||
        descriptor->has_idle_reader || fcntl(descriptor->host, F_GETFL) & O_NONBLOCK)
        return false;
    struct pollfd output = {descriptor->host, POLLOUT, 0};
    gp_machine_begin_blocking(machine);
    int ready = poll(&output, 1, PATIENCE_MILLISECONDS);
    gp_machine_end_blocking(machine);
    descriptor->has_idle_reader = ready == 0;
    /* A signal of the host's, such as a compiler's SIGCHLD, is no reason to give up. */
    return ready < 0 ? errno == EINTR && !machine->stop_wanted : output.revents & POLLOUT;
}

static int64_t write_stream(struct gp_syscall *call, struct iovec *vectors, size_t count)
{
    uint64_t *written = &call->wait->progress;
    int64_t result = 0;
    size_t left = gp_skip_vectors(&vectors, &count, *written);
    do {
        while ((result = try_transfer(call, vectors, count, left)) > 0) {
            *written += result;
            if (!(left = gp_skip_vectors(&vectors, &count, result)))
                break;
        }
    } while (result == -EAGAIN && await_reader(call));
    if (result == -EAGAIN)
        result = gp_call_would_block(call, call->descriptor->host, POLLOUT);
    return result != GP_PARKED && *written ? (int64_t)*written : result;
}

static int64_t read_stream(struct gp_syscall *call, struct iovec *vectors, size_t count)
{
    struct gp_descriptor *descriptor = call->descriptor;
    int64_t result = try_transfer(call, vectors, count, gp_skip_vectors(&vectors, &count, 0));
    if (result != -EAGAIN)
        return result;
    /* A raw terminal with VMIN = 0 gives nothing once VTIME has passed. */
    struct termios modes;
    if (descriptor->kind == GP_KIND_POLLED && tcgetattr(descriptor->host, &modes) == 0 &&
        !(modes.c_lflag & ICANON) && !modes.c_cc[VMIN]) {
        if (!call->wait->again)
            call->wait->deadline =
                gp_deadline_after(call->process, modes.c_cc[VTIME] * GP_SECOND / 10);
        if (gp_call_timed_out(call))
            return 0;
    }
    return gp_call_would_block(call, descriptor->host, POLLIN);
}

static int64_t write_special(struct gp_syscall *call, const struct iovec *vectors, size_t count)
{
    const struct gp_descriptor *descriptor = call->descriptor;
    if (descriptor->kind == GP_KIND_THREAD_NAME) {
        struct gp_task *task = gp_task_find(call->process, descriptor->id);
        if (task)
            gp_task_rename(call->process, task, vectors->iov_base, vectors->iov_len);
        return task ? (int64_t)vectors->iov_len : -ESRCH;
    }
    if (descriptor->kind == GP_KIND_RANDOM)
        return transfer(call, vectors, count, CURRENT_POSITION, 0);
    if (descriptor->kind != GP_KIND_COUNTER || vectors->iov_len < sizeof(uint64_t))
        return -EINVAL;
    uint64_t value =
        gp_get_integer(vectors->iov_base, sizeof value, call->process->arch->big_endian);
    return write_stream(call, &(struct iovec){&value, sizeof value}, 1);
}

static int64_t read_special(struct gp_syscall *call, struct iovec *vectors, size_t count)
{
    int64_t result = 0;
    if (call->descriptor->kind == GP_KIND_SIGNALS)
        return gp_read_signalfd(call, vectors->iov_base, vectors->iov_len);
    if (call->descriptor->kind == GP_KIND_RANDOM) {
        for (size_t i = 0; i < count; result += (int64_t)vectors[i++].iov_len)
            gp_fill_random(call->process, vectors[i].iov_base, vectors[i].iov_len);
        return result;
    }
    if (call->descriptor->kind == GP_KIND_THREAD_NAME || call->descriptor->kind == GP_KIND_PROCESS)
        return transfer(call, vectors, count, CURRENT_POSITION, 0);
    gp_fire_timers(call->process);
    if ((result = read_stream(call, vectors, 1)) > 0)
        gp_swap_events(call, vectors->iov_base, result);
    return result;
}

static int64_t serve_transfer(struct gp_syscall *call)
{
    const int64_t *argument = call->argument;
    int how = call->row->detail, count = 1;
    unsigned access = how & WRITES ? GP_READ : GP_WRITE;
    struct iovec vectors[GP_MOST_VECTORS];
    if (how & VECTORED)
        count = gp_load_vectors(call, argument[1], argument[2], access, vectors);
    else if (!add_vector(call, argument[1], argument[2], access, vectors) && !vectors->iov_len)
        return -EFAULT;
    if (count <= 0)
        return count;

    /* Only preadv2 and pwritev2, which end in flags, take a position of -1. */
    int64_t position = how & POSITIONED ? argument[3] : CURRENT_POSITION;
    if (how & POSITIONED && position < 0 && !strchr(call->row->name, '2'))
        return -EINVAL;
    enum gp_descriptor_kind kind = gp_descriptor_kind(call->process, call->descriptor);
    if (kind == GP_KIND_FILE || position != CURRENT_POSITION)
        return transfer(call, vectors, count, position, (int)argument[4]);
    if (!(how & WRITES))
        return kind > GP_KIND_POLLED ? read_special(call, vectors, count)
                                     : read_stream(call, vectors, count);
    return kind > GP_KIND_POLLED ? write_special(call, vectors, count)
                                 : write_stream(call, vectors, count);
}

static int64_t seek(struct gp_syscall *call, int64_t offset, int64_t whence)
{
    const struct gp_descriptor *descriptor = call->descriptor;
    if (descriptor->position && whence <= SEEK_CUR)
        return gp_seek_directory(call,
                                 offset + (whence == SEEK_CUR ? (int64_t)descriptor->position : 0));
    struct stat status;
    if (descriptor->kind != GP_KIND_FILE && fstat(descriptor->host, &status) == 0 &&
        S_ISDIR(status.st_mode))
        return gp_seek_directory(call, offset);
    return gp_or_errno(lseek(descriptor->host, offset, (int)whence));
}

static int64_t serve_lseek(struct gp_syscall *call)
{
    int64_t result = seek(call, call->argument[1], call->argument[2]);
    return result > (int64_t)gp_low_bits(8 * call->process->arch->word_size - 1) ? -EOVERFLOW
                                                                                 : result;
}

static int64_t serve_llseek(struct gp_syscall *call)
{
    const int64_t *argument = call->argument;
    int64_t result = seek(call, (int64_t)((uint64_t)argument[1] << 32) | argument[2], argument[4]);
    return result < 0 ? result
                      : gp_unless_fault(
                            gp_store_struct(call->process, argument[3], "q", GP_VALUES(result)), 0);
}

/* Copies between descriptors, as `detail` does. Either side may have an offset in guest memory. */
static int64_t copy(struct gp_syscall *call, const int hosts[2], const uint64_t addresses[2],
                    const char *format, uint64_t size, int64_t flags)
{
    uint64_t offsets[2];
    int64_t pointers[2];
    long number = call->row->detail;
    for (int side = 0; side < 2; side++) {
        struct stat status;
        short events = side ? POLLOUT : POLLIN;
        if (addresses[side] &&
            !gp_load_struct(call->process, addresses[side], format, &offsets[side]))
            return -EFAULT;
        pointers[side] = addresses[side] ? (intptr_t)&offsets[side] : 0;
        if (number == SYS_copy_file_range || fstat(hosts[side], &status) != 0 ||
            S_ISREG(status.st_mode))
            continue;
        if (!gp_host_is_ready(hosts[side], events))
            return flags & SPLICE_F_NONBLOCK ? -EAGAIN
                                             : gp_call_would_block(call, hosts[side], events);
        if (side && !S_ISFIFO(status.st_mode) && size > PIPE_BUF)
            size = PIPE_BUF;
    }
    int64_t result = number == SYS_sendfile
                         ? GP_HOST(call, number, hosts[1], hosts[0], pointers[0], (int64_t)size)
                         : GP_HOST(call, number, hosts[0], pointers[0], hosts[1], pointers[1],
                                   (int64_t)size, flags);
    for (int side = 0; result > 0 && side < 2; side++)
        if (addresses[side] &&
            !gp_store_struct(call->process, addresses[side], format, &offsets[side]))
            return -EFAULT;
    return gp_call_wrote(call, result);
}

static int64_t serve_sendfile(struct gp_syscall *call)
{
    const int64_t *argument = call->argument;
    return copy(call, (int[]){argument[1], argument[0]}, GP_VALUES(argument[2], 0),
                strstr(call->row->name, "64") ? "Q" : "W", argument[3], 0);
}

static int64_t serve_splice(struct gp_syscall *call)
{
    const int64_t *argument = call->argument;
    return copy(call, (int[]){argument[0], argument[2]}, GP_VALUES(argument[1], argument[3]), "Q",
                argument[4], argument[5]);
}

const struct gp_syscall_row gp_io_calls[] = {
    {"read", "dxz", serve_transfer, 0},
    {"write", "dbz", serve_transfer, WRITES},
    {"readv", "dxz", serve_transfer, VECTORED},
    {"writev", "dxz", serve_transfer, VECTORED | WRITES},
    {"pread64", "dxzq", serve_transfer, POSITIONED},
    {"pwrite64", "dbzq", serve_transfer, POSITIONED | WRITES},
    {"preadv", "dxzQ", serve_transfer, POSITIONED | VECTORED},
    {"pwritev", "dxzQ", serve_transfer, POSITIONED | VECTORED | WRITES},
    {"preadv2", "dxzQi", serve_transfer, POSITIONED | VECTORED},
    {"pwritev2", "dxzQi", serve_transfer, POSITIONED | VECTORED | WRITES},
    {"lseek", "dli", serve_lseek, 0},
    {"_llseek", "duuxi", serve_llseek, 0},
    {"sendfile", "ddxz", serve_sendfile, SYS_sendfile},
    {"sendfile64", "ddxz", serve_sendfile, SYS_sendfile},
    {"splice", "dxdxzu", serve_splice, SYS_splice},
    {"copy_file_range", "dxdxzu", serve_splice, SYS_copy_file_range},
    {"fsync", "d", gp_serve_on_host, SYS_fsync},
    {"fdatasync", "d", gp_serve_on_host, SYS_fdatasync},
    {"sync_file_range", "d", gp_serve_on_host, SYS_fdatasync},
    {"sync_file_range2", "d", gp_serve_on_host, SYS_fdatasync},
    {"syncfs", "d", gp_serve_on_host, SYS_syncfs},
    {"sync", "", gp_serve_on_host, SYS_sync},
    /* Only advice. */
    {"fadvise64", "d", gp_serve_constant, 0},
    {"fadvise64_64", "d", gp_serve_constant, 0},
    {"arm_fadvise64_64", "d", gp_serve_constant, 0},
    {"readahead", "d", gp_serve_constant, 0},
    {},
};
