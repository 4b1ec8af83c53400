#include "profiler/locations.h"

#include "emu/code_events.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct gp_located_function {
    const void *owner; /* its file, or else its code */
    uint64_t start;
    gp_id function;
    struct gp_symbols *symbols;
};

struct gp_located_module {
    struct gp_symbols *symbols;
    gp_id module;
};

/* Past this, naming every function would cost more than the rest of a short profile. */
enum { MOST_BRANCH_TARGETS = 8192 };

static const struct gp_source_line *look_up_lines(struct gp_locator *locator,
                                                  struct gp_symbols *symbols, uint64_t address)
{
    locator->lines.calls.count = 0;
    if (symbols && !gp_symbols_lines(symbols, address, &locator->lines))
        locator->profile->out_of_memory = true;
    size_t count = locator->lines.calls.count;
    return count ? &locator->lines.calls.items[count - 1] : nullptr;
}

static gp_id add_module(gp_profile *profile, const struct gp_description *description)
{
    uint8_t build_id[64];
    size_t size = 0;
    const char *digits = description->symbols ? gp_symbols_build_id(description->symbols) : "";
    for (; digits[0] && digits[1] && size < sizeof build_id; digits += 2)
        build_id[size++] = strtoul((char[]){digits[0], digits[1], '\0'}, nullptr, 16);
    return gp_profile_add_module(profile, description->module, build_id, size);
}

/* NULL if they cannot be had. The caller frees them. */
static char *read_function(struct gp_code_point point, const struct gp_description *description)
{
    uint64_t size = description->size;
    if (!size || size > GP_LONGEST_KEPT_CODE)
        return nullptr;
    uint64_t into = description->address - description->start;
    off_t offset = gp_code_location(point.code->arch, point.offset) - into;
    char *bytes = malloc(size);
    if (bytes && pread(gp_file_descriptor(point.code->file), bytes, size, offset) == (ssize_t)size)
        return bytes;
    free(bytes);
    return nullptr;
}

static gp_id add_function(struct gp_locator *locator, struct gp_code_point point,
                          const struct gp_description *description)
{
    gp_profile *profile = locator->profile;
    const struct gp_code *code = point.code;
    const struct gp_source_line *source =
        look_up_lines(locator, description->symbols, description->address);
    struct gp_profile_function function = {
        .name = description->name,
        .linkage = description->symbol ? description->symbol->linkage_name : nullptr,
        .start = description->start,
        .size = description->size,
        .module = add_module(profile, description),
        .mode = description->mode,
    };
    if (source) {
        function.file = gp_profile_add_file(profile, source->function_file);
        function.line = source->function_line;
    } else if (code) {
        function.kind = code->kind;
        function.file = gp_profile_add_file(profile, code->source);
        function.line = code->line;
    }
    char *from_file = nullptr;
    if (code && code->arch == locator->arch)
        function.code = code->file ? (from_file = read_function(point, description))
                                   : (const char *)code->bytes;
    gp_id id = gp_profile_add_function(profile, &function);
    free(from_file);
    return id;
}

static gp_id add_inlined(gp_profile *profile, gp_id module, const struct gp_source_line *source)
{
    struct gp_profile_function function = {
        .name = source->function ? source->function : "[inlined]",
        .module = module,
        .file = gp_profile_add_file(profile, source->function_file),
        .line = source->function_line,
    };
    return gp_profile_add_function(profile, &function);
}

/* Adds the locations that this one is inlined into, but not itself. */
static struct gp_profile_location find_location(struct gp_locator *locator,
                                                const struct gp_located_function *located,
                                                uint64_t address)
{
    gp_profile *profile = locator->profile;
    const struct gp_profile_function *outer = &profile->functions.items[located->function];
    gp_id module = outer->module;
    struct gp_profile_location location = {.address = address, .function = located->function};
    if (!located->symbols) { /* generated code has one line in all */
        location.file = outer->file;
        location.line = outer->line;
    }
    const struct gp_source_line *outermost = look_up_lines(locator, located->symbols, address);
    for (size_t i = locator->lines.calls.count; i-- > 0;) {
        const struct gp_source_line *source = &locator->lines.calls.items[i];
        if (source != outermost) {
            location.inlined_into = gp_profile_add_location(profile, &location);
            location.function = add_inlined(profile, module, source);
        }
        location.file = gp_profile_add_file(profile, source->file);
        location.line = source->line;
    }
    return location;
}

/* So that instructions which had no sample are shown under their own source lines too. */
static void add_line_table(struct gp_locator *locator, const struct gp_located_function *located)
{
    const struct gp_profile_function *function =
        &locator->profile->functions.items[located->function];
    if (!located->symbols || !function->file)
        return;
    uint64_t end = located->start + MIN(function->size, GP_LONGEST_KEPT_CODE);
    for (uint64_t row = located->start; row < end;
         row = gp_symbols_next_row(located->symbols, row)) {
        struct gp_profile_location location = find_location(locator, located, row);
        gp_profile_add_location(locator->profile, &location);
    }
}

/* NULL if memory is short. */
static const struct gp_located_function *locate_function(struct gp_locator *locator,
                                                         struct gp_code_point point,
                                                         const struct gp_description *description)
{
    const void *file = point.code ? point.code->file : nullptr;
    struct gp_located_function key = {file ? file : point.code, description->start, 0,
                                      description->symbols};
    uint32_t number = gp_set_add(&locator->functions, &key, start);
    if (!number)
        return nullptr;
    struct gp_located_function *known = &locator->functions.items[number];
    if (!known->function) {
        known->function = add_function(locator, point, description);
        struct gp_located_module module = {
            description->symbols, locator->profile->functions.items[known->function].module};
        if (module.symbols && !gp_set_add(&locator->modules, &module, symbols))
            return nullptr;
    }
    return known;
}

/* Most points are in the same function as the one before, which saves describing them. */
static bool find_locations(struct gp_locator *locator, const struct gp_code_point *points,
                           size_t count, struct gp_profile_location *found)
{
    struct gp_description description = {};
    const struct gp_located_function *located = nullptr;
    struct gp_code_point described = {};
    for (size_t i = 1; i < count; i++) {
        uint64_t step = points[i].offset - described.offset;
        if (!located || !described.code || points[i].code != described.code ||
            (step & described.code->arch->mode_mask) ||
            description.address + step - description.start >= description.size) {
            gp_describe(locator->walker, described = points[i], &description);
            if (!(located = locate_function(locator, described, &description)))
                return false;
            step = 0;
        }
        found[i] = find_location(locator, located, description.address + step);
    }
    return true;
}

/* The bare name of each function in the modules met, for disassembly to show. */
static void name_branch_targets(struct gp_locator *locator)
{
    GP_ARRAY_EACH (module, &locator->modules) {
        size_t count = 0;
        const struct gp_symbol *all =
            module->symbols ? gp_symbols_all(module->symbols, &count) : nullptr;
        for (size_t i = 0; i < count && count <= MOST_BRANCH_TARGETS; i++)
            gp_profile_add_function(
                locator->profile,
                &(struct gp_profile_function){.name = gp_symbols_name(module->symbols, &all[i]),
                                              .start = all[i].start,
                                              .module = module->module});
    }
}

void gp_locate(struct gp_locator *locator, const struct gp_code_point *points, size_t count,
               gp_id *locations)
{
    gp_profile *profile = locator->profile;
    struct gp_profile_location *found = calloc(count + 1, sizeof *found);
    if (!found || !find_locations(locator, points, count, found))
        profile->out_of_memory = true;
    for (size_t i = 1; i < count && !profile->out_of_memory; i++)
        locations[i] = gp_profile_add_location(profile, &found[i]);
    free(found);
    GP_ARRAY_EACH (located, &locator->functions)
        add_line_table(locator, located);
    name_branch_targets(locator);
}

void gp_locator_free(struct gp_locator *locator)
{
    gp_set_free(&locator->modules);
    gp_set_free(&locator->functions);
    gp_array_free(&locator->lines.calls);
}
