/* Signals. Numbers, codes and flags are the host's here, and are translated at the guest's edge. */
#pragma once

#include "arch/trap.h"
#include "base/array.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/signalfd.h>

struct gp_process;
struct gp_task;

enum { GP_LAST_SIGNAL = 128, GP_SIGINFO_SIZE = 128, GP_INBOX_SIZE = 256 };
/* The kernel's, which the host's headers keep to themselves. */
enum { GP_SA_HAS_RESTORER = 0x04000000, GP_FIRST_QUEUED_SIGNAL = 32 };
/* A SIGCONT with this value stands for a SIGKILL that leaves time to write a profile. */
enum { GP_PLEASE_DIE = 0x6b696c6c };
#define GP_SS_AUTODISARM (UINT32_C(1) << 31)

typedef unsigned __int128 gp_sigset;
/* Unlike siginfo_t it has no unions, so it can be translated without knowing who sent it. */
typedef struct signalfd_siginfo gp_siginfo;

static inline gp_sigset gp_signal_bit(unsigned signal)
{
    return (gp_sigset)1 << (signal - 1) % GP_LAST_SIGNAL;
}

enum { GP_DEFAULT_ACTION, GP_IGNORE };

struct gp_signal_action {
    uint64_t handler, restorer;
    uint32_t flags;
    gp_sigset mask;
};

struct gp_signal_queue {
    gp_sigset set;
    GP_ARRAY(gp_siginfo) infos;
};

struct gp_signal_stack {
    uint64_t base, size; /* size is 0 if there is none */
    bool disarms;
};

struct gp_task_signals {
    gp_sigset blocked;
    gp_sigset awaited; /* by sigtimedwait */
    gp_sigset blocked_before;
    bool restore_blocked; /* a call has replaced `blocked` for as long as it lasts */
    bool alerted;         /* it has to look for signals before it runs on */
    struct gp_signal_queue pending;
    struct gp_signal_stack stack;
};

struct gp_process_signals {
    struct gp_signal_action actions[GP_LAST_SIGNAL + 1];
    struct gp_signal_queue pending;
    bool has_signalfd;

    /* From gp_machine_signal(). A slot is full once its signal is not 0. */
    struct gp_inbox_slot {
        atomic_int signal;
        siginfo_t info;
    } inbox[GP_INBOX_SIZE];
    atomic_uint inbox_written, inbox_read;
    _Atomic uint64_t inbox_overflow; /* a bit for each signal that found no slot */
};

/* ---- Sending (signals.c) ------------------------------------------------------------------- */

/* To one thread, or to the process if that is NULL. Returns 0 or -EAGAIN. */
int gp_signal_send(struct gp_process *process, struct gp_task *task, const gp_siginfo *info);
/* What kill() from this process would carry. */
gp_siginfo gp_signal_from_self(const struct gp_process *process, int signal, int code);
gp_siginfo gp_signal_from_host(const struct gp_process *process, const siginfo_t *info);
/* Sends on a signal that gp_machine_signal() has left; false if there is none. */
bool gp_signals_take_inbox(struct gp_process *process);
void gp_signals_clear_inbox(struct gp_process *process);

void gp_signals_block(struct gp_process *process, struct gp_task *task, gp_sigset blocked);
/* Undoes a mask that lasted for one call, if there is one. */
void gp_signals_restore_blocked(struct gp_process *process, struct gp_task *task);
void gp_signal_set_action(struct gp_process *process, int signal, struct gp_signal_action action);
/* Finds threads for the signals that are pending for the whole process. */
void gp_signals_reroute(struct gp_process *process);
/* Takes the first pending signal of the set; false if there is none. */
bool gp_signal_take(struct gp_process *process, struct gp_task *task, gp_sigset set,
                    gp_siginfo *info);
/* The signal whose handler the thread is about to enter, or 0. Carries out default actions. */
int gp_signal_next(struct gp_process *process, struct gp_task *task);
void gp_signal_queue_clear(struct gp_signal_queue *queue);
/* Makes each signalfd readable or not, as signals are pending for it. */
void gp_signalfds_update(struct gp_process *process);

/* ---- Handlers (signal_frames.c), always of the current thread ------------------------------ */

void gp_signals_deliver(struct gp_process *process);
/* Emulates the instruction, enters the handler for the fault, or ends the process. */
void gp_serve_fault(struct gp_process *process, const struct gp_trap *trap);
void gp_return_from_handler(struct gp_process *process, bool with_info);

/* ---- In guest memory (signal_layout.c). False, or -EFAULT, for a bad address. -------------- */

size_t gp_sigset_size(const struct gp_process *process);
gp_sigset gp_sigset_decode(const struct gp_process *process, const uint8_t *first,
                           const uint8_t *rest);
void gp_sigset_encode(const struct gp_process *process, gp_sigset set, uint8_t *first,
                      uint8_t *rest);
bool gp_sigset_load(const struct gp_process *process, uint64_t address, gp_sigset *set);
bool gp_sigset_store(struct gp_process *process, uint64_t address, gp_sigset set);
bool gp_siginfo_load(const struct gp_process *process, uint64_t address, gp_siginfo *info);
bool gp_siginfo_store(struct gp_process *process, uint64_t address, const gp_siginfo *info);
bool gp_signal_stack_holds(const struct gp_signal_stack *stack, uint64_t sp);
int gp_signal_stack_load(const struct gp_process *process, uint64_t address, uint64_t sp,
                         struct gp_signal_stack *stack);
bool gp_signal_stack_store(struct gp_process *process, uint64_t address, uint64_t sp,
                           const struct gp_signal_stack *stack);
