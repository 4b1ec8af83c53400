/* Runs a guest that has no operating system, and serves its traps. */
#include "base/error.h"
#include "emu/arguments.h"
#include "emu/bare/semihost.h"

#include <signal.h>
#include <sys/param.h>

struct gp_core *gp_bare_core(struct gp_bare *bare, struct gp_cpu *cpu)
{
    bare->core.cpu = cpu;
    bare->core.now = gp_machine_instructions(bare->machine) + bare->slept;
    return &bare->core;
}

void gp_bare_exit(struct gp_bare *bare, int status)
{
    bare->has_ended = true;
    bare->outcome = (gp_outcome){.end = GP_END_EXITED, .status = status};
}

void gp_bare_kill(struct gp_bare *bare, const struct gp_trap *trap)
{
    bare->has_ended = true;
    bare->outcome = (gp_outcome){.end = GP_END_KILLED,
                                 .signal = gp_usual_signal(trap).signal,
                                 .lacks_memory = trap->kind == GP_TRAP_UNMAPPED,
                                 .address = trap->address};
    gp_describe_trap(trap, bare->outcome.fault, sizeof bare->outcome.fault);
}

static void heed_core(struct gp_bare *bare)
{
    const char *reason = bare->core.fault ? bare->core.fault : bare->core.stop;
    if (bare->core.fault)
        gp_bare_kill(bare, &(struct gp_trap){.kind = GP_TRAP_ILLEGAL});
    else if (bare->core.stop)
        gp_bare_exit(bare, 0);
    else if (bare->bus_fault.kind)
        gp_bare_kill(bare, &bare->bus_fault);
    if (reason)
        snprintf(bare->outcome.fault, sizeof bare->outcome.fault, "%s", reason);
    bare->core.fault = bare->core.stop = nullptr;
    bare->bus_fault.kind = GP_TRAP_NONE;
}

static uint64_t next_event(struct gp_bare *bare, bool asleep)
{
    const struct gp_controller *controller = bare->core.model->controller;
    return controller ? controller->next_event(gp_bare_core(bare, nullptr), asleep) : UINT64_MAX;
}

static void skip_to_interrupt(struct gp_bare *bare)
{
    uint64_t wakes = next_event(bare, true);
    if (wakes == UINT64_MAX)
        bare->core.stop = "it waits for an interrupt, and none can come";
    else
        bare->slept += wakes - bare->core.now;
}

/* Enters a handler if one is due here. Returns the instruction count at which the next is. */
static uint64_t look_for_interrupt(struct gp_bare *bare)
{
    uint64_t due = next_event(bare, false);
    if (bare->may_interrupt && due <= bare->core.now) {
        gp_bare_enter_handler(bare);
        heed_core(bare);
        due = next_event(bare, false);
    }
    bare->may_interrupt = false;
    return due == UINT64_MAX ? due : due - bare->slept;
}

static enum gp_effect serve_fetch(struct gp_bare *bare, const struct gp_trap *trap)
{
    const struct gp_controller *controller = bare->core.model->controller;
    if (bare->depth && trap->instruction >= controller->returns) {
        bare->may_interrupt = true;
        return gp_bare_leave_handler(bare);
    }
    return gp_bare_open_page(bare, trap->address, GP_EXECUTE) ? GP_EFFECT_DONE : GP_EFFECT_NONE;
}

static enum gp_effect serve_access(struct gp_bare *bare, const struct gp_trap *trap)
{
    if (gp_bare_open_page(bare, trap->address, trap->access))
        return GP_EFFECT_AGAIN;
    return gp_bare_is_device(bare, trap->address) ? gp_bare_step(bare, trap) : GP_EFFECT_NONE;
}

static enum gp_effect serve(struct gp_bare *bare, const struct gp_trap *trap)
{
    gp_machine *machine = bare->machine;
    if (trap->instruction == gp_host_return_address(machine) ||
        trap->instruction == gp_memory_fence(machine->memory)) {
        gp_bare_exit(bare, 0);
        return GP_EFFECT_DONE;
    }
    if (trap->access)
        return (trap->access == GP_EXECUTE ? serve_fetch : serve_access)(bare, trap);
    enum gp_effect effect = trap->kind == GP_TRAP_WAIT ? GP_EFFECT_SLEEP : gp_bare_step(bare, trap);
    bare->may_interrupt = effect != GP_EFFECT_AGAIN && !bare->call_waits;
    return effect;
}

static void serve_trap(struct gp_bare *bare, const struct gp_trap *trap)
{
    enum gp_effect effect = serve(bare, trap);
    if (effect == GP_EFFECT_NONE)
        gp_bare_kill(bare, trap);
    else if (effect == GP_EFFECT_AGAIN)
        gp_engine_repeat_trapped(bare->machine->engine);
    else if (effect == GP_EFFECT_SLEEP)
        skip_to_interrupt(bare);
    heed_core(bare);
}

static bool run(struct gp_system *system, gp_outcome *outcome)
{
    struct gp_bare *bare = (struct gp_bare *)system;
    gp_machine *machine = bare->machine;
    for (bare->has_ended = false; !bare->has_ended && !machine->failure.code;) {
        if (gp_machine_take_stop(machine)) {
            outcome->end = GP_END_STOPPED;
            return true;
        }
        if (bare->call_waits) {
            bare->call_waits = !gp_semihost_serve(bare);
            continue;
        }
        uint64_t slice_end = look_for_interrupt(bare);
        if (bare->has_ended)
            break;
        struct gp_trap trap;
        enum gp_exit exit = gp_machine_execute(machine, slice_end, &trap);
        bare->may_interrupt = exit == GP_EXIT_SLICE;
        if (exit == GP_EXIT_TRAP) {
            serve_trap(bare, &trap);
        } else if (exit == GP_EXIT_LIMIT) {
            outcome->end = GP_END_LIMIT;
            return true;
        }
    }
    *outcome = bare->outcome;
    return !machine->failure.code;
}

static bool has_device(const struct gp_system *system, uint64_t address)
{
    return gp_bare_is_device((const struct gp_bare *)system, address);
}

static void destroy(struct gp_system *system)
{
    struct gp_bare *bare = (struct gp_bare *)system;
    gp_semihost_destroy(bare->semihost);
    gp_bare_free_tasks(bare);
    gp_array_free(&bare->writable);
    gp_array_free(&bare->constants);
    gp_decoder_destroy(bare->decoder);
    free(bare->core.controller);
    free(bare);
}

struct gp_bare *gp_bare_create(gp_machine *machine, const struct gp_cpu_model *model,
                               gp_error *error)
{
    if (machine->thread) {
        gp_set_error(error, GP_ERROR_USAGE, "the machine is not empty");
        return nullptr;
    }
    if (machine->system) /* from a load that failed */
        machine->system->destroy(machine->system);
    machine->system = nullptr;
    if (!gp_machine_reset(machine, model->arch, error))
        return nullptr;
    struct gp_bare *bare = calloc(1, sizeof *bare);
    if (bare) {
        bare->system = (struct gp_system){.run = run, .destroy = destroy, .has_device = has_device};
        bare->machine = machine;
        bare->core.model = model;
        bare->core.bus = gp_bare_bus(bare);
        bare->decoder = gp_decoder_create(model->arch, true);
        if (model->controller)
            bare->core.controller = calloc(1, model->controller->state_size);
        machine->system = &bare->system;
    }
    if (bare && bare->decoder && (!model->controller || bare->core.controller))
        return bare;
    gp_out_of_memory(error);
    return nullptr;
}

bool gp_bare_call(struct gp_bare *bare, uint64_t entry, gp_error *error)
{
    enum { ROOM_FOR_ARGUMENTS = 256 };
    gp_machine *machine = bare->machine;
    if (!gp_bare_add_memory(bare, GP_BARE_STACK_TOP - GP_BARE_STACK_SIZE, GP_BARE_STACK_SIZE,
                            error))
        return false;
    struct gp_cpu *cpu = gp_engine_edit_cpu(machine->engine, GP_CPU_GENERAL);
    cpu->reg[machine->arch->sp] = GP_BARE_STACK_TOP - ROOM_FOR_ARGUMENTS;
    return gp_set_up_call(machine->memory, cpu, entry, gp_host_return_address(machine), nullptr,
                          0) ||
           gp_fail(error, GP_ERROR_USAGE, "the code lies where its stack would, below 0x%x",
                   GP_BARE_STACK_TOP);
}
