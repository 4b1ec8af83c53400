/* Semihosting's console and files. */
#include "emu/bare/semihost.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int64_t checked(int64_t result)
{
    return result < 0 ? -errno : result;
}

static struct gp_semihost_file *file_of(const struct gp_semihost_call *call)
{
    struct gp_semihost_file *files = call->bare->semihost->files;
    uint64_t handle = call->fields[0];
    return handle < GP_SEMIHOST_FILES && files[handle].is_open ? &files[handle] : nullptr;
}

/* -1 for a bad handle, which the host then refuses. */
static int descriptor_of(const struct gp_semihost_call *call)
{
    return file_of(call) ? file_of(call)->descriptor : -1;
}

static bool read_path(const struct gp_semihost_call *call, uint64_t address, char path[PATH_MAX])
{
    long length = gp_memory_read_string(call->bare->machine->memory, address, path, PATH_MAX);
    errno = length < 0 ? (int)-length : 0;
    return length >= 0;
}

/* The extensions that we have: an exit status, and stderr apart from stdout. */
static int open_features(void)
{
    static const char features[] = {'S', 'H', 'F', 'B', 3};
    int descriptor = memfd_create("semihosting features", MFD_CLOEXEC);
    if (descriptor < 0 || pwrite(descriptor, features, sizeof features, 0) == sizeof features)
        return descriptor;
    close(descriptor);
    return -1;
}

int64_t gp_sys_open(struct gp_semihost_call *call)
{
    /* The modes are r, w and a, each as it is and with b, + and +b. */
    enum { VARIANTS = 4, PLUS = 2 };
    static const int flags[] = {0, O_CREAT | O_TRUNC, O_CREAT | O_APPEND};
    struct gp_semihost *semihost = call->bare->semihost;
    uint64_t mode = call->fields[1], kind = mode / VARIANTS;
    int handle = 1;
    while (handle < GP_SEMIHOST_FILES && semihost->files[handle].is_open)
        handle++;
    char path[PATH_MAX];
    if (!read_path(call, call->fields[0], path))
        return -errno;
    if (kind >= GP_COUNT(flags) || handle == GP_SEMIHOST_FILES)
        return handle == GP_SEMIHOST_FILES ? -EMFILE : -EINVAL;

    struct gp_semihost_file file = {.is_open = true, .is_console = strcmp(path, ":tt") == 0};
    int access = mode & PLUS ? O_RDWR : kind ? O_WRONLY : O_RDONLY;
    if (file.is_console)
        file.descriptor = semihost->standard[kind];
    else if (strcmp(path, ":semihosting-features") == 0)
        file.descriptor = open_features();
    else
        file.descriptor = open(path, flags[kind] | access | O_CLOEXEC | O_NONBLOCK, DEFFILEMODE);
    if (file.descriptor < 0 && !file.is_console)
        return -errno;
    semihost->files[handle] = file;
    return handle;
}

int64_t gp_sys_close(struct gp_semihost_call *call)
{
    struct gp_semihost_file *file = file_of(call);
    if (!file)
        return -EBADF;
    file->is_open = false;
    return file->is_console ? 0 : checked(close(file->descriptor));
}

/* False if the machine is to stop first. */
static bool wait_for(gp_machine *machine, int descriptor, short events)
{
    struct pollfd polled[] = {{descriptor, events, 0}, {machine->wake_descriptor, POLLIN, 0}};
    while (descriptor >= 0 && !polled[0].revents) {
        gp_machine_begin_blocking(machine);
        poll(polled, GP_COUNT(polled), machine->stop_wanted ? 0 : -1);
        gp_machine_end_blocking(machine);
        if (polled[1].revents)
            gp_machine_drain_wakes(machine);
        if (machine->stop_wanted)
            return polled[0].revents;
    }
    return true;
}

/* Returns how many bytes are left over. */
static size_t write_all(struct gp_bare *bare, int descriptor, const uint8_t *bytes, size_t size)
{
    struct gp_semihost *semihost = bare->semihost;
    for (int i = STDOUT_FILENO; i < GP_STANDARD_STREAMS; i++)
        if (size && descriptor == semihost->standard[i] && semihost->before_output)
            semihost->before_output(semihost->output_context, i, (char)bytes[size - 1]);
    while (size && wait_for(bare->machine, descriptor, POLLOUT)) {
        ssize_t count = write(descriptor, bytes, size < PIPE_BUF ? size : PIPE_BUF);
        if (count < 0 && errno != EINTR && errno != EAGAIN) {
            semihost->last_error = errno;
            break;
        }
        bytes += count > 0 ? count : 0;
        size -= count > 0 ? count : 0;
    }
    return size;
}

void gp_semihost_print(struct gp_bare *bare, const uint8_t *bytes, size_t size)
{
    if (bare->semihost)
        write_all(bare, bare->semihost->standard[STDOUT_FILENO], bytes, size);
}

int64_t gp_sys_writec(struct gp_semihost_call *call)
{
    const uint8_t *byte = gp_bare_bytes(call->bare, call->argument, 1, GP_READ);
    gp_semihost_print(call->bare, byte, byte != nullptr);
    return 0;
}

int64_t gp_sys_write0(struct gp_semihost_call *call)
{
    size_t length = 0;
    for (const char *at;
         (at = gp_bare_bytes(call->bare, call->argument + length, 1, GP_READ)) && *at;)
        length++;
    gp_semihost_print(call->bare, gp_bare_bytes(call->bare, call->argument, length, GP_READ),
                      length);
    return 0;
}

int64_t gp_sys_write(struct gp_semihost_call *call)
{
    const uint8_t *bytes = gp_bare_bytes(call->bare, call->fields[1], call->fields[2], GP_READ);
    return bytes ? (int64_t)write_all(call->bare, descriptor_of(call), bytes, call->fields[2])
                 : -EFAULT;
}

static int64_t read_some(struct gp_semihost_call *call, int descriptor, void *bytes, size_t size)
{
    call->is_stopped = !wait_for(call->bare->machine, descriptor, POLLIN);
    return call->is_stopped ? 0 : checked(read(descriptor, bytes, size));
}

/* The result is what was not read, even after an error. */
int64_t gp_sys_read(struct gp_semihost_call *call)
{
    uint64_t size = call->fields[2];
    void *bytes = gp_bare_bytes(call->bare, call->fields[1], size, GP_WRITE);
    if (!bytes)
        return -EFAULT;
    int64_t count = read_some(call, descriptor_of(call), bytes, size);
    if (count < 0)
        call->bare->semihost->last_error = (int)-count;
    return (int64_t)size - (count < 0 ? 0 : count);
}

int64_t gp_sys_readc(struct gp_semihost_call *call)
{
    uint8_t byte = 0;
    int64_t count = read_some(call, call->bare->semihost->standard[STDIN_FILENO], &byte, 1);
    return count == 1 ? byte : count ? count : -ENODATA;
}

int64_t gp_sys_istty(struct gp_semihost_call *call)
{
    return file_of(call) ? file_of(call)->is_console : -EBADF;
}

int64_t gp_sys_seek(struct gp_semihost_call *call)
{
    return lseek(descriptor_of(call), (off_t)call->fields[1], SEEK_SET) < 0 ? -errno : 0;
}

int64_t gp_sys_flen(struct gp_semihost_call *call)
{
    struct stat status;
    if (fstat(descriptor_of(call), &status) != 0)
        return -errno;
    return file_of(call)->is_console ? 0 : status.st_size;
}

int64_t gp_sys_remove(struct gp_semihost_call *call)
{
    char path[PATH_MAX];
    return read_path(call, call->fields[0], path) ? checked(remove(path)) : -errno;
}

int64_t gp_sys_rename(struct gp_semihost_call *call)
{
    char from[PATH_MAX], to[PATH_MAX];
    return read_path(call, call->fields[0], from) && read_path(call, call->fields[2], to)
               ? checked(rename(from, to))
               : -errno;
}
