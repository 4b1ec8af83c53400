/* libguestprof: runs and profiles ia32, ARM, arm64 and MIPS code on an x86-64 Linux host.
 *
 * Errors. A call that can fail returns false or NULL and fills the gp_error it was given. The
 * library never prints and never exits.
 *
 * Threads. Machines are independent of each other. One machine is used by one thread at a time,
 * except through the calls marked "any thread".
 *
 * Signals. Loading a guest installs handlers for SIGBUS, SIGSEGV and SIGABRT, which pass whatever
 * the guest did not cause on to the handlers that were there before.
 */
#ifndef GUESTPROF_H
#define GUESTPROF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Errors and versions ------------------------------------------------------------------- */

#define GP_VERSION "0.1.0"

typedef enum gp_error_code {
    GP_ERROR_NONE,
    GP_ERROR_USAGE,     /* an argument makes no sense, or the call came at the wrong time */
    GP_ERROR_NOT_FOUND, /* a file or a name does not exist */
    GP_ERROR_BAD_FILE,  /* a file is unreadable, damaged or of the wrong kind */
    GP_ERROR_LIMIT,     /* the input is past a documented limit */
    GP_ERROR_MEMORY,    /* the host is out of memory */
    GP_ERROR_SYSTEM,    /* the host or one of our libraries failed */
} gp_error_code;

typedef struct gp_error {
    gp_error_code code;
    char message[1024]; /* one line; may hold a guest's text, so escape it before display */
} gp_error;

typedef struct gp_versions {
    const char *guestprof;
    unsigned unicorn[3];
    unsigned capstone[2];
    bool fast_path; /* Unicorn has a virtual TLB, as 2.1 and later do */
} gp_versions;

gp_versions gp_version(void);

/* Make a guest's text safe for a terminal: control characters and bytes that are not UTF-8 become
 * \n, \x1b or \u202e. gp_escape() returns the whole length, as snprintf() does, and cuts only
 * between characters. */
size_t gp_escape(char *escaped, size_t capacity, const char *text);
void gp_write_escaped(FILE *stream, const char *text);

/* ---- Machines ------------------------------------------------------------------------------ */

typedef struct gp_machine gp_machine;

typedef enum gp_engine_choice {
    GP_ENGINE_AUTO,     /* Unicorn, and translated code where there is some */
    GP_ENGINE_UNICORN,  /* Unicorn alone */
    GP_ENGINE_UP_FRONT, /* Unicorn alone, to find what gp_machine_translate() should take */
} gp_engine_choice;

/* Zero is the default of every field. */
typedef struct gp_machine_options {
    gp_engine_choice engine;
    bool deterministic;        /* virtual clock, seeded entropy, fixed process ids */
    bool one_translation;      /* GP_ENGINE_UP_FRONT leaves out the one for exact counts */
    uint64_t max_instructions; /* runs end with GP_END_LIMIT at this count; 0 for no limit */
} gp_machine_options;

gp_machine *gp_machine_create(const gp_machine_options *options, gp_error *error);
void gp_machine_destroy(gp_machine *machine);

typedef enum gp_end {
    GP_END_EXITED,   /* the guest finished; see status */
    GP_END_KILLED,   /* a signal or a fault ended it; see signal and fault */
    GP_END_STOPPED,  /* gp_machine_stop(); the guest can run on */
    GP_END_LIMIT,    /* max_instructions */
    GP_END_EXEC,     /* the guest wants to become a host program; see gp_machine_exec() */
    GP_END_RETURNED, /* the function that gp_machine_call() called has returned */
} gp_end;

typedef struct gp_outcome {
    gp_end end;
    int status;
    int signal;      /* in the host's numbering */
    char fault[256]; /* what the guest did wrong, or empty if the signal was sent to it */
    /* With no operating system, `fault` may also say why the guest can do no more, though it has
     * EXITED; and a fault may only want memory at an address. */
    bool lacks_memory;
    uint64_t address;
} gp_outcome;

/* Runs the loaded guest on the calling thread. Returns false only when we fail, not the guest.
 * Afterwards the registers are those of the thread that ran last. */
bool gp_machine_run(gp_machine *machine, gp_outcome *outcome, gp_error *error);

/* Ends the current run, or the next if there is none. Any thread, and signal handlers. */
void gp_machine_stop(gp_machine *machine);

/* Instructions executed so far. Any thread; exact unless the guest is running meanwhile. */
uint64_t gp_machine_instructions(const gp_machine *machine);

/* "ia32", "arm", "arm64", "mips" or "mipsel"; NULL before anything is loaded. */
const char *gp_machine_target(const gp_machine *machine);

/* ---- Translation --------------------------------------------------------------------------- */

/* Translates the code that has been hot so far into the cache, and waits for that. With
 * GP_ENGINE_UP_FRONT it is translated twice, to be run with and without exact counts, and so is
 * code that is about to be unmapped. With GP_ENGINE_AUTO it also happens unasked, on another
 * thread. Either way the process gets a child for a while, gcc, which the library waits for itself.
 */
bool gp_machine_translate(gp_machine *machine, gp_error *error);

/* Why translated code left an instruction to Unicorn. */
typedef enum gp_trip_cause {
    GP_TRIP_UNTRANSLATED, /* the code there has no translation yet, or is writable */
    GP_TRIP_UNLIFTED,     /* the translator does not know the instruction */
    GP_TRIP_RARE_CASE,    /* it does, but not with these operands: a NaN, say */
    GP_TRIP_FAULT,
} gp_trip_cause;

typedef struct gp_trip {
    uint64_t count;
    gp_trip_cause cause;
    const char *module;    /* a file name, or empty; good until the guest runs on */
    uint64_t offset;       /* in that file, or else the address */
    char instruction[200]; /* empty if the code has gone */
} gp_trip;

typedef struct gp_engine_statistics {
    uint64_t instructions, translated; /* since the last exec */
    uint64_t trips;
    gp_trip worst[20]; /* most frequent first; those left over have a count of 0 */
    gp_error failure;  /* why translation has stopped, if it has */
} gp_engine_statistics;

void gp_machine_statistics(gp_machine *machine, gp_engine_statistics *statistics);

/* Writes the C for as much of a function as has run on Unicorn. */
bool gp_machine_write_translation(gp_machine *machine, const char *function, FILE *out,
                                  gp_error *error);

/* ---- Linux programs ------------------------------------------------------------------------ */

/* The machine copies what it needs. Zero is the default of every field but path. */
typedef struct gp_program {
    const char *path;
    char *const *arguments;   /* argv, ending in NULL; default: path alone */
    char *const *environment; /* NAME=VALUE, ending in NULL; default: empty */
    const char *sysroot;      /* absolute paths are tried here first; default: the toolchain's */

    /* The guest's descriptors 0, 1 and 2 are duplicates of these three; default: of ours. */
    const int *standard_descriptors;
    /* The machine also takes over every other descriptor that is not close-on-exec. */
    bool inherit_descriptors;
    /* A guest's fork is a fork of the host process, in which gp_machine_run() then returns too:
     * compare getpid() to tell. Without this it fails with EPERM. */
    bool allow_fork;
    /* The guest may exec. Without this it fails with EPERM. */
    bool allow_exec;

    /* Gets one line, escaped and without a newline, for each system call and signal. */
    void (*trace)(void *context, const char *line);
    void *trace_context;
    /* Called just before the guest writes to a terminal, pipe or socket, with its own number for
     * that and the last byte: the time to take a progress line off the screen. */
    void (*before_output)(void *context, int descriptor, char last);
    void *output_context;
} gp_program;

/* Loads a Linux ELF program into an empty machine. The file decides the target. */
bool gp_machine_load_program(gp_machine *machine, const gp_program *program, gp_error *error);

/* Sends a Linux guest a signal, in the host's numbering; `info` is a siginfo_t or NULL. The library
 * catches no host signals for a guest: pass on those that it should have. False if the machine has
 * no Linux guest. Any thread, and signal handlers. */
bool gp_machine_signal(gp_machine *machine, int signal, const void *info);

/* After GP_END_EXEC, replaces the host process with the program that the guest asked for, which
 * gets the guest's descriptors, directory, limits and signal state. Returns only on failure, after
 * which the process is fit only to exit. */
void gp_machine_exec(gp_machine *machine, gp_error *error);

/* Writes the system calls that the guest made and that we lack, as "name, name", cut to fit. False
 * if there were none. */
bool gp_machine_unknown_calls(const gp_machine *machine, char *text, size_t capacity);

/* ---- Code without an operating system ------------------------------------------------------ */

typedef struct gp_area {
    uint64_t address, size;
    uint32_t value; /* of a constant range */
} gp_area;

typedef struct gp_register_value {
    const char *name;
    uint64_t value;
} gp_register_value;

/* Zero is the default of every field. Lists end in an item of zeros. */
typedef struct gp_firmware {
    const char *target;  /* of raw code; also "thumb" */
    const char *cpu;     /* such as "cortex-m4"; default: what the ELF file asks for */
    const char *symbols; /* the path of an ELF file, or of nm's output */
    bool has_base, has_entry, has_console;
    uint64_t base; /* of a flat binary */
    uint64_t entry;
    uint64_t console;         /* bytes written here are printed */
    const gp_area *memory;    /* RAM, beside what the file implies */
    const gp_area *constants; /* they read as their value, and ignore writes; the last one wins */
    const gp_register_value *registers;
} gp_firmware;

/* What `target` and `cpu` may be, from index 0; NULL after the last. */
const char *gp_cpu_name(size_t index);
/* Whether a file is plainly for no operating system: Intel HEX, S-records or such an ELF file. */
bool gp_is_firmware(const char *path);
/* Loads any of those, or a flat binary, into an empty machine. Of the program it takes the path,
 * arguments, standard descriptors and before_output. Semihosting lets it at the host's files. */
bool gp_machine_load_firmware(gp_machine *machine, const gp_program *program,
                              const gp_firmware *firmware, gp_error *error);

/* Gives an empty machine a CPU, a stack of 8 MiB below 0x7fff0000 and a thread that is about to
 * call `entry`. Its run ends with GP_END_EXITED when that returns or waits for an interrupt, and
 * with GP_END_KILLED at any fault or system call. On ARM, here and everywhere, a code address has
 * bit 0 set for Thumb. */
bool gp_machine_start_plain(gp_machine *machine, const char *target, uint64_t entry,
                            gp_error *error);

/* ---- Registers and memory ------------------------------------------------------------------ */

/* Calls marked "between runs" are also for host functions, but for no other callback. */

/* Holds a running guest still at its next block, so that several reads see one state. Any thread.
 * Pauses nest; give the same thread's gp_machine_resume() what this returned. */
bool gp_machine_pause(gp_machine *machine);
void gp_machine_resume(gp_machine *machine, bool paused);

/* The current thread's general registers, by the target's names ("eax", "r0", "x0", "a0") or as
 * "pc", "sp" and "lr". Reading is for any thread, writing for between runs. */
bool gp_machine_read_register(gp_machine *machine, const char *name, uint64_t *value,
                              gp_error *error);
bool gp_machine_write_register(gp_machine *machine, const char *name, uint64_t value,
                               gp_error *error);

/* Any thread. Between runs, writing also changes pages that the guest itself cannot write. */
bool gp_machine_read(gp_machine *machine, uint64_t address, void *bytes, size_t size,
                     gp_error *error);
bool gp_machine_write(gp_machine *machine, uint64_t address, const void *bytes, size_t size,
                      gp_error *error);

/* Maps whichever pages of the range are free, with `access` made of <sys/mman.h>'s PROT_READ,
 * PROT_WRITE and PROT_EXEC, and then writes the bytes, unless they are NULL. Between runs. */
bool gp_machine_load_bytes(gp_machine *machine, uint64_t address, const void *bytes, size_t size,
                           unsigned access, gp_error *error);
/* Maps pages of zeros to read and write, wherever there is room. Between runs. */
bool gp_machine_allocate(gp_machine *machine, size_t size, uint64_t *address, gp_error *error);

/* The code address of a function, by its name, in the files that are mapped now. Any thread. */
bool gp_machine_find_function(gp_machine *machine, const char *name, uint64_t *function,
                              gp_error *error);

/* ---- Calls between host and guest ---------------------------------------------------------- */

typedef enum gp_type {
    GP_TYPE_WORD, /* a pointer or a long; also for a result that does not matter */
    GP_TYPE_INT32,
    GP_TYPE_INT64,
    GP_TYPE_FLOAT,
    GP_TYPE_DOUBLE,
} gp_type;

typedef union gp_number {
    uint64_t word;
    int64_t integer;
    double real; /* a float too */
} gp_number;

#define GP_MOST_ARGUMENTS 16

/* Of a C function that is not variadic. Zero is the default of every field. */
typedef struct gp_prototype {
    size_t count;
    gp_type parameters[GP_MOST_ARGUMENTS];
    gp_type result;
} gp_prototype;

/* Runs the guest from a call of the function on the current thread's stack, as gp_machine_run()
 * does. With GP_END_RETURNED, `result` (which may be NULL) is set and the registers are as before;
 * with GP_END_STOPPED the call is abandoned and they are put back too. A Linux program's functions
 * may need its start-up code to have run. Between runs; an end that is not a return also ends the
 * run in which a host function made the call. */
bool gp_machine_call(gp_machine *machine, uint64_t function, const gp_prototype *prototype,
                     const gp_number *arguments, gp_number *result, gp_outcome *outcome,
                     gp_error *error);

/* As gp_machine_load_program(), but the file may also be a shared library. The sysroot's libc.so.6
 * is then the program, and preloads it. */
bool gp_machine_load_library(gp_machine *machine, const gp_program *program, gp_error *error);
/* Runs start-up code and initialisers: up to main(), or else to the entry point of a dynamic
 * program. GP_END_RETURNED means that the guest is now ready for calls, though not for running on,
 * and that max_instructions counts from here. Any other end came first. */
bool gp_machine_start_up(gp_machine *machine, gp_outcome *outcome, gp_error *error);

typedef enum gp_result_kind {
    GP_RESULT_SIGNED,
    GP_RESULT_UNSIGNED,
    GP_RESULT_TEXT,
    GP_RESULT_NONE,
} gp_result_kind;

typedef struct gp_callee {
    uint64_t function;
    bool is_described; /* by debug information; if not, the rest is that of `int f(void)` */
    gp_prototype prototype;
    gp_result_kind result;
    unsigned result_size; /* in bytes, or 0 for all of its type */
} gp_callee;

/* Finds a function by its name, first in the file at `path` unless that is NULL, or by an address
 * that starts with 0x. It runs the resolver of an indirect function. Between runs. */
bool gp_machine_find_callee(gp_machine *machine, const char *path, const char *name,
                            gp_callee *callee, gp_error *error);

typedef struct gp_host_function {
    const char *name; /* for profiles; copied */
    gp_prototype prototype;
    /* Runs on the guest's thread, and takes no instructions. */
    gp_number (*call)(void *context, gp_machine *machine, const gp_number *arguments);
    void *context;
} gp_host_function;

/* Guest calls to the address go to the host function from now on, or no longer if that is NULL. It
 * need not be mapped; if code is there, a breakpoint takes its first instruction's place. A binding
 * lasts until the guest execs. Between runs. */
bool gp_machine_bind(gp_machine *machine, uint64_t function, const gp_host_function *host,
                     gp_error *error);

/* ---- Attaching to a Unicorn engine --------------------------------------------------------- */

struct uc_struct;

/* A machine that follows a uc_engine which the caller owns and runs, through one block hook. It
 * takes samplers on the instruction clock and code events, and nothing else. Attach and destroy it
 * while the engine is not running, and destroy it before uc_close(). */
gp_machine *gp_machine_attach(struct uc_struct *engine, gp_error *error);
/* Names and unwind tables come from this ELF file, which the caller has loaded `bias` bytes above
 * the addresses that it was linked at. */
bool gp_machine_add_file(gp_machine *machine, const char *path, uint64_t bias, gp_error *error);
/* Stacks end at the first function that runs after attaching. Call this before a uc_emu_start() of
 * another function, or on another stack, to have them end there. */
void gp_machine_mark_root(gp_machine *machine);

/* ---- Stacks -------------------------------------------------------------------------------- */

typedef enum gp_walker_choice {
    GP_WALKER_AUTO,  /* the best source, frame by frame */
    GP_WALKER_FP,    /* frame pointers and the link register */
    GP_WALKER_CFI,   /* .eh_frame and .debug_frame */
    GP_WALKER_EXIDX, /* ARM's exception index */
    GP_WALKER_CODE,  /* the machine code itself */
} gp_walker_choice;

/* What a guest thread is busy with. System calls are external. */
typedef enum gp_vm_state {
    GP_STATE_GUEST,
    GP_STATE_GC,
    GP_STATE_COMPILER,
    GP_STATE_EXTERNAL,
    GP_STATE_IDLE,
    GP_STATE_OTHER,
    GP_STATE_COUNT
} gp_vm_state;

typedef struct gp_stack_sample {
    size_t frame_count;
    bool truncated; /* the walk, or the caller's buffer, ended before the thread's first frame */
    gp_vm_state state;
    uint32_t thread;        /* from 1, in the order the guest made them */
    uint64_t host_function; /* the bound address, while its host function runs; else 0 */
} gp_stack_sample;

typedef struct gp_register_state {
    uint64_t pc, sp, fp, lr; /* 0 where the target has no such register */
} gp_register_state;

/* The simulator helper: false, with zeros, when no guest code is active. Any thread. */
bool gp_machine_register_state(gp_machine *machine, gp_register_state *state);

/* Walks the current thread's stack into `frames`: pc, then return addresses. It starts from a
 * state that was taken in the same gp_machine_pause(), or from the present one if that is NULL.
 * There are no frames when no guest code is active, or the guest is collecting garbage. Any thread.
 */
gp_stack_sample gp_machine_sample_stack(gp_machine *machine, const gp_register_state *state,
                                        uint64_t *frames, size_t limit);

/* The name that a profile would give the function at a code address, into `capacity` bytes. It may
 * hold any bytes. For a return address, ask about the one two bytes before. Any thread. */
void gp_machine_name_code(gp_machine *machine, uint64_t address, char *name, size_t capacity);

/* Writes the instruction that the guest stopped at and its stack, with names and source lines, as
 * text that is safe for a terminal. For after a crash. Any thread. */
void gp_machine_write_stack(gp_machine *machine, FILE *stream);

/* ---- Generated code ------------------------------------------------------------------------ */

typedef enum gp_code_event_type {
    GP_CODE_CREATED, /* `size` bytes at `address` are a function; code that they overlap is gone */
    GP_CODE_MOVED,   /* the code or alias that starts at `address` is now at `target` */
    GP_CODE_DELETED, /* the code or alias that starts at `address` is gone */
    GP_CODE_ALIAS,   /* `size` bytes at `address` go by the name of the code at `target` */
} gp_code_event_type;

typedef struct gp_code_event {
    gp_code_event_type type;
    uint64_t address, size, target;
    const char *name, *kind, *source; /* of created code; copied, and may be NULL */
    uint32_t line;
} gp_code_event;

/* Names code, as a guest can through guestprof/guest.h. Ticks from before the event keep the names
 * that they had. An event about code that is not there does nothing. Any thread. */
bool gp_machine_code_event(gp_machine *machine, const gp_code_event *event, gp_error *error);

/* ---- Recording ----------------------------------------------------------------------------- */

typedef enum gp_clock {
    GP_CLOCK_INSTRUCTIONS, /* repeatable; weights are instructions */
    GP_CLOCK_TIME,         /* weights are microseconds of host time */
} gp_clock;

typedef struct gp_tick {
    uint64_t time, weight;  /* an instruction's number, or CLOCK_MONOTONIC in microseconds */
    uint64_t pc;            /* on ARM, code addresses have bit 0 set for Thumb */
    const uint64_t *frames; /* pc, then return addresses; good during the callback */
    gp_stack_sample sample;
} gp_tick;

#define GP_LONGEST_PERIOD UINT64_C(1000000000000000)

/* Zero is the default of every field. */
typedef struct gp_sampler_options {
    gp_clock clock;
    uint64_t period; /* in the clock's unit; by default it grows with the run */
    gp_walker_choice walker;
    /* Called at each tick while the guest stands still: on the guest's thread with the instruction
     * clock, on the sampler's with the time clock. It may read the guest and stop the machine. */
    void (*on_tick)(void *context, const gp_tick *tick);
    void *context;
} gp_sampler_options;

typedef struct gp_sampler_counts {
    uint64_t samples[GP_STATE_COUNT];
    uint64_t dropped; /* with no stack pointer yet, or with the queue full on the time clock */
} gp_sampler_counts;

typedef struct gp_profile gp_profile;
typedef struct gp_recording gp_recording;
typedef struct gp_sampler gp_sampler;

/* A sampler costs nothing until it is started. All of its calls are for any thread. */
gp_sampler *gp_sampler_create(gp_machine *machine, const gp_sampler_options *options,
                              gp_error *error);
/* Call it before destroying the machine. Recordings that are still open are lost. */
void gp_sampler_destroy(gp_sampler *sampler);

/* Recordings may nest and overlap: the sampler and its threads run while any is open, and each
 * gets the ticks of its own span. In the child of a guest's fork they start afresh. Stopping frees
 * the recording and gives a profile, which the caller destroys. Neither is for a tick callback. */
gp_recording *gp_sampler_start(gp_sampler *sampler, gp_error *error);
gp_profile *gp_sampler_stop(gp_recording *recording, gp_error *error);

/* Since the sampler was created. */
gp_sampler_counts gp_sampler_count(gp_sampler *sampler);

/* ---- The true stack ------------------------------------------------------------------------ */

/* From now on the machine follows every call and return, and so knows each thread's stack without
 * walking it. Calls that came before are unknown, so ask after loading and before running. Hooks,
 * probes, verifiers and counters ask for themselves; destroy them before the machine. */
bool gp_machine_follow_calls(gp_machine *machine, gp_error *error);

/* Writes up to `limit` of the current thread's return addresses, innermost first, and returns how
 * many there are. A signal handler's are its trampoline and then the interrupted instruction. For
 * the callbacks of hooks, probes and verifiers, and between runs. */
size_t gp_machine_true_stack(gp_machine *machine, uint64_t *addresses, size_t limit);

typedef enum gp_entry_kind {
    GP_ENTERED_BY_CALL,
    GP_ENTERED_BY_TAIL_CALL,
    GP_ENTERED_BY_SIGNAL,
    GP_ENTERED_AT_START, /* of a thread or a coroutine */
} gp_entry_kind;

typedef enum gp_exit_kind {
    GP_LEFT_BY_RETURN,
    GP_LEFT_BY_TAIL_CALL, /* the entry of the function that takes its place comes next */
    GP_LEFT_BY_UNWINDING, /* longjmp or an exception */
} gp_exit_kind;

/* ---- Hooks and probes ---------------------------------------------------------------------- */

/* Their callbacks run on the guest's thread, before the next instruction. They may read registers
 * and memory, and stop the machine there, but not create or destroy hooks or probes. The guest
 * cannot tell that they ran. */

/* One activation of a function. On ARM, code addresses have bit 0 set for Thumb. */
typedef struct gp_call {
    uint64_t function;
    uint64_t return_address; /* 0 in a thread's first function */
    uint64_t return_slot;    /* where on the stack the return address is at entry, or 0 */
    int return_register;     /* or in which register, by its DWARF number, or -1 */
    uint64_t sp;             /* before the call instruction */
    uint64_t instructions;   /* that the machine has executed so far */
    uint32_t thread;         /* from 1, in the order the guest made them */
    uint32_t stack;          /* from 1: each thread has one, and each coroutine */
    size_t depth;            /* how many return addresses that stack holds */
} gp_call;

/* Either callback may be NULL. On each stack, entries and exits nest. A function that is still
 * running when its thread ends has no exit. */
typedef struct gp_hook_options {
    void (*on_entry)(void *context, const gp_call *call, gp_entry_kind how);
    void (*on_exit)(void *context, const gp_call *call, gp_exit_kind how);
    void *context;
} gp_hook_options;

typedef struct gp_hook gp_hook;

gp_hook *gp_hook_create(gp_machine *machine, const gp_hook_options *options, gp_error *error);
void gp_hook_destroy(gp_hook *hook);

/* Its pointers are good during the callback. */
typedef struct gp_probe_hit {
    const char *place; /* the probe's SYMBOL[+OFFSET] */
    uint64_t pc;       /* of the instruction that runs next */
    gp_call call;
    bool is_result;         /* the function has returned, and the one value is its result */
    const uint64_t *values; /* zero-extended; a float or a double is its bit pattern */
    size_t value_count;
    const char *text; /* the values, with commas between, safe for a terminal */
} gp_probe_hit;

typedef void gp_probe_callback(void *context, const gp_probe_hit *hit);
typedef struct gp_probe gp_probe;

/* The specification is SYMBOL[+OFFSET][(TYPE, ...)[->TYPE]], such as "open(str, hex)->int". The
 * result is an int unless it says otherwise; "void" leaves it out. The symbol may be in a library
 * that is loaded later. A machine takes 64 probes. */
gp_probe *gp_probe_create(gp_machine *machine, const char *specification,
                          gp_probe_callback *callback, void *context, gp_error *error);
/* The same for SYMBOL[+OFFSET] alone, with no arguments and no result. */
gp_probe *gp_probe_create_plain(gp_machine *machine, const char *place, gp_probe_callback *callback,
                                void *context, gp_error *error);
void gp_probe_destroy(gp_probe *probe);
/* False if the guest has had no such symbol so far. */
bool gp_probe_found_code(const gp_probe *probe, gp_error *error);

/* ---- Tracing ------------------------------------------------------------------------------- */

typedef enum gp_trace_format {
    GP_TRACE_TEXT,
    GP_TRACE_CHROME, /* trace events in JSON, with a nanosecond for each instruction */
} gp_trace_format;

/* Zero is the default of every field. Lists end in NULL, and must last as long as the tracer. */
typedef struct gp_trace_options {
    gp_trace_format format;
    bool calls;
    bool transitions;             /* of VM states and objects, as the guest reports them */
    const char *const *functions; /* shell patterns: show only these calls, and those in them */
    const char *const *hidden;    /* leave these out, and the calls in them */
    size_t depth;                 /* show only so many levels */
    const char *const *probes;    /* specifications */
    /* In the child of a guest's fork, gives the stream for that process, or NULL for none. By
     * default text goes on to the same stream, and trace events go nowhere. */
    FILE *(*child_stream)(void *context);
    void *context;
} gp_trace_options;

typedef struct gp_tracer gp_tracer;

/* Writes events to the stream as they happen. An error in writing ends the run. */
gp_tracer *gp_tracer_start(gp_machine *machine, const gp_trace_options *options, FILE *stream,
                           gp_error *error);
/* False if one of the probes has had no symbol so far. */
bool gp_tracer_found_code(const gp_tracer *tracer, gp_error *error);
/* Ends the trace, flushes the stream and frees the tracer. */
bool gp_tracer_stop(gp_tracer *tracer, gp_error *error);

/* ---- Exact counts -------------------------------------------------------------------------- */

typedef struct gp_counter gp_counter;

/* Counts every instruction and call by calling context, and each thread's peak use of its stack.
 * With a `region`, only while a function of that name is on the stack, or a region of that name
 * from guest.h is open. A machine has one counter at a time. In the child of a guest's fork it
 * starts afresh. Start and stop it between runs; stopping frees it and gives a profile, which the
 * caller destroys. */
gp_counter *gp_counter_start(gp_machine *machine, const char *region, gp_error *error);
gp_profile *gp_counter_stop(gp_counter *counter, gp_error *error);
/* False if the guest has had no function of the region's name so far. */
bool gp_counter_found_region(const gp_counter *counter, gp_error *error);

/* ---- Verifying a walker -------------------------------------------------------------------- */

/* Zero is the default of every field. */
typedef struct gp_verify_options {
    gp_walker_choice walker; /* GP_WALKER_CFI also has callee-saved registers checked */
    const char *only;        /* a function or module: the checks, and `walker`, hold only there */
    uint64_t every;          /* check one instruction in so many */
    const char *accepted;    /* the path of a list of known sites, as GP_VERIFY_SITES writes */
    bool has_min_right; /* pass by the share that is right, rather than only if none is wrong */
    double min_right;   /* in percent */

    /* A walker of the caller's, to check instead of ours. The instruction at pc is about to run. It
     * writes at most `limit` return addresses, as gp_machine_true_stack() does, and returns how
     * many. It clears *whole if it could not go on to the end. */
    size_t (*walk)(void *context, gp_machine *machine, uint64_t pc, uint64_t *addresses,
                   size_t limit, bool *whole);
    void *context;
} gp_verify_options;

typedef struct gp_verify_totals {
    uint64_t checked;
    uint64_t right, incomplete, wrong; /* they add up to checked */
    uint64_t accepted;                 /* incomplete or wrong, at an accepted site */
    uint64_t newly_wrong;              /* wrong, at any other */
    uint64_t backtraces;               /* of the checked, those from gp_guest_backtrace() */
} gp_verify_totals;

typedef enum gp_verify_format {
    GP_VERIFY_TEXT,
    GP_VERIFY_JSON,
    GP_VERIFY_JUNIT,
    GP_VERIFY_SITES,
} gp_verify_format;

typedef struct gp_verifier gp_verifier;

/* Compares a walk with the true stack before each instruction of the runs that follow. In the child
 * of a guest's fork it starts afresh. */
gp_verifier *gp_verifier_create(gp_machine *machine, const gp_verify_options *options,
                                gp_error *error);
void gp_verifier_destroy(gp_verifier *verifier);

gp_verify_totals gp_verifier_totals(const gp_verifier *verifier);
bool gp_verify_passes(const gp_verify_options *options, const gp_verify_totals *totals);
/* False if the guest has had no code of the name in `only`. */
bool gp_verifier_found_code(const gp_verifier *verifier, gp_error *error);
/* Text shows the `limit` worst sites, or ten for 0; the other formats have all. */
bool gp_verifier_write(const gp_verifier *verifier, gp_verify_format format, size_t limit,
                       FILE *stream, gp_error *error);

/* ---- Explaining a walk --------------------------------------------------------------------- */

#define GP_MOST_EXPLAINED_STEPS 2000

/* Zero is the default of every field but `at`, which must last as long as the explainer. */
typedef struct gp_explain_options {
    const char *at;      /* FUNCTION[+OFFSET] */
    uint64_t occurrence; /* the Nth time that the guest gets there */
    size_t steps;        /* follow so many of the function's instructions, stepping over calls */
    gp_walker_choice walker;
} gp_explain_options;

typedef enum gp_explain_format { GP_EXPLAIN_TEXT, GP_EXPLAIN_HTML } gp_explain_format;

typedef struct gp_explainer gp_explainer;

/* Notes how the stack is walked at an instruction, and then stops the machine. */
gp_explainer *gp_explainer_create(gp_machine *machine, const gp_explain_options *options,
                                  gp_error *error);
void gp_explainer_destroy(gp_explainer *explainer);
/* False, with the reason, if the guest has not got there. Then there is nothing to write. */
bool gp_explainer_arrived(const gp_explainer *explainer, gp_error *error);
void gp_explainer_write(const gp_explainer *explainer, gp_explain_format format, FILE *stream);

/* ---- Profiles and reports ------------------------------------------------------------------ */

/* Notes the command (an argv, ending in NULL) and how it ended, for reports to show. Either may be
 * NULL. Only this and merging change a profile: any number of threads may read one. */
void gp_profile_set_run(gp_profile *profile, char *const *arguments, const gp_outcome *outcome);

gp_profile *gp_profile_load(const char *path, gp_error *error);
/* Writes through a gp_output, so a failure leaves any old file as it was. */
bool gp_profile_save(const gp_profile *profile, const char *path, gp_error *error);
void gp_profile_destroy(gp_profile *profile);

/* Weights are in the clock's unit. Strings belong to the profile. */
typedef struct gp_profile_summary {
    const char *target, *command;
    gp_clock clock;
    bool exact;
    uint64_t instructions, samples, dropped;
    uint64_t weight;
    uint64_t truncated_weight; /* of stacks that did not reach their root */
    uint64_t state_weights[GP_STATE_COUNT];
} gp_profile_summary;

gp_profile_summary gp_profile_summarize(const gp_profile *profile);

/* Which stacks to count, and how. Zero is all of them. A pattern is a whole name or a shell
 * wildcard; a C++ function may go without its parameters. One that matches nothing is an error. */
typedef struct gp_filter {
    const char *function; /* only stacks that hold such a function */
    const char *exclude;  /* only stacks that do not */
    const char *module;   /* only stacks whose innermost frame is in such a module */
    const char *thread;   /* a number or a name */
    const char *state;    /* "guest", "gc", "compiler", "external", "idle" or "other" */
    bool no_inlined;      /* inlined code counts as the function that it is part of */
    bool by_thread;       /* each stack starts with its thread */
} gp_filter;

typedef struct gp_function_cost {
    const char *name, *module, *file; /* as the guest gave them; empty if unknown */
    uint64_t self, total;             /* a recursive function counts once in its total */
    uint64_t calls;                   /* exact profiles only */
} gp_function_cost;

/* Visits each function with cost, greatest self first. The filter may be NULL. */
bool gp_profile_functions(const gp_profile *profile, const gp_filter *filter,
                          void (*visit)(const gp_function_cost *function, void *context),
                          void *context, gp_error *error);

/* What a terminal can show. Zero suits a pipe. */
typedef struct gp_text_style {
    unsigned width; /* names are shortened to fit; 0 for no limit */
    bool color, unicode;
} gp_text_style;

typedef enum gp_sort { GP_SORT_SELF, GP_SORT_TOTAL, GP_SORT_CALLS, GP_SORT_NAME } gp_sort;

/* Zero is the default of every field. */
typedef struct gp_report_options {
    const char *format; /* a gp_format's name; default "top" */
    gp_filter filter;
    gp_text_style style;
    gp_sort sort;       /* of top, callers and json */
    unsigned limit;     /* the most functions that top and callers list; 0 for all */
    double min_percent; /* tree, top and callers leave out what has a smaller total */
} gp_report_options;

typedef struct gp_format {
    const char *name, *summary;
    const char *endings[4]; /* of the file names that ask for it; NULL after the last */
    bool binary;
} gp_format;

/* The formats of reports, from index 0; NULL after the last. */
const gp_format *gp_report_format(size_t index);

/* The caller flushes the stream and checks it for errors. */
bool gp_profile_report(const gp_profile *profile, const gp_report_options *options, FILE *stream,
                       gp_error *error);

/* Zero is the default of every field but function. */
typedef struct gp_annotate_options {
    const char *function; /* a pattern; an inlined function is shown in those that hold it */
    gp_filter filter;
    gp_text_style style;
    bool source_only;
    bool all; /* also the long stretches that have no cost */
} gp_annotate_options;

/* Writes source and disassembly with their costs, from the profile alone. */
bool gp_profile_annotate(const gp_profile *profile, const gp_annotate_options *options,
                         FILE *stream, gp_error *error);

/* ---- Comparing and adding profiles --------------------------------------------------------- */

/* Both must be of one target, one clock, and both exact or both sampled. After GP_ERROR_MEMORY the
 * sum can only be destroyed; after any other error it is unchanged. */
bool gp_profile_merge(gp_profile *sum, const gp_profile *added, gp_error *error);

typedef enum gp_metric {
    GP_METRIC_INSTRUCTIONS, /* or microseconds, on the time clock */
    GP_METRIC_SIZE,         /* bytes of the functions that ran; exact profiles only */
    GP_METRIC_STACK,        /* peak bytes of each thread; exact profiles only */
} gp_metric;

typedef struct gp_gate {
    const char *function; /* a pattern, judged with its callees; NULL for the total */
    double percent;       /* the most growth that passes */
} gp_gate;

/* Zero is the default of every field. */
typedef struct gp_diff_options {
    const char *format; /* a gp_format's name; default "text" */
    const char *old_name, *new_name;
    gp_metric metric;
    gp_filter filter;
    gp_text_style style;
    unsigned limit; /* the most rows of a table; 0 for all */
    const gp_gate *gates;
    size_t gate_count;
} gp_diff_options;

/* The formats of comparisons, from index 0; NULL after the last. */
const gp_format *gp_diff_format(size_t index);

/* Writes what changed, and sets `passed` if every gate held. Unlike units are an error. */
bool gp_profile_diff(const gp_profile *before, const gp_profile *after,
                     const gp_diff_options *options, FILE *stream, bool *passed, gp_error *error);

/* ---- Output files -------------------------------------------------------------------------- */

/* A file that appears whole or not at all. Symbolic links are followed; devices and pipes are
 * written as they are. */
typedef struct gp_output gp_output;

/* Whether the path could be written now, leaving no trace: ask before a long run. */
bool gp_output_check(const char *path, gp_error *error);
gp_output *gp_output_open(const char *path, gp_error *error);
FILE *gp_output_stream(gp_output *output);
/* Frees the output. True if it was to be kept and now is; otherwise the old file stays. */
bool gp_output_close(gp_output *output, bool keep, gp_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
