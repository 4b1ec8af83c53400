#include "emu/code_events.h"

#include "base/error.h"

bool gp_change_code(gp_machine *machine, const struct gp_code_change *change)
{
    if (!gp_code_map_apply(&machine->code, change))
        return gp_out_of_memory(&machine->failure);
    GP_NOTIFY(machine, code_changed, change);
    return true;
}

static bool add_code(gp_machine *machine, enum gp_code_verb verb, const struct gp_code *model,
                     uint64_t offset)
{
    struct gp_code_change change = {verb, model->start, model->size, offset, gp_code_create(model)};
    bool added =
        change.code ? gp_change_code(machine, &change) : gp_out_of_memory(&machine->failure);
    gp_code_release(change.code);
    return added;
}

bool gp_create_code(gp_machine *machine, struct gp_code model)
{
    model.arch = machine->arch;
    model.mode = model.start & model.arch->mode_mask;
    model.start -= model.mode;
    if (model.origin == GP_ORIGIN_GENERATED && model.size <= GP_LONGEST_KEPT_CODE && !model.bytes &&
        machine->memory)
        model.bytes = gp_memory_at(machine->memory, model.start, model.size, GP_READ);
    return add_code(machine, GP_CHANGE_CREATE, &model, 0);
}

static void change_region(gp_machine *machine, enum gp_code_verb verb,
                          const struct gp_region *region)
{
    struct gp_code_change change = {.verb = verb,
                                    .address = region->range.start,
                                    .size = region->range.end - region->range.start};
    gp_change_code(machine, &change);
}

bool gp_map_code(gp_machine *machine, const struct gp_region *region)
{
    struct gp_code model = {.origin = GP_ORIGIN_MAPPING,
                            .arch = machine->arch,
                            .start = region->range.start,
                            .size = region->range.end - region->range.start,
                            .file = region->file,
                            .name = region->label};
    return add_code(machine, GP_CHANGE_MAP, &model, region->file ? region->offset : 0);
}

static void code_mapped(void *context, const struct gp_region *region, bool access_only)
{
    if (!access_only)
        change_region(context, GP_CHANGE_FORGET, region);
    gp_map_code(context, region);
}

static void code_unmapped(void *context, const struct gp_region *region, bool access_only)
{
    change_region(context, GP_CHANGE_UNMAP, region);
    if (!access_only)
        change_region(context, GP_CHANGE_FORGET, region);
}

static void reset(void *context)
{
    code_unmapped(context, &(struct gp_region){.range.end = UINT64_MAX}, false);
}

static void closing(void *context)
{
    gp_machine *machine = context;
    gp_code_map_clear(&machine->code);
}

void gp_code_events_attach(gp_machine *machine)
{
    machine->code_keeper = (struct gp_observer){.context = machine,
                                                .alarm_at = UINT64_MAX,
                                                .code_mapped = code_mapped,
                                                .code_unmapped = code_unmapped,
                                                .reset = reset,
                                                .closing = closing};
    gp_machine_observe(machine, &machine->code_keeper);
}

bool gp_apply_code_event(gp_machine *machine, const gp_code_event *event)
{
    uint64_t address = gp_code_location(machine->arch, event->address);
    uint64_t target = gp_code_location(machine->arch, event->target);
    struct gp_code_change change = {GP_CHANGE_DELETE, address, event->size, target, nullptr};
    switch (event->type) {
    case GP_CODE_CREATED:
        return gp_create_code(machine, (struct gp_code){.origin = GP_ORIGIN_GENERATED,
                                                        .start = event->address,
                                                        .size = event->size,
                                                        .name = event->name,
                                                        .kind = event->kind,
                                                        .source = event->source,
                                                        .line = event->line});
    case GP_CODE_MOVED:
        change = (struct gp_code_change){GP_CHANGE_MOVE, .address = target, .other = address};
        break;
    case GP_CODE_ALIAS:
        change.verb = GP_CHANGE_ALIAS;
        break;
    case GP_CODE_DELETED:
        break;
    }
    return gp_change_code(machine, &change);
}

bool gp_machine_code_event(gp_machine *machine, const gp_code_event *event, gp_error *error)
{
    if (event->type > GP_CODE_ALIAS)
        return gp_fail(error, GP_ERROR_USAGE, "%u is no type of code event", event->type);
    bool paused = gp_machine_pause(machine);
    bool applied = machine->arch ? gp_apply_code_event(machine, event) || gp_out_of_memory(error)
                                 : gp_fail(error, GP_ERROR_USAGE, "nothing is loaded");
    gp_machine_resume(machine, paused);
    return applied;
}
