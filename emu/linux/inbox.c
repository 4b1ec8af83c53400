/* Signals from outside, which may arrive on any host thread and in signal handlers. */
#include "emu/linux/process.h"

bool gp_machine_signal(gp_machine *machine, int signal, const void *info)
{
    struct gp_process *process = gp_process_of(machine);
    if (!process || signal < 1 || signal >= NSIG)
        return false;
    struct gp_process_signals *signals = &process->signals;
    unsigned index = signals->inbox_written;
    bool claimed = false;
    while (!claimed && index - signals->inbox_read < GP_INBOX_SIZE)
        claimed = atomic_compare_exchange_weak(&signals->inbox_written, &index, index + 1);
    if (claimed) {
        struct gp_inbox_slot *slot = &signals->inbox[index % GP_INBOX_SIZE];
        slot->info = info ? *(const siginfo_t *)info : (siginfo_t){.si_code = SI_USER};
        slot->info.si_signo = signal;
        slot->signal = signal;
    } else {
        signals->inbox_overflow |= (uint64_t)gp_signal_bit(signal);
    }
    gp_machine_poke(machine);
    return true;
}

void gp_signals_clear_inbox(struct gp_process *process)
{
    struct gp_process_signals *signals = &process->signals;
    for (size_t i = 0; i < GP_INBOX_SIZE; i++)
        signals->inbox[i].signal = 0;
    signals->inbox_overflow = 0;
    signals->inbox_read = 0;
    signals->inbox_written = 0;
}

static int guest_descriptor(const struct gp_process *process, int host)
{
    GP_ARRAY_EACH (descriptor, &process->descriptors.table)
        if (descriptor->host == host)
            return (int)(descriptor - process->descriptors.table.items);
    return -1;
}

gp_siginfo gp_signal_from_host(const struct gp_process *process, const siginfo_t *info)
{
    if (info->si_signo != SIGCHLD && info->si_code >= POLL_IN && info->si_code <= POLL_HUP)
        return (gp_siginfo){.ssi_signo = info->si_signo,
                            .ssi_code = info->si_code,
                            .ssi_band = info->si_band,
                            .ssi_fd = guest_descriptor(process, info->si_fd)};
    return (gp_siginfo){.ssi_signo = info->si_signo,
                        .ssi_code = info->si_code,
                        .ssi_pid = gp_pid_to_guest(process, info->si_pid),
                        .ssi_uid = info->si_uid,
                        .ssi_status = info->si_status,
                        .ssi_ptr = (uintptr_t)info->si_ptr};
}

static void pass_on(struct gp_process *process, const siginfo_t *host)
{
    if (host->si_signo == SIGCHLD && host->si_code > 0) {
        /* It may stand for several children. Deaths are announced from pidfds, which work whether
         * or not SIGCHLD is passed on. */
        gp_wake_parents(process);
        if (host->si_code < CLD_TRAPPED || process->signals.actions[SIGCHLD].flags & SA_NOCLDSTOP)
            return;
    }
    gp_siginfo info = gp_signal_from_host(process, host);
    if (host->si_signo == SIGCONT && host->si_code == SI_QUEUE && host->si_int == GP_PLEASE_DIE)
        info.ssi_signo = SIGKILL;
    gp_signal_send(process, nullptr, &info);
}

bool gp_signals_take_inbox(struct gp_process *process)
{
    struct gp_process_signals *signals = &process->signals;
    struct gp_inbox_slot *slot = &signals->inbox[signals->inbox_read % GP_INBOX_SIZE];
    siginfo_t info;
    if (slot->signal) {
        info = slot->info;
        slot->signal = 0;
        signals->inbox_read++;
    } else if (signals->inbox_overflow) {
        info = (siginfo_t){.si_signo = 1 + __builtin_ctzll(signals->inbox_overflow),
                           .si_code = SI_USER};
        signals->inbox_overflow &= ~(uint64_t)gp_signal_bit(info.si_signo);
    } else {
        return false;
    }
    pass_on(process, &info);
    return true;
}
