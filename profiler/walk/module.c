#include "profiler/walk/module.h"

#include "arch/frame_abi.h"

#include <sys/stat.h>

void gp_module_destroy(void *item)
{
    struct gp_module *module = item;
    gp_memo_close(&module->memo);
    gp_functions_free(&module->functions);
    gp_cfi_free(&module->cfi);
    gp_contents_free(&module->contents);
    gp_sections_close(&module->sections);
    gp_file_release(module->file);
    free(module);
}

static bool read_tables(struct gp_module *module)
{
    if (!gp_sections_open(&module->sections, module->file, nullptr) ||
        !(module->symbols = gp_file_symbols(module->file, nullptr)))
        return false;
    const struct gp_layout *layout = module->sections.layout;
    module->arch = layout->arch;
    module->contents = (struct gp_contents){.file = module->file, .layout = layout};
    uint32_t type = module->arch->frame_abi->exception_index;
    GElf_Phdr header;
    const struct gp_segment *segment;
    if (type && gp_find_segment(&module->sections, type, &header) &&
        (segment = gp_layout_segment(layout, header.p_vaddr)) &&
        header.p_filesz <= segment->file_size)
        module->exidx = (struct gp_exidx){&module->contents, header.p_vaddr,
                                          header.p_filesz / GP_EXIDX_ENTRY_SIZE};
    return gp_cfi_read(&module->cfi, &module->sections, module->symbols);
}

/* No program can set a file's time of change. The counts tell whether a debug file was found.
 * A file without a name, such as the one made for a raw image, is never met again. */
static void open_memo(struct gp_module *module, const struct stat *status, const char *cache)
{
    size_t symbols;
    gp_symbols_all(module->symbols, &symbols);
    const uint64_t identity[] = {status->st_dev,         status->st_ino,          status->st_size,
                                 status->st_ctim.tv_sec, status->st_ctim.tv_nsec, symbols,
                                 module->cfi.fdes.count};
    gp_memo_open(&module->memo, status->st_nlink ? cache : nullptr, identity, sizeof identity);
}

struct gp_module *gp_module_find(struct gp_table *modules, struct gp_file *file, const char *cache)
{
    const struct stat *status = gp_file_status(file);
    if (!gp_file_image(file, nullptr))
        return nullptr;
    struct gp_file_identity identity = {status->st_dev, status->st_ino, status->st_size,
                                        status->st_mtim.tv_sec, status->st_mtim.tv_nsec};
    struct gp_module *module = gp_table_find(modules, &identity, sizeof identity);
    if (module || !(module = calloc(1, sizeof *module)))
        return module;
    module->identity = identity;
    module->file = gp_file_retain(file);
    if (read_tables(module) && gp_table_add(modules, module, &module->identity, sizeof identity)) {
        open_memo(module, status, cache);
        return module;
    }
    gp_module_destroy(module);
    return nullptr;
}

static size_t read_code(void *context, uint64_t address, uint8_t *bytes, size_t size)
{
    struct gp_module *module = context;
    const uint8_t *found;
    size = gp_contents_at(&module->contents, address, size, &found);
    if (size)
        memcpy(bytes, found, size);
    return size;
}

static bool starts_function(void *context, uint64_t address)
{
    struct gp_module *module = context;
    const struct gp_code_span *span = module->span;
    if (span && address >= span->start && address <= span->end)
        return address == span->end;
    return gp_is_boundary(module, address, !span || span->is_sized);
}

static bool is_inside_function(void *context, uint64_t address)
{
    return gp_is_inside_sized(context, address);
}

static const char *name_at(void *context, uint64_t address)
{
    const struct gp_symbol *symbol =
        gp_symbols_find(((struct gp_module *)context)->symbols, address);
    return symbol && symbol->start == address ? symbol->linkage_name : nullptr;
}

bool gp_module_ready(struct gp_module *module, struct gp_steps *steps, struct gp_table *rules)
{
    module->steps = steps;
    module->rules = rules;
    module->span = nullptr;
    return gp_steps_restart(
        steps, module->arch,
        &(struct gp_code_source){module, read_code, starts_function, is_inside_function, name_at});
}
