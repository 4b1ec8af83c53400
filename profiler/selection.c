#include "profiler/selection.h"

#include "arch/call_abi.h"
#include "base/error.h"
#include "loader/image.h"

#include <ctype.h>
#include <string.h>

/* Takes a last +OFFSET off the name, if it has one. */
static bool split_offset(char *name, uint64_t *offset)
{
    char *plus = strrchr(name, '+'), *end;
    if (!plus || !isdigit((unsigned char)plus[1]))
        return false;
    uint64_t number = strtoull(plus + 1, &end, plus[2] == 'x' ? 16 : 10);
    if (*end)
        return false;
    *plus = '\0';
    *offset = number;
    return true;
}

static const struct gp_selected *find_start(const gp_selected_list *list, uint64_t address)
{
    GP_ARRAY_EACH (selected, list)
        if (selected->start == address)
            return selected;
    return nullptr;
}

static void add(struct gp_selection *selection, gp_selected_list *list, struct gp_selected selected)
{
    selection->ever_found = true;
    if (find_start(list, selected.start))
        return;
    if (!gp_array_push(list, selected))
        gp_shadow_out_of_memory(selection->shadow);
    if (selection->grown && list == &selection->found)
        selection->grown(selection->context, &selected);
}

/* A function with no stated size goes on for as long as its addresses are found to be its own. */
static uint64_t find_end(struct gp_selection *selection, const struct gp_function *function,
                         uint64_t pc)
{
    enum { LONGEST_SEARCH = 1 << 20 };
    const struct gp_arch *arch = selection->shadow->machine->arch;
    if (function->symbol && function->symbol->size)
        return function->key.start + function->symbol->size;
    uint64_t size = 1;
    for (uint64_t step = LONGEST_SEARCH; selection->takes_modules && step; step /= 2)
        if (gp_atlas_function(&selection->shadow->atlas, pc + size - 1 + step) == function)
            size += step;
    return gp_code_location(arch, pc) + size;
}

static void add_code(struct gp_selection *selection, gp_selected_list *list, uint64_t pc,
                     bool is_label)
{
    uint64_t start = gp_code_location(selection->shadow->machine->arch, pc);
    const struct gp_function *function = gp_atlas_function(&selection->shadow->atlas, pc);
    if (function)
        add(selection, list,
            (struct gp_selected){start, find_end(selection, function, pc),
                                 is_label || function->key.start != start});
    else
        gp_shadow_out_of_memory(selection->shadow);
}

static bool holds(const struct gp_region *region, uint64_t address)
{
    return region->range.start <= address && address < region->range.end;
}

static bool add_functions(struct gp_selection *selection, const struct gp_region *region,
                          uint64_t bias, const char *name, uint64_t offset)
{
    struct gp_symbols *symbols = gp_file_symbols(region->file, nullptr);
    const struct gp_symbol *first = symbols ? gp_symbols_named(symbols, name, nullptr) : nullptr;
    for (const struct gp_symbol *each = first; each; each = gp_symbols_named(symbols, name, each)) {
        uint64_t address = each->start + bias + offset;
        bool resolves = each->is_resolver && !offset;
        if (holds(region, address) && (!each->size || offset < each->size))
            add_code(selection, resolves ? &selection->resolvers : &selection->found,
                     address | each->mode, each->is_label);
    }
    return first;
}

/* "libm" and "libm.so" name libm.so.6 too. */
static bool names_module(const char *name, const struct gp_region *region)
{
    const char *path = gp_file_path(region->file), *whole = basename(path);
    size_t length = strlen(name = basename(name));
    return strncmp(whole, name, length) == 0 && (!whole[length] || whole[length] == '.');
}

static void select_in(struct gp_selection *selection, const struct gp_region *region, uint64_t bias,
                      char *name)
{
    uint64_t offset = 0, start = 0;
    if (add_functions(selection, region, bias, name, 0))
        return;
    if (selection->takes_modules && names_module(name, region)) {
        add(selection, &selection->found,
            (struct gp_selected){region->range.start, region->range.end, false});
    } else if (split_offset(name, &offset) &&
               !add_functions(selection, region, bias, name, offset)) {
        split_offset(name, &start);
        if (names_module(name, region) && holds(region, bias + start + offset))
            add_code(selection, &selection->found, bias + start + offset, false);
    }
}

static void code_mapped(void *context, const struct gp_region *region, bool)
{
    struct gp_selection *selection = context;
    struct gp_image *image = region->file ? gp_file_image(region->file, nullptr) : nullptr;
    uint64_t bias;
    if (!image || !gp_image_bias(image, region->offset, region->range.start, &bias))
        return;
    char *name = strdup(selection->name);
    if (name)
        select_in(selection, region, bias, name);
    else
        gp_shadow_out_of_memory(selection->shadow);
    free(name);
}

static void drop_within(gp_selected_list *list, const struct gp_region *region)
{
    for (size_t i = list->count; i-- > 0;)
        if (holds(region, list->items[i].start))
            list->items[i] = list->items[--list->count];
}

static void code_unmapped(void *context, const struct gp_region *region, bool access_only)
{
    struct gp_selection *selection = context;
    if (!access_only) {
        drop_within(&selection->found, region);
        drop_within(&selection->resolvers, region);
    }
}

static void leaving(void *context, struct gp_activation *top, gp_exit_kind how)
{
    struct gp_selection *selection = context;
    const gp_machine *machine = selection->shadow->machine;
    if (how == GP_LEFT_BY_RETURN &&
        find_start(&selection->resolvers, gp_code_location(machine->arch, top->entry->pc)))
        add_code(selection, &selection->found,
                 gp_engine_register(machine->engine, machine->arch->call_abi->results[0]), false);
}

bool gp_selection_open(struct gp_selection *selection, struct gp_shadow *shadow, const char *name,
                       gp_error *error)
{
    gp_machine *machine = shadow->machine;
    selection->shadow = shadow;
    if (!*name)
        return gp_fail(error, GP_ERROR_USAGE, "a function's name cannot be empty");
    if (!(selection->name = strdup(name)))
        return gp_out_of_memory(error);

    char *end;
    uint64_t address = gp_code_location(machine->arch, strtoull(name, &end, 16));
    if (strncasecmp(name, "0x", 2) == 0 && !*end) {
        add(selection, &selection->found, (struct gp_selected){address, address + 1, true});
    } else {
        selection->observer = (struct gp_observer){
            .context = selection, .code_mapped = code_mapped, .code_unmapped = code_unmapped};
        selection->listener = (struct gp_shadow_listener){.context = selection, .leaving = leaving};
        gp_machine_observe(machine, &selection->observer);
        gp_shadow_listen(shadow, &selection->listener);
    }
    return !machine->failure.code || gp_out_of_memory(error);
}

void gp_selection_close(struct gp_selection *selection)
{
    if (selection->shadow) {
        gp_machine_unobserve(selection->shadow->machine, &selection->observer);
        gp_shadow_unlisten(selection->shadow, &selection->listener);
    }
    gp_array_free(&selection->found);
    gp_array_free(&selection->resolvers);
    free(selection->name);
    *selection = (struct gp_selection){};
}

const struct gp_selected *gp_selection_holding(const struct gp_selection *selection, uint64_t pc)
{
    uint64_t address = gp_code_location(selection->shadow->machine->arch, pc);
    GP_ARRAY_EACH (selected, &selection->found)
        if (selected->start <= address && address < selected->end)
            return selected;
    return nullptr;
}

const struct gp_selected *gp_selection_at(const struct gp_selection *selection, uint64_t pc)
{
    return find_start(&selection->found, gp_code_location(selection->shadow->machine->arch, pc));
}

bool gp_selection_check_found(const struct gp_selection *selection, gp_error *error)
{
    return selection->ever_found ||
           gp_fail(error, GP_ERROR_NOT_FOUND, "the guest has no %s called '%s'",
                   selection->takes_modules ? "function or module" : "code", selection->name);
}
