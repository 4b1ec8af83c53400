/* Carries out one instruction in the engine's stead. */
#include "arch/lifter.h"
#include "emu/bare/bare.h"
#include "emu/interpreter.h"

enum { LONGEST_INSTRUCTION = 16 };

static bool interpret(struct gp_bare *bare, const struct gp_instruction *ir, struct gp_cpu *cpu)
{
    return gp_interpret(ir, &gp_bare_core(bare, cpu)->bus, cpu);
}

/* Returns its bytes, or NULL if they cannot be run. */
static const uint8_t *lift(struct gp_bare *bare, uint64_t pc, unsigned state,
                           struct gp_instruction *ir)
{
    struct gp_memory *memory = bare->machine->memory;
    uint64_t location = gp_code_location(bare->machine->arch, pc);
    uint64_t size = gp_memory_extent(memory, location, LONGEST_INSTRUCTION, GP_EXECUTE);
    if (!size)
        return nullptr;
    gp_lift(bare->decoder, pc, state, gp_memory_base(memory) + location, size, ir);
    return ir->length <= size ? gp_memory_base(memory) + location : nullptr;
}

static enum gp_effect execute(struct gp_bare *bare, const struct gp_instruction *ir,
                              const uint8_t *bytes, struct gp_cpu *cpu)
{
    const struct gp_bare_abi *abi = bare->machine->arch->bare_abi;
    bare->call_waits =
        bare->semihost && abi->is_semihosting && abi->is_semihosting(ir->pc, bytes, ir->length);
    return bare->call_waits ? GP_EFFECT_DONE
                            : bare->core.model->execute(gp_bare_core(bare, cpu), bytes, ir->length);
}

/* The instruction at pc, or the one in its delay slot and then that branch. */
static enum gp_effect carry_out(struct gp_bare *bare, const struct gp_trap *trap,
                                struct gp_cpu *cpu)
{
    struct gp_instruction ir;
    const uint8_t *bytes = lift(bare, cpu->pc, cpu->state, &ir);
    if (!bytes)
        return GP_EFFECT_NONE;
    cpu->pc += ir.delay_slot ? 2 * ir.length : ir.length;
    if (ir.delay_slot) {
        uint64_t after_slot = cpu->pc;
        if (!interpret(bare, &ir, cpu))
            return GP_EFFECT_NONE;
        if (ir.annuls_slot && cpu->pc == after_slot)
            return GP_EFFECT_DONE;
        if (!(bytes = lift(bare, ir.pc + ir.length, cpu->state, &ir)))
            return GP_EFFECT_NONE;
    }
    cpu->state = ir.next_state;
    if (!trap->access)
        return execute(bare, &ir, bytes, cpu);
    if (interpret(bare, &ir, cpu))
        return GP_EFFECT_DONE;
    if (!bare->bus_fault.kind)
        bare->core.fault = "a device cannot take this kind of instruction";
    return GP_EFFECT_NONE;
}

/* A system call has been counted, and pc is past it. */
static enum gp_effect finish_call(struct gp_bare *bare, const struct gp_trap *trap,
                                  struct gp_cpu *cpu)
{
    struct gp_instruction ir;
    const uint8_t *bytes =
        lift(bare, trap->instruction | (cpu->pc & bare->machine->arch->mode_mask), 0, &ir);
    return bytes ? execute(bare, &ir, bytes, cpu) : GP_EFFECT_NONE;
}

enum gp_effect gp_bare_step(struct gp_bare *bare, const struct gp_trap *trap)
{
    struct gp_engine *engine = bare->machine->engine;
    struct gp_cpu cpu = *gp_engine_cpu(engine, GP_CPU_ALL);
    if (trap->kind == GP_TRAP_SYSCALL)
        return finish_call(bare, trap, &cpu);

    uint64_t pc = cpu.pc, state = cpu.state, sp = cpu.reg[bare->machine->arch->sp];
    enum gp_effect effect = carry_out(bare, trap, &cpu);
    if (effect == GP_EFFECT_NONE)
        return effect;
    if (effect == GP_EFFECT_AGAIN) {
        cpu.pc = pc;
        cpu.state = state;
    } else {
        gp_engine_retire_trapped(engine);
    }
    *gp_engine_edit_cpu(engine, GP_CPU_ALL) = cpu;
    /* Thread mode has moved to another stack, which holds none of its callers. */
    if (bare->core.controller && !trap->access && !bare->depth &&
        cpu.reg[bare->machine->arch->sp] != sp)
        gp_bare_switch_task(bare, sp, true);
    return effect;
}
