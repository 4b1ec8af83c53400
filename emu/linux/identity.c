/* Who and where the process is. */
#include "emu/linux/syscall.h"

#include <linux/capability.h>
#include <sys/utsname.h>
#include <unistd.h>

static int64_t serve_getpid(struct gp_syscall *call)
{
    return call->process->family.pid;
}

static int64_t serve_giving_pid(struct gp_syscall *call)
{
    int64_t result = gp_serve_on_host(call);
    return result < 0 ? result : gp_pid_to_guest(call->process, (pid_t)result);
}

static int64_t serve_getresid(struct gp_syscall *call)
{
    uint32_t ids[3];
    GP_HOST(call, call->row->detail, (intptr_t)&ids[0], (intptr_t)&ids[1], (intptr_t)&ids[2]);
    for (size_t i = 0; i < GP_COUNT(ids); i++)
        if (!gp_store_struct(call->process, call->argument[i], "i", GP_VALUES(ids[i])))
            return -EFAULT;
    return 0;
}

static int64_t serve_getgroups(struct gp_syscall *call)
{
    int64_t capacity = call->argument[0];
    gid_t *groups =
        capacity < 0 ? nullptr
                     : gp_call_buffer(call, call->argument[1], capacity * sizeof(gid_t), GP_WRITE);
    if (!groups)
        return capacity < 0 ? -EINVAL : -EFAULT;
    int64_t count = GP_HOST(call, SYS_getgroups, capacity, (intptr_t)groups);
    for (int64_t i = 0; capacity && i < count; i++)
        gp_swap_struct(call->process, "i", groups + i, sizeof(gid_t));
    return count;
}

/* Credentials are the host process's. Only one that a guest's fork made may have them changed;
 * otherwise a call succeeds if it asks for what is already so. */
static int64_t serve_set_ids(struct gp_syscall *call)
{
    if (call->process->family.forked)
        return gp_serve_on_host(call);
    int64_t current = strstr(call->row->name, "uid") ? geteuid() : getegid();
    for (size_t i = 0; call->row->signature[i]; i++)
        if (call->argument[i] != -1 && (uint32_t)call->argument[i] != current)
            return -EPERM;
    return 0;
}

static int64_t serve_setgroups(struct gp_syscall *call)
{
    uint32_t count = call->argument[0];
    if (count > NGROUPS_MAX)
        return -EINVAL;
    gid_t *groups = calloc(2 * count + 1, sizeof *groups);
    if (!groups)
        return -ENOMEM;
    int64_t result = 0;
    for (size_t i = 0; !result && i < count; i++)
        if (!gp_copy_from_guest(call->process, call->argument[1] + i * sizeof *groups, "i",
                                &groups[i], sizeof *groups))
            result = -EFAULT;
    if (!result && call->process->family.forked)
        result = GP_HOST(call, SYS_setgroups, count, (intptr_t)groups);
    else if (!result && (geteuid() != 0 || getgroups((int)count, groups + count) != (int)count ||
                         memcmp(groups, groups + count, count * sizeof *groups) != 0))
        result = -EPERM;
    free(groups);
    return result;
}

static int64_t serve_capget(struct gp_syscall *call)
{
    struct __user_cap_header_struct header;
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];
    uint64_t address = call->argument[1];
    if (!gp_copy_from_guest(call->process, call->argument[0], "ii", &header, sizeof header))
        return -EFAULT;
    header.pid = 0;
    int64_t result = GP_HOST(call, SYS_capget, (intptr_t)&header, address ? (intptr_t)data : 0);
    size_t size = result || !address                              ? 0
                  : header.version == _LINUX_CAPABILITY_VERSION_1 ? sizeof data[0]
                                                                  : sizeof data;
    return gp_unless_fault(
        gp_store_struct(call->process, call->argument[0], "i", GP_VALUES(header.version)) &&
            gp_copy_to_guest(call->process, address, "iiiiii", data, size),
        result);
}

static int64_t serve_uname(struct gp_syscall *call)
{
    struct utsname names = {"Linux", "guest", "6.1.0", "#1 SMP", .domainname = "(none)"};
    if (!call->process->deterministic)
        uname(&names);
    snprintf(names.machine, sizeof names.machine, "%s", call->process->abi->machine);
    return gp_unless_fault(
        gp_memory_write(call->process->memory, call->argument[0], &names, sizeof names), 0);
}

const struct gp_syscall_row gp_identity_calls[] = {
    {"getpid", "", serve_getpid, 0},
    {"getppid", "", serve_giving_pid, SYS_getppid},
    {"getpgrp", "", serve_giving_pid, SYS_getpgrp},
    {"getpgid", "n", serve_giving_pid, SYS_getpgid},
    {"getsid", "n", serve_giving_pid, SYS_getsid},
    {"setsid", "", serve_giving_pid, SYS_setsid},
    {"setpgid", "nn", gp_serve_on_host, SYS_setpgid},
    {"getuid", "", gp_serve_on_host, SYS_getuid},
    {"geteuid", "", gp_serve_on_host, SYS_geteuid},
    {"getgid", "", gp_serve_on_host, SYS_getgid},
    {"getegid", "", gp_serve_on_host, SYS_getegid},
    {"getresuid", "xxx", serve_getresid, SYS_getresuid},
    {"getresgid", "xxx", serve_getresid, SYS_getresgid},
    {"getgroups", "ix", serve_getgroups, 0},
    {"setuid", "i", serve_set_ids, SYS_setuid},
    {"setgid", "i", serve_set_ids, SYS_setgid},
    {"setreuid", "ii", serve_set_ids, SYS_setreuid},
    {"setregid", "ii", serve_set_ids, SYS_setregid},
    {"setresuid", "iii", serve_set_ids, SYS_setresuid},
    {"setresgid", "iii", serve_set_ids, SYS_setresgid},
    {"setgroups", "ix", serve_setgroups, 0},
    {"capget", "xx", serve_capget, 0},
    {"uname", "x", serve_uname, 0},
    {"personality", "u", gp_serve_constant, 0},
    {},
};
