/* The walker's view of a gp_machine. */
#include "base/bytes.h"
#include "emu/machine.h"
#include "loader/image.h"
#include "profiler/walk/walker.h"

#include <stdlib.h>

struct machine_walker {
    struct gp_observer observer;
    struct gp_walker *walker;
    gp_machine *machine;
};

static uint64_t read_register(void *context, unsigned reg)
{
    return gp_engine_register(((gp_machine *)context)->engine, reg);
}

static const struct gp_cpu *read_status(void *context)
{
    return gp_engine_cpu(((gp_machine *)context)->engine, GP_CPU_STATUS);
}

static bool find_bytes(void *context, uint64_t address, struct gp_span *span)
{
    const gp_machine *machine = context;
    span->start = gp_align_down(address, GP_PAGE_SIZE);
    span->end = span->start + GP_PAGE_SIZE;
    span->bytes = gp_memory_at(machine->memory, span->start, GP_PAGE_SIZE, GP_READ);
    return span->bytes != nullptr;
}

static bool find_code(void *context, uint64_t address, struct gp_code_mapping *mapping)
{
    const struct gp_region *region = gp_memory_region(((gp_machine *)context)->memory, address);
    if (!region || !(region->access & GP_EXECUTE))
        return false;
    *mapping = (struct gp_code_mapping){.start = region->range.start, .end = region->range.end};
    /* A runtime may keep code that it generated in its own file, as V8 does with its builtins. */
    struct gp_code_point point = gp_code_map_find(&((gp_machine *)context)->code, address);
    if (point.code && point.code->origin == GP_ORIGIN_GENERATED) {
        uint64_t start = address - point.offset;
        *mapping =
            (struct gp_code_mapping){start, start + point.code->size, .is_one_function = true};
        return true;
    }
    const struct gp_image *image = region->file ? gp_file_image(region->file, nullptr) : nullptr;
    if (image && gp_image_bias(image, region->offset, region->range.start, &mapping->bias))
        mapping->file = region->file;
    return true;
}

static void code_changed(void *context, const struct gp_region *region, bool)
{
    gp_walker_code_changed(((struct machine_walker *)context)->walker, region->range.start,
                           region->range.end);
}

static void code_named(void *context, const struct gp_code_change *change)
{
    const struct machine_walker *own = context;
    const struct gp_code *under =
        gp_code_map_find_mapping(&own->machine->code, change->address).code;
    if (change->verb >= GP_CHANGE_CREATE && under && under->file)
        gp_walker_code_changed(own->walker, change->address, change->address + 1);
}

static void reset(void *context)
{
    gp_walker_code_changed(((struct machine_walker *)context)->walker, 0, UINT64_MAX);
}

static void closing(void *context)
{
    gp_walker_release(((struct machine_walker *)context)->walker);
    free(context);
}

struct gp_walker *gp_machine_walker(gp_machine *machine)
{
    GP_EACH_OBSERVER (observer, machine)
        if (observer->closing == closing)
            return ((struct machine_walker *)observer->context)->walker;

    struct machine_walker *own = malloc(sizeof *own);
    if (!own)
        return nullptr;
    own->observer = (struct gp_observer){.context = own,
                                         .alarm_at = UINT64_MAX,
                                         .code_mapped = code_changed,
                                         .code_unmapped = code_changed,
                                         .code_changed = code_named,
                                         .reset = reset,
                                         .closing = closing};
    own->machine = machine;
    own->walker = gp_walker_create(
        &(struct gp_guest_view){machine, read_register, find_bytes, find_code, read_status});
    if (!own->walker) {
        free(own);
        return nullptr;
    }
    if (machine->options.engine != GP_ENGINE_UNICORN)
        gp_walker_use_cache(own->walker);
    gp_machine_observe(machine, &own->observer);
    return own->walker;
}

struct gp_walk_request gp_machine_walk_request(gp_machine *machine, uint64_t pc)
{
    return (struct gp_walk_request){
        .arch = machine->arch,
        .pc = pc,
        .sp = gp_engine_register(machine->engine, machine->arch->sp),
        .entry_pc = machine->thread ? machine->thread->entry_pc : 0,
        .entry_sp = machine->thread ? machine->thread->entry_sp : 0,
        .beginning = machine->thread ? machine->thread->beginning : (struct gp_beginning){},
    };
}
