/* What stands in for an operating system when there is none. */
#pragma once

#include "arch/bare_abi.h"
#include "arch/decoder.h"
#include "base/array.h"
#include "emu/calls.h"
#include "loader/image.h"

enum { GP_BARE_STACK_TOP = 0x7fff0000, GP_BARE_STACK_SIZE = 8 << 20 };
enum { GP_MOST_NESTED_HANDLERS = 256 };

/* A context of the guest's own scheduler, which observers know as a thread. */
struct gp_bare_task {
    struct gp_thread thread;
    uint64_t suspended_sp;
    struct gp_bare_task *next;
};

struct gp_bare {
    struct gp_system system;
    gp_machine *machine;
    struct gp_core core;
    struct gp_decoder *decoder;
    struct gp_semihost *semihost; /* NULL if the guest may not reach the host */
    uint64_t slept;               /* cycles */
    bool may_interrupt;           /* every engine stops where the guest is now */
    bool call_waits;              /* a semihosting call has yet to be served */
    bool is_plain;                /* an embedder's: pages allow just what it gave them */
    bool has_ended;
    gp_outcome outcome;

    /* board.c */
    GP_ARRAY(gp_area) writable, constants;
    bool has_console;
    uint64_t console;
    uint64_t data_end, memory_end; /* around the heap; the second is 0 until it is known */
    struct gp_trap bus_fault;

    /* tasks.c */
    struct gp_bare_task *tasks;
    uint32_t task_count;
    unsigned depth;
    struct gp_interruption interruptions[GP_MOST_NESTED_HANDLERS];
};

/* ---- run.c ---------------------------------------------------------------------------------- */

/* Resets an empty machine, which owns the result. It has no memory and no thread yet. */
struct gp_bare *gp_bare_create(gp_machine *machine, const struct gp_cpu_model *model,
                               gp_error *error);
/* Maps a stack, and sets the registers for a call of `entry`. */
bool gp_bare_call(struct gp_bare *bare, uint64_t entry, gp_error *error);
void gp_bare_exit(struct gp_bare *bare, int status);
void gp_bare_kill(struct gp_bare *bare, const struct gp_trap *trap);
/* The core, with the clock and these registers. */
struct gp_core *gp_bare_core(struct gp_bare *bare, struct gp_cpu *cpu);

/* ---- board.c -------------------------------------------------------------------------------- */

/* Maps whichever pages of a range are free, like the model. Its offset is that of `address`. */
bool gp_map_gaps(struct gp_memory *memory, uint64_t address, uint64_t size,
                 const struct gp_mapping *model, gp_error *error);
bool gp_bare_add_memory(struct gp_bare *bare, uint64_t address, uint64_t size, gp_error *error);
bool gp_bare_place_segments(struct gp_bare *bare, struct gp_file *file, gp_error *error);
/* Pages allow no more than has been needed, since only code that cannot change is quick. This
 * grants an access that the board allows and its page does not yet; false if there is none. */
bool gp_bare_open_page(struct gp_bare *bare, uint64_t address, enum gp_access access);
/* As gp_memory_at(), after opening pages. */
void *gp_bare_bytes(struct gp_bare *bare, uint64_t address, uint64_t size, enum gp_access access);

/* ---- devices.c ------------------------------------------------------------------------------ */

bool gp_bare_is_device(const struct gp_bare *bare, uint64_t address);
/* Maps a page of the constant ranges, so that reading it is as quick as memory. */
bool gp_bare_fill_device(struct gp_bare *bare, uint64_t address);
struct gp_bus gp_bare_bus(struct gp_bare *bare);

/* ---- step.c --------------------------------------------------------------------------------- */

/* Carries out, and counts, an instruction that has touched a device or is the system's. */
enum gp_effect gp_bare_step(struct gp_bare *bare, const struct gp_trap *trap);

/* ---- tasks.c -------------------------------------------------------------------------------- */

/* Makes the registers as they are the start of the current thread. */
bool gp_bare_start_task(struct gp_bare *bare, bool entered_once);
/* The registers are now those of the task that left off at their sp, or of a new one. */
void gp_bare_switch_task(struct gp_bare *bare, uint64_t old_sp, bool entered_once);
void gp_bare_free_tasks(struct gp_bare *bare);
void gp_bare_enter_handler(struct gp_bare *bare);
enum gp_effect gp_bare_leave_handler(struct gp_bare *bare);
