/* The memory of a machine that has no operating system. */
#include "base/bytes.h"
#include "base/error.h"
#include "emu/bare/bare.h"
#include "loader/firmware.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

bool gp_map_gaps(struct gp_memory *memory, uint64_t address, uint64_t size,
                 const struct gp_mapping *model, gp_error *error)
{
    if (address >= gp_memory_size(memory) || size > gp_memory_size(memory) - address)
        return gp_fail(error, GP_ERROR_USAGE,
                       "%" PRIu64 " bytes at 0x%" PRIx64 " are outside %s's memory, which ends at "
                       "0x%" PRIx64,
                       size, address, gp_memory_arch(memory)->name, gp_memory_size(memory));
    uint64_t end = size ? gp_align_up(address + size, GP_PAGE_SIZE) : 0;
    for (uint64_t at = gp_align_down(address, GP_PAGE_SIZE); at < end;) {
        const struct gp_region *next = gp_memory_region_from(memory, at);
        uint64_t free_until = next && next->range.start < end ? next->range.start : end;
        struct gp_mapping gap = *model;
        gap.address = at;
        gap.size = free_until - at;
        gap.offset += at - address;
        gap.descriptor = -1;
        at = free_until < end ? next->range.end : end;
        if (gap.address < free_until && gp_memory_map(memory, &gap) != 0)
            return gp_out_of_memory(error);
    }
    return true;
}

bool gp_bare_add_memory(struct gp_bare *bare, uint64_t address, uint64_t size, gp_error *error)
{
    struct gp_mapping model = {.access = GP_READ | GP_WRITE, .label = "[ram]"};
    return gp_map_gaps(bare->machine->memory, address, size, &model, error) &&
           (gp_array_push(&bare->writable, (gp_area){address, size, 0}) || gp_out_of_memory(error));
}

/* The other address at which the CPU sees the same memory, or else this one. */
static uint64_t mirror_of(const struct gp_bare *bare, uint64_t address)
{
    const struct gp_bare_abi *abi = bare->machine->arch->bare_abi;
    uint64_t offset = address - abi->mirror_start;
    return offset < 2 * abi->mirror_size ? abi->mirror_start + (offset ^ abi->mirror_size)
                                         : address;
}

static bool copy_segment(struct gp_bare *bare, struct gp_file *file,
                         const struct gp_segment *segment, uint64_t address, bool is_code,
                         gp_error *error)
{
    struct gp_memory *memory = bare->machine->memory;
    struct gp_mapping model = {.access = GP_READ | (is_code ? GP_EXECUTE : 0),
                               .file = is_code ? file : nullptr,
                               .offset = segment->offset};
    if (!segment->file_size)
        return true;
    if (!gp_map_gaps(memory, address, segment->file_size, &model, error))
        return false;
    void *bytes = malloc(segment->file_size);
    bool copied = bytes && gp_file_read(file, segment->offset, bytes, segment->file_size) &&
                  gp_memory_patch(memory, address, bytes, segment->file_size);
    /* It may share a page with code, of which the mirror has a copy. */
    for (uint64_t done = 0, size; copied && done < segment->file_size; done += size) {
        uint64_t at = address + done;
        size = MIN(segment->file_size - done, GP_PAGE_SIZE - at % GP_PAGE_SIZE);
        if (mirror_of(bare, at) != at && gp_memory_region(memory, mirror_of(bare, at)))
            copied = gp_memory_patch(memory, mirror_of(bare, at), (char *)bytes + done, size);
    }
    free(bytes);
    return copied || gp_out_of_memory(error);
}

static bool place_code(struct gp_bare *bare, struct gp_file *file, const struct gp_segment *segment,
                       gp_error *error)
{
    uint64_t mirror = mirror_of(bare, segment->address);
    return copy_segment(bare, file, segment, segment->address, true, error) &&
           (mirror == segment->address || copy_segment(bare, file, segment, mirror, true, error));
}

/* Data is also put where start-up code would copy it to, for a call that does without that. */
static bool place_data(struct gp_bare *bare, struct gp_file *file, const struct gp_segment *segment,
                       gp_error *error)
{
    uint64_t stored_at = gp_load_address(gp_image_layout(gp_file_image(file, nullptr)), segment);
    bool is_writable = segment->access & GP_WRITE || stored_at != segment->address ||
                       segment->file_size < segment->memory_size;
    if (is_writable && !gp_bare_add_memory(bare, segment->address, segment->memory_size, error))
        return false;
    if (is_writable)
        bare->data_end = MAX(bare->data_end, segment->address + segment->memory_size);
    return (segment->access & GP_EXECUTE ||
            copy_segment(bare, file, segment, segment->address, false, error)) &&
           (stored_at == segment->address ||
            copy_segment(bare, file, segment, stored_at, false, error));
}

/* Code comes first, so that a page which it shares with data has its names. */
bool gp_bare_place_segments(struct gp_bare *bare, struct gp_file *file, gp_error *error)
{
    const struct gp_layout *layout = gp_image_layout(gp_file_image(file, nullptr));
    const struct gp_segment *end = layout->segments + layout->segment_count;
    for (const struct gp_segment *segment = layout->segments; segment < end; segment++)
        if (segment->access & GP_EXECUTE && !place_code(bare, file, segment, error))
            return false;
    for (const struct gp_segment *segment = layout->segments; segment < end; segment++)
        if (!place_data(bare, file, segment, error))
            return false;
    return true;
}

static bool may_write(const struct gp_bare *bare, uint64_t page)
{
    GP_ARRAY_EACH (area, &bare->writable)
        if (page < area->address + area->size && area->address < page + GP_PAGE_SIZE)
            return true;
    return false;
}

/* The page keeps its names, and what it allowed. */
static bool share_page(struct gp_memory *memory, uint64_t page, unsigned access, int descriptor)
{
    const struct gp_region *old = gp_memory_region(memory, page);
    struct gp_mapping mapping = {page, GP_PAGE_SIZE, access, true, descriptor, .is_copy = true};
    if (old) {
        mapping.access |= old->access;
        mapping.file = gp_file_retain(old->file);
        mapping.offset = old->offset + (page - old->range.start);
    }
    bool mapped = gp_memory_map(memory, &mapping) == 0;
    gp_file_release(mapping.file);
    return mapped;
}

/* Makes a page the same memory as its mirror. Until now it was missing, or a copy of code. */
static bool join_mirror(struct gp_bare *bare, uint64_t page, uint64_t mirror)
{
    struct gp_memory *memory = bare->machine->memory;
    const void *bytes = gp_memory_at(memory, mirror, GP_PAGE_SIZE, GP_READ);
    int descriptor = bytes ? memfd_create("mirrored page", MFD_CLOEXEC) : -1;
    if (descriptor < 0)
        return false;
    unsigned access = GP_READ | (may_write(bare, page) || may_write(bare, mirror) ? GP_WRITE : 0);
    bool joined = write(descriptor, bytes, GP_PAGE_SIZE) == GP_PAGE_SIZE &&
                  share_page(memory, page, access, descriptor) &&
                  share_page(memory, mirror, access, descriptor);
    close(descriptor);
    return joined;
}

bool gp_bare_open_page(struct gp_bare *bare, uint64_t address, enum gp_access access)
{
    struct gp_memory *memory = bare->machine->memory;
    uint64_t page = gp_align_down(address, GP_PAGE_SIZE), mirror = mirror_of(bare, page);
    unsigned allowed = gp_memory_page_access(memory, page);
    if (allowed & access || bare->is_plain)
        return false;
    if (gp_bare_is_device(bare, page))
        return access == GP_READ && gp_bare_fill_device(bare, page);
    if (!allowed)
        return mirror != page && !gp_bare_is_device(bare, mirror) &&
               join_mirror(bare, page, mirror);
    if (access == GP_WRITE && !may_write(bare, page) && !may_write(bare, mirror))
        return false;
    if (access == GP_WRITE && mirror != page && join_mirror(bare, page, mirror))
        return true;
    return gp_memory_protect(memory, page, GP_PAGE_SIZE, allowed | access) == 0;
}

void *gp_bare_bytes(struct gp_bare *bare, uint64_t address, uint64_t size, enum gp_access access)
{
    struct gp_memory *memory = bare->machine->memory;
    for (uint64_t done = 0;;) {
        done += gp_memory_extent(memory, address + done, size - done, access);
        if (done == size || !gp_bare_open_page(bare, address + done, access))
            return gp_memory_at(memory, address, size, access);
    }
}
