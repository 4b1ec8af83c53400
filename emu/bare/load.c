/* Builds the board that a program without an operating system expects, and starts its CPU. */
#include "arch/call_abi.h"
#include "base/bytes.h"
#include "base/error.h"
#include "emu/bare/semihost.h"
#include "emu/bare/sources.h"
#include "emu/code_events.h"

#include <inttypes.h>
#include <sys/param.h>

static bool is_code(const struct gp_bare *bare, uint64_t pc)
{
    return gp_memory_at(bare->machine->memory, gp_code_location(bare->machine->arch, pc), 1,
                        GP_EXECUTE);
}

static bool place_files(struct gp_bare *bare, const struct gp_bare_sources *sources,
                        gp_error *error)
{
    if (!sources->names)
        return gp_bare_place_segments(bare, sources->image, error);
    if (!gp_bare_place_segments(bare, sources->names, error))
        return false;
    const struct gp_layout *layout = gp_image_layout(gp_file_image(sources->image, nullptr));
    bool overlaps = false;
    for (size_t i = 0; i < layout->segment_count; i++)
        overlaps |= !gp_memory_is_free(bare->machine->memory, layout->segments[i].address,
                                       layout->segments[i].memory_size);
    if (!overlaps)
        return gp_fail(error, GP_ERROR_USAGE, "%s was linked for other addresses than %s is at",
                       gp_file_path(sources->names), gp_file_path(sources->image));
    uint64_t data_end = bare->data_end;
    bool placed = gp_bare_place_segments(bare, sources->image, error);
    bare->data_end = data_end ? data_end : bare->data_end;
    return placed;
}

static bool add_options(struct gp_bare *bare, const gp_firmware *firmware, gp_error *error)
{
    for (const gp_area *area = firmware->memory; area && area->size; area++) {
        if (!gp_bare_add_memory(bare, area->address, area->size, error))
            return false;
        if (bare->data_end - area->address < area->size)
            bare->memory_end = area->address + area->size;
    }
    bare->has_console = firmware->has_console;
    bare->console = firmware->console;
    for (const gp_area *area = firmware->constants; area && area->size; area++) {
        if (area->address + area->size < area->address)
            return gp_fail(error, GP_ERROR_USAGE, "a constant range ends past the last address");
        if (!gp_array_push(&bare->constants, *area))
            return gp_out_of_memory(error);
    }
    return true;
}

/* Memory wins over a device, which would then do nothing. */
static bool check_devices(const struct gp_bare *bare, gp_error *error)
{
    const struct gp_memory *memory = bare->machine->memory;
    uint64_t hidden = bare->has_console ? bare->console : UINT64_MAX;
    GP_ARRAY_EACH (area, &bare->constants)
        if (gp_memory_at(memory, area->address, area->size, GP_READ))
            hidden = area->address;
    return !gp_memory_region(memory, hidden) ||
           gp_fail(error, GP_ERROR_USAGE,
                   "no device can be at 0x%" PRIx64 ", since its page of 4 KiB has memory", hidden);
}

/* Linker scripts put the stack at the top of the memory that the data is at the bottom of. */
static bool reach_stack(struct gp_bare *bare, uint64_t top, gp_error *error)
{
    enum { LARGEST_BANK = 16 << 20 };
    uint64_t bottom = top;
    if (!top || top > gp_memory_size(bare->machine->memory))
        return true;
    GP_ARRAY_EACH (area, &bare->writable)
        if (top - area->address <= LARGEST_BANK)
            bottom = MIN(bottom, area->address);
    if (bottom == top)
        bottom = gp_align_down(top - 1, LARGEST_BANK);
    return gp_bare_add_memory(bare, bottom, top - bottom, error);
}

/* ---- The vector table ----------------------------------------------------------------------- */

enum { FIRST_SP, RESET, CHECKED_VECTORS = 4 };

static bool read_table(const struct gp_bare *bare, uint64_t table, uint64_t *vectors)
{
    const struct gp_arch *arch = bare->machine->arch;
    for (unsigned i = 0; i < CHECKED_VECTORS; i++)
        if (!gp_memory_get(bare->machine->memory, table + i * arch->word_size, arch->word_size,
                           &vectors[i]))
            return false;
    return vectors[FIRST_SP] && vectors[FIRST_SP] % arch->word_size == 0 &&
           vectors[RESET] & bare->core.model->mode && is_code(bare, vectors[RESET]);
}

/* It comes first, or else follows a header or a boot stage and leads to the entry point. */
static bool find_table(const struct gp_bare *bare, const struct gp_bare_sources *sources,
                       uint64_t *table, uint64_t *vectors)
{
    enum { FARTHEST = 1 << 16 };
    uint64_t first = sources->facts.first_address;
    uint64_t step = bare->core.model->controller->table_alignment;
    if (read_table(bare, *table = first, vectors))
        return true;
    uint64_t entry = gp_align_down(sources->entry, step);
    for (*table = entry - MIN(entry, FARTHEST); *table < entry + FARTHEST; *table += step)
        if (read_table(bare, *table, vectors) && vectors[RESET] == sources->entry)
            return true;
    const struct gp_layout *layout = gp_image_layout(gp_file_image(sources->image, nullptr));
    for (size_t i = 0; i < layout->segment_count; i++)
        if (read_table(bare, *table = layout->segments[i].address, vectors) &&
            vectors[RESET] == sources->entry)
            return true;
    return false;
}

static bool start_from_table(struct gp_bare *bare, uint64_t sp, uint64_t entry, gp_error *error)
{
    const struct gp_arch *arch = bare->machine->arch;
    struct gp_cpu *cpu = gp_engine_edit_cpu(bare->machine->engine, GP_CPU_GENERAL);
    cpu->pc = entry;
    cpu->reg[arch->sp] = sp;
    cpu->reg[arch->lr] = gp_host_return_address(bare->machine);
    if (!reach_stack(bare, sp, error))
        return false;
    /* The heap lies between the data and the stack. */
    bool is_one_bank = sp > bare->data_end && gp_memory_at(bare->machine->memory, bare->data_end,
                                                           sp - bare->data_end, GP_READ);
    if (!bare->memory_end && (is_one_bank || !bare->data_end))
        bare->memory_end = sp;
    return true;
}

/* ---- Starting ------------------------------------------------------------------------------- */

static bool start_by_call(struct gp_bare *bare, const struct gp_bare_sources *sources,
                          gp_error *error)
{
    if (!is_code(bare, sources->entry))
        return gp_fail(error, GP_ERROR_USAGE, "there is no code at the entry point, 0x%" PRIx64,
                       sources->entry);
    if (sources->is_raw) {
        /* Unicorn reads on past the end, and .bss may lie there. */
        struct gp_memory *memory = bare->machine->memory;
        uint64_t room = MIN(GP_PAGE_SIZE, gp_memory_size(memory) - sources->end);
        gp_memory_set_fence(memory, sources->end);
        if (room && !gp_bare_add_memory(bare, sources->end, room, error))
            return false;
    }
    return gp_bare_call(bare, sources->entry, error);
}

static bool name_returns(struct gp_bare *bare, gp_error *error)
{
    uint64_t start = bare->core.model->controller->returns;
    struct gp_code code = {.origin = GP_ORIGIN_HOST,
                           .start = start,
                           .size = gp_low_bits(bare->machine->arch->address_bits) - start,
                           .name = "[exception]"};
    return gp_create_code(bare->machine, code) || gp_out_of_memory(error);
}

static bool set_registers(struct gp_bare *bare, const gp_register_value *given, gp_error *error)
{
    gp_machine *machine = bare->machine;
    const struct gp_arch *arch = machine->arch;
    for (; given && given->name; given++) {
        unsigned reg = gp_register_by_name(arch, given->name);
        if (reg == GP_NO_REGISTER)
            return gp_fail(error, GP_ERROR_USAGE, "%s has no general register '%s'", arch->name,
                           given->name);
        gp_engine_set_register(machine->engine, reg, given->value);
        if (reg == arch->sp && gp_call_push_size(arch))
            gp_memory_put(machine->memory, given->value, arch->word_size,
                          gp_host_return_address(machine));
    }
    return true;
}

static bool start(struct gp_bare *bare, const struct gp_bare_sources *sources,
                  const gp_firmware *firmware, gp_error *error)
{
    const struct gp_controller *controller = bare->core.model->controller;
    uint64_t table = 0, vectors[CHECKED_VECTORS];
    bool has_table = controller && find_table(bare, sources, &table, vectors);
    if (controller)
        controller->reset(&bare->core, has_table ? table : 0);
    if (has_table && sources->is_raw && !sources->names)
        bare->data_end = 0; /* the image is flash, and does not tell what it puts in RAM */
    bool has_start_up = has_table || sources->has_entry || firmware->has_entry;
    bare->system.lacks_start_up = !has_start_up;
    return (has_table
                ? start_from_table(bare, vectors[FIRST_SP],
                                   firmware->has_entry ? sources->entry : vectors[RESET], error)
                : start_by_call(bare, sources, error)) &&
           reach_stack(bare, sources->facts.stack_top, error) && check_devices(bare, error) &&
           set_registers(bare, firmware->registers, error) &&
           (!controller || name_returns(bare, error)) &&
           (gp_bare_start_task(bare, has_table && !firmware->has_entry) || gp_out_of_memory(error));
}

static bool load(gp_machine *machine, const gp_program *program, const gp_firmware *firmware,
                 const struct gp_bare_sources *sources, gp_error *error)
{
    struct gp_bare *bare = gp_bare_create(machine, sources->model, error);
    return bare && ((bare->semihost = gp_semihost_create(program)) || gp_out_of_memory(error)) &&
           place_files(bare, sources, error) && add_options(bare, firmware, error) &&
           start(bare, sources, firmware, error);
}

bool gp_machine_load_firmware(gp_machine *machine, const gp_program *program,
                              const gp_firmware *firmware, gp_error *error)
{
    struct gp_bare_sources sources;
    bool paused = gp_machine_pause(machine);
    bool loaded = gp_bare_sources_open(&sources, program->path, firmware, error) &&
                  load(machine, program, firmware, &sources, error);
    gp_bare_sources_close(&sources);
    gp_machine_resume(machine, paused);
    return loaded;
}
