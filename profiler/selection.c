#include "profiler/selection.h"

#include "base/error.h"
#include "loader/image.h"
#include "loader/symbols.h"
#include "profiler/walk/walker.h"

#include <ctype.h>
#include <string.h>

size_t gp_split_offset(const char *text, size_t length, uint64_t *offset)
{
    const char *plus = memrchr(text, '+', length);
    char *end = NULL;
    *offset = plus && isdigit((unsigned char)plus[1]) ? strtoull(plus + 1, &end, 0) : 0;
    if (end == text + length)
        return plus - text;
    *offset = 0;
    return length;
}

static void add(struct gp_selection *selection, struct gp_selected selected)
{
    if (gp_selection_at(selection, selected.start, 0))
        return;
    if (!gp_array_push(&selection->found, selected))
        gp_out_of_memory(&selection->machine->failure);
    selection->ever_found = true;
    if (selection->grown)
        selection->grown(selection->context);
}

/* "libm" and "libm.so" name libm.so.6 too. */
static bool names_module(const char *name, size_t length, const char *path)
{
    const char *whole = memchr(name, '/', length) ? path : basename(path);
    return strncmp(whole, name, length) == 0 && (!whole[length] || whole[length] == '.');
}

/* Takes a function with no stated size to go on for as long as the walker says that it does. */
static uint64_t find_end(const struct gp_selection *selection, const struct gp_region *region,
                         uint64_t bias, uint64_t start)
{
    enum { SHORTEST_INSTRUCTION = 1 };
    struct gp_walker *walker = gp_machine_walker(selection->machine);
    uint64_t end = start + SHORTEST_INSTRUCTION, owner;
    while (walker && end < region->range.end &&
           gp_walker_function_start(walker, region->file, end - bias, &owner) &&
           owner + bias <= start)
        end += SHORTEST_INSTRUCTION;
    return end;
}

static void add_function(struct gp_selection *selection, const struct gp_region *region,
                         uint64_t bias, const struct gp_symbol *symbol)
{
    uint64_t start = symbol->start + bias;
    if (start < region->range.start || start >= region->range.end)
        return;
    uint64_t end = symbol->size ? start + symbol->size : find_end(selection, region, bias, start);
    add(selection, (struct gp_selected){start, end, symbol->is_label});
}

static void code_mapped(void *context, const struct gp_region *region, bool access_only)
{
    (void)access_only;
    struct gp_selection *selection = context;
    struct gp_image *image = region->file ? gp_file_image(region->file, NULL) : NULL;
    uint64_t bias, offset;
    if (!image || !gp_image_bias(image, region->offset, region->range.start, &bias))
        return;
    const char *name = selection->name, *path = gp_file_path(region->file);
    struct gp_symbols *symbols = gp_file_symbols(region->file, NULL);
    const struct gp_symbol *first = symbols ? gp_symbols_named(symbols, name, NULL) : NULL;
    for (const struct gp_symbol *each = first; each; each = gp_symbols_named(symbols, name, each))
        add_function(selection, region, bias, each);

    size_t length = gp_split_offset(name, strlen(name), &offset);
    if (first || !names_module(name, length, path))
        return;
    if (name[length])
        add_function(selection, region, bias, &(struct gp_symbol){.start = offset});
    else if (selection->takes_modules)
        add(selection, (struct gp_selected){region->range.start, region->range.end, false});
}

static void code_unmapped(void *context, const struct gp_region *region, bool access_only)
{
    struct gp_selection *selection = context;
    for (size_t i = selection->found.count; region->file && !access_only && i-- > 0;) {
        struct gp_selected *selected = &selection->found.items[i];
        if (region->range.start <= selected->start && selected->start < region->range.end)
            *selected = selection->found.items[--selection->found.count];
    }
}

bool gp_selection_open(struct gp_selection *selection, gp_machine *machine, const char *name,
                       gp_error *error)
{
    selection->machine = machine;
    if (!machine->arch)
        return gp_fail(error, GP_ERROR_USAGE, "nothing is loaded");
    if (!*name)
        return gp_fail(error, GP_ERROR_USAGE, "a function's name cannot be empty");
    if (!(selection->name = strdup(name)))
        return gp_out_of_memory(error);

    char *end;
    uint64_t address = gp_code_location(machine->arch, strtoull(name, &end, 16));
    if (strncasecmp(name, "0x", 2) == 0 && !*end) {
        add(selection, (struct gp_selected){address, address + 1, true});
    } else {
        selection->observer = (struct gp_observer){
            .context = selection, .code_mapped = code_mapped, .code_unmapped = code_unmapped};
        gp_machine_observe(machine, &selection->observer);
    }
    return !machine->failure.code || gp_out_of_memory(error);
}

void gp_selection_close(struct gp_selection *selection)
{
    if (selection->machine)
        gp_machine_unobserve(selection->machine, &selection->observer);
    gp_array_free(&selection->found);
    free(selection->name);
    *selection = (struct gp_selection){0};
}

const struct gp_selected *gp_selection_holding(const struct gp_selection *selection, uint64_t pc)
{
    uint64_t address = gp_code_location(selection->machine->arch, pc);
    GP_ARRAY_EACH (selected, &selection->found)
        if (selected->start <= address && address < selected->end)
            return selected;
    return NULL;
}

const struct gp_selected *gp_selection_at(const struct gp_selection *selection, uint64_t pc,
                                          uint64_t offset)
{
    uint64_t address = gp_code_location(selection->machine->arch, pc);
    GP_ARRAY_EACH (selected, &selection->found)
        if (selected->start + offset == address)
            return selected;
    return NULL;
}

bool gp_selection_check_found(const struct gp_selection *selection, gp_error *error)
{
    return selection->ever_found ||
           gp_fail(error, GP_ERROR_NOT_FOUND, "the guest has no function %scalled '%s'",
                   selection->takes_modules ? "or module " : "", selection->name);
}
