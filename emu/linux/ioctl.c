/* The ioctls of terminals, pipes and sockets. Any other could carry a pointer, and is refused. */
#include "emu/linux/syscall.h"

#include <asm/termbits.h>
#include <fcntl.h>
#include <net/if.h>
#include <sys/ioctl.h>

enum direction { VALUE, IN, OUT, BOTH };

#define INTERFACE_NAME "bbbbbbbbbbbbbbbb"
enum { INTERFACE_REQUEST_SIZE = 32 };

static const struct request {
    uint32_t number;
    enum direction direction;
    const char *format;
    uint8_t size;
} requests[] = {
    {TCSBRK, VALUE, "", 0},
    {TCXONC, VALUE, "", 0},
    {TCFLSH, VALUE, "", 0},
    {TIOCSCTTY, VALUE, "", 0},
    {TIOCNOTTY, VALUE, "", 0},
    {TIOCEXCL, VALUE, "", 0},
    {TIOCNXCL, VALUE, "", 0},
    {TIOCGWINSZ, OUT, "hhhh", 8},
    {TIOCSWINSZ, IN, "hhhh", 8},
    {TIOCGPTN, OUT, "i", 4},
    {TIOCSPTLCK, IN, "i", 4},
    {TIOCPKT, IN, "i", 4},
    {TIOCOUTQ, OUT, "i", 4},
    {TIOCMGET, OUT, "i", 4},
    {TIOCMSET, IN, "i", 4},
    {TIOCMBIS, IN, "i", 4},
    {TIOCMBIC, IN, "i", 4},
    {FIONREAD, OUT, "i", 4},
    {FIONBIO, IN, "i", 4},
    {SIOCGIFINDEX, BOTH, INTERFACE_NAME "i", INTERFACE_REQUEST_SIZE},
    {SIOCGIFNAME, BOTH, INTERFACE_NAME "i", INTERFACE_REQUEST_SIZE},
    {SIOCGIFMTU, BOTH, INTERFACE_NAME "i", INTERFACE_REQUEST_SIZE},
    {SIOCGIFFLAGS, BOTH, INTERFACE_NAME "h", INTERFACE_REQUEST_SIZE},
    {SIOCGIFADDR, BOTH, INTERFACE_NAME "h", INTERFACE_REQUEST_SIZE},
    {SIOCGIFHWADDR, BOTH, INTERFACE_NAME "h", INTERFACE_REQUEST_SIZE},
};

/* A background process that changes its terminal is stopped, unless it ignores SIGTTOU. */
static int64_t on_host(struct gp_syscall *call, uint32_t request, int64_t argument)
{
    sigset_t set, before;
    sigemptyset(&set);
    if (call->process->signals.actions[SIGTTOU].handler == GP_IGNORE ||
        call->task->signals.blocked & gp_signal_bit(SIGTTOU))
        sigaddset(&set, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &set, &before);
    int64_t result = GP_HOST(call, SYS_ioctl, call->descriptor->host, request, argument);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return result;
}

static int64_t serve_listed(struct gp_syscall *call, const struct request *request,
                            uint64_t address)
{
    struct ifreq bytes = {}; /* the largest */
    if (request->direction == VALUE)
        return on_host(call, request->number, (int32_t)address);
    if (request->direction & IN &&
        !gp_copy_from_guest(call->process, address, request->format, &bytes, request->size))
        return -EFAULT;
    int64_t result = on_host(call, request->number, (intptr_t)&bytes);
    if (result < 0 || !(request->direction & OUT))
        return result;
    return gp_unless_fault(
        gp_copy_to_guest(call->process, address, request->format, &bytes, request->size), result);
}

/* A termios2, which glibc uses from 2.42, is a termios and then two speeds. */
static int64_t serve_modes(struct gp_syscall *call, uint32_t request, uint64_t address)
{
    struct gp_process *process = call->process;
    bool gets = request == TCGETS || request == TCGETS2;
    bool has_speeds = _IOC_SIZE(request) == sizeof(struct termios2);
    union {
        struct termios host;
        uint8_t room[64];
    } guest = {};
    uint8_t *characters = guest.room + offsetof(struct termios, c_cc);
    size_t size = offsetof(struct termios, c_cc) + process->abi->terminal_characters;
    struct termios2 modes;
    int64_t result = gp_or_errno(ioctl(call->descriptor->host, TCGETS2, &modes));
    if (result)
        return result;
    if (gets) {
        memcpy(guest.room, &modes, offsetof(struct termios, c_cc));
        guest.host.c_lflag = gp_to_guest(process, GP_TERMINAL_LOCAL_FLAGS, modes.c_lflag);
    } else if (gp_copy_from_guest(process, address, "iiii", guest.room, size)) {
        memcpy(&modes, guest.room, offsetof(struct termios, c_cc));
        modes.c_lflag = gp_to_host(process, GP_TERMINAL_LOCAL_FLAGS, modes.c_lflag);
    } else {
        return -EFAULT;
    }
    for (int i = 0; i <= VEOL2; i++) {
        uint8_t *character = &characters[gp_to_guest(process, GP_TERMINAL_CHARACTERS, i)];
        if (gets)
            *character = modes.c_cc[i];
        else
            modes.c_cc[i] = *character;
    }
    uint64_t speeds[] = {modes.c_ispeed, modes.c_ospeed};
    if (has_speeds && !(gets ? gp_store_struct(process, address + size, "ii", speeds)
                             : gp_load_struct(process, address + size, "ii", speeds)))
        return -EFAULT;
    modes.c_ispeed = speeds[0];
    modes.c_ospeed = speeds[1];
    if (gets)
        return gp_unless_fault(gp_copy_to_guest(process, address, "iiii", guest.room, size), 0);
    return on_host(call, request, (intptr_t)&modes);
}

static int64_t serve_group(struct gp_syscall *call, uint32_t request, uint64_t address)
{
    uint64_t value = 0;
    if (request == TIOCSPGRP && !gp_load_struct(call->process, address, "I", &value))
        return -EFAULT;
    pid_t group = gp_pid_to_host(call->process, (int64_t)value);
    int64_t result = on_host(call, request, (intptr_t)&group);
    if (result || request == TIOCSPGRP)
        return result;
    return gp_unless_fault(gp_store_struct(call->process, address, "i",
                                           GP_VALUES(gp_pid_to_guest(call->process, group))),
                           0);
}

static int64_t serve_ioctl(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    uint32_t request = gp_to_host(process, GP_IOCTLS, call->argument[1]);
    int64_t argument = call->argument[2];
    switch (request) {
    case FIOCLEX:
    case FIONCLEX:
        call->descriptor->close_on_exec = request == FIOCLEX;
        return 0;
    case TCGETS:
    case TCSETS:
    case TCSETSW:
    case TCSETSF:
    case TCGETS2:
    case TCSETS2:
    case TCSETSW2:
    case TCSETSF2:
        return serve_modes(call, request, argument);
    case TIOCGPGRP:
    case TIOCSPGRP:
    case TIOCGSID:
        return serve_group(call, request, argument);
    case TIOCGPTPEER:
        argument = gp_to_host(process, GP_OPEN_FLAGS, argument);
        return gp_descriptor_add(process, on_host(call, request, argument | O_CLOEXEC),
                                 argument & O_CLOEXEC, GP_KIND_POLLED);
    default:
        for (size_t i = 0; i < GP_COUNT(requests); i++)
            if (requests[i].number == request)
                return serve_listed(call, &requests[i], argument);
        return -ENOTTY;
    }
}

const struct gp_syscall_row gp_ioctl_calls[] = {
    {"ioctl", "dxx", serve_ioctl, 0},
    {},
};
