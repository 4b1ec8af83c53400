/* Keeps gp_machine.code current and tells observers of each change. Mappings come from the machine
 * itself; names for generated code come from the guest, its perf files or the embedder. All of
 * these are for the guest's thread, or for one that has paused it. */
#pragma once

#include "emu/machine.h"

/* Longer code is named all the same, but a profile does not keep its bytes. */
enum { GP_LONGEST_KEPT_CODE = 1 << 20 };

/* For gp_machine_create(): makes the machine observe its own mappings. */
void gp_code_events_attach(gp_machine *machine);

/* Sets machine->failure, and is false, if memory is short. */
bool gp_change_code(gp_machine *machine, const struct gp_code_change *change);
/* The same, from other descriptions of a change. The model's start may have mode bits. */
bool gp_create_code(gp_machine *machine, struct gp_code model);
bool gp_map_code(gp_machine *machine, const struct gp_region *region);
bool gp_apply_code_event(gp_machine *machine, const gp_code_event *event);

static inline struct gp_code_point gp_machine_code_at(const gp_machine *machine, uint64_t address)
{
    return gp_code_map_find(&machine->code, address);
}
