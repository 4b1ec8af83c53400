/* Hands the host process, in the state that the guest has made for itself, to a host program. */
#include "emu/linux/program.h"

#include "base/error.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

/* Gives each of the guest's descriptors its own number on the host. */
static bool renumber_descriptors(struct gp_process *process)
{
    int count = (int)process->descriptors.table.count;
    struct gp_descriptor *table = process->descriptors.table.items;
    if ((process->successor_file = fcntl(process->successor_file, F_DUPFD_CLOEXEC, count)) < 0)
        return false;
    for (int i = 0; i < count; i++)
        if (table[i].host >= 0 && table[i].host < count &&
            (table[i].host = fcntl(table[i].host, F_DUPFD_CLOEXEC, count)) < 0)
            return false;
    close_range(0, ~0U, CLOSE_RANGE_CLOEXEC);
    for (int i = 0; i < count; i++)
        if (table[i].host >= 0 && dup2(table[i].host, i) < 0)
            return false;
    return true;
}

static void pass_on_signals(const struct gp_process *process)
{
    const struct gp_task_signals *signals = &process->scheduler.current->signals;
    sigset_t blocked;
    sigemptyset(&blocked);
    for (int number = 1; number < NSIG; number++) {
        if (signals->blocked & gp_signal_bit(number))
            sigaddset(&blocked, number);
        signal(number, process->signals.actions[number].handler == GP_IGNORE ? SIG_IGN : SIG_DFL);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
    for (int number = 1; number < NSIG; number++)
        if ((signals->pending.set | process->signals.pending.set) & gp_signal_bit(number))
            raise(number);
}

static struct timeval as_timeval(uint64_t nanoseconds)
{
    return (struct timeval){nanoseconds / GP_SECOND, nanoseconds % GP_SECOND / GP_MICROSECOND};
}

void gp_machine_exec(gp_machine *machine, gp_error *error)
{
    struct gp_process *process = gp_process_of(machine);
    if (!process || !process->successor) {
        gp_set_error(error, GP_ERROR_USAGE, "the guest has not asked to become a host program");
        return;
    }
    const struct gp_command *command = process->successor;
    /* Signals that came while our caller was saving its work. */
    process->ended = false;
    while (gp_signals_take_inbox(process))
        continue;
    pass_on_signals(process);
    if (process->ended)
        raise(process->outcome.signal);
    process->ended = true;

    umask(process->umask);
    GP_ARRAY_EACH (timer, &process->clocks.timers)
        if (timer->id < 0)
            setitimer(-1 - timer->id,
                      &(struct itimerval){as_timeval(timer->interval),
                                          as_timeval(gp_timer_remaining(process, timer))},
                      nullptr);
    if (fchdir(process->directory) == 0 && renumber_descriptors(process)) {
        for (int resource = 0; resource < RLIM_NLIMITS; resource++)
            setrlimit(resource, &process->limits[resource]);
        fexecve(process->successor_file, command->arguments.items, command->environment.items);
    }
    gp_set_error(error, GP_ERROR_BAD_FILE, "%s: %s", command->name, strerror(errno));
}
