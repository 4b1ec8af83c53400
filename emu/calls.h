/* Calls between the host and the guest: gp_machine_call() one way, bound functions the other. */
#pragma once

#include "arch/call_abi.h"
#include "emu/machine.h"

/* A call from the host that has not returned yet. */
struct gp_host_call {
    struct gp_thread *thread;
    struct gp_thread thread_before;
    struct gp_cpu cpu_before;
    bool started, returned, stop_was_wanted;
    struct gp_host_call *outer;
};

/* Where a function that the host called returns to. No program has code there. */
static inline uint64_t gp_host_return_address(const gp_machine *machine)
{
    uint64_t own = machine->arch->call_abi->host_return_address;
    return own ? own : gp_memory_size(machine->memory) + GP_PAGE_SIZE;
}

/* What a system runs the guest with: gp_engine_run(), but the traps that mean a call to a host
 * function, or a return to the host, are served here. */
enum gp_exit gp_machine_execute(gp_machine *machine, uint64_t slice_end, struct gp_trap *trap);

/* For the machine, when its memory goes. */
void gp_forget_bindings(gp_machine *machine);

/* gp_machine_pause(), for a call that changes registers or the layout of memory. If that cannot be
 * done now, the guest is resumed and this is false. */
bool gp_machine_pause_to_edit(gp_machine *machine, bool *paused, gp_error *error);

/* A function of the file that a region maps, by its name, and that file's load bias; or NULL. */
const struct gp_symbol *gp_region_function(const struct gp_region *region, const char *name,
                                           uint64_t *bias);
