/* getsockopt and setsockopt. Options that are not listed may hold pointers or descriptors, so only
 * as much as an int of them is passed, and never one that takes a descriptor. */
#include "emu/linux/sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/param.h>

enum { LARGEST_OPTION = 256, PEER_PIDFD = 77, PASS_PIDFD = 76 };

/* The format of the members that depend on byte order; NULL if the option is refused. */
static const char *format_of(int level, int name, size_t *size)
{
    static const struct {
        int level, name;
        const char *format;
    } options[] = {
        {SOL_SOCKET, SO_LINGER, "ii"},
        {SOL_SOCKET, SO_PEERCRED, "iii"},
        {SOL_SOCKET, SO_BINDTODEVICE, ""},
        {SOL_SOCKET, SO_ATTACH_FILTER, nullptr},
        {SOL_SOCKET, SO_ATTACH_BPF, nullptr},
        {SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, nullptr},
        {SOL_SOCKET, SO_ATTACH_REUSEPORT_EBPF, nullptr},
        {SOL_SOCKET, PEER_PIDFD, nullptr},
        {SOL_SOCKET, PASS_PIDFD, nullptr},
        {IPPROTO_IP, IP_OPTIONS, ""},
        {IPPROTO_IP, IP_MULTICAST_IF, "bbbbbbbbi"},
        {IPPROTO_IP, IP_ADD_MEMBERSHIP, "bbbbbbbbi"},
        {IPPROTO_IP, IP_DROP_MEMBERSHIP, "bbbbbbbbi"},
        {IPPROTO_IPV6, IPV6_ADD_MEMBERSHIP, "bbbbbbbbbbbbbbbbi"},
        {IPPROTO_IPV6, IPV6_DROP_MEMBERSHIP, "bbbbbbbbbbbbbbbbi"},
        {IPPROTO_TCP, TCP_CONGESTION, ""},
        {IPPROTO_TCP, TCP_INFO, "bbbbbbbbiiiiiiiiiiiiiiiiiiiiiiii"},
    };
    *size = MIN(*size, LARGEST_OPTION);
    for (size_t i = 0; i < GP_COUNT(options); i++)
        if (options[i].level == level && options[i].name == name)
            return options[i].format;
    *size = MIN(*size, sizeof(int));
    return "i";
}

/* The size of the members of its timeval, or 0 if it is no timeout. Makes `name` the host's. */
static unsigned timeout_size(const struct gp_process *process, int level, int *name)
{
    bool wide = *name == SO_RCVTIMEO_NEW || *name == SO_SNDTIMEO_NEW;
    if (level != SOL_SOCKET)
        return 0;
    *name = !wide                      ? gp_to_host(process, GP_SOCKET_OPTIONS, *name)
            : *name == SO_RCVTIMEO_NEW ? SO_RCVTIMEO
                                       : SO_SNDTIMEO;
    return wide ? 8 : *name == SO_RCVTIMEO || *name == SO_SNDTIMEO ? process->arch->word_size : 0;
}

static int64_t serve_setsockopt(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    int level = gp_to_host(process, GP_SOCKET_LEVELS, call->argument[1]),
        name = (int)call->argument[2];
    unsigned time_size = timeout_size(process, level, &name);
    size_t size = call->argument[4];
    uint64_t value[LARGEST_OPTION / sizeof(uint64_t)];
    if (time_size) {
        if (size < 2 * time_size)
            return -EINVAL;
        if (!gp_load_struct(process, call->argument[3], time_size == 8 ? "QQ" : "II", value))
            return -EFAULT;
        size = sizeof(struct timeval);
    } else {
        const char *format = format_of(level, name, &size);
        if (!format)
            return -ENOPROTOOPT;
        if (!gp_copy_from_guest(process, call->argument[3], format, value, size))
            return -EFAULT;
    }
    return gp_or_errno(setsockopt(call->descriptor->host, level, name, value, size));
}

static int64_t serve_getsockopt(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    int level = gp_to_host(process, GP_SOCKET_LEVELS, call->argument[1]),
        name = (int)call->argument[2];
    unsigned time_size = timeout_size(process, level, &name);
    uint64_t address = call->argument[3], room;
    union {
        int number;
        uint64_t time[2];
        uint8_t bytes[LARGEST_OPTION];
    } value = {};
    if (!gp_load_struct(process, call->argument[4], "i", &room))
        return -EFAULT;
    if (room > INT32_MAX || room < 2 * time_size)
        return -EINVAL;
    const char *format = format_of(level, name, &room);
    socklen_t size = time_size ? sizeof value.time : room;
    if (!format)
        return -ENOPROTOOPT;
    if (getsockopt(call->descriptor->host, level, name, &value, &size) != 0)
        return -errno;
    if (level == SOL_SOCKET && (name == SO_ERROR || name == SO_TYPE))
        value.number =
            gp_to_guest(process, name == SO_ERROR ? GP_ERRNOS : GP_SOCKET_TYPES, value.number);
    if (level == SOL_SOCKET && name == SO_PEERCRED)
        value.number = gp_pid_to_guest(process, value.number);
    bool stored = time_size
                      ? gp_store_struct(process, address, time_size == 8 ? "qq" : "ii", value.time)
                      : gp_copy_to_guest(process, address, format, &value, MIN(size, room));
    return gp_unless_fault(stored && gp_store_struct(process, call->argument[4], "i",
                                                     GP_VALUES(time_size ? 2 * time_size : size)),
                           0);
}

const struct gp_syscall_row gp_socket_option_calls[] = {
    {"setsockopt", "diixu", serve_setsockopt, 0},
    {"getsockopt", "diixx", serve_getsockopt, 0},
    {},
};
