/* A machine with no operating system, for tests that run a few instructions. */
#pragma once

#include "emu/aot/plan.h"
#include "emu/machine.h"

enum { RIG_CODE = 0x10000, RIG_DATA = 0x200000, RIG_STACK = 0x400000, RIG_AREA = 0x100000 };

/* RIG_AREA bytes each of code (not writable), data and stack, with sp in the middle of that. */
gp_machine *rig_create(const char *target, gp_engine_choice engine);
/* Writes instructions of one size, in the guest's byte order, and returns the address after them.
 */
uint64_t rig_write(gp_machine *machine, uint64_t address, unsigned size, const uint32_t *words,
                   size_t count);
/* Translates code of the first seed's region, and no other from then on, in a cache that is removed
 * again. */
void rig_translate(gp_machine *machine, const struct gp_aot_seed *seeds, size_t count);
/* One gp_engine_run() from a code address, as a system's run would make it. */
enum gp_exit rig_run(gp_machine *machine, uint64_t pc, uint64_t slice_end, struct gp_trap *trap);
