#include "profiler/walk/module.h"
#include "profiler/walk/sites.h"

struct gp_walker *gp_walker_create(const struct gp_guest_view *view)
{
    struct gp_walker *walker = calloc(1, sizeof *walker);
    if (!walker)
        return nullptr;
    atomic_init(&walker->references, 1);
    walker->view = *view;
    pthread_mutex_init(&walker->lock, nullptr);
    return walker;
}

void gp_walker_use_cache(struct gp_walker *walker)
{
    walker->cache = gp_aot_cache_path();
}

struct gp_walker *gp_walker_retain(struct gp_walker *walker)
{
    walker->references++;
    return walker;
}

void gp_walker_release(struct gp_walker *walker)
{
    if (!walker || --walker->references > 0)
        return;
    gp_sites_clear(&walker->in_files);
    gp_sites_clear(&walker->generated);
    gp_array_free(&walker->file_ranges);
    gp_table_clear(&walker->modules, gp_module_destroy);
    gp_table_clear(&walker->rules, free);
    gp_steps_free(&walker->steps);
    free(walker->cache);
    pthread_mutex_destroy(&walker->lock);
    free(walker);
}

bool gp_walker_function_bounds(struct gp_walker *walker, struct gp_file *file, uint64_t address,
                               uint64_t *start, uint64_t *end)
{
    pthread_mutex_lock(&walker->lock);
    struct gp_module *module = gp_module_find(&walker->modules, file, walker->cache);
    bool found = module && gp_module_ready(module, &walker->steps, &walker->rules) &&
                 gp_functions_start(module, gp_code_location(module->arch, address), start);
    if (found && end)
        *end = gp_functions_end(module, *start);
    pthread_mutex_unlock(&walker->lock);
    return found;
}

bool gp_walker_function_start(struct gp_walker *walker, struct gp_file *file, uint64_t address,
                              uint64_t *start)
{
    return gp_walker_function_bounds(walker, file, address, start, nullptr);
}
