/* Making and connecting sockets. */
#include "emu/linux/sockets.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>

enum { TYPE_MASK = 0xf };

/* A relative name is the host's to resolve, which is wrong once the guest has changed directory. */
static int anchor_name(const struct gp_process *process, struct gp_socket_address *host)
{
    struct sockaddr_un *local = (struct sockaddr_un *)&host->bytes;
    struct stat ours, guests;
    struct gp_path path;
    if (local->sun_family != AF_UNIX || !*local->sun_path || *local->sun_path == '/' ||
        host->size > sizeof *local ||
        (stat(".", &ours) == 0 && fstat(process->directory, &guests) == 0 &&
         ours.st_dev == guests.st_dev && ours.st_ino == guests.st_ino))
        return 0;
    int result = gp_path_resolve(process, AT_FDCWD,
                                 (char *)&host->bytes + offsetof(struct sockaddr_un, sun_path),
                                 false, &path);
    if (result || (result = gp_path_make_absolute(&path)))
        return result;
    if (strlen(path.text) >= sizeof local->sun_path)
        return -ENAMETOOLONG;
    memcpy(local->sun_path, path.text, strlen(path.text) + 1);
    host->size = sizeof *local;
    return 0;
}

/* Ports and addresses are in network order everywhere; only these are not. */
static void swap_scope(const struct gp_process *process, struct gp_socket_address *host)
{
    if (host->bytes.ss_family == AF_INET6)
        gp_swap_struct(process, "i", &((struct sockaddr_in6 *)&host->bytes)->sin6_scope_id,
                       sizeof(uint32_t));
}

int gp_load_socket_address(const struct gp_process *process, uint64_t address, uint64_t size,
                           struct gp_socket_address *host)
{
    *host = (struct gp_socket_address){.size = size};
    if (size > sizeof host->bytes)
        return -EINVAL;
    if (!gp_copy_from_guest(process, address, "h", &host->bytes, size))
        return -EFAULT;
    swap_scope(process, host);
    return anchor_name(process, host);
}

int gp_store_socket_address(struct gp_process *process, uint64_t address, uint64_t size_address,
                            const struct gp_socket_address *host)
{
    struct gp_socket_address guest = *host;
    uint64_t room;
    if (!gp_load_struct(process, size_address, "I", &room))
        return -EFAULT;
    if ((int64_t)room < 0)
        return -EINVAL;
    swap_scope(process, &guest);
    return gp_copy_to_guest(process, address, "h", &guest.bytes,
                            room < guest.size ? room : guest.size) &&
                   gp_store_struct(process, size_address, "i", GP_VALUES(guest.size))
               ? 0
               : -EFAULT;
}

static int64_t serve_socket(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    const int64_t *argument = call->argument;
    bool pair = call->row->detail;
    int domain = (int)argument[0],
        flags = gp_to_host(process, GP_OPEN_FLAGS, argument[1] & ~TYPE_MASK);
    int type = gp_to_host(process, GP_SOCKET_TYPES, argument[1] & TYPE_MASK) | flags | SOCK_CLOEXEC;
    /* Netlink's messages are in the host's byte order. */
    if (domain != AF_UNIX && domain != AF_INET && domain != AF_INET6 &&
        (domain != AF_NETLINK || process->arch->big_endian))
        return -EAFNOSUPPORT;
    if (!pair)
        return gp_descriptor_add(process, gp_or_errno(socket(domain, type, (int)argument[2])),
                                 flags & SOCK_CLOEXEC, GP_KIND_STREAM);
    int host[2], numbers[2];
    if (socketpair(domain, type, (int)argument[2], host) != 0)
        return -errno;
    return gp_descriptor_add_pair(process, host, flags & SOCK_CLOEXEC, argument[3], numbers);
}

static int64_t serve_bind(struct gp_syscall *call)
{
    struct gp_socket_address address;
    int result =
        gp_load_socket_address(call->process, call->argument[1], call->argument[2], &address);
    return result
               ? result
               : GP_HOST(call, SYS_bind, call->argument[0], (intptr_t)&address.bytes, address.size);
}

/* Makes a call that has no flag for not blocking give up at once. O_NONBLOCK would do, but other
 * processes that share the socket would see it. */
static int64_t without_waiting(struct gp_syscall *call, int option, long number,
                               const int64_t arguments[6])
{
    int host = call->descriptor->host;
    struct timeval before, instant = {0, 1};
    if (getsockopt(host, SOL_SOCKET, option, &before, &(socklen_t){sizeof before}) != 0)
        return -errno;
    setsockopt(host, SOL_SOCKET, option, &instant, sizeof instant);
    int64_t result = gp_host_syscall(call, number, arguments);
    setsockopt(host, SOL_SOCKET, option, &before, sizeof before);
    return result;
}

static int64_t serve_connect(struct gp_syscall *call)
{
    int host = call->descriptor->host;
    struct gp_socket_address address;
    int64_t result =
        gp_load_socket_address(call->process, call->argument[1], call->argument[2], &address);
    if (result)
        return result;
    const int64_t arguments[6] = {host, (intptr_t)&address.bytes, address.size};
    if (fcntl(host, F_GETFL) & O_NONBLOCK)
        return gp_host_syscall(call, SYS_connect, arguments);
    result = without_waiting(call, SO_SNDTIMEO, SYS_connect, arguments);
    if (result == -EAGAIN &&
        address.bytes.ss_family == AF_UNIX) { /* the listener's queue is full */
        call->wait->recheck = true;
        return gp_call_park(call, GP_RESTARTABLE);
    }
    if (result != -EINPROGRESS && result != -EALREADY && result != -EINTR)
        return result == -EISCONN && call->wait->again ? 0 : result;
    result = gp_call_would_block(call, host, POLLOUT);
    return result == -EAGAIN ? -EINPROGRESS : result;
}

static int64_t serve_accept(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    const int64_t *argument = call->argument;
    struct gp_socket_address peer = {.size = sizeof peer.bytes};
    int host = call->descriptor->host, listening = 0;
    getsockopt(host, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){sizeof listening});
    int64_t result =
        listening && !gp_host_is_ready(host, POLLIN)
            ? -EAGAIN
            : without_waiting(call, SO_RCVTIMEO, SYS_accept4,
                              (int64_t[6]){host, (intptr_t)&peer.bytes, (intptr_t)&peer.size,
                                           argument[3] | SOCK_CLOEXEC});
    if (result == -EAGAIN || result == -EINTR)
        return gp_call_would_block(call, host, POLLIN);
    struct timeval timeout; /* which the new socket has inherited, in its shortened state */
    if (result >= 0 &&
        getsockopt(host, SOL_SOCKET, SO_RCVTIMEO, &timeout, &(socklen_t){sizeof timeout}) == 0)
        setsockopt((int)result, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    int number = gp_descriptor_add(process, result, argument[3] & SOCK_CLOEXEC, GP_KIND_STREAM);
    if (number < 0 || !argument[1] ||
        !(result = gp_store_socket_address(process, argument[1], argument[2], &peer)))
        return number;
    gp_descriptor_close(process, number);
    return result;
}

static int64_t serve_getname(struct gp_syscall *call)
{
    struct gp_socket_address address = {.size = sizeof address.bytes};
    int64_t result = GP_HOST(call, call->row->detail, call->argument[0], (intptr_t)&address.bytes,
                             (intptr_t)&address.size);
    return result ? result
                  : gp_store_socket_address(call->process, call->argument[1], call->argument[2],
                                            &address);
}

static int64_t serve_socketcall(struct gp_syscall *call)
{
    static const struct {
        const char *name, *format;
    } calls[] = {
        {"socket", "www"},      {"bind", "www"},         {"connect", "www"},
        {"listen", "ww"},       {"accept", "www"},       {"getsockname", "www"},
        {"getpeername", "www"}, {"socketpair", "wwww"},  {"send", "wwww"},
        {"recv", "wwww"},       {"sendto", "wwwwww"},    {"recvfrom", "wwwwww"},
        {"shutdown", "ww"},     {"setsockopt", "wwwww"}, {"getsockopt", "wwwww"},
        {"sendmsg", "www"},     {"recvmsg", "www"},      {"accept4", "wwww"},
        {"recvmmsg", "wwwww"},  {"sendmmsg", "wwww"},
    };
    uint64_t index = call->argument[0] - 1, words[GP_CALL_WORDS];
    if (index >= GP_COUNT(calls))
        return -EINVAL;
    if (!gp_load_struct(call->process, call->argument[1], calls[index].format, words))
        return -EFAULT;
    return gp_serve_as(call, calls[index].name, words);
}

const struct gp_syscall_row gp_socket_calls[] = {
    {"socket", "iii", serve_socket, false},
    {"socketpair", "iiix", serve_socket, true},
    {"bind", "dxu", serve_bind, 0},
    {"listen", "di", gp_serve_on_host, SYS_listen},
    {"connect", "dxu", serve_connect, 0},
    {"accept", "dxx", serve_accept, 0},
    {"accept4", "dxxO", serve_accept, 0},
    {"getsockname", "dxx", serve_getname, SYS_getsockname},
    {"getpeername", "dxx", serve_getname, SYS_getpeername},
    {"shutdown", "di", gp_serve_on_host, SYS_shutdown},
    {"socketcall", "ix", serve_socketcall, 0},
    {},
};
