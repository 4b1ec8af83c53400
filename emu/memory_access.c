/* Checked access to the contents of guest memory. */
#include "base/bytes.h"
#include "emu/host_fault.h"
#include "emu/memory_internal.h"

#include <errno.h>
#include <sys/param.h>

static bool allows(const struct gp_memory *memory, uint64_t address, unsigned access)
{
    if (address >= memory->size)
        return false;
    unsigned page = memory->pages[address / GP_PAGE_SIZE];
    return page && (page & access) == access &&
           (!(page & GP_PAGE_MAY_BE_PAST_END) || gp_host_can_read(memory->base + address));
}

unsigned gp_memory_page_access(const struct gp_memory *memory, uint64_t address)
{
    return allows(memory, address, GP_READ)
               ? memory->pages[address / GP_PAGE_SIZE] & ~GP_PAGE_MAY_BE_PAST_END
               : 0;
}

uint64_t gp_memory_extent(const struct gp_memory *memory, uint64_t address, uint64_t size,
                          unsigned access)
{
    uint64_t reached = address;
    while (reached - address < size && allows(memory, reached, access))
        reached = gp_align_down(reached, GP_PAGE_SIZE) + GP_PAGE_SIZE;
    return MIN(reached - address, size);
}

void *gp_memory_at(const struct gp_memory *memory, uint64_t address, uint64_t size, unsigned access)
{
    if (gp_memory_extent(memory, address, size, access) < size)
        return nullptr;
    return memory->base + (size ? address : 0);
}

enum gp_trap_kind gp_memory_check(const struct gp_memory *memory, uint64_t address, unsigned access)
{
    if (allows(memory, address, access))
        return GP_TRAP_NONE;
    const struct gp_region *region = gp_memory_region(memory, address);
    if (!region)
        return GP_TRAP_UNMAPPED;
    return region->access && ((region->access | GP_READ) & access) == access
               ? GP_TRAP_PAST_END_OF_FILE
               : GP_TRAP_PROTECTED;
}

struct gp_trap gp_memory_refusal(const struct gp_memory *memory, uint64_t address, uint64_t size,
                                 enum gp_access access)
{
    address += gp_memory_extent(memory, address, size, access);
    return (struct gp_trap){
        .kind = gp_memory_check(memory, address, access), .address = address, .access = access};
}

bool gp_memory_read(const struct gp_memory *memory, uint64_t address, void *bytes, uint64_t size)
{
    const void *source = gp_memory_at(memory, address, size, GP_READ);
    if (source && size)
        memcpy(bytes, source, size);
    return source;
}

bool gp_memory_write(struct gp_memory *memory, uint64_t address, const void *bytes, uint64_t size)
{
    void *destination = gp_memory_at(memory, address, size, GP_WRITE);
    if (destination && size)
        memcpy(destination, bytes, size);
    return destination;
}

bool gp_memory_get(const struct gp_memory *memory, uint64_t address, unsigned size, uint64_t *value)
{
    const void *source = gp_memory_at(memory, address, size, GP_READ);
    if (source)
        *value = gp_get_integer(source, size, memory->arch->big_endian);
    return source;
}

bool gp_memory_put(struct gp_memory *memory, uint64_t address, unsigned size, uint64_t value)
{
    void *destination = gp_memory_at(memory, address, size, GP_WRITE);
    if (destination)
        gp_put_integer(destination, size, memory->arch->big_endian, value);
    return destination;
}

long gp_memory_read_string(const struct gp_memory *memory, uint64_t address, char *text,
                           size_t capacity)
{
    uint64_t readable = gp_memory_extent(memory, address, capacity, GP_READ);
    char *end = readable ? memccpy(text, memory->base + address, 0, readable) : nullptr;
    if (end)
        return end - text - 1;
    return readable < capacity ? -EFAULT : -ENAMETOOLONG;
}
