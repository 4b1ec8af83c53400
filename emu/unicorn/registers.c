/* Keeps gp_engine.cpu and Unicorn's registers in step, moving as few as it can. */
#include "arch/lifter.h"
#include "emu/unicorn/engine_internal.h"

#include <string.h>

static void load(struct gp_engine *engine, unsigned parts)
{
    const struct gp_unicorn_port *port = engine->port;
    struct gp_unicorn *unicorn = &engine->unicorn;
    struct gp_cpu *cpu = &engine->cpu;
    if (parts & GP_CPU_GENERAL)
        for (unsigned reg = 0; reg < unicorn->arch->general_count; reg++)
            cpu->reg[reg] = gp_unicorn_get(unicorn, port->general_ids[reg]);
    if (parts & GP_CPU_FLOAT)
        for (int i = 0; i < port->bank_count; i++)
            uc_reg_read(unicorn->uc, port->first_bank_id + i, cpu->bank + i * port->bank_stride);
    port->load(unicorn, cpu, parts);
    engine->loaded |= parts;
}

const struct gp_cpu *gp_engine_cpu(struct gp_engine *engine, unsigned parts)
{
    if (parts & ~engine->loaded)
        load(engine, parts & ~engine->loaded);
    return &engine->cpu;
}

struct gp_cpu *gp_engine_edit_cpu(struct gp_engine *engine, unsigned parts)
{
    /* The mirror is taken before the first change, so a part that is loaded later is not in it. */
    if (engine->changed && parts & ~engine->mirrored)
        gp_registers_store(engine);
    gp_engine_cpu(engine, parts);
    if (!engine->changed) {
        engine->mirror = engine->cpu;
        engine->mirrored = engine->loaded;
    }
    engine->changed |= parts;
    return &engine->cpu;
}

static void store(struct gp_engine *engine, const struct gp_cpu *old, unsigned parts)
{
    const struct gp_unicorn_port *port = engine->port;
    struct gp_unicorn *unicorn = &engine->unicorn;
    struct gp_cpu *cpu = &engine->cpu;
    if (parts & GP_CPU_GENERAL)
        for (unsigned reg = 0; reg < unicorn->arch->general_count; reg++)
            gp_unicorn_update(unicorn, port->general_ids[reg], cpu, old, reg);
    size_t stride = port->bank_stride;
    if (parts & GP_CPU_FLOAT && (!old || memcmp(old->bank, cpu->bank, sizeof cpu->bank) != 0))
        for (int i = 0; i < port->bank_count; i++)
            if (!old || memcmp(old->bank + i * stride, cpu->bank + i * stride, stride) != 0)
                uc_reg_write(unicorn->uc, port->first_bank_id + i, cpu->bank + i * stride);
    port->store(unicorn, cpu, old, parts);
    engine->changed = 0;
}

void gp_registers_store(struct gp_engine *engine)
{
    if (engine->switched)
        uc_context_restore(engine->unicorn.uc, engine->pristine);
    if (engine->changed)
        store(engine, engine->switched ? nullptr : &engine->mirror, engine->changed);
    engine->switched = false;
}

uint64_t gp_engine_register(struct gp_engine *engine, unsigned reg)
{
    if (engine->loaded & GP_CPU_GENERAL)
        return engine->cpu.reg[reg];
    if (engine->unicorn.arch->word_size == sizeof(uint64_t))
        return gp_unicorn_get(&engine->unicorn, engine->port->general_ids[reg]);
    uint32_t value; /* a load wider than Unicorn's store would stall */
    uc_reg_read(engine->unicorn.uc, engine->port->general_ids[reg], &value);
    return value;
}

void gp_engine_set_register(struct gp_engine *engine, unsigned reg, uint64_t value)
{
    value &= UINT64_MAX >> (64 - 8 * engine->unicorn.arch->word_size);
    if (engine->loaded & GP_CPU_GENERAL)
        gp_engine_edit_cpu(engine, GP_CPU_GENERAL)->reg[reg] = value;
    else
        gp_unicorn_set(&engine->unicorn, engine->port->general_ids[reg], value);
}

uint64_t gp_engine_pc(struct gp_engine *engine)
{
    return engine->cpu.pc;
}

void gp_engine_switch(struct gp_engine *engine, const struct gp_cpu *cpu)
{
    if (cpu != &engine->cpu)
        engine->cpu = *cpu;
    for (uint64_t left = engine->unicorn.arch->lifter->monitor; left; left &= left - 1)
        engine->cpu.reg[__builtin_ctzll(left)] = 0;
    engine->switched = true;
    engine->loaded = engine->changed = engine->mirrored = GP_CPU_ALL;
}

void gp_registers_scrub(struct gp_engine *engine)
{
    gp_engine_switch(engine, gp_engine_cpu(engine, GP_CPU_ALL));
}
