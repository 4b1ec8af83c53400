/* Unicorn 2.0 knows permissions only by region and aborts at about a thousand of them. So it gets a
 * window on each of ours when the guest first touches that, and starts afresh at too many. */
#include "emu/unicorn/engine_internal.h"

#if !GP_HAS_VIRTUAL_TLB

#include "base/bytes.h"
#include "base/error.h"

#include <stdlib.h>
#include <sys/param.h>

/* Windows on files are smaller, since each page must be tried for the file's end. */
enum { MOST_WINDOWS = 400, FILE_WINDOW = 4 << 20 };

struct gp_view {
    struct gp_ranges windows;
    unsigned count;
    uc_context *at_fault;
};

void gp_view_forget_code(struct gp_engine *engine, uint64_t start, uint64_t end)
{
    if (gp_ranges_find(&engine->view->windows, start))
        uc_ctl_remove_cache(engine->unicorn.uc, start, end);
}

void gp_view_forget_pages(struct gp_engine *engine, uint64_t start, uint64_t end)
{
    struct gp_view *view = engine->view;
    for (struct gp_range *window;
         (window = gp_ranges_from(&view->windows, start)) && window->start < end; view->count--) {
        gp_blocks_retranslate(engine, window->start, window->end);
        uc_mem_unmap(engine->unicorn.uc, window->start, window->end - window->start);
        gp_ranges_remove(&view->windows, window);
        free(window);
    }
}

static bool open_window(struct gp_engine *engine, uint64_t address)
{
    struct gp_memory *memory = engine->machine->memory;
    struct gp_view *view = engine->view;
    const struct gp_region *region = gp_memory_region(memory, address);
    const struct gp_range *below = gp_ranges_before(&view->windows, address);
    const struct gp_range *above = gp_ranges_from(&view->windows, address);
    uint64_t start = MAX(region->range.start, below ? below->end : 0);
    uint64_t end = MIN(region->range.end, above ? above->start : UINT64_MAX);
    if (region->file_backed) {
        start = MAX(start, gp_align_down(address, FILE_WINDOW));
        end = start + gp_memory_extent(memory, start, MIN(end - start, FILE_WINDOW), GP_READ);
    }
    struct gp_range *window = calloc(1, sizeof *window);
    if (!window || uc_mem_map_ptr(engine->unicorn.uc, start, end - start, region->access | GP_READ,
                                  gp_memory_base(memory) + start)) {
        free(window);
        return false;
    }
    *window = (struct gp_range){.start = start, .end = end};
    gp_ranges_add(&view->windows, window);
    if (++view->count > MOST_WINDOWS)
        gp_machine_poke(engine->machine); /* windows can only be closed between runs */
    return true;
}

static bool on_invalid_access(uc_engine *uc, uc_mem_type type, uint64_t address, int, int64_t,
                              void *context)
{
    struct gp_engine *engine = context;
    enum gp_access wanted = GP_READ;
    if (type == UC_MEM_FETCH_UNMAPPED || type == UC_MEM_FETCH_PROT)
        wanted = GP_EXECUTE;
    else if (type == UC_MEM_WRITE_UNMAPPED || type == UC_MEM_WRITE_PROT)
        wanted = GP_WRITE;
    enum gp_trap_kind kind = gp_memory_check(engine->machine->memory, address, wanted);
    if (kind == GP_TRAP_NONE && wanted != GP_EXECUTE && open_window(engine, address))
        return true;
    if (engine->halt == GP_HALT_NONE) {
        if (kind == GP_TRAP_NONE && wanted != GP_EXECUTE)
            gp_out_of_memory(&engine->machine->failure);
        engine->trap = (struct gp_trap){.kind = kind, .address = address, .access = wanted};
        engine->halt = GP_HALT_MEMORY;
        /* Unicorn finishes the instruction, with zero for what it could not load. */
        uc_context_save(uc, engine->view->at_fault);
    }
    return false;
}

bool gp_view_create(struct gp_engine *engine)
{
    struct gp_unicorn *unicorn = &engine->unicorn;
    uc_hook hook;
    /* Only the instruction hook tells where a fault is. */
    gp_watches_add(&engine->always_watched, 0, UINT64_MAX);
    return (engine->view = calloc(1, sizeof *engine->view)) &&
           !uc_context_alloc(unicorn->uc, &engine->view->at_fault) &&
           !uc_hook_add(unicorn->uc, &hook, UC_HOOK_MEM_INVALID, on_invalid_access, engine, 1, 0) &&
           !uc_mem_map_ptr(unicorn->uc, unicorn->page_address, GP_PAGE_SIZE,
                           UC_PROT_READ | UC_PROT_EXEC, unicorn->page);
}

void gp_view_destroy(struct gp_engine *engine)
{
    if (!engine->view)
        return;
    gp_view_forget_pages(engine, 0, UINT64_MAX);
    if (engine->view->at_fault)
        uc_context_free(engine->view->at_fault);
    free(engine->view);
}

void gp_view_remove_hook(struct gp_engine *engine, uc_hook hook)
{
    uc_hook_del(engine->unicorn.uc, hook);
}

void gp_view_tend(struct gp_engine *)
{
}

void gp_view_refresh(struct gp_engine *engine)
{
    if (engine->view->count > MOST_WINDOWS)
        gp_view_forget_pages(engine, 0, UINT64_MAX);
}

uint64_t gp_view_fault_site(struct gp_engine *engine)
{
    uc_context_restore(engine->unicorn.uc, engine->view->at_fault);
    return gp_code_location(engine->unicorn.arch, engine->cpu.pc);
}

void gp_view_locate_fault(struct gp_engine *engine)
{
    struct gp_trap *trap = &engine->trap;
    if (trap->access != GP_EXECUTE)
        return;
    /* Unicorn has made a block of what it could not fetch. It also loses track of one whose window
     * opens while it translates, so those open here, and the trap of no kind is tried again. */
    uint64_t start = trap->instruction;
    gp_view_forget_code(engine, start, start + 1);
    if (trap->kind == GP_TRAP_NONE && !open_window(engine, trap->address))
        gp_out_of_memory(&engine->machine->failure);
}

#endif
