/* A guest that the embedder puts together: bytes in memory, a stack and one thread. */
#include "base/error.h"
#include "emu/bare/bare.h"

#include <inttypes.h>

bool gp_machine_load_bytes(gp_machine *machine, uint64_t address, const void *bytes, size_t size,
                           unsigned access, gp_error *error)
{
    bool paused;
    if (access & ~(unsigned)(GP_READ | GP_WRITE | GP_EXECUTE))
        return gp_fail(error, GP_ERROR_USAGE, "access is made of PROT_READ, _WRITE and _EXEC");
    if (!gp_machine_pause_to_edit(machine, &paused, error))
        return false;
    bool loaded =
        gp_map_gaps(machine->memory, address, size, &(struct gp_mapping){.access = access},
                    error) &&
        (!bytes || gp_memory_patch(machine->memory, address, bytes, size) ||
         gp_fail(error, GP_ERROR_USAGE, "cannot write the guest's memory at 0x%" PRIx64, address));
    gp_machine_resume(machine, paused);
    return loaded;
}

bool gp_machine_start_plain(gp_machine *machine, const char *target, uint64_t entry,
                            gp_error *error)
{
    const struct gp_arch *arch = gp_arch_by_name(target);
    if (!arch)
        return gp_fail(error, GP_ERROR_NOT_FOUND, "there is no target '%s'", target);
    bool paused = gp_machine_pause(machine);
    struct gp_bare *bare = gp_bare_create(machine, arch->bare_abi->models, error);
    if (bare)
        bare->is_plain = true;
    bool started = bare && gp_bare_call(bare, entry, error) &&
                   (gp_bare_start_task(bare, false) || gp_out_of_memory(error));
    gp_machine_resume(machine, paused);
    return started;
}
