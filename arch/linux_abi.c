#include "arch/linux_abi.h"

#include "base/bytes.h"

#include <stdio.h>

static const struct gp_call_names time64_call_names[] = {
    {403, "clock_gettime64 clock_settime64 clock_adjtime64 clock_getres_time64"},
    {407, "clock_nanosleep_time64 timer_gettime64 timer_settime64 timerfd_gettime64"},
    {411, "timerfd_settime64 utimensat_time64 pselect6_time64 ppoll_time64"},
    {416, "io_pgetevents_time64 recvmmsg_time64 mq_timedsend_time64 mq_timedreceive_time64"},
    {420, "semtimedop_time64 rt_sigtimedwait_time64 futex_time64 sched_rr_get_interval_time64"},
    {},
};

static const struct gp_call_names recent_call_names[] = {
    {424, "pidfd_send_signal io_uring_setup io_uring_enter io_uring_register open_tree"},
    {429, "move_mount fsopen fsconfig fsmount fspick pidfd_open clone3 close_range openat2"},
    {438, "pidfd_getfd faccessat2 process_madvise epoll_pwait2 mount_setattr quotactl_fd"},
    {444, "landlock_create_ruleset landlock_add_rule landlock_restrict_self memfd_secret"},
    {448, "process_mrelease futex_waitv set_mempolicy_home_node"},
    {451, "cachestat fchmodat2 map_shadow_stack futex_wake futex_wait futex_requeue"},
    {},
};

// clang-format off
const struct gp_record gp_stat_32 = {64, {
    {0, 4}, {4, 4}, {8, 2}, {10, 2}, {12, 2}, {14, 2}, {16, 4}, {20, 4}, {24, 4}, {28, 4},
    {32, 4}, {36, 4}, {40, 4}, {44, 4}, {48, 4}, {52, 4}}};
const struct gp_record gp_statfs_32 = {64, {
    {0, 4}, {4, 4}, {8, 4}, {12, 4}, {16, 4}, {20, 4}, {24, 4}, {28, 4}, {32, 4}, {36, 4},
    {40, 4}, {44, 4}}};
const struct gp_record gp_statfs64_32 = {84, {
    {0, 4}, {4, 4}, {8, 8}, {16, 8}, {24, 8}, {32, 8}, {40, 8}, {48, 4}, {52, 4}, {56, 4},
    {60, 4}, {64, 4}}};
// clang-format on
const struct gp_record gp_flock_32 = {16, {{0, 2}, {2, 2}, {4, 4}, {8, 4}, {12, 4}}};
const struct gp_record gp_action_32 = {20, {{0, 4}, {4, 4}, {8, 4}, {12, 0}}};
const struct gp_record gp_stack_32 = {12, {{0, 4}, {4, 4}, {8, 4}}};

static bool find_name(const struct gp_call_names *run, uint32_t number, char *name, size_t capacity)
{
    for (; run->names; run++) {
        const char *next = run->names;
        for (uint32_t candidate = run->first; *next; candidate++) {
            int length = (int)strcspn(next, " ");
            if (candidate == number)
                return snprintf(name, capacity, "%.*s", length, next) > 0;
            next += length + (next[length] == ' ');
        }
    }
    return false;
}

bool gp_call_name(const struct gp_arch *arch, uint32_t number, char *name, size_t capacity)
{
    number -= arch->linux_abi->call_base;
    return find_name(arch->linux_abi->call_names, number, name, capacity) ||
           find_name(recent_call_names, number, name, capacity) ||
           (arch->word_size == 4 && find_name(time64_call_names, number, name, capacity));
}

bool gp_call_has_wide_time(const struct gp_arch *arch, uint32_t number)
{
    return arch->word_size == 4 &&
           find_name(time64_call_names, number - arch->linux_abi->call_base, nullptr, 0);
}

static int32_t translate(const struct gp_arch *arch, enum gp_constant_kind kind, int32_t value,
                         bool to_host)
{
    int32_t kept = value, added = 0;
    for (const struct gp_constant *pair = arch->linux_abi->constants[kind];
         pair && (pair->host || pair->guest); pair++) {
        int32_t from = to_host ? pair->guest : pair->host, to = to_host ? pair->host : pair->guest;
        if (kind < GP_FIRST_VALUE_KIND) {
            kept &= ~(from | to);
            added |= value & from ? to : 0;
        } else if (value == from) {
            return to;
        } else if (value == to) {
            kept = -1;
        }
    }
    return kept | added;
}

int32_t gp_constant_to_host(const struct gp_arch *arch, enum gp_constant_kind kind, int32_t value)
{
    return translate(arch, kind, value, true);
}

int32_t gp_constant_to_guest(const struct gp_arch *arch, enum gp_constant_kind kind, int32_t value)
{
    return translate(arch, kind, value, false);
}

size_t gp_trampoline_bytes(const struct gp_arch *arch, const struct gp_trampoline *trampoline,
                           uint8_t bytes[GP_LONGEST_TRAMPOLINE])
{
    for (size_t i = 0; i < trampoline->count; i++)
        gp_put_integer(bytes + i * trampoline->unit, trampoline->unit, arch->big_endian,
                       trampoline->code[i]);
    return trampoline->count * trampoline->unit;
}
