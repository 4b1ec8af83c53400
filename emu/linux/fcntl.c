/* fcntl, and file locks. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

#include <fcntl.h>
#include <sys/file.h>

static struct gp_record wide_flock(const struct gp_process *process)
{
    uint8_t start = process->abi->wide_alignment;
    return (struct gp_record){gp_align_up(start + 20, start),
                              {{0, 2}, {2, 2}, {start, 8}, {start + 8, 8}, {start + 16, 4}}};
}

/* A lock cannot be polled for, so a thread that waits for one keeps trying. */
static int64_t wait_for_lock(struct gp_syscall *call, int64_t result, bool waits)
{
    if (!waits || (result != -EAGAIN && result != -EACCES))
        return result;
    call->wait->recheck = true;
    return gp_call_park(call, GP_RESTARTABLE);
}

static int64_t serve_lock(struct gp_syscall *call, int command, const struct gp_record *record)
{
    struct gp_process *process = call->process;
    uint64_t address = call->argument[2], fields[GP_MOST_FIELDS];
    unsigned bits = 8 * record->fields[GP_LOCK_START].size;
    if (!gp_load_record(process, address, record, fields))
        return -EFAULT;
    bool waits = command == F_SETLKW || command == F_OFD_SETLKW;
    struct flock lock = {.l_type = (short)fields[GP_LOCK_TYPE],
                         .l_whence = (short)fields[GP_LOCK_WHENCE],
                         .l_start = gp_sign_extend(fields[GP_LOCK_START], bits),
                         .l_len = gp_sign_extend(fields[GP_LOCK_LENGTH], bits)};
    int64_t result = GP_HOST(call, SYS_fcntl, call->descriptor->host,
                             !waits                ? command
                             : command == F_SETLKW ? F_SETLK
                                                   : F_OFD_SETLK,
                             (intptr_t)&lock);
    if (result || (command != F_GETLK && command != F_OFD_GETLK))
        return wait_for_lock(call, result, waits);
    const uint64_t found[GP_MOST_FIELDS] = {lock.l_type, lock.l_whence, lock.l_start, lock.l_len,
                                            gp_pid_to_guest(process, lock.l_pid)};
    return gp_unless_fault(gp_store_record(process, address, record, found), 0);
}

/* The host sends it to the whole process, so it must be one that is passed on to the guest. */
static int64_t set_io_signal(struct gp_syscall *call, int host, int guest_signal)
{
    int signal = gp_to_host(call->process, GP_SIGNALS, guest_signal);
    bool is_passed_on = !signal || signal == SIGIO || signal == SIGURG || signal == SIGUSR1 ||
                        signal == SIGUSR2 || signal >= SIGRTMIN;
    return is_passed_on ? gp_or_errno(fcntl(host, F_SETSIG, signal)) : -EINVAL;
}

static int64_t serve_fcntl(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    struct gp_descriptor *descriptor = call->descriptor;
    struct gp_record wide = wide_flock(process);
    int command = gp_to_host(process, GP_FCNTL_COMMANDS, call->argument[1]);
    int value = (int)call->argument[2], result;
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        if ((rlim_t)value >= process->limits[RLIMIT_NOFILE].rlim_cur)
            return -EINVAL;
        return gp_descriptor_duplicate(process, descriptor - process->descriptors.table.items,
                                       value, command == F_DUPFD_CLOEXEC);
    case F_GETFD:
        return descriptor->close_on_exec;
    case F_SETFD:
        descriptor->close_on_exec = value & FD_CLOEXEC;
        return 0;
    case F_GETFL:
        result = fcntl(descriptor->host, F_GETFL);
        return result < 0 ? -errno : gp_to_guest(process, GP_OPEN_FLAGS, result);
    case F_SETFL:
        return gp_or_errno(
            fcntl(descriptor->host, F_SETFL, gp_to_host(process, GP_OPEN_FLAGS, value)));
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
        return serve_lock(call, command, process->abi->flock);
    case GP_F_GETLK64:
    case GP_F_SETLK64:
    case GP_F_SETLKW64:
        return serve_lock(call, command - GP_F_GETLK64 + F_GETLK, &wide);
    case F_OFD_GETLK:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
        return serve_lock(call, command, &wide);
    case F_SETOWN:
        return gp_or_errno(fcntl(descriptor->host, command, gp_pid_to_host(process, value)));
    case F_GETOWN:
        return gp_pid_to_guest(process, fcntl(descriptor->host, command));
    case F_SETSIG:
        return set_io_signal(call, descriptor->host, value);
    case F_GETSIG:
        result = fcntl(descriptor->host, command);
        return result < 0 ? -errno : gp_to_guest(process, GP_SIGNALS, result);
    case F_NOTIFY:
    case F_SETLEASE:
    case F_GETPIPE_SZ:
    case F_SETPIPE_SZ:
    case F_GET_SEALS:
    case F_ADD_SEALS:
    case F_GETLEASE:
        return gp_or_errno(fcntl(descriptor->host, command, value));
    default:
        return -EINVAL;
    }
}

static int64_t serve_flock(struct gp_syscall *call)
{
    int64_t operation = call->argument[1];
    return wait_for_lock(call, GP_HOST(call, SYS_flock, call->argument[0], operation | LOCK_NB),
                         !(operation & LOCK_NB));
}

const struct gp_syscall_row gp_fcntl_calls[] = {
    {"fcntl", "dix", serve_fcntl, 0},
    {"fcntl64", "dix", serve_fcntl, 0},
    {"flock", "di", serve_flock, 0},
    {},
};
