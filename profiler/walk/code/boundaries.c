/* Where a file's spans of code begin and end. */
#include "arch/frame_abi.h"
#include "arch/trap.h"
#include "base/search.h"
#include "profiler/walk/module.h"

/* A boundary is an address, shifted to make room for what is known of its mode. */
enum { MODE_BITS = 1, KNOWS_MODE = 2, SHIFT = 2 };

struct collection {
    struct gp_module *module;
    uint64_t start, end; /* of the code being scanned */
};

static bool add(struct gp_module *module, uint64_t pc, bool knows_mode)
{
    uint64_t address = gp_code_location(module->arch, pc);
    uint64_t boundary = address << SHIFT | (knows_mode ? KNOWS_MODE | (pc - address) : 0);
    return address % module->arch->frame_abi->alignment ||
           gp_array_push(&module->functions.boundaries, boundary);
}

static bool find_sized(const struct gp_module *module, uint64_t address, struct gp_code_span *span)
{
    const struct gp_symbol *symbol = gp_symbols_find(module->symbols, address);
    const struct gp_fde *fde;
    if (symbol && symbol->size && !symbol->is_label)
        *span = (struct gp_code_span){.start = symbol->start,
                                      .end = symbol->start + symbol->size,
                                      .mode = symbol->mode,
                                      .knows_mode = true};
    else if ((fde = gp_cfi_find(&module->cfi, address)))
        *span = (struct gp_code_span){.start = fde->start, .end = fde->end};
    else
        return false;
    const struct gp_segment *segment = gp_layout_segment(module->sections.layout, span->start);
    return span->is_sized = segment && span->end - segment->address <= segment->file_size;
}

static bool add_call_target(void *context, uint64_t pc)
{
    const struct collection *collection = context;
    return pc < collection->start || pc >= collection->end || add(collection->module, pc, true);
}

static bool add_code(struct gp_module *module, uint64_t address, uint64_t size)
{
    struct gp_code_bytes code = {.arch = module->arch, .address = address};
    code.size = gp_contents_at(&module->contents, address, size, &code.bytes);
    struct collection collection = {module, address, address + code.size};
    return add(module, address, false) &&
           add(module, gp_align_up(collection.end, module->arch->frame_abi->alignment), false) &&
           module->arch->frame_abi->scan_starts(&code, add_call_target, &collection);
}

static bool add_all_code(struct gp_module *module)
{
    const struct gp_sections *sections = &module->sections;
    GElf_Shdr header;
    for (Elf_Scn *section = nullptr;
         (section = gp_next_section(sections->program.elf, section, &header));)
        if (header.sh_flags & SHF_EXECINSTR && !add_code(module, header.sh_addr, header.sh_size))
            return false;
    bool has_sections = module->functions.boundaries.count > 0;
    for (size_t i = 0; !has_sections && i < sections->layout->segment_count; i++) {
        const struct gp_segment *segment = &sections->layout->segments[i];
        if (segment->access & GP_EXECUTE && !add_code(module, segment->address, segment->file_size))
            return false;
    }
    return true;
}

static bool add_known(struct gp_module *module)
{
    size_t count;
    const struct gp_symbol *symbols = gp_symbols_all(module->symbols, &count);
    /* With no sections, the last two are all that parts the PLT from the tables before it. */
    const uint64_t entries[] = {module->sections.layout->entry,
                                gp_dynamic_value(&module->sections, DT_INIT),
                                gp_dynamic_value(&module->sections, DT_FINI)};
    bool enough = true;
    for (size_t i = 0; i < GP_COUNT(entries); i++)
        enough = enough && (!entries[i] || add(module, entries[i], true));
    for (size_t i = 0; enough && i < count; i++)
        enough = add(module, symbols[i].start | symbols[i].mode, !symbols[i].is_label) &&
                 add(module, symbols[i].start + symbols[i].size, false);
    GP_ARRAY_EACH (fde, &module->cfi.fdes)
        enough = enough && add(module, fde->start, false) && add(module, fde->end, false);
    for (size_t i = 0; enough && i < module->exidx.count; i++)
        enough = add(module, gp_exidx_start(&module->exidx, i), false);
    return enough;
}

/* Least significant digit first: there is a boundary for every call in the file. */
static bool sort(uint64_t *items, size_t count)
{
    enum { DIGIT_BITS = 12, DIGITS = 1 << DIGIT_BITS };
    if (count < 2)
        return true;
    uint64_t *spare = malloc(count * sizeof *spare), all_bits = 0;
    for (size_t i = 0; i < count; i++)
        all_bits |= items[i];
    for (unsigned shift = 0; spare && shift < 64 && all_bits >> shift; shift += DIGIT_BITS) {
        uint32_t places[DIGITS + 1] = {};
        for (size_t i = 0; i < count; i++)
            places[gp_bits(items[i], shift, DIGIT_BITS) + 1]++;
        for (unsigned digit = 1; digit < DIGITS; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[places[gp_bits(items[i], shift, DIGIT_BITS)]++] = items[i];
        memcpy(items, spare, count * sizeof *items);
    }
    free(spare);
    return spare != nullptr;
}

static bool collect(struct gp_module *module)
{
    struct gp_functions *functions = &module->functions;
    if (functions->boundaries.count)
        return true;
    if (!add_all_code(module) || !add_known(module) ||
        !sort(functions->boundaries.items, functions->boundaries.count)) {
        functions->boundaries.count = 0;
        return false;
    }
    /* Of those at one address, the last knows most. */
    uint64_t *items = functions->boundaries.items;
    size_t kept = 0;
    for (size_t i = 0; i < functions->boundaries.count; i++) {
        kept -= kept && items[kept - 1] >> SHIFT == items[i] >> SHIFT;
        items[kept++] = items[i];
    }
    functions->boundaries.count = kept;
    return true;
}

static size_t count_up_to(const struct gp_module *module, uint64_t address)
{
    return gp_array_count_up_to(&module->functions.boundaries,
                                address << SHIFT | gp_low_bits(SHIFT));
}

bool gp_find_span(struct gp_module *module, uint64_t address, struct gp_code_span *span)
{
    if (find_sized(module, address, span))
        return true;
    const struct gp_segment *segment = gp_layout_segment(module->sections.layout, address);
    if (!segment || !(segment->access & GP_EXECUTE) || !collect(module))
        return false;
    size_t count = count_up_to(module, address);
    if (count == 0 || count == module->functions.boundaries.count)
        return false;
    const uint64_t *boundary = &module->functions.boundaries.items[count - 1];
    *span = (struct gp_code_span){.start = boundary[0] >> SHIFT,
                                  .end = boundary[1] >> SHIFT,
                                  .mode = boundary[0] & MODE_BITS,
                                  .knows_mode = boundary[0] & KNOWS_MODE};
    return span->start >= segment->address &&
           span->end - segment->address <= gp_align_up(segment->file_size, module->arch->word_size);
}

bool gp_is_inside_sized(const struct gp_module *module, uint64_t address)
{
    struct gp_code_span span;
    return find_sized(module, address, &span) && span.start != address;
}

bool gp_is_boundary(struct gp_module *module, uint64_t address, bool from_sized)
{
    struct gp_code_span span;
    if (from_sized)
        return (find_sized(module, address, &span) && span.start == address) ||
               (find_sized(module, address - 1, &span) && span.end == address);
    size_t count = count_up_to(module, address);
    return count && module->functions.boundaries.items[count - 1] >> SHIFT == address;
}
