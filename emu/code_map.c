#include "emu/code_map.h"

#include <stdlib.h>
#include <string.h>

struct entry {
    struct gp_range range;
    struct gp_code *code;
    uint64_t offset; /* of range.start */
    bool alias;
};

static size_t text_size(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const void *keep(char **storage, const void *bytes, size_t size)
{
    if (!bytes)
        return nullptr;
    *storage += size;
    return memcpy(*storage - size, bytes, size);
}

struct gp_code *gp_code_create(const struct gp_code *model)
{
    size_t name = text_size(model->name), kind = text_size(model->kind);
    size_t source = text_size(model->source), bytes = model->bytes ? model->size : 0;
    struct gp_code *code = malloc(sizeof *code + name + kind + source + bytes);
    if (!code)
        return nullptr;
    char *storage = (char *)(code + 1);
    *code = *model;
    atomic_init(&code->references, 1);
    code->file = model->file ? gp_file_retain(model->file) : nullptr;
    code->name = keep(&storage, model->name, name);
    code->kind = keep(&storage, model->kind, kind);
    code->source = keep(&storage, model->source, source);
    code->bytes = keep(&storage, model->bytes, bytes);
    return code;
}

struct gp_code *gp_code_retain(struct gp_code *code)
{
    if (code)
        atomic_fetch_add_explicit(&code->references, 1, memory_order_relaxed);
    return code;
}

void gp_code_release(struct gp_code *code)
{
    if (!code || atomic_fetch_sub(&code->references, 1) != 1)
        return;
    if (code->file)
        gp_file_release(code->file);
    free(code);
}

static bool add(struct gp_ranges *layer, struct entry model)
{
    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    *entry = model;
    gp_code_retain(entry->code);
    gp_ranges_add(layer, entry);
    return true;
}

static void drop(struct gp_ranges *layer, struct entry *entry)
{
    gp_ranges_remove(layer, entry);
    gp_code_release(entry->code);
    free(entry);
}

static void drop_overlapping(struct gp_ranges *layer, uint64_t start, uint64_t end)
{
    struct entry *entry;
    while ((entry = gp_ranges_from(layer, start)) && entry->range.start < end)
        drop(layer, entry);
}

static bool split_at(struct gp_ranges *layer, uint64_t address)
{
    struct entry *entry = gp_ranges_find(layer, address);
    if (!entry || entry->range.start == address)
        return true;
    struct entry upper = *entry;
    upper.offset += address - entry->range.start;
    upper.range.start = entry->range.end = address;
    return add(layer, upper);
}

static bool cut_out(struct gp_ranges *layer, uint64_t start, uint64_t end)
{
    bool split = split_at(layer, start) && split_at(layer, end);
    drop_overlapping(layer, start, end);
    return split;
}

/* The model's code may be held only by an entry that it replaces. */
static bool put_named(struct gp_code_map *map, struct entry model)
{
    if (model.range.end <= model.range.start)
        return true; /* empty, or past the end of all addresses */
    gp_code_retain(model.code);
    drop_overlapping(&map->named, model.range.start, model.range.end);
    bool added = add(&map->named, model);
    gp_code_release(model.code);
    return added;
}

static struct entry *starting_at(const struct gp_code_map *map, uint64_t address)
{
    struct entry *entry = gp_ranges_find(&map->named, address);
    return entry && entry->range.start == address ? entry : nullptr;
}

static void move(struct gp_code_map *map, struct entry *entry, uint64_t address)
{
    uint64_t end = address + (entry->range.end - entry->range.start);
    if (end < address) {
        drop(&map->named, entry);
        return;
    }
    gp_ranges_remove(&map->named, entry);
    drop_overlapping(&map->named, address, end);
    entry->range = (struct gp_range){.start = address, .end = end};
    gp_ranges_add(&map->named, entry);
}

bool gp_code_map_apply(struct gp_code_map *map, const struct gp_code_change *change)
{
    uint64_t start = change->address, end = start + change->size;
    struct entry model = {.range = {.start = start, .end = end}, .code = change->code}, *entry;
    switch (change->verb) {
    case GP_CHANGE_MAP:
        model.offset = change->other;
        return cut_out(&map->mapped, start, end) && add(&map->mapped, model);
    case GP_CHANGE_UNMAP:
        return cut_out(&map->mapped, start, end);
    case GP_CHANGE_FORGET:
        drop_overlapping(&map->named, start, end);
        return true;
    case GP_CHANGE_CREATE:
        return put_named(map, model);
    case GP_CHANGE_MOVE:
        if ((entry = starting_at(map, change->other)))
            move(map, entry, start);
        return true;
    case GP_CHANGE_DELETE:
        if ((entry = starting_at(map, start)))
            drop(&map->named, entry);
        return true;
    case GP_CHANGE_ALIAS:
        if (!(entry = gp_ranges_find(&map->named, change->other)))
            return true;
        model.code = entry->code;
        model.alias = true;
        return put_named(map, model);
    }
    return true;
}

static bool copy_layer(struct gp_ranges *copy, const struct gp_ranges *layer)
{
    for (struct entry *entry = gp_ranges_from(layer, 0); entry; entry = gp_ranges_next(entry))
        if (!add(copy, *entry))
            return false;
    return true;
}

bool gp_code_map_copy(struct gp_code_map *empty, const struct gp_code_map *map)
{
    return copy_layer(&empty->mapped, &map->mapped) && copy_layer(&empty->named, &map->named);
}

void gp_code_map_clear(struct gp_code_map *map)
{
    drop_overlapping(&map->mapped, 0, UINT64_MAX);
    drop_overlapping(&map->named, 0, UINT64_MAX);
}

static struct gp_code_point point_in(const struct entry *entry, uint64_t address)
{
    if (!entry)
        return (struct gp_code_point){nullptr, address};
    if (entry->alias)
        return (struct gp_code_point){entry->code, entry->code->mode};
    return (struct gp_code_point){entry->code, entry->offset + (address - entry->range.start)};
}

struct gp_code_point gp_code_map_find_mapping(const struct gp_code_map *map, uint64_t address)
{
    return point_in(gp_ranges_find(&map->mapped, address), address);
}

struct gp_code_point gp_code_map_find(const struct gp_code_map *map, uint64_t address)
{
    const struct entry *named = gp_ranges_find(&map->named, address);
    return named ? point_in(named, address) : gp_code_map_find_mapping(map, address);
}

void gp_code_map_narrow_to_gap(const struct gp_code_map *map, uint64_t address,
                               struct gp_range *range)
{
    const struct gp_range *below = gp_ranges_before(&map->mapped, address);
    const struct gp_range *above = gp_ranges_from(&map->mapped, address);
    if (below && below->end > range->start)
        range->start = below->end;
    if (above && above->start < range->end)
        range->end = above->start;
}
