/* Process ids: the host's, or under --deterministic ones that follow from who forked whom. */
#include "emu/linux/process.h"

#include "base/random.h"

#include <sys/mman.h>
#include <unistd.h>

enum { FIRST_PID = 1000, PID_COUNT = 16384, RESERVED = -1, NO_SUCH_PID = INT32_MAX };
enum { SELF, PARENT, GROUP, SESSION, FIRST_CHILD };

bool gp_family_start(struct gp_process *process)
{
    struct gp_family *family = &process->family;
    family->pid = process->deterministic ? FIRST_PID + SELF : getpid();
    if (!process->deterministic)
        return true;
    void *table = mmap(nullptr, PID_COUNT * sizeof(pid_t), PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED)
        return false;
    family->host_pids = table;
    family->host_pids[SELF] = getpid();
    family->host_pids[PARENT] = getppid();
    family->host_pids[GROUP] = getpgrp();
    family->host_pids[SESSION] = getsid(0);
    return true;
}

void gp_family_free(struct gp_process *process)
{
    gp_forget_children(process);
    gp_vfork_destroy(process->family.vfork);
    if (process->family.host_pids)
        munmap(process->family.host_pids, PID_COUNT * sizeof(pid_t));
}

pid_t gp_pid_to_host(const struct gp_process *process, int64_t pid)
{
    if (!process->deterministic || pid == 0 || pid == -1)
        return (pid_t)pid;
    uint64_t index = llabs(pid) - FIRST_PID;
    pid_t host = index < PID_COUNT ? process->family.host_pids[index] : 0;
    return (host > 0 ? host : NO_SUCH_PID) * (pid < 0 ? -1 : 1);
}

int32_t gp_pid_to_guest(const struct gp_process *process, pid_t pid)
{
    if (!process->deterministic || pid == 0 || pid == -1)
        return pid;
    for (int32_t index = 0; index < PID_COUNT; index++)
        if (process->family.host_pids[index] == llabs(pid))
            return (FIRST_PID + index) * (pid < 0 ? -1 : 1);
    return 1;
}

int32_t gp_reserve_pid(struct gp_process *process)
{
    struct gp_family *family = &process->family;
    if (!process->deterministic)
        return 0;
    uint64_t seed = (uint64_t)family->pid << 32 | family->fork_count++,
             start = gp_random(&seed) % PID_COUNT;
    for (size_t i = 0; i < PID_COUNT; i++) {
        size_t index = (start + i) % PID_COUNT;
        pid_t free_slot = 0;
        if (index >= FIRST_CHILD &&
            atomic_compare_exchange_strong(&family->host_pids[index], &free_slot, RESERVED))
            return (int32_t)(FIRST_PID + index);
    }
    return -EAGAIN;
}

int32_t gp_assign_pid(struct gp_process *process, int32_t reserved, pid_t host)
{
    if (!process->deterministic)
        return host;
    if (reserved >= FIRST_PID + FIRST_CHILD)
        process->family.host_pids[reserved - FIRST_PID] = host;
    return reserved;
}
