/* Turns the many ways in which Unicorn stops at a trap into one. */
#include "emu/unicorn/engine_internal.h"

static uint64_t unicorn_pc(struct gp_engine *engine)
{
    return gp_unicorn_get(&engine->unicorn, engine->port->pc_id);
}

void gp_traps_finish_block(struct gp_engine *engine)
{
    unsigned mode =
        engine->port->block_start ? engine->port->block_start(&engine->unicorn).mode : 0;
    if (engine->current) {
        gp_hooks_step_to(engine, engine->current->block.count);
        gp_hooks_cut_short(engine, engine->current->block.count);
    }
    engine->cpu.pc = unicorn_pc(engine) | mode;
}

static void finish_at_end(struct gp_engine *engine)
{
    const struct gp_block *block = &engine->current->block;
    uint64_t start = gp_block_address(engine->current);
    engine->trap.instruction = start + gp_block_offset(block, block->count - 1);
    engine->cpu.pc = block->pc + block->size;
    gp_hooks_cut_short(engine, block->count);
}

static void restore_bound_state(struct gp_engine *engine, unsigned index)
{
    const struct gp_known_block *known = engine->current;
    unsigned binder = index;
    while (binder && known->bound[binder])
        binder--;
    if (known->bound[binder])
        gp_engine_edit_cpu(engine, GP_CPU_STATUS)->state =
            engine->port->bound_state(&known->first_state, index);
    else if (binder < index)
        gp_engine_edit_cpu(engine, GP_CPU_STATUS)->state = engine->port->bound_state(
            known->block.bytes + gp_block_offset(&known->block, binder), index - binder - 1);
}

/* The instruction with this index in the current block did not run. */
static void fail_at(struct gp_engine *engine, unsigned index)
{
    const struct gp_arch *arch = engine->unicorn.arch;
    const struct gp_block *block = &engine->current->block;
    uint64_t pc = block->pc + gp_block_offset(block, index);
    engine->trap.instruction = gp_code_location(arch, pc);

    if (engine->port->bound_state)
        restore_bound_state(engine, index);

    const uint8_t *before = gp_memory_at(engine->machine->memory, pc - 4, 4, GP_EXECUTE);
    bool in_slot = index ? engine->current->bound[index] : engine->slot_follows;
    in_slot = in_slot && before && arch->has_delay_slot && arch->has_delay_slot(arch, before);
    gp_hooks_cut_short(engine, index - (in_slot && index));
    if (in_slot && !index && (engine->current = engine->before_slot))
        gp_hooks_cut_short(engine, engine->current->block.count - 1);
    engine->cpu.pc = in_slot ? pc - 4 : pc;
    engine->trapped_size = block->lengths[index] + (in_slot ? 4 : 0);
}

/* An address outside the block is one that the last instruction has already moved on to. */
static unsigned index_at(const struct gp_engine *engine, uint64_t address)
{
    const struct gp_block *block = &engine->current->block;
    unsigned index = gp_block_index(block, address - gp_block_address(engine->current));
    return index - (index == block->count);
}

static unsigned find_exception(struct gp_engine *engine)
{
    const struct gp_known_block *known = engine->current;
    if (!engine->port->find_trap)
        return index_at(engine, unicorn_pc(engine));
    uint64_t start = gp_block_address(known);
    if (gp_watches_cover(&engine->watched, start, start + known->block.size))
        return engine->step_index - (engine->step_index > 0);
    /* The hook will know for certain if this block traps again. */
    gp_watches_add(&engine->always_watched, start, start + known->block.size);
    struct gp_trap_site site = {known->block.bytes, known->block.count,
                                gp_engine_cpu(engine, GP_CPU_GENERAL)};
    return engine->port->find_trap(engine->unicorn.arch, engine->trap.kind, &site);
}

/* Carries out the refused instruction, if it is one that Unicorn would get wrong. False if it
 * traps.
 */
static bool settle_refusal(struct gp_engine *engine)
{
    const struct gp_known_block *known = engine->current;
    unsigned index = known->refused, offset = gp_block_offset(&known->block, index);
    engine->trap = (struct gp_trap){.kind = GP_TRAP_ILLEGAL};
    if (gp_block_address(known) + offset != gp_memory_fence(engine->machine->memory))
        gp_hooks_step_to(engine, index + 1);
    if (!known->stood_in || !gp_flaws_stand_in(engine, offset, known->block.lengths[index])) {
        fail_at(engine, index);
        return false;
    }
    gp_hooks_cut_short(engine, index + 1);
    return true;
}

/* Unicorn gave up part of the way through the instruction with this index. */
static void fail_within(struct gp_engine *engine, unsigned index)
{
    const struct gp_block *block = &engine->current->block;
    uint64_t address = gp_block_address(engine->current) + gp_block_offset(block, index);
    bool was_hooked = gp_watches_touch(&engine->watched, address, address + 1);
    if (engine->port->after_fault &&
        ((was_hooked && !GP_UNICORN_IS_BEFORE_2_1_2) || engine->halt == GP_HALT_MEMORY))
        engine->port->after_fault(&engine->unicorn, block->bytes, block->lengths, index,
                                  was_hooked);
    fail_at(engine, index);
}

static bool touches_device(const struct gp_engine *engine)
{
    const struct gp_system *system = engine->machine->system;
    return system && system->has_device && engine->trap.access != GP_EXECUTE &&
           system->has_device(system, engine->trap.address);
}

bool gp_traps_settle(struct gp_engine *engine, uc_err result)
{
    struct gp_trap *trap = &engine->trap;
    struct gp_known_block *known = engine->current;
    engine->trapped_size = 0;
    if (engine->halt == GP_HALT_NONE) /* Unicorn stopped by itself */
        *trap = (struct gp_trap){.kind = result == UC_ERR_OK ? GP_TRAP_WAIT : GP_TRAP_ILLEGAL};

    if (engine->halt == GP_HALT_EXCEPTION && trap->kind == GP_TRAP_UNMAPPED) {
        *trap = (struct gp_trap){trap->kind, .address = unicorn_pc(engine), .access = GP_EXECUTE};
        engine->halt = GP_HALT_MEMORY;
    }

    if (engine->halt == GP_HALT_MEMORY && trap->access == GP_EXECUTE) {
        gp_traps_finish_block(engine);
        trap->instruction = gp_code_location(engine->unicorn.arch, engine->cpu.pc);
    } else if (!known || !known->block.count) {
        trap->instruction = gp_code_location(engine->unicorn.arch, engine->cpu.pc);
    } else if (trap->kind == GP_TRAP_SYSCALL && engine->halt == GP_HALT_EXCEPTION) {
        bool in_slot = known->bound[known->block.count - 1] && engine->unicorn.arch->has_delay_slot;
        finish_at_end(engine);
        if (!in_slot)
            return true;
    } else if (engine->halt == GP_HALT_REFUSED) {
        if (settle_refusal(engine))
            return false;
    } else if (engine->halt == GP_HALT_MEMORY) {
        fail_within(engine, index_at(engine, gp_view_fault_site(engine)));
    } else if (trap->kind == GP_TRAP_WAIT) {
        finish_at_end(engine);
    } else if (result == UC_ERR_INSN_INVALID &&
               unicorn_pc(engine) == gp_block_address(known) + known->block.size) {
        finish_at_end(engine); /* ARM's yield hint stops Unicorn as an invalid instruction does */
        return false;
    } else {
        fail_within(engine, find_exception(engine));
    }
    gp_registers_scrub(engine);
    engine->touched_device = engine->halt == GP_HALT_MEMORY && touches_device(engine);
    if (engine->halt == GP_HALT_MEMORY && !engine->touched_device)
        gp_view_locate_fault(engine);
    return trap->kind != GP_TRAP_NONE || engine->machine->failure.code;
}
