/* Instructions that Unicorn gets wrong. We run them from their IR, which is what translated code
 * does too, or put Unicorn's state right around them. */
#include "emu/aot/code.h"
#include "emu/interpreter.h"
#include "emu/unicorn/engine_internal.h"

static void lift(struct gp_engine *engine, const struct gp_block *block, unsigned offset,
                 unsigned length, struct gp_instruction *ir)
{
    gp_lift(engine->blocks.lifting_decoder, block->pc + offset, 0, block->bytes + offset, length,
            ir);
}

/* The flags that code from here on may read before it sets them. */
static uint64_t live_flags(struct gp_engine *engine, uint64_t pc)
{
    const struct gp_memory *memory = engine->machine->memory;
    const struct gp_region *region = gp_memory_region(memory, pc);
    struct gp_range range = region ? region->range : (struct gp_range){};
    struct gp_aot_code code = {
        .arch = engine->unicorn.arch,
        .base = range.start,
        .size = gp_memory_extent(memory, range.start, range.end - range.start, GP_READ),
        .bytes = gp_memory_base(memory) + range.start};
    uint64_t live = gp_aot_code_open(&code) ? gp_aot_live_here(&code, pc, 0) : UINT64_MAX;
    gp_aot_code_close(&code);
    return live;
}

bool gp_flaws_stand_in_for(struct gp_engine *engine, struct gp_unicorn_flaw flaw,
                           const struct gp_block *block, unsigned offset, unsigned length)
{
    if (flaw.port_stands_in)
        return true;
    if (!flaw.is_wrong &&
        !(flaw.spoilt_flags && flaw.spoilt_flags & live_flags(engine, block->pc + offset + length)))
        return false;
    struct gp_instruction ir;
    lift(engine, block, offset, length, &ir);
    return !ir.opaque;
}

static bool fault(struct gp_engine *engine, uint64_t address, unsigned size, enum gp_access access)
{
    engine->trap = gp_memory_refusal(engine->machine->memory, address, size, access);
    return false;
}

static bool read_memory(void *context, uint64_t address, unsigned size, uint64_t *value)
{
    struct gp_engine *engine = context;
    return gp_memory_get(engine->machine->memory, address, size, value) ||
           fault(engine, address, size, GP_READ);
}

static bool write_memory(void *context, uint64_t address, unsigned size, uint64_t value)
{
    struct gp_engine *engine = context;
    return gp_memory_put(engine->machine->memory, address, size, value) ||
           fault(engine, address, size, GP_WRITE);
}

bool gp_flaws_stand_in(struct gp_engine *engine, unsigned offset, unsigned length)
{
    const struct gp_block *block = &engine->current->block;
    const uint8_t *bytes = block->bytes + offset;
    uint64_t next = block->pc + offset + length;
    if (engine->port->flaw(engine->unicorn.arch, bytes, length).port_stands_in) {
        engine->port->stand_in(gp_engine_edit_cpu(engine, GP_CPU_FLOAT), bytes, length);
        engine->cpu.pc = next;
        return true;
    }
    struct gp_instruction ir;
    lift(engine, block, offset, length, &ir);
    struct gp_cpu cpu = *gp_engine_cpu(engine, GP_CPU_ALL);
    cpu.pc = next;
    engine->trap = (struct gp_trap){.kind = GP_TRAP_MISALIGNED}; /* all that these defer for */
    struct gp_bus bus = {.context = engine, .read = read_memory, .write = write_memory};
    if (!gp_interpret(&ir, &bus, &cpu))
        return false;
    *gp_engine_edit_cpu(engine, GP_CPU_ALL) = cpu;
    return true;
}

void gp_flaws_sync(struct gp_engine *engine, unsigned syncs)
{
    if (syncs & GP_SYNC_BEFORE || engine->unicorn.owes_sync)
        engine->port->sync(&engine->unicorn);
    engine->unicorn.owes_sync = syncs & GP_SYNC_AFTER;
    if (engine->unicorn.owes_sync)
        engine->machine->attention_at = 0; /* the block may end here */
}
