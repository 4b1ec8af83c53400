#include "profiler/shadow/atlas.h"

#include "loader/image.h"
#include "profiler/walk/walker.h"

static bool find_in_file(struct gp_atlas *atlas, const struct gp_region *region, uint64_t pc,
                         struct gp_function *found)
{
    struct gp_image *image = region->file ? gp_file_image(region->file, nullptr) : nullptr;
    uint64_t bias;
    if (!image || !gp_image_bias(image, region->offset, region->range.start, &bias))
        return true;
    struct gp_symbols *symbols = gp_file_symbols(region->file, nullptr);
    if (!symbols)
        return false;

    uint64_t start;
    found->symbol = gp_symbols_find(symbols, gp_code_location(atlas->machine->arch, pc) - bias);
    if (found->symbol) {
        start = found->symbol->start;
    } else {
        struct gp_walker *walker = gp_machine_walker(atlas->machine);
        if (!walker)
            return false;
        if (!gp_walker_function_start(walker, region->file, pc - bias, &start))
            return true;
        found->symbol = gp_symbols_find(symbols, start);
        if (found->symbol && found->symbol->start != start)
            found->symbol = nullptr;
    }
    found->key = (struct gp_function_key){region->file, bias, start + bias};
    return true;
}

struct gp_function *gp_atlas_function(struct gp_atlas *atlas, uint64_t pc)
{
    const gp_machine *machine = atlas->machine;
    const struct gp_region *region =
        gp_memory_region(machine->memory, gp_code_location(machine->arch, pc));
    struct gp_function found = {.key.start = region ? region->range.start : 0};
    if (region && !find_in_file(atlas, region, pc, &found))
        return nullptr;

    struct gp_function *function = gp_table_find(&atlas->functions, &found.key, sizeof found.key);
    if (function)
        return function;
    function = malloc(sizeof *function);
    if (!function)
        return nullptr;
    *function = found;
    if (!gp_table_add(&atlas->functions, function, &function->key, sizeof function->key)) {
        free(function);
        return nullptr;
    }
    if (function->key.file)
        gp_file_retain(function->key.file);
    return function;
}

struct gp_point *gp_atlas_point(struct gp_atlas *atlas, uint64_t pc)
{
    struct gp_function *function = gp_atlas_function(atlas, pc);
    if (!function)
        return nullptr;
    struct gp_point *point = gp_table_find(&atlas->points, &pc, sizeof pc);
    if (!point) {
        point = calloc(1, sizeof *point);
        if (!point)
            return nullptr;
        point->pc = pc;
        if (!gp_table_add(&atlas->points, point, &point->pc, sizeof point->pc)) {
            free(point);
            return nullptr;
        }
    }
    if (point->function != function) { /* new, or another library has come to this address */
        point->function = function;
        point->frame_size = 0;
        point->is_entry = function->key.file &&
                          function->key.start == gp_code_location(atlas->machine->arch, pc) &&
                          !(function->symbol && function->symbol->is_label);
    }
    return point;
}

void gp_atlas_reset(struct gp_atlas *atlas)
{
    gp_table_clear(&atlas->points, free);
    gp_decoder_destroy(atlas->decoder);
    atlas->decoder = nullptr;
}

static void release_function(void *item)
{
    struct gp_function *function = item;
    if (function->key.file)
        gp_file_release(function->key.file);
    free(function);
}

void gp_atlas_free(struct gp_atlas *atlas)
{
    gp_atlas_reset(atlas);
    gp_table_clear(&atlas->functions, release_function);
}
