#include "base/array.h"
#include "emu/unicorn/engine_internal.h"

static void rank(gp_engine_statistics *statistics, const gp_trip *trip)
{
    size_t place = GP_COUNT(statistics->worst);
    for (; place && statistics->worst[place - 1].count < trip->count; place--)
        if (place < GP_COUNT(statistics->worst))
            statistics->worst[place] = statistics->worst[place - 1];
    if (place < GP_COUNT(statistics->worst))
        statistics->worst[place] = *trip;
}

/* Until now its offset has held its code address. */
static void describe(struct gp_engine *engine, gp_trip *trip)
{
    const struct gp_memory *memory = engine->machine->memory;
    uint64_t pc = trip->offset, address = gp_code_location(engine->unicorn.arch, pc);
    uint64_t available = gp_memory_extent(memory, address, GP_LONGEST_INSTRUCTION, GP_EXECUTE);
    if (available)
        gp_disassemble(engine->blocks.decoder, pc, gp_memory_base(memory) + address, available,
                       trip->instruction);
    const struct gp_region *region = gp_memory_region(memory, address);
    bool in_file = region && region->file;
    trip->module = in_file ? basename(gp_file_path(region->file)) : "";
    trip->offset = in_file ? address - region->range.start + region->offset : address;
}

void gp_machine_statistics(gp_machine *machine, gp_engine_statistics *statistics)
{
    *statistics = (gp_engine_statistics){};
    if (!machine->engine)
        return;
    const struct gp_translation *translation = &machine->engine->translation;
    statistics->instructions = gp_machine_instructions(machine) - translation->first;
    statistics->translated = translation->instructions;
    statistics->trips = translation->trips;
    statistics->failure = translation->failure;
    GP_TABLE_EACH (const struct gp_trip_site, site, &translation->trip_sites)
        rank(statistics,
             &(gp_trip){.offset = site->pc, .count = site->count, .cause = site->cause});
    for (gp_trip *trip = statistics->worst;
         trip < statistics->worst + GP_COUNT(statistics->worst) && trip->count; trip++)
        describe(machine->engine, trip);
}
