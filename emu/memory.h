/* A guest's address space: one host reservation, in which guest address A is at base + A.
 *
 * Host code meets guest memory in two ways. System calls and the walker ask first, through
 * gp_memory_at() or the calls built on it, and get a refusal for an address that is unmapped,
 * protected or past the end of its file. Translated code does not ask: host page protection mirrors
 * the guest's, and the fault is recovered. Neither has to look out for stores over code, because
 * code in pages that can be written is compared with its bytes whenever it is entered.
 *
 * Calls that return int give 0 or a negative host errno. Ranges to map, protect or move are whole
 * pages.
 */
#pragma once

#include "arch/arch.h"
#include "arch/trap.h"
#include "base/ranges.h"
#include "loader/file.h"

enum { GP_PAGE_SIZE = 4096 };
/* The top of the address space is the engine's; gp_memory_size() ends below it. */
enum { GP_ENGINE_RESERVE = 2 * GP_PAGE_SIZE };

struct gp_region {
    struct gp_range range;
    unsigned access; /* enum gp_access bits */
    bool shared;
    bool file_backed;     /* the host maps a file here, so a page may be past its end */
    struct gp_file *file; /* where the contents came from, or NULL */
    uint64_t offset;      /* in that file, of range.start */
    const char *label;    /* a string literal such as "[stack]", or NULL */
};

struct gp_mapping {
    uint64_t address, size;
    unsigned access;
    bool shared;
    int descriptor;       /* a host descriptor to map, or -1 for zeros */
    struct gp_file *file; /* optional, and retained; names the code and supplies its tables */
    uint64_t offset;
    const char *label;
    bool is_copy; /* the descriptor has just these pages, and `offset` is only the file's */
};

/* Told of each change, with the part of a region that it concerns. */
struct gp_memory_watcher {
    void *context;
    /* A change of access is a removal and an addition, with `access_only` set: the bytes stay. */
    void (*added)(void *context, const struct gp_region *region, bool access_only);
    void (*removed)(void *context, const struct gp_region *region, bool access_only);
    /* The bytes changed, or may have, by other means than a store. */
    void (*rewritten)(void *context, uint64_t start, uint64_t end);
    void (*file_shrank)(void *context);
};

struct gp_memory;

/* Whether the host would now map this many more writable bytes. */
bool gp_host_has_room(uint64_t size);

struct gp_memory *gp_memory_create(const struct gp_arch *arch, gp_error *error);
void gp_memory_destroy(struct gp_memory *memory);
void gp_memory_watch(struct gp_memory *memory, const struct gp_memory_watcher *watcher);
const struct gp_arch *gp_memory_arch(const struct gp_memory *memory);
uint8_t *gp_memory_base(const struct gp_memory *memory);
uint64_t gp_memory_size(const struct gp_memory *memory);
/* An instruction at this address traps, whatever its bytes: raw code ends there. UINT64_MAX for
 * none. Set it before any code runs. */
uint64_t gp_memory_fence(const struct gp_memory *memory);
void gp_memory_set_fence(struct gp_memory *memory, uint64_t address);

/* The ELF file whose code a region holds, with its load bias; or NULL. */
const struct gp_image *gp_region_image(const struct gp_region *region, uint64_t *bias);

/* ---- Layout -------------------------------------------------------------------------------- */

/* Replaces whatever was there. */
int gp_memory_map(struct gp_memory *memory, const struct gp_mapping *mapping);
int gp_memory_unmap(struct gp_memory *memory, uint64_t address, uint64_t size);
/* -ENOMEM if part of the range is not mapped. */
int gp_memory_protect(struct gp_memory *memory, uint64_t address, uint64_t size, unsigned access);
/* mremap within one region: to the same address it grows in place, into pages that must be free. */
int gp_memory_remap(struct gp_memory *memory, uint64_t address, uint64_t size, uint64_t new_address,
                    uint64_t new_size);
/* The host's madvise, for advice that drops contents. */
int gp_memory_discard(struct gp_memory *memory, uint64_t address, uint64_t size, int advice);
/* Call when a file that may be mapped has been made shorter. */
void gp_memory_file_shrank(struct gp_memory *memory);

/* The highest free range of this size within [low, high); false if there is none. */
bool gp_memory_find_free(struct gp_memory *memory, uint64_t size, uint64_t low, uint64_t high,
                         uint64_t *address);
bool gp_memory_is_free(const struct gp_memory *memory, uint64_t address, uint64_t size);

/* The region that holds the address, or NULL. Good until the layout changes. */
const struct gp_region *gp_memory_region(const struct gp_memory *memory, uint64_t address);
/* That region, else the nearest above; gp_ranges_next() gives the ones after it. */
const struct gp_region *gp_memory_region_from(const struct gp_memory *memory, uint64_t address);

/* ---- Contents ------------------------------------------------------------------------------ */

/* How many of `size` bytes, from the first, allow the access. */
uint64_t gp_memory_extent(const struct gp_memory *memory, uint64_t address, uint64_t size,
                          unsigned access);
/* The bytes themselves if they all allow the access, else NULL. Good until the layout changes. */
void *gp_memory_at(const struct gp_memory *memory, uint64_t address, uint64_t size,
                   unsigned access);
/* The gp_access bits that one byte allows. */
unsigned gp_memory_page_access(const struct gp_memory *memory, uint64_t address);
/* Why one byte does not allow the access, or GP_TRAP_NONE. */
enum gp_trap_kind gp_memory_check(const struct gp_memory *memory, uint64_t address,
                                  unsigned access);
/* The trap of an access that is refused, at the first of its bytes that is. */
struct gp_trap gp_memory_refusal(const struct gp_memory *memory, uint64_t address, uint64_t size,
                                 enum gp_access access);

bool gp_memory_read(const struct gp_memory *memory, uint64_t address, void *bytes, uint64_t size);
bool gp_memory_write(struct gp_memory *memory, uint64_t address, const void *bytes, uint64_t size);
/* Integers of 1 to 8 bytes, in the guest's byte order. */
bool gp_memory_get(const struct gp_memory *memory, uint64_t address, unsigned size,
                   uint64_t *value);
bool gp_memory_put(struct gp_memory *memory, uint64_t address, unsigned size, uint64_t value);
/* Copies a string with its NUL and returns its length, or -EFAULT or -ENAMETOOLONG. */
long gp_memory_read_string(const struct gp_memory *memory, uint64_t address, char *text,
                           size_t capacity);
/* Writes whatever the protection, as a loader or a debugger does. */
bool gp_memory_patch(struct gp_memory *memory, uint64_t address, const void *bytes, uint64_t size);
