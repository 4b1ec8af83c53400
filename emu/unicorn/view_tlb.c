/* Unicorn 2.1 sees all guest memory as one region, and asks us what each page allows. */
#include "emu/unicorn/engine_internal.h"

#if GP_HAS_VIRTUAL_TLB

#include "base/error.h"

#include <stdlib.h>
#include <sys/param.h>

/* Unicorn doubles a crowded TLB, but only when it is flushed. So flush when fills are many. */
enum { FEWEST_FILLS = 512, MOST_FILLS = 1 << 20 };

enum {
    SMALLEST_TLB = 64,
    ROOMY_TLB = 4096,
    INSTRUCTIONS_BEFORE_GROWTH = 10000000,
    FEW_NEW_BLOCKS = 200,
    FAR_FROM_CODE = 0x3a000000
};

struct gp_view {
    unsigned fills, fills_before_flush;
    uint64_t last_on_unicorn, last_blocks; /* when gp_view_tend() last looked */
    bool stale;
    bool probing;    /* see gp_view_locate_fault() */
    bool forgetting; /* Unicorn is looking up code only to drop it */
};

static void flush(struct gp_engine *engine, unsigned fills_before_next)
{
    uc_ctl_flush_tlb(engine->unicorn.uc);
    *engine->view = (struct gp_view){.fills_before_flush = fills_before_next};
}

static unsigned page_access(struct gp_engine *engine, uint64_t page, enum gp_access wanted)
{
    if (engine->view->forgetting)
        return GP_EXECUTE;
    if (page == engine->unicorn.page_address)
        return GP_READ | (engine->unobserved ? GP_EXECUTE : 0);
    unsigned access = gp_memory_page_access(engine->machine->memory, page);
    if (wanted == GP_EXECUTE && access & GP_EXECUTE &&
        !gp_blocks_note_fetch(&engine->blocks, page)) {
        gp_out_of_memory(&engine->machine->failure);
        return 0;
    }
    /* Stores to an executable page are slow, and stacks and heaps often are one without need. */
    if (access & GP_EXECUTE && !gp_blocks_was_fetched(&engine->blocks, page))
        access &= ~GP_EXECUTE;
    return access;
}

/* A physical page that Unicorn has no memory for. */
static uint64_t nowhere(const struct gp_engine *engine)
{
    return engine->unicorn.page_address + GP_PAGE_SIZE;
}

static bool on_access_to_nowhere(uc_engine *, uc_mem_type, uint64_t address, int, int64_t,
                                 void *context)
{
    struct gp_engine *engine = context;
    if (engine->halt == GP_HALT_NONE)
        engine->trap.address += address % GP_PAGE_SIZE;
    engine->halt = GP_HALT_MEMORY;
    return false;
}

static bool on_fill(uc_engine *, uint64_t page, uc_mem_type type, uc_tlb_entry *entry,
                    void *context)
{
    struct gp_engine *engine = context;
    struct gp_view *view = engine->view;
    enum gp_access wanted = type == UC_MEM_FETCH   ? GP_EXECUTE
                            : type == UC_MEM_WRITE ? GP_WRITE
                                                   : GP_READ;
    unsigned access = page_access(engine, page, wanted);
    if (view->probing && wanted != GP_EXECUTE) {
        uint64_t harmless = wanted == GP_WRITE ? engine->unicorn.page_address : page;
        *entry = (uc_tlb_entry){.paddr = access & wanted ? harmless : nowhere(engine),
                                .perms = (uc_prot)wanted};
        return true;
    }
    if (!(access & wanted)) {
        if (view->probing)
            return false;
        engine->trap = (struct gp_trap){.address = page, .access = wanted};
        engine->trap.kind = gp_memory_check(engine->machine->memory, page, wanted);
        engine->halt = engine->halt ? engine->halt : GP_HALT_MEMORY;
        return false;
    }
    if (wanted != GP_EXECUTE && engine->port->after_tlb_fill)
        engine->port->after_tlb_fill(&engine->unicorn, gp_memory_base(engine->machine->memory));
    if (wanted != GP_EXECUTE && ++view->fills > view->fills_before_flush &&
        view->fills < MOST_FILLS)
        flush(engine, 2 * view->fills_before_flush);
    *entry = (uc_tlb_entry){.paddr = page, .perms = access};
    return true;
}

bool gp_view_create(struct gp_engine *engine)
{
    struct gp_memory *memory = engine->machine->memory;
    struct gp_unicorn *unicorn = &engine->unicorn;
    uc_hook hook;
    if (!(engine->view = malloc(sizeof *engine->view)))
        return false;
    *engine->view = (struct gp_view){.fills_before_flush = FEWEST_FILLS};
    return !uc_ctl_tlb_mode(unicorn->uc, UC_TLB_VIRTUAL) &&
           !uc_hook_add(unicorn->uc, &hook, UC_HOOK_TLB_FILL, on_fill, engine, 1, 0) &&
           !uc_hook_add(unicorn->uc, &hook, UC_HOOK_MEM_READ_UNMAPPED | UC_HOOK_MEM_WRITE_UNMAPPED,
                        on_access_to_nowhere, engine, nowhere(engine),
                        nowhere(engine) + GP_PAGE_SIZE - 1) &&
           !uc_mem_map_ptr(unicorn->uc, 0, gp_memory_size(memory), UC_PROT_ALL,
                           gp_memory_base(memory)) &&
           !uc_mem_map_ptr(unicorn->uc, unicorn->page_address, GP_PAGE_SIZE, UC_PROT_ALL,
                           unicorn->page);
}

void gp_view_destroy(struct gp_engine *engine)
{
    free(engine->view);
}

void gp_view_forget_pages(struct gp_engine *engine, uint64_t, uint64_t)
{
    engine->view->stale = true;
}

void gp_view_forget_code(struct gp_engine *engine, uint64_t start, uint64_t end)
{
    bool changes_tlb = !(gp_memory_page_access(engine->machine->memory, start) & GP_EXECUTE);
    engine->view->forgetting = changes_tlb;
    uc_ctl_remove_cache(engine->unicorn.uc, start, end);
    engine->view->forgetting = false;
    engine->view->stale |= changes_tlb;
}

void gp_view_remove_hook(struct gp_engine *engine, uc_hook hook)
{
    engine->view->forgetting = engine->view->stale = true;
    uc_hook_del(engine->unicorn.uc, hook);
    engine->view->forgetting = false;
}

void gp_view_refresh(struct gp_engine *engine)
{
    if (!engine->view->stale)
        return;
    flush(engine, FEWEST_FILLS);
    engine->tend_view_at = gp_engine_executed(engine) + INSTRUCTIONS_BEFORE_GROWTH;
}

static bool has_settled(struct gp_engine *engine)
{
    struct gp_view *view = engine->view;
    uint64_t on_unicorn = gp_engine_executed(engine) - engine->translation.instructions;
    size_t blocks = gp_table_count(&engine->blocks.all);
    bool settled = on_unicorn - view->last_on_unicorn > INSTRUCTIONS_BEFORE_GROWTH / 2 &&
                   blocks < view->last_blocks + FEW_NEW_BLOCKS;
    view->last_on_unicorn = on_unicorn;
    view->last_blocks = blocks;
    return settled;
}

/* In a small TLB two busy pages often share an entry and push each other out, which no hook sees.
 * But Unicorn goes through the whole TLB for each block that it translates. So a guest gets a large
 * one once it meets little new code: looking up code fills it, and a flush doubles it. */
void gp_view_tend(struct gp_engine *engine)
{
    if (!has_settled(engine)) {
        engine->tend_view_at = gp_engine_executed(engine) + INSTRUCTIONS_BEFORE_GROWTH;
        return;
    }
    for (uint64_t size = SMALLEST_TLB; size < ROOMY_TLB; size *= 2) {
        engine->view->forgetting = true;
        for (uint64_t page = 0; page < size * GP_PAGE_SIZE; page += GP_PAGE_SIZE)
            uc_ctl_remove_cache(engine->unicorn.uc, FAR_FROM_CODE + page, FAR_FROM_CODE + page + 1);
        flush(engine, ROOMY_TLB);
    }
}

uint64_t gp_view_fault_site(struct gp_engine *engine)
{
    return gp_unicorn_get(&engine->unicorn, engine->port->pc_id);
}

/* The fill hook is told the page alone, but a memory hook the address. So the instruction runs once
 * more, with the page it may not touch leading nowhere and its stores to our own page. */
void gp_view_locate_fault(struct gp_engine *engine)
{
    struct gp_trap *trap = &engine->trap;
    if (trap->access == GP_EXECUTE) {
        trap->address = MAX(trap->address, trap->instruction);
        return;
    }
    gp_registers_store(engine);
    uint8_t page[GP_PAGE_SIZE];
    memcpy(page, engine->unicorn.page, sizeof page);
    flush(engine, FEWEST_FILLS);
    engine->view->probing = engine->view->stale = engine->unobserved = true;
    engine->unobserved_blocks = 0;
    engine->machine->attention_at = 0;
    engine->halt = GP_HALT_NONE;
    if (!gp_instance_probe(engine))
        return;
    engine->view->probing = engine->unobserved = false;
    memcpy(engine->unicorn.page, page, sizeof page);
    gp_engine_switch(engine, &engine->cpu);
}

#endif
