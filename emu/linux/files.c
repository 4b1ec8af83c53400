/* Making, opening and changing files by name. */
#include "emu/linux/syscall.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { FCHMODAT2 = 452 }; /* newer than some hosts' headers */

/* The host has applied its own umask, which may be stricter than the guest's. */
static void widen_mode(const struct gp_process *process, int directory, const char *name,
                       mode_t mode)
{
    struct stat status;
    mode_t lost = mode & ~process->umask & process->host_umask;
    if (lost && fstatat(directory, name, &status, 0) == 0)
        fchmodat(directory, name, (status.st_mode & ALLPERMS) | lost, 0);
}

static int64_t open_on_host(struct gp_syscall *call, int flags, mode_t mode)
{
    const struct gp_path *path = call->paths;
    if (call->wait->opening ||
        (S_ISFIFO(path->mode) && !(flags & (O_NONBLOCK | O_PATH | O_EXCL | O_RDWR))))
        return gp_open_fifo(call, flags);
    int64_t host = GP_HOST(call, SYS_openat, path->directory, call->argument[1], flags | O_CLOEXEC,
                           mode & ~call->process->umask);
    char link[GP_DESCRIPTOR_LINK_SIZE];
    if (host >= 0 && ((flags & O_CREAT && !path->mode) || (flags & O_TMPFILE) == O_TMPFILE))
        widen_mode(call->process, AT_FDCWD, gp_descriptor_link((int)host, link), mode);
    return host;
}

static int64_t open_with(struct gp_syscall *call, int flags, mode_t mode)
{
    struct gp_path *path = call->paths;
    struct stat status;
    if (path->mode == GP_NO_DIRECTORY && fstatat(path->directory, path->text, &status, 0) == 0)
        path->mode = status.st_mode;
    bool rewrites = path->generator && (flags & O_ACCMODE) != O_RDONLY;
    if (rewrites && path->generator != gp_proc_generator(GP_PROC_PROCESS, "comm"))
        return -EACCES;
    int64_t host =
        path->generator ? gp_open_generated(call->process, path) : open_on_host(call, flags, mode);
    if (host < 0)
        return host;
    enum gp_descriptor_kind kind = S_ISREG(path->mode)    ? GP_KIND_FILE
                                   : S_ISFIFO(path->mode) ? GP_KIND_POLLED
                                                          : GP_KIND_UNKNOWN;
    if (flags & O_TRUNC && S_ISREG(path->mode))
        gp_memory_file_shrank(call->process->memory);
    int number = gp_descriptor_add(call->process, host, flags & O_CLOEXEC,
                                   rewrites ? GP_KIND_THREAD_NAME : kind);
    if (number >= 0 && rewrites)
        gp_descriptor_find(call->process, number)->id =
            path->task ? path->task->tid : call->process->family.pid;
    return number;
}

static int64_t serve_open(struct gp_syscall *call)
{
    return open_with(call, call->argument[2], call->argument[3]);
}

static int64_t serve_creat(struct gp_syscall *call)
{
    return open_with(call, O_CREAT | O_WRONLY | O_TRUNC, call->argument[2]);
}

static int64_t serve_memfd_create(struct gp_syscall *call)
{
    int64_t flags = call->argument[1];
    return gp_descriptor_add(call->process,
                             gp_or_errno(memfd_create(gp_call_text(call, 0), flags | MFD_CLOEXEC)),
                             flags & MFD_CLOEXEC, GP_KIND_FILE);
}

/* mkdir and mknod. */
static int64_t serve_make(struct gp_syscall *call)
{
    mode_t mode = call->argument[2];
    call->argument[2] &= ~(int64_t)call->process->umask;
    int64_t result = gp_serve_on_host(call);
    if (!result)
        widen_mode(call->process, call->paths->directory, call->paths->text, mode);
    return result;
}

static int64_t serve_umask(struct gp_syscall *call)
{
    mode_t before = call->process->umask;
    call->process->umask = call->argument[0] & ACCESSPERMS;
    return before;
}

static int64_t serve_rmdir(struct gp_syscall *call)
{
    return GP_HOST(call, SYS_unlinkat, call->argument[0], call->argument[1], AT_REMOVEDIR);
}

static int64_t serve_truncate(struct gp_syscall *call)
{
    int64_t result = gp_call_wrote(call, gp_serve_on_host(call));
    gp_memory_file_shrank(call->process->memory);
    return result;
}

/* For calls whose argument at this place is a buffer, of which Linux touches at most 64 KiB. That
 * cannot reach past the guard above the guest's memory, so the host may judge it and its size. */
static int64_t with_buffer(struct gp_syscall *call, unsigned index)
{
    const struct gp_memory *memory = call->process->memory;
    uint64_t address = call->argument[index];
    call->argument[index] =
        address < gp_memory_size(memory) ? (intptr_t)(gp_memory_base(memory) + address) : 0;
    return gp_serve_on_host(call);
}

static int64_t serve_buffer_second(struct gp_syscall *call)
{
    return with_buffer(call, 1);
}

static int64_t serve_buffer_third(struct gp_syscall *call)
{
    return with_buffer(call, 2);
}

/* `detail` is the unit of the fractions, or 0 if there are only seconds. */
static int64_t serve_utimes(struct gp_syscall *call)
{
    const int64_t *argument = call->argument;
    int64_t unit = call->row->detail;
    uint64_t values[4] = {};
    const char *format = !unit ? "WW" : call->time_size == 8 ? "QQQQ" : "IIII";
    bool names_nothing = !argument[1] && argument[0] == call->process->directory;
    if (names_nothing ||
        (argument[2] && !gp_load_struct(call->process, argument[2], format, values)))
        return -EFAULT;
    struct timespec times[2] = {{(time_t)values[0], (int32_t)values[1] * unit},
                                {(time_t)values[unit ? 2 : 1], (int32_t)values[3] * unit}};
    return GP_HOST(call, SYS_utimensat, argument[0], argument[1], argument[2] ? (intptr_t)times : 0,
                   argument[3]);
}

const struct gp_syscall_row gp_file_calls[] = {
    {"open", "FOo", serve_open, 0},
    {"openat", "aFOo", serve_open, 0},
    {"creat", "Po", serve_creat, 0},
    {"memfd_create", "su", serve_memfd_create, 0},
    {"mkdir", "Lo", serve_make, SYS_mkdirat},
    {"mkdirat", "aLo", serve_make, SYS_mkdirat},
    {"mknod", "Lou", serve_make, SYS_mknodat},
    {"mknodat", "aLou", serve_make, SYS_mknodat},
    {"umask", "o", serve_umask, 0},
    {"rmdir", "L", serve_rmdir, 0},
    {"unlink", "L", gp_serve_on_host, SYS_unlinkat},
    {"unlinkat", "aLi", gp_serve_on_host, SYS_unlinkat},
    {"rename", "LL", gp_serve_on_host, SYS_renameat},
    {"renameat", "aLaL", gp_serve_on_host, SYS_renameat},
    {"renameat2", "aLaLu", gp_serve_on_host, SYS_renameat2},
    {"link", "LL", gp_serve_on_host, SYS_linkat},
    {"linkat", "aFaLg", gp_serve_on_host, SYS_linkat},
    {"symlink", "sL", gp_serve_on_host, SYS_symlinkat},
    {"symlinkat", "saL", gp_serve_on_host, SYS_symlinkat},
    {"readlink", "Lxz", serve_buffer_third, SYS_readlinkat},
    {"readlinkat", "aLxz", serve_buffer_third, SYS_readlinkat},
    {"access", "Pi", gp_serve_on_host, SYS_faccessat},
    {"faccessat", "aPi", gp_serve_on_host, SYS_faccessat},
    {"faccessat2", "aFif", gp_serve_on_host, SYS_faccessat2},
    {"chmod", "Po", gp_serve_on_host, SYS_fchmodat},
    {"fchmodat", "aPo", gp_serve_on_host, SYS_fchmodat},
    {"fchmodat2", "aFof", gp_serve_on_host, FCHMODAT2},
    {"fchmod", "do", gp_serve_on_host, SYS_fchmod},
    {"chown", "Tii", gp_serve_on_host, SYS_chown},
    {"lchown", "Uii", gp_serve_on_host, SYS_lchown},
    {"fchown", "dii", gp_serve_on_host, SYS_fchown},
    {"fchownat", "aFiif", gp_serve_on_host, SYS_fchownat},
    {"truncate", "Tl", serve_truncate, SYS_truncate},
    {"truncate64", "Tq", serve_truncate, SYS_truncate},
    {"ftruncate", "dl", serve_truncate, SYS_ftruncate},
    {"ftruncate64", "dq", serve_truncate, SYS_ftruncate},
    {"fallocate", "diqq", serve_truncate, SYS_fallocate},
    {"utime", "Px", serve_utimes, 0},
    {"utimes", "Px", serve_utimes, GP_MICROSECOND},
    {"futimesat", "aPx", serve_utimes, GP_MICROSECOND},
    {"utimensat", "aFxf", serve_utimes, 1},
    {"getxattr", "Tsxz", serve_buffer_third, SYS_getxattr},
    {"lgetxattr", "Usxz", serve_buffer_third, SYS_lgetxattr},
    {"fgetxattr", "dsxz", serve_buffer_third, SYS_fgetxattr},
    {"setxattr", "Tsbzi", serve_buffer_third, SYS_setxattr},
    {"lsetxattr", "Usbzi", serve_buffer_third, SYS_lsetxattr},
    {"fsetxattr", "dsbzi", serve_buffer_third, SYS_fsetxattr},
    {"listxattr", "Txz", serve_buffer_second, SYS_listxattr},
    {"llistxattr", "Uxz", serve_buffer_second, SYS_llistxattr},
    {"flistxattr", "dxz", serve_buffer_second, SYS_flistxattr},
    {"removexattr", "Ts", gp_serve_on_host, SYS_removexattr},
    {"lremovexattr", "Us", gp_serve_on_host, SYS_lremovexattr},
    {"fremovexattr", "ds", gp_serve_on_host, SYS_fremovexattr},
    {},
};
