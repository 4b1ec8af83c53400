#include "arch/mips/linux.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

static const struct gp_constant open_flags[] = {
    {O_APPEND, 0x8},
    {O_DSYNC, 0x10},
    {O_NONBLOCK, 0x80},
    {O_CREAT, 0x100},
    {O_EXCL, 0x400},
    {O_NOCTTY, 0x800},
    {O_ASYNC, 0x1000},
    {GP_O_LARGEFILE, 0x2000},
    {O_SYNC & ~O_DSYNC, 0x4000},
    {O_DIRECT, 0x8000},
    {},
};

static const struct gp_constant map_flags[] = {
    {MAP_NORESERVE, 0x400},
    {MAP_ANONYMOUS, 0x800},
    {MAP_GROWSDOWN, 0x1000},
    {MAP_DENYWRITE, 0x2000},
    {MAP_EXECUTABLE, 0x4000},
    {MAP_LOCKED, 0x8000},
    {MAP_POPULATE, 0x10000},
    {MAP_NONBLOCK, 0x20000},
    {MAP_STACK, 0x40000},
    {MAP_HUGETLB, 0x80000},
    {},
};

static const struct gp_constant errnos[] = {
    {EDEADLK, 45},
    {ENAMETOOLONG, 78},
    {ENOLCK, 46},
    {ENOSYS, 89},
    {ENOTEMPTY, 93},
    {ELOOP, 90},
    {ENOMSG, 35},
    {EIDRM, 36},
    {ECHRNG, 37},
    {EL2NSYNC, 38},
    {EL3HLT, 39},
    {EL3RST, 40},
    {ELNRNG, 41},
    {EUNATCH, 42},
    {ENOCSI, 43},
    {EL2HLT, 44},
    {EBADE, 50},
    {EBADR, 51},
    {EXFULL, 52},
    {ENOANO, 53},
    {EBADRQC, 54},
    {EBADSLT, 55},
    {EMULTIHOP, 74},
    {EBADMSG, 77},
    {EOVERFLOW, 79},
    {ENOTUNIQ, 80},
    {EBADFD, 81},
    {EREMCHG, 82},
    {ELIBACC, 83},
    {ELIBBAD, 84},
    {ELIBSCN, 85},
    {ELIBMAX, 86},
    {ELIBEXEC, 87},
    {EILSEQ, 88},
    {ERESTART, 91},
    {ESTRPIPE, 92},
    {EUSERS, 94},
    {ENOTSOCK, 95},
    {EDESTADDRREQ, 96},
    {EMSGSIZE, 97},
    {EPROTOTYPE, 98},
    {ENOPROTOOPT, 99},
    {EPROTONOSUPPORT, 120},
    {ESOCKTNOSUPPORT, 121},
    {EOPNOTSUPP, 122},
    {EPFNOSUPPORT, 123},
    {EAFNOSUPPORT, 124},
    {EADDRINUSE, 125},
    {EADDRNOTAVAIL, 126},
    {ENETDOWN, 127},
    {ENETUNREACH, 128},
    {ENETRESET, 129},
    {ECONNABORTED, 130},
    {ECONNRESET, 131},
    {ENOBUFS, 132},
    {EISCONN, 133},
    {ENOTCONN, 134},
    {ESHUTDOWN, 143},
    {ETOOMANYREFS, 144},
    {ETIMEDOUT, 145},
    {ECONNREFUSED, 146},
    {EHOSTDOWN, 147},
    {EHOSTUNREACH, 148},
    {EALREADY, 149},
    {EINPROGRESS, 150},
    {ESTALE, 151},
    {EUCLEAN, 135},
    {ENOTNAM, 137},
    {ENAVAIL, 138},
    {EISNAM, 139},
    {EREMOTEIO, 140},
    {EDQUOT, 1133},
    {ENOMEDIUM, 159},
    {EMEDIUMTYPE, 160},
    {ECANCELED, 158},
    {ENOKEY, 161},
    {EKEYEXPIRED, 162},
    {EKEYREVOKED, 163},
    {EKEYREJECTED, 164},
    {EOWNERDEAD, 165},
    {ENOTRECOVERABLE, 166},
    {ERFKILL, 167},
    {EHWPOISON, 168},
    {},
};

/* SIGEMT and SIGSTKFLT each exist on one side only. */
static const struct gp_constant signals[] = {
    {SIGSTKFLT, 7},  {SIGBUS, 10},  {SIGSYS, 12},   {SIGUSR1, 16}, {SIGUSR2, 17},
    {SIGCHLD, 18},   {SIGPWR, 19},  {SIGWINCH, 20}, {SIGURG, 21},  {SIGIO, 22},
    {SIGSTOP, 23},   {SIGTSTP, 24}, {SIGCONT, 25},  {SIGTTIN, 26}, {SIGTTOU, 27},
    {SIGVTALRM, 28}, {SIGPROF, 29}, {SIGXCPU, 30},  {SIGXFSZ, 31}, {},
};

static const struct gp_constant fcntl_commands[] = {
    {F_GETLK, 14},
    {F_GETOWN, 23},
    {F_SETOWN, 24},
    {GP_F_GETLK64, 33},
    {GP_F_SETLK64, 34},
    {GP_F_SETLKW64, 35},
    {},
};

static const struct gp_constant ioctls[] = {
    {TCGETS, 0x540d},
    {TCSETS, 0x540e},
    {TCSETSW, 0x540f},
    {TCSETSF, 0x5410},
    {(int32_t)TCGETS2, 0x4030542a},
    {TCSETS2, (int32_t)0x8030542b},
    {TCSETSW2, (int32_t)0x8030542c},
    {TCSETSF2, (int32_t)0x8030542d},
    {TCSBRK, 0x5405},
    {TCXONC, 0x5406},
    {TCFLSH, 0x5407},
    {TIOCSCTTY, 0x5480},
    {TIOCNOTTY, 0x5471},
    {TIOCPKT, 0x5470},
    {TIOCEXCL, 0x740d},
    {TIOCNXCL, 0x740e},
    {TIOCGSID, 0x7416},
    {TIOCOUTQ, 0x7472},
    {TIOCMGET, 0x741d},
    {TIOCMSET, 0x741a},
    {TIOCMBIS, 0x741b},
    {TIOCMBIC, 0x741c},
    {TIOCGPGRP, 0x40047477},
    {TIOCSPGRP, (int32_t)0x80047476},
    {TIOCGWINSZ, 0x40087468},
    {TIOCSWINSZ, (int32_t)0x80087467},
    {(int32_t)TIOCGPTN, 0x40045430},
    {TIOCSPTLCK, (int32_t)0x80045431},
    {TIOCGPTPEER, 0x20005441},
    {FIONREAD, 0x467f},
    {FIONBIO, 0x667e},
    {FIOCLEX, 0x6601},
    {FIONCLEX, 0x6602},
    {},
};

static const struct gp_constant socket_options[] = {
    {SO_REUSEADDR, 0x4},       {SO_KEEPALIVE, 0x8},   {SO_DONTROUTE, 0x10},
    {SO_BROADCAST, 0x20},      {SO_LINGER, 0x80},     {SO_OOBINLINE, 0x100},
    {SO_REUSEPORT, 0x200},     {SO_SNDBUF, 0x1001},   {SO_RCVBUF, 0x1002},
    {SO_SNDLOWAT, 0x1003},     {SO_RCVLOWAT, 0x1004}, {SO_SNDTIMEO_OLD, 0x1005},
    {SO_RCVTIMEO_OLD, 0x1006}, {SO_ERROR, 0x1007},    {SO_TYPE, 0x1008},
    {SO_ACCEPTCONN, 0x1009},   {SO_PROTOCOL, 0x1028}, {SO_DOMAIN, 0x1029},
    {SO_PASSCRED, 17},         {SO_PEERCRED, 18},     {},
};

// clang-format off
static const struct gp_record stat_record = {144, {
    {0, 4}, {16, 4}, {20, 4}, {24, 4}, {28, 4}, {32, 4}, {36, 4}, {48, 4}, {80, 4}, {84, 4},
    {56, 4}, {60, 4}, {64, 4}, {68, 4}, {72, 4}, {76, 4}}};
static const struct gp_record wide_stat = {104, {
    {0, 4}, {16, 8}, {24, 4}, {28, 4}, {32, 4}, {36, 4}, {40, 4}, {56, 8}, {88, 4}, {96, 8},
    {64, 4}, {68, 4}, {72, 4}, {76, 4}, {80, 4}, {84, 4}}};
static const struct gp_record statfs_record = {68, {
    {0, 4}, {4, 4}, {12, 4}, {16, 4}, {28, 4}, {20, 4}, {24, 4}, {32, 4}, {36, 4}, {40, 4},
    {8, 4}, {44, 4}}};
static const struct gp_record wide_statfs = {96, {
    {0, 4}, {4, 4}, {16, 8}, {24, 8}, {48, 8}, {32, 8}, {40, 8}, {56, 4}, {60, 4}, {64, 4},
    {8, 4}, {68, 4}}};
// clang-format on
static const struct gp_record flock_record = {36, {{0, 2}, {2, 2}, {4, 4}, {8, 4}, {16, 4}}};
static const struct gp_record action_record = {24, {{4, 4}, {0, 4}, {0, 0}, {8, 0}}};
static const struct gp_record stack_record = {12, {{0, 4}, {8, 4}, {4, 4}}};

static void apply_flags(struct gp_cpu *cpu, const uint8_t flags[8])
{
    unsigned float_abi = flags[offsetof(Elf_MIPS_ABIFlags_v0, fp_abi)];
    if (float_abi == Val_GNU_MIPS_ABI_FP_64 || float_abi == Val_GNU_MIPS_ABI_FP_64A)
        cpu->state |= GP_MIPS_WIDE_FPRS;
}

#define CONSTANTS(...) ((const struct gp_constant[]){__VA_ARGS__, {}})

const struct gp_linux_abi gp_mips_linux_abi = {
    .machine = "mips",
    .cpuinfo = "cpu model\t\t: MIPS 24Kf V0.0  FPU V0.0\nBogoMIPS\t\t: 2000.00\n"
               "isa\t\t\t: mips1 mips2 mips32r1 mips32r2\nASEs implemented\t:\n",
    .top = 0x7fff0000,
    .pie_base = 0x400000,
    .flags_segment = PT_MIPS_ABIFLAGS,
    .apply_flags = apply_flags,

    .call_names = gp_mips_call_names,
    .call_base = 4000,
    .has_indirect_call = true,
    .number_register = GP_MIPS_V0,
    .result_register = GP_MIPS_V0,
    .error_register = GP_MIPS_A3,
    .second_register = GP_MIPS_V1,
    .argument_count = 4,
    .arguments = {GP_MIPS_A0, GP_MIPS_A1, GP_MIPS_A2, GP_MIPS_A3},
    .stack_arguments = 16,
    .call_length = {4},
    .wide_alignment = 8,
    .constants =
        {
            [GP_OPEN_FLAGS] = open_flags,
            [GP_MAP_FLAGS] = map_flags,
            [GP_ACTION_FLAGS] = CONSTANTS({SA_SIGINFO, 0x8}, {SA_NOCLDWAIT, 0x10000}),
            [GP_POLL_EVENTS] = CONSTANTS({POLLWRBAND, 0x100}),
            [GP_TERMINAL_LOCAL_FLAGS] =
                CONSTANTS({IEXTEN, 0x100}, {FLUSHO, 0x2000}, {TOSTOP, 0x8000}),
            [GP_ERRNOS] = errnos,
            [GP_SIGNALS] = signals,
            [GP_SIGNAL_CODES] = CONSTANTS({SI_ASYNCIO, -2}, {SI_TIMER, -3}, {SI_MESGQ, -4}),
            [GP_MASK_OPERATIONS] = CONSTANTS({SIG_BLOCK, 1}, {SIG_UNBLOCK, 2}, {SIG_SETMASK, 3}),
            [GP_FCNTL_COMMANDS] = fcntl_commands,
            [GP_IOCTLS] = ioctls,
            [GP_TERMINAL_CHARACTERS] = CONSTANTS({VMIN, 4}, {VEOL2, 6}, {VEOF, 16}, {VEOL, 17}),
            [GP_RESOURCES] = CONSTANTS({RLIMIT_NOFILE, 5}, {RLIMIT_AS, 6}, {RLIMIT_RSS, 7},
                                       {RLIMIT_NPROC, 8}, {RLIMIT_MEMLOCK, 9}),
            [GP_SOCKET_TYPES] = CONSTANTS({SOCK_DGRAM, 1}, {SOCK_STREAM, 2}),
            [GP_SOCKET_LEVELS] = CONSTANTS({SOL_SOCKET, 0xffff}),
            [GP_SOCKET_OPTIONS] = socket_options,
        },
    .stat = &stat_record,
    .stat64 = &wide_stat,
    .statfs = &statfs_record,
    .statfs64 = &wide_statfs,
    .flock = &flock_record,
    .action = &action_record,
    .stack = &stack_record,
    .short_ipc_times = true,
    .terminal_characters = 23,
    .unlimited = INT32_MAX,

    .tls_register = GP_MIPS_TLS,
    .serve_trap = gp_mips_serve_trap,
    .signals = &gp_mips_signals,
};
