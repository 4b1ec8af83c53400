/* What a system call is written against. Each family is a file that ends in a table of rows. */
#pragma once

#include "emu/linux/paths.h"
#include "emu/linux/process.h"
#include "emu/linux/structs.h"

#include <sys/syscall.h>

/* Results beyond values and negative errnos. */
enum {
    GP_RESTARTABLE = -512, /* interrupted by a signal: made again under SA_RESTART, else EINTR */
    GP_RESTART_ALWAYS = -513,
    GP_PARKED = -514,
    GP_NO_RESULT = -515, /* the registers are no longer the caller's */
};

struct gp_syscall {
    struct gp_process *process;
    struct gp_task *task;
    struct gp_wait *wait;
    const struct gp_syscall_row *row;
    unsigned time_size; /* of the members of a timespec */
    /* As the signature makes them; those beyond it are 0. */
    int64_t argument[GP_CALL_WORDS];
    struct gp_descriptor *descriptor; /* of the first `d` */
    struct gp_path paths[2];          /* also hold the text of an `s` */
};

/* A signature has a letter for each argument. It decodes them, and shows them for --strace.
 *
 *   i int   u unsigned   o octal   l long   z size_t   x pointer or bits   b bytes, before a `z`
 *   q 64 bits, in an aligned pair of words on 32-bit targets;  Q in two words, low then high
 *   d descriptor, n pid, S signal, O open flags: all become the host's
 *   s string: becomes a host pointer
 *   P path; L path whose last link is not followed; F path that `f` (AT_SYMLINK_NOFOLLOW),
 *     `g` (AT_SYMLINK_FOLLOW) or `O` decides for. Each becomes two arguments, a host directory and
 *     a host pointer, so that mkdir and mkdirat look alike. An `a` before it is its directory.
 *   T, U: as P and L, but become one pointer, for calls that take no directory */
struct gp_syscall_row {
    const char *name, *signature;
    int64_t (*serve)(struct gp_syscall *call);
    int detail; /* tells apart rows that share a function */
};

/* All of these end in zeros. */
extern const struct gp_syscall_row *const gp_syscall_families[];
extern const struct gp_syscall_row gp_descriptor_calls[], gp_directory_calls[], gp_event_calls[],
    gp_exec_calls[], gp_fcntl_calls[], gp_file_calls[], gp_fork_calls[], gp_futex_calls[],
    gp_identity_calls[], gp_io_calls[], gp_ioctl_calls[], gp_ipc_calls[], gp_memory_calls[],
    gp_message_calls[], gp_poll_calls[], gp_processor_calls[], gp_resource_calls[],
    gp_signal_calls[], gp_socket_calls[], gp_socket_option_calls[], gp_stat_calls[],
    gp_thread_calls[], gp_time_calls[], gp_timer_calls[], gp_wait_calls[];

/* Functions for rows: the host's call number `detail`, with the same arguments; or the result
 * `detail`, with no more ado. */
int64_t gp_serve_on_host(struct gp_syscall *call);
int64_t gp_serve_constant(struct gp_syscall *call);
/* Serves the row of this name with other argument words, for calls that multiplex. */
int64_t gp_serve_as(struct gp_syscall *call, const char *name, const uint64_t *words);

/* A host system call that may be slow, so samplers are let in meanwhile. Gives -errno. */
#define GP_HOST(call, number, ...) gp_host_syscall(call, number, (const int64_t[6]){__VA_ARGS__})
int64_t gp_host_syscall(struct gp_syscall *call, long number, const int64_t arguments[6]);

/* Guest bytes that all allow the access, or NULL. */
void *gp_call_buffer(const struct gp_syscall *call, uint64_t address, uint64_t size,
                     unsigned access);

static inline const char *gp_call_text(const struct gp_syscall *call, unsigned index)
{
    return (const char *)call->argument[index];
}

static inline int64_t gp_unless_fault(bool copied, int64_t result)
{
    return copied ? result : -EFAULT;
}

/* ---- Waiting ------------------------------------------------------------------------------- */

/* Parks the thread until something in call->wait happens, and returns GP_PARKED. If a handler is to
 * run, returns `interrupted` instead: -EINTR or GP_RESTARTABLE, or 0 to wait regardless. */
int64_t gp_call_park(struct gp_syscall *call, int64_t interrupted);
/* Adds a host descriptor to call->wait. */
void gp_call_watch(struct gp_syscall *call, int host, short events);
/* Sets the deadline, at the first attempt, from a timespec or timeval if there is one. */
int gp_call_set_timeout(struct gp_syscall *call, uint64_t address, unsigned unit);
void gp_call_set_milliseconds(struct gp_syscall *call, int64_t timeout);
bool gp_call_timed_out(const struct gp_syscall *call);
/* The descriptor is not ready: parks, unless it is non-blocking or its socket timeout is over. */
int64_t gp_call_would_block(struct gp_syscall *call, int host, short events);
/* Ends a call like poll: parks if nothing is ready and there is time left. Otherwise writes what is
 * left to `timeout`, if that is not 0. */
int64_t gp_call_finish_polling(struct gp_syscall *call, int64_t ready, uint64_t timeout,
                               unsigned unit);
bool gp_host_is_ready(int host, short events);
/* Blocks the signals of a set in guest memory, if there is one, until the call returns. */
int gp_call_mask_signals(struct gp_syscall *call, uint64_t address, uint64_t size);
/* Passes on the SIGPIPE or SIGXFSZ that came with a failed write. Returns `result`. */
int64_t gp_call_wrote(struct gp_syscall *call, int64_t result);

/* ---- Shared between families --------------------------------------------------------------- */

struct iovec;
enum { GP_MOST_VECTORS = 1024 };
/* Turns a guest's iovecs into the host's, up to the first bad byte. Returns how many. */
int gp_load_vectors(const struct gp_syscall *call, uint64_t address, uint64_t count,
                    unsigned access, struct iovec *vectors);
/* Drops bytes from the front. Returns how many are left. */
size_t gp_skip_vectors(struct iovec **vectors, size_t *count, size_t bytes);
int64_t gp_read_signalfd(struct gp_syscall *call, uint8_t *bytes, size_t size);
/* Puts what the host read from an eventfd, timerfd or inotify into the guest's byte order. */
void gp_swap_events(const struct gp_syscall *call, uint8_t *bytes, size_t size);
/* Returns a host descriptor for call->paths[0]. */
int64_t gp_open_fifo(struct gp_syscall *call, int flags);
int64_t gp_seek_directory(struct gp_syscall *call, int64_t position);
/* The arguments of clone, on all our targets. */
enum { GP_CLONE_FLAGS, GP_CLONE_STACK, GP_CLONE_PARENT_TID, GP_CLONE_TLS, GP_CLONE_CHILD_TID };
int64_t gp_clone_thread(struct gp_syscall *call);
/* Gives registers their values for the child of a clone. */
int gp_prepare_clone(struct gp_syscall *call, struct gp_cpu *cpu);
/* SIGKILL. A child that still runs a guest is first asked to die, so that its profile is kept. */
int64_t gp_kill_process(struct gp_syscall *call, pid_t host);
bool gp_store_usage(struct gp_syscall *call, uint64_t address, const struct rusage *usage);
/* Where a mapping of whole pages can go, given the host's mmap flags. */
int64_t gp_place_mapping(struct gp_process *process, uint64_t address, uint64_t size, int flags);
/* Extends the main stack to RLIMIT_STACK, as far as there is room. */
void gp_grow_stack(struct gp_process *process);
unsigned gp_processor_count(const struct gp_process *process);

/* ---- The dispatcher ------------------------------------------------------------------------ */

struct gp_dispatcher *gp_dispatcher_create(void);
void gp_dispatcher_destroy(struct gp_dispatcher *dispatcher);
void gp_forget_unknown_calls(struct gp_dispatcher *dispatcher);
/* Serves the call that the current thread has trapped for, or has woken in. */
void gp_syscall_enter(struct gp_process *process);
void gp_syscall_attempt(struct gp_process *process);
/* Decodes call->row's signature into call->argument. */
int gp_decode_arguments(struct gp_syscall *call, const uint64_t *words);
/* The value of the argument with this letter; moves `index` past its words. */
int64_t gp_take_argument(const struct gp_process *process, char letter, const uint64_t *words,
                         unsigned *index);
struct gp_kernel_port gp_kernel_port(const struct gp_process *process);

enum { GP_TRACE_SIZE = 1024 };
void gp_trace_call(const struct gp_syscall *call, const char *name, char line[GP_TRACE_SIZE]);
void gp_trace_result(const struct gp_process *process, const struct gp_syscall_row *row,
                     int64_t result, char line[GP_TRACE_SIZE]);
void gp_trace_signal(const struct gp_process *process, const gp_siginfo *info);
