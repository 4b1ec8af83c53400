/* Runs one guest thread's instructions, in user mode, and counts them. */
#pragma once

#include "emu/host_fault.h"
#include "emu/observer.h"

struct gp_engine;

enum gp_exit {
    GP_EXIT_TRAP,
    GP_EXIT_SLICE,  /* at the first taken branch once the count had reached slice_end */
    GP_EXIT_POKED,  /* by gp_machine_poke() or gp_machine_stop(), between two blocks */
    GP_EXIT_LIMIT,  /* the count is exactly max_instructions */
    GP_EXIT_FAILED, /* see gp_machine.failure */
};

struct gp_engine *gp_engine_create(gp_machine *machine, gp_error *error);
void gp_engine_destroy(struct gp_engine *engine);

/* Goes on from the registers. slice_end is an instruction count, or UINT64_MAX. */
enum gp_exit gp_engine_run(struct gp_engine *engine, uint64_t slice_end, struct gp_trap *trap);

/* The registers; only the gp_cpu_parts asked for are up to date. Good until the guest runs on. A
 * new engine has them as a process starts: zeros, and the ABI's floating-point control. */
const struct gp_cpu *gp_engine_cpu(struct gp_engine *engine, unsigned parts);
/* The same, to change them. Not from an observer's execution callbacks. */
struct gp_cpu *gp_engine_edit_cpu(struct gp_engine *engine, unsigned parts);
/* One general register, or pc: far quicker than all of them. */
uint64_t gp_engine_register(struct gp_engine *engine, unsigned reg);
void gp_engine_set_register(struct gp_engine *engine, unsigned reg, uint64_t value);
/* In an observer's `step`: how many instructions have run before this one. */
uint64_t gp_engine_step_number(const struct gp_engine *engine);
uint64_t gp_engine_pc(struct gp_engine *engine);
/* Replaces all registers and clears the exclusive monitor, as a context switch does. */
void gp_engine_switch(struct gp_engine *engine, const struct gp_cpu *cpu);

/* The operating system has carried out the instruction that trapped (with its branch, if it was in
 * a delay slot): counts it. Call before changing the registers. */
void gp_engine_retire_trapped(struct gp_engine *engine);
/* The instruction that trapped will now run after all. Observers have had its `step` already. */
void gp_engine_repeat_trapped(struct gp_engine *engine);
/* From now on the guest may look at the registers of code that was interrupted, so even the flags
 * that this code would never have read must be right. Translated code is slower for it. */
void gp_engine_keep_all_flags(struct gp_engine *engine);
void gp_engine_observers_changed(struct gp_engine *engine);
/* Writes the C for the blocks in a range that have run on Unicorn. */
bool gp_engine_write_translation(struct gp_engine *engine, uint64_t start, uint64_t end, FILE *out,
                                 gp_error *error);

/* ---- For the machine ----------------------------------------------------------------------- */

/* The code in a range has changed or gone. */
void gp_engine_forget_code(struct gp_engine *engine, uint64_t start, uint64_t end);
/* The pages in a range may allow less than they did. */
void gp_engine_forget_pages(struct gp_engine *engine, uint64_t start, uint64_t end);
/* A gp_fault_handler's work, for the thread that runs this engine. */
bool gp_engine_recover(struct gp_engine *engine, const siginfo_t *fault, ucontext_t *host);
/* Around a fork, so that the child inherits no lock from the engine's other threads. */
void gp_engine_forking(struct gp_engine *engine);
void gp_engine_forked(struct gp_engine *engine, bool in_child);
