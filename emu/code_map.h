/* What code is at each guest address, kept current by a stream of changes. A map belongs to one
 * thread at a time; the codes in it never change, and are shared between maps and threads. */
#pragma once

#include "arch/arch.h"
#include "base/ranges.h"
#include "loader/file.h"

#include <stdatomic.h>

enum gp_code_origin {
    GP_ORIGIN_MAPPING,   /* an executable mapping, of a file or of nothing */
    GP_ORIGIN_GENERATED, /* announced by the guest or the embedder */
    GP_ORIGIN_HOST,      /* an address bound to a host function */
};

struct gp_code {
    atomic_uint references;
    enum gp_code_origin origin;
    const struct gp_arch *arch;
    uint64_t start, size; /* where it first was */
    uint8_t mode;
    struct gp_file *file; /* these may be NULL */
    const char *name, *kind, *source;
    const uint8_t *bytes;
    uint32_t line;
};

/* Copies the texts and `size` bytes, and retains the file. NULL if memory is short. */
struct gp_code *gp_code_create(const struct gp_code *model);
/* Both take NULL. */
struct gp_code *gp_code_retain(struct gp_code *code);
void gp_code_release(struct gp_code *code);

/* An instruction, wherever its code has been mapped or moved to. */
struct gp_code_point {
    struct gp_code *code; /* NULL if nothing is there: then offset is the address */
    uint64_t offset;      /* in code->file if there is one, else from code->start; with mode bits */
};

struct gp_code_change {
    enum gp_code_verb {
        GP_CHANGE_MAP,    /* [address, +size) is now `code`, from offset `other` */
        GP_CHANGE_UNMAP,  /* it is no longer executable */
        GP_CHANGE_FORGET, /* all named code that overlaps it is gone */
        GP_CHANGE_CREATE, /* `code` is at the address; named code that it overlaps is gone */
        GP_CHANGE_MOVE,   /* the named code or alias that starts at `other` is now at the address */
        GP_CHANGE_DELETE, /* the named code or alias that starts at the address is gone */
        GP_CHANGE_ALIAS,  /* [address, +size) stands for the named code that holds `other` */
    } verb;
    uint64_t address, size, other;
    struct gp_code *code;
};

/* Named code lies over the mappings, and outlasts changes of their access. Zero is an empty map. */
struct gp_code_map {
    struct gp_ranges mapped, named;
};

/* Both are false if memory is short. A change to code that is not there does nothing. */
bool gp_code_map_apply(struct gp_code_map *map, const struct gp_code_change *change);
bool gp_code_map_copy(struct gp_code_map *empty, const struct gp_code_map *map);
void gp_code_map_clear(struct gp_code_map *map);

/* The address may have mode bits. The code is good until the next change, unless it is retained. */
struct gp_code_point gp_code_map_find(const struct gp_code_map *map, uint64_t address);
/* The same, as if no code had a name. */
struct gp_code_point gp_code_map_find_mapping(const struct gp_code_map *map, uint64_t address);
/* Narrows a range that holds an unmapped address until it overlaps no mapping. */
void gp_code_map_narrow_to_gap(const struct gp_code_map *map, uint64_t address,
                               struct gp_range *range);
