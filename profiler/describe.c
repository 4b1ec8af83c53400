#include "profiler/describe.h"

#include "loader/image.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

static void make_up_name(struct gp_description *description)
{
    snprintf(description->made_up, sizeof description->made_up, "%.*s+0x%" PRIx64, NAME_MAX,
             basename(description->module), description->start);
    description->name = description->made_up;
}

/* False if the file is not ELF, or has no segment there. */
static bool describe_linked(struct gp_walker *walker, struct gp_file *file, uint64_t offset,
                            struct gp_description *description)
{
    const struct gp_image *image = gp_file_image(file, nullptr);
    uint64_t bias;
    if (!image || !gp_image_bias(image, offset, offset, &bias) ||
        !(description->symbols = gp_file_symbols(file, nullptr)))
        return false;
    uint64_t address = description->address = description->start = offset - bias;
    const struct gp_symbol *symbol = gp_symbols_find(description->symbols, address);
    uint64_t end;
    if (!symbol && gp_walker_function_bounds(walker, file, address, &description->start, &end)) {
        description->size = end - description->start;
        symbol = gp_symbols_find(description->symbols, description->start);
        if (symbol && symbol->start != description->start)
            symbol = nullptr;
    }
    if (symbol) {
        description->symbol = symbol;
        description->name = gp_symbols_name(description->symbols, symbol);
        description->start = symbol->start;
        description->size = MAX(description->size, symbol->size);
    }
    return true;
}

void gp_describe(struct gp_walker *walker, struct gp_code_point point,
                 struct gp_description *description)
{
    const struct gp_code *code = point.code;
    if (!code) {
        *description = (struct gp_description){
            .name = "[unknown]", .module = "[unknown]", .address = point.offset};
        return;
    }
    uint64_t offset = gp_code_location(code->arch, point.offset);
    *description = (struct gp_description){
        .module = code->origin == GP_ORIGIN_HOST ? "[host]" : "[jit]",
        .address = code->start + offset,
        .start = code->start,
        .mode = point.offset - offset,
    };
    if (code->origin != GP_ORIGIN_MAPPING) {
        description->name = code->name;
        description->size = code->size;
    } else if (code->file) {
        description->module = gp_file_path(code->file);
        description->address = offset;
        description->start = 0;
        describe_linked(walker, code->file, offset, description);
    } else if (code->name) {
        description->module = code->name;
    }
    if (!description->name || !*description->name)
        make_up_name(description);
}
