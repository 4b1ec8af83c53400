/* The little there is of devices: the CPU's own, ranges that read as a constant, and a console. */
#include "base/bytes.h"
#include "emu/bare/semihost.h"

#include <sys/param.h>

enum { PATTERN_SIZE = 4 };
static const char device_label[] = "[device]";

static const struct gp_controller *controller_at(const struct gp_bare *bare, uint64_t address)
{
    const struct gp_controller *controller = bare->core.model->controller;
    return controller && address - controller->start < controller->size ? controller : nullptr;
}

bool gp_bare_is_device(const struct gp_bare *bare, uint64_t address)
{
    uint64_t page = gp_align_down(address, GP_PAGE_SIZE);
    const struct gp_region *region = gp_memory_region(bare->machine->memory, address);
    if (region)
        return region->label == device_label;
    GP_ARRAY_EACH (area, &bare->constants)
        if (page < area->address + area->size && area->address < page + GP_PAGE_SIZE)
            return true;
    return controller_at(bare, address) ||
           (bare->has_console && bare->console - page < GP_PAGE_SIZE);
}

bool gp_bare_fill_device(struct gp_bare *bare, uint64_t address)
{
    struct gp_memory *memory = bare->machine->memory;
    uint64_t page = gp_align_down(address, GP_PAGE_SIZE);
    if (controller_at(bare, address))
        return false;
    uint8_t bytes[GP_PAGE_SIZE] = {};
    GP_ARRAY_EACH (area, &bare->constants) {
        uint8_t pattern[PATTERN_SIZE];
        unsigned size = MIN(area->size, PATTERN_SIZE);
        gp_put_integer(pattern, size, bare->machine->arch->big_endian, area->value);
        uint64_t end = MIN(area->address + area->size, page + GP_PAGE_SIZE);
        for (uint64_t at = MAX(area->address, page); at < end; at++)
            bytes[at - page] = pattern[(at - area->address) % size];
    }
    struct gp_mapping model = {.access = GP_READ, .label = device_label};
    return gp_map_gaps(memory, page, GP_PAGE_SIZE, &model, nullptr) &&
           gp_memory_patch(memory, page, bytes, sizeof bytes);
}

static void *reach(struct gp_bare *bare, uint64_t address, unsigned size, enum gp_access access)
{
    void *bytes = gp_bare_bytes(bare, address, size, access);
    if (!bytes)
        bare->bus_fault = gp_memory_refusal(bare->machine->memory, address, size, access);
    return bytes;
}

static bool read_bus(void *context, uint64_t address, unsigned size, uint64_t *value)
{
    struct gp_bare *bare = context;
    const struct gp_controller *controller = controller_at(bare, address);
    if (controller) {
        *value = controller->read(&bare->core, address, size);
        return true;
    }
    return reach(bare, address, size, GP_READ) &&
           gp_memory_get(bare->machine->memory, address, size, value);
}

static void print(void *context, uint8_t character)
{
    gp_semihost_print(context, &character, 1);
}

static bool write_bus(void *context, uint64_t address, unsigned size, uint64_t value)
{
    struct gp_bare *bare = context;
    const struct gp_controller *controller = controller_at(bare, address);
    if (controller)
        controller->write(&bare->core, address, size, value);
    else if (bare->has_console && address == bare->console)
        print(bare, value);
    else if (!gp_bare_is_device(bare, address))
        return reach(bare, address, size, GP_WRITE) &&
               gp_memory_put(bare->machine->memory, address, size, value);
    return true;
}

struct gp_bus gp_bare_bus(struct gp_bare *bare)
{
    return (struct gp_bus){bare, read_bus, write_bus, print};
}
