/* Runs translated code, on a stack of its own. */
#pragma once

#include "arch/arch.h"
#include "emu/aot/abi.h"

/* Where translated code called out, or returned. */
struct gp_aot_stop {
    enum gp_aot_site_kind kind; /* GP_SITE_RUN also if there is no translation at pc */
    unsigned count, size;
};

/* Asked when the budget does not cover the run at cpu->pc. It may raise the budget and let the run
 * go on, which then costs its count. At GP_SITE_FIRST_TRACE it fills in the tracer's `learnt`. */
typedef bool gp_aot_admit(void *context, const struct gp_aot_stop *run, int64_t *budget);

struct gp_aot_dispatcher;

struct gp_aot_dispatcher *gp_aot_dispatcher_create(const struct gp_arch *arch, uint8_t *memory);
void gp_aot_dispatcher_destroy(struct gp_aot_dispatcher *dispatcher);

/* For GP_AOT_TRACED code. `report` runs on our stack, and must do no
 * floating-point arithmetic. */
struct gp_aot_tracer *gp_aot_tracer(struct gp_aot_dispatcher *dispatcher);

/* The address may have GP_AOT_READS_FLAGS. False if it has an entry already, or the table is full.
 */
bool gp_aot_add_entry(struct gp_aot_dispatcher *dispatcher, uint64_t pc, const void *function);
bool gp_aot_has_entry(struct gp_aot_dispatcher *dispatcher, uint64_t pc);
/* Code that is running leaves at once, so its unit may be freed. */
void gp_aot_clear_entries(struct gp_aot_dispatcher *dispatcher);

/* Runs from cpu->pc, taking each instruction off the budget, and says why it stopped. */
struct gp_aot_stop gp_aot_dispatch(struct gp_aot_dispatcher *dispatcher, struct gp_cpu *cpu,
                                   int64_t *budget, gp_aot_admit *admit, void *context);
/* The most that a budget may be, since the stack is only checked when it runs out. */
enum { GP_AOT_LARGEST_BUDGET = 65521 };
