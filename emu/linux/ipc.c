/* System V shared memory, semaphores and message queues, which are the host's own. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

enum { NEW_LAYOUT = 0x100 /* IPC_64, a flag of commands */, MOST_OPERATIONS = 500 };
#define PERMISSIONS "iiiiiihhww"
#define PERMISSION_VALUES(of)                                                                      \
    (of).__key, (of).uid, (of).gid, (of).cuid, (of).cgid, (of).mode, (of).__seq, 0, 0, 0

static const char segment_label[] = "/SYSV";

/* Nothing can be polled for these, so a thread that waits keeps trying. */
static int64_t try_again(struct gp_syscall *call)
{
    if (gp_call_timed_out(call))
        return -EAGAIN;
    call->wait->recheck = true;
    return gp_call_park(call, -EINTR);
}

static int64_t set_permissions(struct gp_syscall *call, uint64_t address,
                               struct ipc_perm *permissions)
{
    enum { UID = 1, GID, MODE = 5, COUNT = sizeof PERMISSIONS - 1 };
    uint64_t values[COUNT];
    if (!gp_load_struct(call->process, address, PERMISSIONS, values))
        return -EFAULT;
    *permissions = (struct ipc_perm){.uid = values[UID], .gid = values[GID], .mode = values[MODE]};
    return 0;
}

static int64_t serve_shmat(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    int id = (int)call->argument[0], flags = (int)call->argument[2];
    uint64_t wanted = flags & SHM_RND ? gp_align_down(call->argument[1], GP_PAGE_SIZE)
                                      : (uint64_t)call->argument[1];
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) != 0)
        return -errno;
    uint64_t size = gp_align_up(status.shm_segsz, GP_PAGE_SIZE);
    int64_t address = gp_place_mapping(process, wanted, size,
                                       !wanted             ? 0
                                       : flags & SHM_REMAP ? MAP_FIXED
                                                           : MAP_FIXED_NOREPLACE);
    if (address < 0)
        return wanted ? -EINVAL : address;
    int result =
        gp_memory_map(process->memory,
                      &(struct gp_mapping){.address = address,
                                           .size = size,
                                           .shared = true,
                                           .descriptor = -1,
                                           .label = segment_label,
                                           .access = GP_READ | (flags & SHM_RDONLY ? 0 : GP_WRITE) |
                                                     (flags & SHM_EXEC ? GP_EXECUTE : 0)});
    if (result)
        return result;
    int64_t attached =
        GP_HOST(call, SYS_shmat, id, (intptr_t)gp_memory_base(process->memory) + address,
                (flags & SHM_RDONLY) | SHM_REMAP);
    if (attached < 0)
        gp_memory_unmap(process->memory, address, size);
    return attached < 0 ? attached : address;
}

static int64_t serve_shmdt(struct gp_syscall *call)
{
    uint64_t address = call->argument[0];
    const struct gp_region *region = gp_memory_region(call->process->memory, address);
    if (!region || region->label != segment_label || region->range.start != address)
        return -EINVAL;
    return gp_memory_unmap(call->process->memory, address, region->range.end - address);
}

static int64_t serve_shmctl(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    int id = (int)call->argument[0], command = (int)call->argument[1] & ~NEW_LAYOUT;
    struct shmid_ds status = {};
    int64_t result =
        command == IPC_SET ? set_permissions(call, call->argument[2], &status.shm_perm) : 0;
    if ((unsigned)command > IPC_STAT && command != SHM_LOCK && command != SHM_UNLOCK)
        return -EINVAL;
    if (result || (result = gp_or_errno(shmctl(id, command, &status))) || command != IPC_STAT)
        return result;
    return gp_unless_fault(
        gp_store_struct(
            process, call->argument[2],
            process->abi->short_ipc_times ? PERMISSIONS "wwwwiiw" : PERMISSIONS "wpppiiw",
            GP_VALUES(PERMISSION_VALUES(status.shm_perm), status.shm_segsz, status.shm_atime,
                      status.shm_dtime, status.shm_ctime, gp_pid_to_guest(process, status.shm_cpid),
                      gp_pid_to_guest(process, status.shm_lpid), status.shm_nattch)),
        0);
}

static int64_t serve_semop(struct gp_syscall *call)
{
    struct sembuf operations[MOST_OPERATIONS];
    uint64_t count = call->argument[2];
    bool waits = true;
    if (count > MOST_OPERATIONS)
        return -E2BIG;
    for (size_t i = 0; i < count; i++) {
        if (!gp_copy_from_guest(call->process, call->argument[1] + i * sizeof *operations, "hhh",
                                &operations[i], sizeof *operations))
            return -EFAULT;
        waits &= operations[i].sem_op > 0 || !(operations[i].sem_flg & IPC_NOWAIT);
        operations[i].sem_flg |= IPC_NOWAIT;
    }
    int64_t result = gp_call_set_timeout(call, call->argument[3], 1);
    if (!result)
        result = gp_or_errno(semop((int)call->argument[0], operations, count));
    return result == -EAGAIN && waits ? try_again(call) : result;
}

static int64_t exchange_all_values(struct gp_syscall *call, int command, size_t count)
{
    uint16_t *values = gp_call_buffer(call, call->argument[3], count * sizeof *values,
                                      command == GETALL ? GP_WRITE : GP_READ);
    uint16_t *copy = values ? reallocarray(nullptr, count, sizeof *copy) : nullptr;
    if (!copy)
        return values ? -ENOMEM : -EFAULT;
    bool big = call->process->arch->big_endian;
    for (size_t i = 0; i < count; i++)
        copy[i] = gp_get_integer(values + i, sizeof *values, big);
    int64_t result = GP_HOST(call, SYS_semctl, call->argument[0], 0, command, (intptr_t)copy);
    for (size_t i = 0; command == GETALL && i < count; i++)
        gp_put_integer(values + i, sizeof *values, big, copy[i]);
    free(copy);
    return result;
}

static int64_t serve_semctl(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    const int64_t *argument = call->argument;
    int command = (int)argument[2] & ~NEW_LAYOUT;
    struct semid_ds status = {};
    int64_t result;
    switch (command) {
    case IPC_RMID:
    case GETVAL:
    case GETNCNT:
    case GETZCNT:
    case SETVAL:
    case GETPID:
        result = GP_HOST(call, SYS_semctl, argument[0], argument[1], command, (int32_t)argument[3]);
        return command == GETPID && result > 0 ? gp_pid_to_guest(process, (pid_t)result) : result;
    case IPC_SET:
        result = set_permissions(call, argument[3], &status.sem_perm);
        return result ? result
                      : GP_HOST(call, SYS_semctl, argument[0], 0, command, (intptr_t)&status);
    case IPC_STAT:
    case GETALL:
    case SETALL:
        result = GP_HOST(call, SYS_semctl, argument[0], 0, IPC_STAT, (intptr_t)&status);
        if (result || command != IPC_STAT)
            return result ? result : exchange_all_values(call, command, status.sem_nsems);
        return gp_unless_fault(
            gp_store_struct(process, argument[3],
                            process->abi->short_ipc_times ? PERMISSIONS "www" : PERMISSIONS "ppw",
                            GP_VALUES(PERMISSION_VALUES(status.sem_perm), status.sem_otime,
                                      status.sem_ctime, status.sem_nsems)),
            0);
    default:
        return -EINVAL;
    }
}

/* msgsnd and msgrcv. A message is a long and its text. */
static int64_t serve_message(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    const int64_t *argument = call->argument;
    bool sends = call->row->detail;
    uint64_t size = argument[2], word = process->arch->word_size;
    int64_t flags = argument[sends ? 3 : 4];
    if (size > INT32_MAX)
        return -EINVAL;
    uint8_t *guest = gp_call_buffer(call, argument[1], word + size, sends ? GP_READ : GP_WRITE);
    int64_t *host = guest ? malloc(sizeof *host + size) : nullptr;
    if (!host)
        return guest ? -ENOMEM : -EFAULT;
    *host = gp_sign_extend(gp_get_integer(guest, word, process->arch->big_endian), 8 * word);
    if (sends)
        memcpy(host + 1, guest + word, size);
    int64_t result = gp_or_errno(
        sends ? msgsnd((int)argument[0], host, size, (int)flags | IPC_NOWAIT)
              : msgrcv((int)argument[0], host, size, argument[3], (int)flags | IPC_NOWAIT));
    if (!sends && result >= 0) {
        gp_put_integer(guest, word, process->arch->big_endian, *host);
        memcpy(guest + word, host + 1, result);
    }
    free(host);
    return result == (sends ? -EAGAIN : -ENOMSG) && !(flags & IPC_NOWAIT) ? try_again(call)
                                                                          : result;
}

static int64_t serve_msgctl(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    int id = (int)call->argument[0], command = (int)call->argument[1] & ~NEW_LAYOUT;
    struct msqid_ds status;
    int64_t result =
        (unsigned)command > IPC_STAT ? -EINVAL : gp_or_errno(msgctl(id, IPC_STAT, &status));
    if (result || (command == IPC_SET &&
                   (result = set_permissions(call, call->argument[2], &status.msg_perm))))
        return result;
    if (command != IPC_STAT)
        return gp_or_errno(msgctl(id, command, &status));
    return gp_unless_fault(
        gp_store_struct(process, call->argument[2], PERMISSIONS "pppwwwii",
                        GP_VALUES(PERMISSION_VALUES(status.msg_perm), status.msg_stime,
                                  status.msg_rtime, status.msg_ctime, status.msg_cbytes,
                                  status.msg_qnum, status.msg_qbytes,
                                  gp_pid_to_guest(process, status.msg_lspid),
                                  gp_pid_to_guest(process, status.msg_lrpid))),
        0);
}

/* The one call through which C libraries reach all of these on ia32 and MIPS. */
static int64_t serve_ipc(struct gp_syscall *call)
{
    enum { SEMOP = 1, SEMGET, SEMCTL, SEMTIMEDOP, MSGSND = 11, MSGRCV, MSGGET, MSGCTL };
    enum { SHMAT = 21, SHMDT, SHMGET, SHMCTL };
    uint64_t first = call->argument[1], second = call->argument[2], third = call->argument[3];
    uint64_t pointer = call->argument[4], fifth = call->argument[5], indirect[2] = {pointer, fifth};
    int64_t operation = call->argument[0], result;
    switch (operation & UINT16_MAX) {
    case SEMOP:
    case SEMTIMEDOP:
        return gp_serve_as(call, "semtimedop",
                           GP_VALUES(first, pointer, second, operation == SEMOP ? 0 : fifth));
    case SEMCTL:
        return !gp_load_struct(call->process, pointer, "w", indirect)
                   ? -EFAULT
                   : gp_serve_as(call, "semctl", GP_VALUES(first, second, third, indirect[0]));
    case MSGSND:
        return gp_serve_as(call, "msgsnd", GP_VALUES(first, pointer, second, third));
    case MSGRCV:
        if (operation == MSGRCV && !gp_load_struct(call->process, pointer, "ww", indirect))
            return -EFAULT;
        return gp_serve_as(call, "msgrcv",
                           GP_VALUES(first, indirect[0], second, indirect[1], third));
    case SHMAT:
        result = gp_serve_as(call, "shmat", GP_VALUES(first, pointer, second));
        return result < 0 ? result
                          : gp_unless_fault(
                                gp_store_struct(call->process, third, "w", GP_VALUES(result)), 0);
    case SHMDT:
        return gp_serve_as(call, "shmdt", &pointer);
    case MSGCTL:
    case SHMCTL:
        return gp_serve_as(call, operation == MSGCTL ? "msgctl" : "shmctl",
                           GP_VALUES(first, second, pointer));
    case SEMGET:
    case MSGGET:
    case SHMGET:
        return gp_serve_as(call,
                           operation == SEMGET   ? "semget"
                           : operation == MSGGET ? "msgget"
                                                 : "shmget",
                           GP_VALUES(first, second, third));
    default:
        return -ENOSYS;
    }
}

const struct gp_syscall_row gp_ipc_calls[] = {
    {"shmget", "izo", gp_serve_on_host, SYS_shmget},
    {"shmat", "ixo", serve_shmat, 0},
    {"shmdt", "x", serve_shmdt, 0},
    {"shmctl", "iux", serve_shmctl, 0},
    {"semget", "iio", gp_serve_on_host, SYS_semget},
    {"semop", "ixu", serve_semop, 0},
    {"semtimedop", "ixux", serve_semop, 0},
    {"semctl", "iiux", serve_semctl, 0},
    {"msgget", "io", gp_serve_on_host, SYS_msgget},
    {"msgsnd", "ixzo", serve_message, true},
    {"msgrcv", "ixzlo", serve_message, false},
    {"msgctl", "iux", serve_msgctl, 0},
    {"ipc", "uzzzxz", serve_ipc, 0},
    {},
};
