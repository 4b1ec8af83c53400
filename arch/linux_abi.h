/* What Linux does differently on each ISA. emu/linux/ is written once, over these tables. */
#pragma once

#include "arch/arch.h"
#include "arch/trap.h"

/* ---- Numbers ------------------------------------------------------------------------------- */

/* Consecutive system calls, by the names of their rows in emu/linux/, with spaces between. */
struct gp_call_names {
    uint32_t first;
    const char *names;
};

enum gp_constant_kind {
    /* Sets of bits. */
    GP_OPEN_FLAGS,
    GP_MAP_FLAGS,
    GP_ACTION_FLAGS,
    GP_POLL_EVENTS,
    GP_TERMINAL_LOCAL_FLAGS,
    /* Single values. */
    GP_ERRNOS,
    GP_SIGNALS,
    GP_SIGNAL_CODES,
    GP_MASK_OPERATIONS,
    GP_FCNTL_COMMANDS,
    GP_IOCTLS,
    GP_TERMINAL_CHARACTERS,
    GP_RESOURCES,
    GP_SOCKET_TYPES,
    GP_SOCKET_LEVELS,
    GP_SOCKET_OPTIONS,
    GP_CONSTANT_KINDS,
    GP_FIRST_VALUE_KIND = GP_ERRNOS
};

/* Lists hold only what differs from the host, and end in zeros. */
struct gp_constant {
    int32_t host, guest;
};

/* What the kernel has but a 64-bit host's headers do not. */
enum { GP_O_LARGEFILE = 0100000, GP_F_GETLK64 = 12, GP_F_SETLK64, GP_F_SETLKW64 };

/* ---- Structures whose members differ in order or size -------------------------------------- */

// clang-format off
enum gp_stat_field {
    GP_ST_DEV, GP_ST_INO, GP_ST_MODE, GP_ST_NLINK, GP_ST_UID, GP_ST_GID, GP_ST_RDEV, GP_ST_SIZE,
    GP_ST_BLKSIZE, GP_ST_BLOCKS, GP_ST_ATIME, GP_ST_ATIME_NS, GP_ST_MTIME, GP_ST_MTIME_NS,
    GP_ST_CTIME, GP_ST_CTIME_NS, GP_ST_SHORT_INO, GP_MOST_FIELDS
};
enum gp_statfs_field {
    GP_FS_TYPE, GP_FS_BSIZE, GP_FS_BLOCKS, GP_FS_BFREE, GP_FS_BAVAIL, GP_FS_FILES, GP_FS_FFREE,
    GP_FS_ID_LOW, GP_FS_ID_HIGH, GP_FS_NAMELEN, GP_FS_FRSIZE, GP_FS_FLAGS
};
enum gp_flock_field { GP_LOCK_TYPE, GP_LOCK_WHENCE, GP_LOCK_START, GP_LOCK_LENGTH, GP_LOCK_PID };
enum gp_action_field { GP_SA_HANDLER, GP_SA_FLAGS, GP_SA_RESTORER, GP_SA_MASK /* offset only */ };
enum gp_stack_field { GP_SS_BASE, GP_SS_FLAGS, GP_SS_SIZE };
// clang-format on

/* Fields are in the order of their enum; one that the ISA lacks has size 0. */
struct gp_record {
    uint16_t size;
    struct gp_field {
        uint8_t offset, size;
    } fields[GP_MOST_FIELDS];
};

/* Those that several ISAs share. */
extern const struct gp_record gp_stat_32, gp_statfs_32, gp_statfs64_32, gp_flock_32, gp_action_32,
    gp_stack_32;

/* ---- Signal frames ------------------------------------------------------------------------- */

enum { GP_LARGEST_SIGNAL_FRAME = 4704 };

/* Offsets are from the stack pointer on entry to the handler. */
struct gp_signal_frame {
    uint16_t size;
    uint16_t context;         /* struct sigcontext */
    uint16_t mask, mask_rest; /* the first word of the blocked set, and the others */
    uint16_t info, ucontext;  /* only in the frame of an SA_SIGINFO handler */
    uint8_t popped;           /* how far sp has risen when the trampoline makes its system call */
};

/* Code that a handler returns to: the kernel's, or the same instructions in a C library. */
struct gp_trampoline {
    bool with_info; /* which of gp_signals_abi.frames lies on the stack */
    uint8_t mode;   /* the mode bits of its address */
    uint8_t unit;   /* bytes in each item of `code`, which is stored in the guest's byte order */
    uint8_t count;
    uint32_t code[8];
};

/* Where struct sigcontext keeps the interrupted registers. */
struct gp_signal_context {
    uint8_t slot_size;
    uint16_t general[32]; /* by register number */
    uint16_t pc;          /* without mode bits */
    uint16_t status;      /* the word of gp_arch.status, if the ISA has one */
    uint32_t user_status; /* the bits of it that a handler may change */
    uint8_t mode_shift;   /* the code address's mode bits are (status >> mode_shift) & mode_mask */
};

struct gp_signal_entry {
    const struct gp_arch *arch;
    const struct gp_signal_frame *frame;
    bool with_info;
    uint8_t *bytes; /* the frame, which the general registers, pc and status are already in */
    uint64_t address;
    int signal; /* in the guest's numbering */
    uint64_t handler, trampoline;
    const struct gp_trap *trap; /* kind is GP_TRAP_NONE if the signal was sent */
};

struct gp_signals_abi {
    uint8_t signal_count;
    bool code_before_errno; /* in siginfo_t */
    uint16_t least_signal_stack;
    uint8_t frame_alignment, frame_skew; /* (frame + skew) is aligned */
    struct gp_signal_frame frames[2];    /* by with_info; the first may be missing, with size 0 */
    struct gp_signal_context context;
    /* Ends in zeros. The first of each kind is the one that the kernel supplies. */
    const struct gp_trampoline *trampolines;
    /* Saves the remaining registers, then makes `cpu` the handler's. */
    void (*enter_handler)(const struct gp_signal_entry *entry, struct gp_cpu *cpu);
    /* Takes the same registers back. */
    void (*leave_handler)(const struct gp_arch *arch, const struct gp_signal_frame *frame,
                          const uint8_t *bytes, struct gp_cpu *cpu);
};

/* ---- The kernel's help with instructions and thread pointers ------------------------------- */

enum { GP_COUNTER_FREQUENCY = 1000000000 };

struct gp_kernel_port {
    const struct gp_arch *arch;
    void *memory;
    /* Integers in the guest's byte order; false for a bad address. */
    bool (*get)(void *memory, uint64_t address, unsigned size, uint64_t *value);
    bool (*put)(void *memory, uint64_t address, unsigned size, uint64_t value);
    uint64_t nanoseconds; /* what cycle counters show */
};

/* ---- The table ----------------------------------------------------------------------------- */

struct gp_linux_abi {
    /* The process. */
    const char *machine, *platform; /* for uname and AT_PLATFORM, which may be NULL */
    const char *other_triplet;      /* a second cross toolchain whose programs this target runs */
    const char *cpuinfo;            /* one processor's lines of /proc/cpuinfo */
    uint32_t hwcap;
    uint64_t top, pie_base; /* the end of user space; where position-independent programs go */
    /* Code that the kernel keeps at a fixed address above `top`, if any. */
    uint64_t helper_page;
    void (*write_helpers)(uint8_t *page);
    /* Sets registers from the start of the program's segment of this type, if it has one. */
    uint32_t flags_segment;
    void (*apply_flags)(struct gp_cpu *cpu, const uint8_t flags[8]);

    /* System calls. */
    const struct gp_call_names *call_names; /* ends in zeros; without those from 403 on */
    uint32_t call_base;                     /* added to all numbers */
    bool has_indirect_call;                 /* the first number takes the real one as an argument */
    uint8_t number_register, result_register;
    uint8_t error_register;  /* a flag beside a positive errno; or GP_NO_REGISTER, for -errno */
    uint8_t second_register; /* for a call with two results */
    uint8_t argument_count, arguments[7];
    uint8_t stack_arguments; /* the offset from sp of any further arguments */
    uint8_t call_length[2];  /* of the instruction, by mode */
    uint8_t wide_alignment;  /* of 64-bit members; 8 also puts register pairs at even places */
    const struct gp_constant *constants[GP_CONSTANT_KINDS];
    const struct gp_record *stat, *stat64, *statfs, *statfs64, *flock, *action, *stack;
    bool short_ipc_times; /* words in shmid_ds and semid_ds, with the upper halves at the end */
    uint8_t terminal_characters; /* NCCS */
    uint64_t unlimited;          /* RLIM_INFINITY in a word */

    /* The thread pointer is this register, or else what the two functions make of a descriptor
     * in memory. They return 0 or a negative errno. */
    uint8_t tls_register;
    int (*set_thread_area)(const struct gp_kernel_port *port, struct gp_cpu *cpu, uint64_t address);
    int (*get_thread_area)(const struct gp_kernel_port *port, const struct gp_cpu *cpu,
                           uint64_t address);

    /* Carries out a trapped instruction as the kernel would, pc included, and returns true; or
     * corrects the signal that the kind of trap suggests. */
    bool (*serve_trap)(const struct gp_kernel_port *port, const struct gp_trap *trap,
                       struct gp_cpu *cpu, struct gp_trap_signal *signal);

    const struct gp_signals_abi *signals;
};

/* The name of a system call, cut to fit; false if the number has none. */
bool gp_call_name(const struct gp_arch *arch, uint32_t number, char *name, size_t capacity);
/* Whether it is the form with 64-bit times of an older call, whose name it has with a suffix. */
bool gp_call_has_wide_time(const struct gp_arch *arch, uint32_t number);

/* A value that the other side has no number for becomes -1; such a bit is dropped. */
int32_t gp_constant_to_host(const struct gp_arch *arch, enum gp_constant_kind kind, int32_t value);
int32_t gp_constant_to_guest(const struct gp_arch *arch, enum gp_constant_kind kind, int32_t value);

enum { GP_LONGEST_TRAMPOLINE = 8 };
/* Returns the number of bytes. */
size_t gp_trampoline_bytes(const struct gp_arch *arch, const struct gp_trampoline *trampoline,
                           uint8_t bytes[GP_LONGEST_TRAMPOLINE]);
