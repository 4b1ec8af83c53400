/* An embedder's way to a guest's registers, memory and symbols. */
#include "base/bytes.h"
#include "base/error.h"
#include "emu/calls.h"
#include "loader/image.h"
#include "loader/symbols.h"

#include <inttypes.h>

enum { PC = GP_REGISTER_COUNT };

static bool pause_to_read(gp_machine *machine, bool *paused, gp_error *error)
{
    *paused = gp_machine_pause(machine);
    if (machine->engine)
        return true;
    gp_machine_resume(machine, *paused);
    return gp_fail(error, GP_ERROR_USAGE, "nothing is loaded");
}

bool gp_machine_pause_to_edit(gp_machine *machine, bool *paused, gp_error *error)
{
    if (!pause_to_read(machine, paused, error))
        return false;
    if (machine->thread && (!machine->running || machine->thread->in_host_function))
        return true;
    gp_machine_resume(machine, *paused);
    return gp_fail(error, GP_ERROR_USAGE,
                   "a guest can be changed only between runs or from a host function");
}

static bool find_register(const struct gp_arch *arch, const char *name, unsigned *reg,
                          gp_error *error)
{
    *reg = strcasecmp(name, "pc") == 0 ? PC : gp_register_by_name(arch, name);
    return *reg != GP_NO_REGISTER ||
           gp_fail(error, GP_ERROR_NOT_FOUND, "%s has no general register '%s'", arch->name, name);
}

bool gp_machine_read_register(gp_machine *machine, const char *name, uint64_t *value,
                              gp_error *error)
{
    bool paused;
    if (!pause_to_read(machine, &paused, error))
        return false;
    unsigned reg;
    bool found = find_register(machine->arch, name, &reg, error);
    if (found)
        *value =
            reg == PC ? gp_engine_pc(machine->engine) : gp_engine_register(machine->engine, reg);
    gp_machine_resume(machine, paused);
    return found;
}

bool gp_machine_write_register(gp_machine *machine, const char *name, uint64_t value,
                               gp_error *error)
{
    bool paused;
    if (!gp_machine_pause_to_edit(machine, &paused, error))
        return false;
    unsigned reg;
    bool found = find_register(machine->arch, name, &reg, error);
    if (found && reg == PC)
        gp_engine_edit_cpu(machine->engine, GP_CPU_GENERAL)->pc = value;
    else if (found)
        gp_engine_set_register(machine->engine, reg, value);
    gp_machine_resume(machine, paused);
    return found;
}

static bool fail_at(gp_error *error, const char *verb, uint64_t address, uint64_t size)
{
    return gp_fail(error, GP_ERROR_USAGE,
                   "cannot %s %" PRIu64 " bytes of the guest's at 0x%" PRIx64, verb, size, address);
}

bool gp_machine_read(gp_machine *machine, uint64_t address, void *bytes, size_t size,
                     gp_error *error)
{
    bool paused;
    if (!pause_to_read(machine, &paused, error))
        return false;
    bool done = gp_memory_read(machine->memory, address, bytes, size);
    gp_machine_resume(machine, paused);
    return done || fail_at(error, "read", address, size);
}

bool gp_machine_write(gp_machine *machine, uint64_t address, const void *bytes, size_t size,
                      gp_error *error)
{
    bool paused;
    if (!pause_to_read(machine, &paused, error))
        return false;
    bool done = gp_memory_write(machine->memory, address, bytes, size);
    gp_machine_resume(machine, paused);
    if (done || !gp_machine_pause_to_edit(machine, &paused, nullptr))
        return done || fail_at(error, "write", address, size);
    done = gp_memory_patch(machine->memory, address, bytes, size);
    gp_machine_resume(machine, paused);
    return done || fail_at(error, "write", address, size);
}

bool gp_machine_allocate(gp_machine *machine, size_t size, uint64_t *address, gp_error *error)
{
    enum { LOWEST = 1 << 16, HIGHEST = 0x70000000 }; /* within every target's user space */
    bool paused;
    if (!gp_machine_pause_to_edit(machine, &paused, error))
        return false;
    struct gp_mapping mapping = {.size = gp_align_up(size + !size, GP_PAGE_SIZE),
                                 .access = GP_READ | GP_WRITE,
                                 .descriptor = -1};
    bool done =
        size < HIGHEST &&
        gp_memory_find_free(machine->memory, mapping.size, LOWEST, HIGHEST, &mapping.address) &&
        gp_memory_map(machine->memory, &mapping) == 0;
    gp_machine_resume(machine, paused);
    *address = mapping.address;
    return done || gp_fail(error, GP_ERROR_MEMORY, "the guest has no room for %zu bytes", size);
}

const struct gp_symbol *gp_region_function(const struct gp_region *region, const char *name,
                                           uint64_t *bias)
{
    struct gp_symbols *symbols =
        gp_region_image(region, bias) ? gp_file_symbols(region->file, nullptr) : nullptr;
    return symbols ? gp_symbols_named(symbols, name, nullptr) : nullptr;
}

static bool find_in_region(const struct gp_region *region, const char *name, uint64_t *function)
{
    uint64_t bias;
    const struct gp_symbol *symbol = gp_region_function(region, name, &bias);
    if (!symbol)
        return false;
    *function = (symbol->start + bias) | symbol->mode;
    return true;
}

bool gp_machine_find_function(gp_machine *machine, const char *name, uint64_t *function,
                              gp_error *error)
{
    bool paused;
    if (!pause_to_read(machine, &paused, error))
        return false;
    const struct gp_region *region = gp_memory_region_from(machine->memory, 0);
    while (region && !find_in_region(region, name, function))
        region = gp_ranges_next(region);
    gp_machine_resume(machine, paused);
    return region || gp_fail(error, GP_ERROR_NOT_FOUND, "the guest has no function '%s'", name);
}
