#include "emu/aot/modules.h"

#include "emu/aot/compiler.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { LARGEST_MODULE = 1 << 30 };

bool gp_aot_modules_open(struct gp_aot_modules *modules, const struct gp_memory *memory)
{
    const struct gp_arch *arch = gp_memory_arch(memory);
    *modules = (struct gp_aot_modules){.memory = memory};
    if (gp_aot_host_is_fit() && (modules->cache = gp_aot_cache_path()) &&
        (modules->dispatcher = gp_aot_dispatcher_create(arch, gp_memory_base(memory))))
        return true;
    free(modules->cache);
    *modules = (struct gp_aot_modules){};
    return false;
}

void gp_aot_modules_close(struct gp_aot_modules *modules)
{
    struct gp_aot_dispatcher *dispatcher = modules->dispatcher;
    modules->dispatcher = nullptr;
    gp_aot_modules_forget(modules, 0, UINT64_MAX);
    gp_aot_dispatcher_destroy(dispatcher);
    free(modules->cache);
}

static const void *relative(const int32_t *field)
{
    return (const char *)field + *field;
}

static const void *in_unit(const struct gp_aot_unit *unit, size_t offset)
{
    return (const char *)unit->header + offset;
}

static int by_offset(const void *offset, const void *run)
{
    uint32_t left = *(const uint32_t *)offset,
             right = ((const struct gp_aot_run_record *)run)->offset;
    return (left > right) - (left < right);
}

static size_t run_count(const struct gp_aot_unit *unit)
{
    return (unit->header->fixups - unit->header->runs) / sizeof(struct gp_aot_run_record);
}

uint64_t gp_aot_covered_sources(const struct gp_aot_module *module, uint64_t pc)
{
    uint32_t offset = pc - module->range.start;
    uint64_t sources = 0;
    GP_ARRAY_EACH (unit, &module->units) {
        const struct gp_aot_run_record *run = bsearch(&offset, in_unit(unit, unit->header->runs),
                                                      run_count(unit), sizeof *run, by_offset);
        sources |= !run ? 0 : run->function ? UINT64_MAX : run->sources;
    }
    return sources;
}

/* Returns how many entries were new. */
static size_t add_entries(struct gp_aot_modules *modules, const struct gp_aot_module *module,
                          const struct gp_aot_unit *unit)
{
    size_t added = 0;
    const struct gp_aot_run_record *runs = in_unit(unit, unit->header->runs);
    for (const struct gp_aot_run_record *run = runs; run < runs + run_count(unit); run++) {
        uint64_t pc =
            (module->range.start + run->offset) | (run->reads_flags ? GP_AOT_READS_FLAGS : 0);
        added +=
            run->function && gp_aot_add_entry(modules->dispatcher, pc, relative(&run->function));
    }
    modules->changes++;
    return added;
}

struct loading {
    struct gp_aot_modules *modules;
    struct gp_aot_module *module;
};

/* False if the unit adds nothing to those before it, as when two runs translated the same code. */
static bool load(void *context, const void *image, size_t size)
{
    struct gp_aot_module *module = ((struct loading *)context)->module;
    const struct gp_aot_header *header = image;
    uint64_t bias = module->range.start;
    if (header->only_bias && header->only_bias != bias + 1)
        return true;
    if (!gp_array_reserve(&module->units, module->units.count + 1))
        return true;
    struct gp_aot_unit unit = {mmap(nullptr, header->memory_size, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
                               size};
    if (unit.header == MAP_FAILED)
        return true;
    memcpy(unit.header, image, size);
    unit.header->bias = bias;
    bool runnable = mprotect(unit.header, size, PROT_READ | PROT_EXEC) == 0;
    if (runnable && add_entries(((struct loading *)context)->modules, module, &unit)) {
        module->units.items[module->units.count++] = unit;
        return true;
    }
    munmap(unit.header, header->memory_size);
    return !runnable;
}

struct gp_aot_request gp_aot_request_for(const struct gp_aot_modules *modules,
                                         const struct gp_aot_module *module)
{
    return (struct gp_aot_request){
        .key = module->key,
        .code = {.arch = gp_memory_arch(modules->memory),
                 .base = module->range.start,
                 .size = module->range.end - module->range.start,
                 .bytes = module->copy ? module->copy
                                       : gp_memory_base(modules->memory) + module->range.start,
                 .variant = module->variant}};
}

static bool unload(struct gp_aot_module *module)
{
    bool had_units = module->units.count > 0;
    GP_ARRAY_EACH (unit, &module->units)
        munmap(unit->header, unit->header->memory_size);
    gp_array_free(&module->units);
    return had_units;
}

static void list_entries_afresh(struct gp_aot_modules *modules)
{
    gp_aot_clear_entries(modules->dispatcher);
    modules->changes++;
    for (const struct gp_aot_module *module = gp_ranges_from(&modules->all, 0); module;
         module = gp_ranges_next(module))
        GP_ARRAY_EACH (unit, &module->units)
            add_entries(modules, module, unit);
}

void gp_aot_module_load(struct gp_aot_modules *modules, struct gp_aot_module *module,
                        unsigned variant)
{
    if (unload(module))
        list_entries_afresh(modules);
    module->variant = variant;
    struct gp_aot_request request = gp_aot_request_for(modules, module);
    module->key = gp_aot_key_of(&request.code);
    gp_aot_cache_load(modules->cache, module->key, load, &(struct loading){modules, module});
}

struct gp_aot_module *gp_aot_module_for(struct gp_aot_modules *modules, uint64_t address)
{
    struct gp_aot_module *module = gp_ranges_find(&modules->all, address);
    const struct gp_region *region = module ? nullptr : gp_memory_region(modules->memory, address);
    if (!region || (region->access & (GP_WRITE | GP_EXECUTE)) != GP_EXECUTE || region->shared)
        return module;
    /* The region may have grown since its other parts became modules. */
    const struct gp_range *below = gp_ranges_before(&modules->all, address);
    const struct gp_range *above = gp_ranges_from(&modules->all, address);
    uint64_t start = MAX(region->range.start, below ? below->end : 0);
    uint64_t size = MIN(region->range.end, above ? above->start : UINT64_MAX) - start;
    if (gp_memory_fence(modules->memory) >= start)
        size = MIN(size, gp_memory_fence(modules->memory) - start);
    size = size > LARGEST_MODULE ? 0 : gp_memory_extent(modules->memory, start, size, GP_READ);
    if (!size || address >= start + size || !(module = calloc(1, sizeof *module)))
        return nullptr;
    module->range = (struct gp_range){.start = start, .end = start + size};
    if (modules->keeps_copies && !(module->copy = malloc(size))) {
        free(module);
        return nullptr;
    }
    if (module->copy)
        memcpy(module->copy, gp_memory_base(modules->memory) + start, size);
    gp_ranges_add(&modules->all, module);
    gp_aot_module_load(modules, module, modules->variant);
    return module;
}

void gp_aot_modules_forget(struct gp_aot_modules *modules, uint64_t start, uint64_t end)
{
    bool had_units = false;
    struct gp_aot_module *module;
    while ((module = gp_ranges_from(&modules->all, start)) && module->range.start < end) {
        gp_ranges_remove(&modules->all, module);
        had_units |= unload(module);
        free(module->copy);
        free(module);
    }
    if (had_units && modules->dispatcher)
        list_entries_afresh(modules);
}

static void load_built(void *context, const struct gp_aot_request *request, const void *image,
                       size_t size)
{
    struct gp_aot_modules *modules = context;
    struct gp_aot_module *module = gp_ranges_find(&modules->all, request->code.base);
    if (module && module->key.low == request->key.low && module->key.high == request->key.high)
        load(&(struct loading){modules, module}, image, size);
}

bool gp_aot_modules_finish_job(struct gp_aot_modules *modules, struct gp_aot_job *job,
                               gp_error *error)
{
    return gp_aot_job_finish(job, load_built, modules, error);
}

static const void *recovery_in(const struct gp_aot_unit *unit, const char *pc)
{
    if (pc < (const char *)unit->header || pc >= (const char *)in_unit(unit, unit->size))
        return nullptr;
    const struct gp_aot_fixup *fixup = in_unit(unit, unit->header->fixups);
    for (; (const void *)(fixup + 1) <= in_unit(unit, unit->size); fixup++)
        if (relative(&fixup->access) == pc)
            return relative(&fixup->recovery);
    return nullptr;
}

bool gp_aot_modules_recover(const struct gp_aot_modules *modules, ucontext_t *host)
{
    greg_t *pc = &host->uc_mcontext.gregs[REG_RIP];
    for (const struct gp_aot_module *module = gp_ranges_from(&modules->all, 0); module;
         module = gp_ranges_next(module)) {
        GP_ARRAY_EACH (unit, &module->units) {
            const void *recovery = recovery_in(unit, (const char *)*pc);
            if (recovery) {
                *pc = (greg_t)recovery;
                return true;
            }
        }
    }
    return false;
}
