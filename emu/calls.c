#include "emu/calls.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/table.h"
#include "emu/arguments.h"
#include "emu/code_events.h"

#include <inttypes.h>
#include <stdlib.h>

struct binding {
    struct gp_table_entry entry;
    uint64_t location, function; /* without and with mode bits */
    gp_host_function host;
    bool patched;
    uint8_t original[sizeof(uint32_t)];
};

/* ---- Values -------------------------------------------------------------------------------- */

static const enum gp_scalar_type scalar_types[] = {
    [GP_TYPE_WORD] = GP_SCALAR_WORD,     [GP_TYPE_INT32] = GP_SCALAR_INT32,
    [GP_TYPE_INT64] = GP_SCALAR_INT64,   [GP_TYPE_FLOAT] = GP_SCALAR_FLOAT,
    [GP_TYPE_DOUBLE] = GP_SCALAR_DOUBLE,
};

static bool check_prototype(const gp_prototype *prototype, gp_error *error)
{
    if (prototype->count > GP_MOST_ARGUMENTS)
        return gp_fail(error, GP_ERROR_LIMIT, "a call has at most %d arguments", GP_MOST_ARGUMENTS);
    bool known = prototype->result <= GP_TYPE_DOUBLE;
    for (size_t i = 0; i < prototype->count; i++)
        known &= prototype->parameters[i] <= GP_TYPE_DOUBLE;
    return known || gp_fail(error, GP_ERROR_USAGE, "the prototype has an unknown type");
}

static uint64_t bits_of(gp_type type, gp_number value)
{
    return type == GP_TYPE_FLOAT ? gp_bits_of_real(value.real, sizeof(float)) : value.word;
}

static gp_number value_of(gp_type type, uint64_t bits)
{
    if (type == GP_TYPE_FLOAT)
        return (gp_number){.real = gp_real_of_bits(bits, sizeof(float))};
    return (gp_number){.word = type == GP_TYPE_INT32 ? (uint64_t)gp_sign_extend(bits, 32) : bits};
}

/* Moving the floating-point registers costs more than the rest of a call. */
static unsigned parts_for(const gp_prototype *prototype)
{
    bool has_real = prototype->result >= GP_TYPE_FLOAT;
    for (size_t i = 0; i < prototype->count; i++)
        has_real |= prototype->parameters[i] >= GP_TYPE_FLOAT;
    return has_real ? GP_CPU_ALL : GP_CPU_GENERAL | GP_CPU_STATUS;
}

/* ---- The guest calls the host -------------------------------------------------------------- */

static struct binding *binding_at(const gp_machine *machine, uint64_t location)
{
    return gp_table_find(&machine->bindings, &location, sizeof location);
}

static void unbind(gp_machine *machine, struct binding *binding)
{
    const struct gp_breakpoint *breakpoint =
        &machine->arch->call_abi->breakpoints[binding->function - binding->location];
    uint64_t now;
    if (binding->patched &&
        gp_memory_get(machine->memory, binding->location, breakpoint->size, &now) &&
        now == breakpoint->instruction)
        gp_memory_patch(machine->memory, binding->location, binding->original, breakpoint->size);
    gp_change_code(machine,
                   &(struct gp_code_change){GP_CHANGE_DELETE, .address = binding->location});
    gp_table_remove(&machine->bindings, binding);
    free(binding);
}

/* Where there is code, a breakpoint replaces its first instruction. Elsewhere the fetch faults. */
static bool bind(gp_machine *machine, uint64_t function, const gp_host_function *host,
                 gp_error *error)
{
    uint64_t location = gp_code_location(machine->arch, function);
    const struct gp_breakpoint *breakpoint =
        &machine->arch->call_abi->breakpoints[function - location];
    if (location % breakpoint->size || location >= gp_memory_size(machine->memory))
        return gp_fail(error, GP_ERROR_USAGE, "no function can be at 0x%" PRIx64, function);
    struct binding *binding = malloc(sizeof *binding);
    if (!binding)
        return gp_out_of_memory(error);
    *binding = (struct binding){.location = location, .function = function, .host = *host};
    if (!gp_table_add(&machine->bindings, binding, &binding->location, sizeof location)) {
        free(binding);
        return gp_out_of_memory(error);
    }
    const void *code = gp_memory_at(machine->memory, location, breakpoint->size, GP_EXECUTE);
    if (code) {
        uint8_t bytes[sizeof binding->original];
        memcpy(binding->original, code, breakpoint->size);
        gp_put_integer(bytes, breakpoint->size, machine->arch->big_endian, breakpoint->instruction);
        binding->patched = gp_memory_patch(machine->memory, location, bytes, breakpoint->size);
    }
    struct gp_code name = {.origin = GP_ORIGIN_HOST,
                           .start = function,
                           .size = breakpoint->size,
                           .name = host->name,
                           .kind = "host"};
    if (code && !binding->patched)
        gp_fail(error, GP_ERROR_USAGE, "the code at 0x%" PRIx64 " cannot be changed", function);
    else if (gp_create_code(machine, name) || gp_out_of_memory(error))
        return true;
    unbind(machine, binding);
    return false;
}

bool gp_machine_bind(gp_machine *machine, uint64_t function, const gp_host_function *host,
                     gp_error *error)
{
    bool paused;
    if ((host && !check_prototype(&host->prototype, error)) ||
        !gp_machine_pause_to_edit(machine, &paused, error))
        return false;
    struct binding *old = binding_at(machine, gp_code_location(machine->arch, function));
    if (old)
        unbind(machine, old);
    bool bound = !host || bind(machine, function, host, error);
    gp_machine_resume(machine, paused);
    return bound;
}

void gp_forget_bindings(gp_machine *machine)
{
    gp_table_clear(&machine->bindings, free);
}

/* False if the guest's stack cannot be read; it then gets the trap. */
static bool call_host(gp_machine *machine, struct binding binding)
{
    const gp_prototype *prototype = &binding.host.prototype;
    unsigned parts = parts_for(prototype);
    const struct gp_cpu *cpu = gp_engine_cpu(machine->engine, parts);
    struct gp_call_layout layout =
        gp_call_layout_for(machine->memory, binding.function, cpu->state);
    gp_number arguments[GP_MOST_ARGUMENTS];
    for (size_t i = 0; i < prototype->count; i++) {
        gp_type type = prototype->parameters[i];
        uint64_t bits;
        if (!gp_read_place(machine->memory, cpu, gp_place_argument(&layout, scalar_types[type]),
                           &bits))
            return false;
        arguments[i] = value_of(type, bits);
    }

    struct gp_thread *thread = machine->thread;
    thread->in_host_function = true;
    gp_machine_begin_blocking(machine);
    gp_number result = binding.host.call(binding.host.context, machine, arguments);
    gp_machine_end_blocking(machine);
    if (machine->cut_short)
        return true; /* the thread, or its whole program, may be gone */
    thread->in_host_function = false;
    if (!gp_return_from_call(machine->memory, gp_engine_edit_cpu(machine->engine, parts),
                             gp_place_result(&layout, scalar_types[prototype->result]),
                             bits_of(prototype->result, result)))
        return false;
    GP_NOTIFY(machine, host_function_returned, binding.function);
    return true;
}

/* ---- The host calls the guest -------------------------------------------------------------- */

static enum gp_exit stop_here(gp_machine *machine)
{
    machine->stop_wanted = true;
    return GP_EXIT_POKED;
}

static struct gp_host_call *call_on_this_thread(const gp_machine *machine)
{
    struct gp_host_call *call = machine->host_calls;
    while (call && call->thread != machine->thread)
        call = call->outer;
    return call;
}

enum gp_exit gp_machine_execute(gp_machine *machine, uint64_t slice_end, struct gp_trap *trap)
{
    while (!machine->cut_short) {
        enum gp_exit exit = gp_engine_run(machine->engine, slice_end, trap);
        bool is_fetch = exit == GP_EXIT_TRAP && trap->access == GP_EXECUTE;
        if (!is_fetch && (exit != GP_EXIT_TRAP || trap->kind != GP_TRAP_BREAKPOINT))
            return exit;
        struct gp_host_call *call = call_on_this_thread(machine);
        if (call && trap->instruction == gp_host_return_address(machine)) {
            /* Calls nest on the host's stack, so this one waits for another thread's to return. */
            if (call != machine->host_calls)
                return GP_EXIT_SLICE;
            call->returned = true;
            call->stop_was_wanted = machine->stop_wanted;
            return stop_here(machine);
        }
        struct binding *binding = binding_at(machine, trap->instruction);
        if (!binding || !call_host(machine, *binding))
            return exit;
        if (machine->stop_wanted)
            break;
    }
    return stop_here(machine);
}

static bool enter(gp_machine *machine, struct gp_host_call *call, uint64_t function,
                  const gp_prototype *prototype, const gp_number *arguments, gp_error *error)
{
    struct gp_scalar scalars[GP_MOST_ARGUMENTS];
    for (size_t i = 0; i < prototype->count; i++) {
        gp_type type = prototype->parameters[i];
        scalars[i] = (struct gp_scalar){scalar_types[type], bits_of(type, arguments[i])};
    }
    struct gp_thread *thread = machine->thread;
    *call = (struct gp_host_call){thread, *thread, *gp_engine_cpu(machine->engine, GP_CPU_ALL),
                                  .outer = machine->host_calls};
    struct gp_cpu cpu = call->cpu_before;
    uint64_t return_address = gp_host_return_address(machine);
    if (!gp_set_up_call(machine->memory, &cpu, function, return_address, scalars, prototype->count))
        return gp_fail(error, GP_ERROR_USAGE, "the guest's stack cannot be written");
    *gp_engine_edit_cpu(machine->engine, GP_CPU_ALL) = cpu;
    thread->entry_pc = function;
    thread->entry_sp = cpu.reg[machine->arch->sp];
    thread->beginning = (struct gp_beginning){.link = return_address};
    thread->in_host_function = false;
    machine->host_calls = call;
    GP_NOTIFY(machine, host_called, &call->cpu_before, call->thread_before.in_host_function);
    return true;
}

static gp_number leave(gp_machine *machine, const struct gp_host_call *call, gp_type type)
{
    struct gp_thread *thread = call->thread;
    GP_NOTIFY(machine, host_call_ending, call->returned);
    struct gp_cpu *cpu = gp_engine_edit_cpu(machine->engine, GP_CPU_ALL);
    struct gp_call_layout layout =
        gp_call_layout_for(machine->memory, thread->entry_pc, cpu->state);
    uint64_t bits = 0;
    gp_read_place(machine->memory, cpu, gp_place_result(&layout, scalar_types[type]), &bits);
    *cpu = call->cpu_before;
    thread->entry_pc = call->thread_before.entry_pc;
    thread->entry_sp = call->thread_before.entry_sp;
    thread->beginning = call->thread_before.beginning;
    thread->in_host_function = call->thread_before.in_host_function;
    return value_of(type, bits);
}

bool gp_machine_call(gp_machine *machine, uint64_t function, const gp_prototype *prototype,
                     const gp_number *arguments, gp_number *result, gp_outcome *outcome,
                     gp_error *error)
{
    bool paused;
    if (!check_prototype(prototype, error) || !gp_machine_pause_to_edit(machine, &paused, error))
        return false;
    struct gp_host_call call;
    bool entered =
        paused && !machine->cut_short
            ? enter(machine, &call, function, prototype, arguments, error)
            : gp_fail(error, GP_ERROR_USAGE, "a guest that is paused or ending cannot be called");
    gp_machine_resume(machine, paused);
    if (!entered)
        return false;

    bool ran = gp_machine_run(machine, outcome, error);

    paused = gp_machine_pause(machine);
    machine->host_calls = call.outer;
    bool stopped = ran && outcome->end == GP_END_STOPPED && !machine->cut_short;
    if (stopped && machine->thread == call.thread) {
        gp_number value = leave(machine, &call, prototype->result);
        if (call.returned)
            outcome->end = GP_END_RETURNED;
        if (result)
            *result = call.returned ? value : (gp_number){};
        /* A stop is meant for the outer run too. */
        if (call.returned ? call.stop_was_wanted : machine->running)
            gp_machine_stop(machine);
    } else if (machine->running) {
        machine->cut_short = true;
        machine->cut_short_by = *outcome;
    }
    gp_machine_resume(machine, paused);
    return ran;
}
