/* A guest with no operating system: bytes in memory, a stack, and one thread whose every trap ends
 * the run. */
#include "base/bytes.h"
#include "base/error.h"
#include "emu/arguments.h"
#include "emu/calls.h"

#include <inttypes.h>
#include <stdlib.h>

enum { STACK_TOP = 0x7fff0000, STACK_SIZE = 8 << 20, ROOM_FOR_ARGUMENTS = 256 };

struct plain {
    struct gp_system system;
    gp_machine *machine;
    struct gp_thread thread;
};

static void end_at_trap(gp_machine *machine, const struct gp_trap *trap, gp_outcome *outcome)
{
    if (trap->instruction == gp_host_return_address(machine)) {
        *outcome = (gp_outcome){.end = GP_END_EXITED};
        return;
    }
    *outcome = (gp_outcome){.end = GP_END_KILLED, .signal = gp_usual_signal(trap).signal};
    gp_describe_trap(trap, outcome->fault, sizeof outcome->fault);
}

static bool run(struct gp_system *system, gp_outcome *outcome)
{
    gp_machine *machine = ((struct plain *)system)->machine;
    while (!gp_machine_take_stop(machine)) {
        struct gp_trap trap;
        enum gp_exit exit = gp_machine_execute(machine, UINT64_MAX, &trap);
        if (exit == GP_EXIT_TRAP && trap.kind != GP_TRAP_WAIT) {
            end_at_trap(machine, &trap, outcome);
            return true;
        }
        if (exit == GP_EXIT_LIMIT || exit == GP_EXIT_FAILED) {
            outcome->end = GP_END_LIMIT;
            return exit == GP_EXIT_LIMIT;
        }
    }
    outcome->end = GP_END_STOPPED;
    return true;
}

static void destroy(struct gp_system *system)
{
    free(system);
}

/* Maps whatever pages of the range are not mapped yet, then writes the bytes if there are any. */
static bool load(gp_machine *machine, uint64_t address, const void *bytes, size_t size,
                 unsigned access, gp_error *error)
{
    struct gp_memory *memory = machine->memory;
    if (address >= gp_memory_size(memory) || size > gp_memory_size(memory) - address)
        return gp_fail(error, GP_ERROR_USAGE, "%zu bytes at 0x%" PRIx64 " are outside %s's memory",
                       size, address, machine->arch->name);
    uint64_t end = gp_align_up(address + size, GP_PAGE_SIZE);
    for (uint64_t at = gp_align_down(address, GP_PAGE_SIZE); at < end;) {
        const struct gp_region *next = gp_memory_region_from(memory, at);
        uint64_t free_until = next && next->range.start < end ? next->range.start : end;
        struct gp_mapping gap = {at, free_until - at, access, .descriptor = -1};
        at = free_until < end ? next->range.end : end;
        if (gap.address < free_until && gp_memory_map(memory, &gap) != 0)
            return gp_out_of_memory(error);
    }
    return !bytes || gp_memory_patch(memory, address, bytes, size) ||
           gp_fail(error, GP_ERROR_USAGE, "cannot write the guest's memory at 0x%" PRIx64, address);
}

bool gp_machine_load_bytes(gp_machine *machine, uint64_t address, const void *bytes, size_t size,
                           unsigned access, gp_error *error)
{
    bool paused;
    if (access & ~(unsigned)(GP_READ | GP_WRITE | GP_EXECUTE))
        return gp_fail(error, GP_ERROR_USAGE, "access is made of PROT_READ, _WRITE and _EXEC");
    if (!gp_machine_pause_to_edit(machine, &paused, error))
        return false;
    bool loaded = load(machine, address, bytes, size, access, error);
    gp_machine_resume(machine, paused);
    return loaded;
}

static bool start(gp_machine *machine, const struct gp_arch *arch, uint64_t entry, gp_error *error)
{
    if (!gp_machine_reset(machine, arch, error) ||
        !load(machine, STACK_TOP - STACK_SIZE, NULL, STACK_SIZE, GP_READ | GP_WRITE, error))
        return false;
    struct plain *plain = malloc(sizeof *plain);
    if (!plain)
        return gp_out_of_memory(error);
    struct gp_cpu *cpu = gp_engine_edit_cpu(machine->engine, GP_CPU_GENERAL);
    cpu->reg[arch->sp] = STACK_TOP - ROOM_FOR_ARGUMENTS;
    gp_set_up_call(machine->memory, cpu, entry, gp_host_return_address(machine), NULL, 0);
    *plain = (struct plain){
        .system = {.run = run, .destroy = destroy},
        .machine = machine,
        .thread = {.id = 1, .number = 1, .entry_pc = entry, .entry_sp = cpu->reg[arch->sp]},
    };
    machine->system = &plain->system;
    machine->thread = &plain->thread;
    GP_NOTIFY(machine, thread_started, machine->thread);
    return true;
}

bool gp_machine_start_plain(gp_machine *machine, const char *target, uint64_t entry,
                            gp_error *error)
{
    const struct gp_arch *arch = gp_arch_by_name(target);
    if (!arch)
        return gp_fail(error, GP_ERROR_NOT_FOUND, "there is no target '%s'", target);
    bool paused = gp_machine_pause(machine);
    bool started = machine->thread ? gp_fail(error, GP_ERROR_USAGE, "the machine is not empty")
                                   : start(machine, arch, entry, error);
    gp_machine_resume(machine, paused);
    return started;
}
