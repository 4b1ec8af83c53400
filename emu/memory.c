/* The layout of guest memory. */
#include "base/bytes.h"
#include "base/error.h"
#include "emu/host_fault.h"
#include "emu/memory_internal.h"
#include "loader/image.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

enum { RESERVED = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };
/* Translated code adds small offsets to a checked address, so the ends need guards. */
enum { GUARD = 1 << 20, HUGE_PAGE = 2 << 20 };

/* Linux gives a process 65,530 mappings. A guest that took all would leave none to save its profile
 * with. It may split a few more than it may make, since unmapping can need that. */
enum { MOST_MAPPINGS = 62000, MOST_PIECES = 63000 };
/* So too with what `ulimit -d` allows. */
enum { BYTES_KEPT_BACK = 64 << 20 };

bool gp_host_has_room(uint64_t size)
{
    void *trial = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, size) == 0;
}

static bool may_grow(const struct gp_memory *memory, uint64_t size, unsigned access)
{
    return !memory->data_is_limited || !(access & GP_WRITE) ||
           gp_host_has_room(size + BYTES_KEPT_BACK);
}

static uint64_t reservation_size(const struct gp_memory *memory)
{
    return memory->size + GP_ENGINE_RESERVE + 2 * GUARD;
}

struct gp_memory *gp_memory_create(const struct gp_arch *arch, gp_error *error)
{
    struct gp_memory *memory = calloc(1, sizeof *memory);
    if (!memory) {
        gp_out_of_memory(error);
        return nullptr;
    }
    gp_host_faults_install();
    struct rlimit data;
    memory->data_is_limited = getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur != RLIM_INFINITY;
    memory->arch = arch;
    memory->fence = UINT64_MAX;
    memory->size = (UINT64_C(1) << arch->address_bits) - GP_ENGINE_RESERVE;
    uint8_t *space = mmap(nullptr, reservation_size(memory), PROT_NONE, RESERVED, -1, 0);
    uint8_t *pages =
        mmap(nullptr, memory->size / GP_PAGE_SIZE, PROT_READ | PROT_WRITE, RESERVED, -1, 0);
    memory->base = space == MAP_FAILED ? nullptr : space + GUARD;
    memory->pages = pages == MAP_FAILED ? nullptr : pages;
    if (!memory->base || !memory->pages) {
        gp_fail(error, GP_ERROR_MEMORY,
                "cannot reserve %d GiB of address space for the guest (is `ulimit -v` set?)",
                1 << (arch->address_bits - 30));
        gp_memory_destroy(memory);
        return nullptr;
    }
    return memory;
}

static void free_region(struct gp_memory *memory, struct gp_region *region)
{
    gp_ranges_remove(&memory->regions, region);
    if (region->file)
        gp_file_release(region->file);
    free(region);
}

void gp_memory_destroy(struct gp_memory *memory)
{
    if (!memory)
        return;
    for (struct gp_region *region; (region = gp_ranges_from(&memory->regions, 0));)
        free_region(memory, region);
    if (memory->base)
        munmap(memory->base - GUARD, reservation_size(memory));
    if (memory->pages)
        munmap(memory->pages, memory->size / GP_PAGE_SIZE);
    free(memory);
}

void gp_memory_watch(struct gp_memory *memory, const struct gp_memory_watcher *watcher)
{
    memory->watcher = *watcher;
}

const struct gp_arch *gp_memory_arch(const struct gp_memory *memory)
{
    return memory->arch;
}

uint8_t *gp_memory_base(const struct gp_memory *memory)
{
    return memory->base;
}

uint64_t gp_memory_size(const struct gp_memory *memory)
{
    return memory->size;
}

uint64_t gp_memory_fence(const struct gp_memory *memory)
{
    return memory->fence;
}

void gp_memory_set_fence(struct gp_memory *memory, uint64_t address)
{
    memory->fence = address;
}

const struct gp_image *gp_region_image(const struct gp_region *region, uint64_t *bias)
{
    const struct gp_image *image = region->access & GP_EXECUTE && region->file
                                       ? gp_file_image(region->file, nullptr)
                                       : nullptr;
    return image && gp_image_bias(image, region->offset, region->range.start, bias) ? image
                                                                                    : nullptr;
}

const struct gp_region *gp_memory_region(const struct gp_memory *memory, uint64_t address)
{
    return gp_ranges_find(&memory->regions, address);
}

const struct gp_region *gp_memory_region_from(const struct gp_memory *memory, uint64_t address)
{
    return gp_ranges_from(&memory->regions, address);
}

/* On all our CPUs a page that allows anything can be read. */
int gp_host_protection(unsigned access)
{
    return access ? PROT_READ | (int)(access & GP_WRITE) : PROT_NONE;
}

static bool fits(const struct gp_memory *memory, uint64_t address, uint64_t size)
{
    return size && address < memory->size && size <= memory->size - address &&
           (address | size) % GP_PAGE_SIZE == 0;
}

/* Inaccessible regions are skipped, so that a huge reservation touches no page table. */
static void mark_pages(struct gp_memory *memory, const struct gp_region *region, bool present)
{
    unsigned mark = region->access | GP_READ | (region->file_backed ? GP_PAGE_MAY_BE_PAST_END : 0);
    if (region->access)
        memset(memory->pages + region->range.start / GP_PAGE_SIZE, present ? (int)mark : 0,
               (region->range.end - region->range.start) / GP_PAGE_SIZE);
}

static void announce(struct gp_memory *memory, const struct gp_region *region, bool access_only)
{
    mark_pages(memory, region, true);
    if (memory->watcher.added)
        memory->watcher.added(memory->watcher.context, region, access_only);
}

static void withdraw(struct gp_memory *memory, const struct gp_region *region, bool access_only)
{
    if (memory->watcher.removed)
        memory->watcher.removed(memory->watcher.context, region, access_only);
    mark_pages(memory, region, false);
}

/* A region like this one, over another range, that is not yet in the tree. */
static struct gp_region *copy_region(const struct gp_region *model, uint64_t start, uint64_t end)
{
    struct gp_region *region = malloc(sizeof *region);
    if (region) {
        *region = *model;
        region->range = (struct gp_range){.start = start, .end = end};
    }
    return region;
}

static void insert(struct gp_memory *memory, struct gp_region *region)
{
    if (region->file)
        gp_file_retain(region->file);
    gp_ranges_add(&memory->regions, region);
}

static bool split_at(struct gp_memory *memory, uint64_t address)
{
    struct gp_region *lower = gp_ranges_find(&memory->regions, address);
    if (!lower || lower->range.start == address)
        return true;
    struct gp_region *upper = memory->host_mappings < MOST_PIECES
                                  ? copy_region(lower, address, lower->range.end)
                                  : nullptr;
    if (!upper) {
        errno = ENOMEM;
        return false;
    }
    memory->host_mappings++;
    upper->offset += address - lower->range.start;
    lower->range.end = address;
    insert(memory, upper);
    return true;
}

static bool isolate(struct gp_memory *memory, uint64_t address, uint64_t size)
{
    return split_at(memory, address) && split_at(memory, address + size);
}

/* Only where the host's kernel joins them too, since mremap needs one host mapping. */
static void join_at(struct gp_memory *memory, uint64_t address)
{
    struct gp_region *lower = gp_ranges_before(&memory->regions, address);
    struct gp_region *upper = lower ? gp_ranges_next(lower) : nullptr;
    if (!upper || lower->range.end != upper->range.start || lower->access != upper->access ||
        lower->shared || upper->shared || lower->label != upper->label ||
        lower->file != upper->file || lower->file_backed != upper->file_backed)
        return;
    bool continues = upper->offset - lower->offset == upper->range.start - lower->range.start;
    if (lower->file ? !continues : lower->file_backed)
        return;
    uint64_t end = upper->range.end;
    free_region(memory, upper);
    memory->host_mappings--;
    lower->range.end = end;
}

/* How many mappings the host has more for this region than it would without. */
static int host_mappings_of(const struct gp_region *region)
{
    const struct gp_range *below = gp_ranges_previous(region), *above = gp_ranges_next(region);
    return !(below && below->end == region->range.start) +
           !(above && above->start == region->range.end);
}

/* Drops the regions of an isolated range, and leaves the host's pages to the caller. */
static void forget(struct gp_memory *memory, uint64_t address, uint64_t size)
{
    struct gp_region *region;
    while ((region = gp_ranges_from(&memory->regions, address)) &&
           region->range.start < address + size) {
        withdraw(memory, region, false);
        memory->host_mappings -= host_mappings_of(region);
        free_region(memory, region);
    }
}

static void settle(struct gp_memory *memory, struct gp_region *region)
{
    uint64_t start = region->range.start, end = region->range.end;
    insert(memory, region);
    memory->host_mappings += host_mappings_of(region);
    announce(memory, region, false);
    join_at(memory, end);
    join_at(memory, start);
}

static bool reserve_again(struct gp_memory *memory, uint64_t address, uint64_t size)
{
    return mmap(memory->base + address, size, PROT_NONE, RESERVED | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static void *move_on_host(void *pages, uint64_t size, uint64_t new_size, void *destination)
{
    return mremap(pages, size, new_size, MREMAP_MAYMOVE | MREMAP_FIXED, destination);
}

static bool map_on_host(struct gp_memory *memory, const struct gp_mapping *mapping)
{
    uint8_t *place = memory->base + mapping->address;
    int protection = gp_host_protection(mapping->access);
    int flags = (mapping->shared ? MAP_SHARED : MAP_PRIVATE) | MAP_NORESERVE;
    if (mapping->descriptor < 0) {
        if (mmap(place, mapping->size, protection, flags | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED)
            return false;
        /* Large arrays, but not stacks, which are labelled or start out inaccessible. */
        if (mapping->size >= 2 * HUGE_PAGE && mapping->access & GP_WRITE && !mapping->label &&
            !mapping->shared)
            madvise(place, mapping->size, MADV_HUGEPAGE);
        return true;
    }
    /* A file can refuse after MAP_FIXED has cleared the range, which would leave a hole in the
     * reservation for the host to fill with data of ours. So map it elsewhere first. */
    void *pages = mmap(nullptr, mapping->size, protection, flags, mapping->descriptor,
                       mapping->is_copy ? 0 : (off_t)mapping->offset);
    if (pages == MAP_FAILED)
        return false;
    if (move_on_host(pages, mapping->size, mapping->size, place) != MAP_FAILED)
        return true;
    munmap(pages, mapping->size);
    return false;
}

int gp_memory_map(struct gp_memory *memory, const struct gp_mapping *mapping)
{
    if (!fits(memory, mapping->address, mapping->size) || memory->host_mappings >= MOST_MAPPINGS ||
        !may_grow(memory, mapping->size, mapping->shared ? 0 : mapping->access) ||
        !isolate(memory, mapping->address, mapping->size))
        return -ENOMEM;
    struct gp_region model = {.access = mapping->access,
                              .shared = mapping->shared,
                              /* Shared zeros are a file to the host, which mremap can outgrow. */
                              .file_backed = mapping->descriptor >= 0 || mapping->shared,
                              .file = mapping->file,
                              .offset = mapping->offset,
                              .label = mapping->label};
    struct gp_region *region =
        copy_region(&model, mapping->address, mapping->address + mapping->size);
    if (!region)
        return -ENOMEM;
    if (!map_on_host(memory, mapping)) {
        int cause = errno;
        free(region);
        return -cause;
    }
    forget(memory, mapping->address, mapping->size);
    settle(memory, region);
    return 0;
}

int gp_memory_unmap(struct gp_memory *memory, uint64_t address, uint64_t size)
{
    if (!fits(memory, address, size))
        return -EINVAL;
    if (!isolate(memory, address, size) || !reserve_again(memory, address, size))
        return -ENOMEM;
    forget(memory, address, size);
    const struct gp_region *above = gp_memory_region_from(memory, address);
    memory->searched.above = MAX(memory->searched.above, above ? above->range.start : memory->size);
    return 0;
}

static bool is_mapped(const struct gp_memory *memory, uint64_t address, uint64_t size)
{
    const struct gp_region *region = gp_memory_region(memory, address);
    uint64_t reached = address;
    for (; region && region->range.start <= reached && reached < address + size;
         region = gp_ranges_next(region))
        reached = region->range.end;
    return reached >= address + size;
}

int gp_memory_protect(struct gp_memory *memory, uint64_t address, uint64_t size, unsigned access)
{
    if (!fits(memory, address, size) || !is_mapped(memory, address, size))
        return -ENOMEM;
    for (uint64_t next = address; next < address + size;) {
        struct gp_region *region = gp_ranges_find(&memory->regions, next);
        uint64_t start = next;
        next = MIN(region->range.end, address + size);
        if (region->access == access)
            continue;
        if (!may_grow(memory, next - start, access & ~region->access) ||
            !isolate(memory, start, next - start))
            return -ENOMEM;
        if (mprotect(memory->base + start, next - start, gp_host_protection(access)))
            return -errno;
        region = gp_ranges_find(&memory->regions, start);
        withdraw(memory, region, true);
        region->access = access;
        announce(memory, region, true);
        join_at(memory, next);
        join_at(memory, start);
    }
    return 0;
}

/* A moved mapping leaves a hole in the reservation, where another thread's mmap could land. Moving
 * in two steps, the first of which keeps the source mapped, never opens one. */
static bool remap_on_host(struct gp_memory *memory, uint64_t address, uint64_t size,
                          uint64_t new_address, uint64_t new_size)
{
    uint8_t *source = memory->base + address;
    void *aside = mremap(source, size, size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, nullptr);
    if (aside == MAP_FAILED)
        return false;
    if (move_on_host(aside, size, new_size, memory->base + new_address) != MAP_FAILED)
        return true;
    int cause = errno;
    move_on_host(aside, size, size, source);
    errno = cause;
    return false;
}

int gp_memory_remap(struct gp_memory *memory, uint64_t address, uint64_t size, uint64_t new_address,
                    uint64_t new_size)
{
    const struct gp_region *old = gp_memory_region(memory, address);
    if (!fits(memory, address, size) || !old || old->range.end < address + size)
        return -EFAULT;
    if (!fits(memory, new_address, new_size) || memory->host_mappings >= MOST_PIECES ||
        (new_size > size && !may_grow(memory, new_size - size, old->access)))
        return -ENOMEM;
    bool in_place = new_address == address;
    if (in_place && new_size <= size)
        return new_size == size ? 0 : gp_memory_unmap(memory, address + new_size, size - new_size);
    if (in_place && !gp_memory_is_free(memory, address + size, new_size - size))
        return -ENOMEM;
    if (!in_place && new_address < address + size && address < new_address + new_size)
        return -EINVAL;

    uint64_t kept = in_place ? size : 0;
    struct gp_region *region = copy_region(old, new_address + kept, new_address + new_size);
    if (!region)
        return -ENOMEM;
    region->offset += address + kept - old->range.start;
    if (!isolate(memory, address, size) || !isolate(memory, new_address, new_size) ||
        !remap_on_host(memory, address, size, new_address, new_size)) {
        int cause = errno;
        free(region);
        return -cause;
    }
    forget(memory, new_address + kept, new_size - kept);
    settle(memory, region);
    return in_place ? 0 : gp_memory_unmap(memory, address, size);
}

static void note_rewritten(struct gp_memory *memory, uint64_t start, uint64_t end)
{
    if (memory->watcher.rewritten)
        memory->watcher.rewritten(memory->watcher.context, start, end);
}

int gp_memory_discard(struct gp_memory *memory, uint64_t address, uint64_t size, int advice)
{
    if (!fits(memory, address, size) || !is_mapped(memory, address, size))
        return -ENOMEM;
    int result = madvise(memory->base + address, size, advice) ? -errno : 0;
    note_rewritten(memory, address, address + size);
    return result;
}

void gp_memory_file_shrank(struct gp_memory *memory)
{
    if (memory->watcher.file_shrank)
        memory->watcher.file_shrank(memory->watcher.context);
}

bool gp_memory_is_free(const struct gp_memory *memory, uint64_t address, uint64_t size)
{
    const struct gp_region *region = gp_memory_region_from(memory, address);
    return fits(memory, address, size) && (!region || region->range.start >= address + size);
}

bool gp_memory_find_free(struct gp_memory *memory, uint64_t size, uint64_t low, uint64_t high,
                         uint64_t *address)
{
    high = MIN(high, memory->size);
    bool resumes = memory->searched.high == high && size >= memory->searched.size;
    uint64_t top = resumes ? MIN(high, memory->searched.above) : high;
    /* The widest gap passed over decides which later searches can start where this one ends. */
    uint64_t too_wide = resumes ? memory->searched.size : 1;
    const struct gp_region *below = gp_ranges_before(&memory->regions, top);
    for (; top >= low && top - low >= size; below = gp_ranges_previous(below)) {
        uint64_t gap = below ? top - MIN(top, below->range.end) : top;
        if (gap >= size) {
            *address = top - size;
            memory->searched.above = top;
            memory->searched.high = high;
            memory->searched.size = too_wide;
            return true;
        }
        if (!below)
            break;
        too_wide = MAX(too_wide, gap + 1);
        top = below->range.start;
    }
    return false;
}

bool gp_memory_patch(struct gp_memory *memory, uint64_t address, const void *bytes, uint64_t size)
{
    if (size > memory->size || !is_mapped(memory, MIN(address, memory->size), size))
        return false;
    bool written = true;
    for (uint64_t at = address, end; written && at < address + size; at = end) {
        const struct gp_region *region = gp_memory_region(memory, at);
        end = MIN(region->range.end, address + size);
        uint64_t first_page = gp_align_down(at, GP_PAGE_SIZE);
        uint8_t *pages = memory->base + first_page;
        bool locked = !(region->access & GP_WRITE);
        if (locked && mprotect(pages, end - first_page, PROT_READ | PROT_WRITE))
            return false;
        written = gp_host_can_read(memory->base + end - 1);
        if (written)
            memcpy(memory->base + at, (const uint8_t *)bytes + (at - address), end - at);
        if (locked)
            mprotect(pages, end - first_page, gp_host_protection(region->access));
    }
    note_rewritten(memory, address, address + size);
    return written;
}
