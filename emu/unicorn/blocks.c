#include "base/bytes.h"
#include "emu/unicorn/engine_internal.h"

#include <stdlib.h>
#include <sys/param.h>

/* Unicorn's blocks touch two pages at most. */
enum { LONGEST_BLOCK = 2 * GP_PAGE_SIZE };

struct code_page {
    struct gp_range range;
    struct gp_known_block *blocks;
};

bool gp_blocks_create(struct gp_engine *engine)
{
    struct gp_blocks *blocks = &engine->blocks;
    blocks->slots = calloc(GP_BLOCK_SLOTS, sizeof *blocks->slots);
    blocks->decoder = gp_decoder_create(engine->machine->arch, false);
    if (engine->port->flaw)
        blocks->lifting_decoder = gp_decoder_create(engine->machine->arch, true);
    return blocks->slots && blocks->decoder && (blocks->lifting_decoder || !engine->port->flaw);
}

void gp_blocks_destroy(struct gp_engine *engine)
{
    struct gp_blocks *blocks = &engine->blocks;
    for (struct code_page *page; (page = gp_ranges_from(&blocks->pages, 0));) {
        gp_ranges_remove(&blocks->pages, page);
        free(page);
    }
    gp_table_clear(&blocks->all, free);
    gp_decoder_destroy(blocks->decoder);
    gp_decoder_destroy(blocks->lifting_decoder);
    free(blocks->slots);
}

static struct code_page *page_of(struct gp_blocks *blocks, uint64_t address)
{
    struct code_page *page = gp_ranges_find(&blocks->pages, address);
    if (!page && (page = calloc(1, sizeof *page))) {
        page->range.start = gp_align_down(address, GP_PAGE_SIZE);
        page->range.end = page->range.start + GP_PAGE_SIZE;
        gp_ranges_add(&blocks->pages, page);
    }
    return page;
}

bool gp_blocks_note_fetch(struct gp_blocks *blocks, uint64_t address)
{
    return page_of(blocks, address);
}

bool gp_blocks_was_fetched(const struct gp_blocks *blocks, uint64_t address)
{
    return gp_ranges_find(&blocks->pages, address);
}

static bool may_change(const struct gp_memory *memory, uint64_t address)
{
    const struct gp_region *region = gp_memory_region(memory, address);
    return !region || region->access & GP_WRITE || region->shared;
}

struct outline {
    unsigned count, refused;
    bool ends_in_branch, stood_in, wants_sync;
    uint8_t lengths[LONGEST_BLOCK];
    bool bound[LONGEST_BLOCK];
    uint8_t syncs[LONGEST_BLOCK];
};

static bool is_refused(const struct gp_engine *engine, uint64_t pc, const uint8_t *bytes,
                       unsigned length)
{
    const struct gp_arch *arch = engine->unicorn.arch;
    const struct gp_unicorn_port *port = engine->port;
    return gp_code_location(arch, pc) == gp_memory_fence(engine->machine->memory) ||
           ~pc & port->required_mode || (port->refuses && port->refuses(arch, bytes, length));
}

static void note_flaw(struct gp_engine *engine, const struct gp_block *block, unsigned offset,
                      unsigned length, struct outline *outline)
{
    struct gp_unicorn_flaw flaw =
        engine->port->flaw(engine->unicorn.arch, block->bytes + offset, length);
    outline->wants_sync |= flaw.syncs != 0;
    outline->syncs[outline->count] = flaw.syncs;
    outline->stood_in = gp_flaws_stand_in_for(engine, flaw, block, offset, length);
    if (outline->stood_in)
        outline->refused = outline->count;
}

static void outline_block(struct gp_engine *engine, const struct gp_block *block, unsigned bound,
                          struct outline *outline)
{
    const struct gp_arch *arch = engine->unicorn.arch;
    const struct gp_unicorn_port *port = engine->port;
    outline->count = 0;
    outline->refused = GP_NOT_REFUSED;
    outline->ends_in_branch = outline->stood_in = outline->wants_sync = false;
    for (unsigned offset = 0, length; offset < block->size; offset += length, outline->count++) {
        const uint8_t *bytes = block->bytes + offset;
        unsigned left = block->size - offset;
        length = arch->length(engine->blocks.decoder, block->pc + offset, bytes, left);
        outline->lengths[outline->count] = MIN(length, left);
        outline->bound[outline->count] = bound || outline->ends_in_branch;
        outline->syncs[outline->count] = 0;
        bound -= bound > 0;
        if (length > left)
            continue;
        /* Unicorn cannot be stopped within an IT block. */
        bool can_stop = !port->binds || !outline->bound[outline->count];
        if (outline->refused == GP_NOT_REFUSED && can_stop &&
            is_refused(engine, block->pc + offset, bytes, length))
            outline->refused = outline->count;
        if (outline->refused == GP_NOT_REFUSED && port->flaw)
            note_flaw(engine, block, offset, length, outline);
        if (port->binds && !bound)
            bound = port->binds(block->pc + offset, bytes);
        outline->ends_in_branch = /* but one in another's delay slot has none of its own */
            !outline->ends_in_branch && arch->has_delay_slot && arch->has_delay_slot(arch, bytes);
    }
}

static struct gp_known_block *describe(struct gp_engine *engine, uint64_t key, uint64_t address,
                                       uint32_t size)
{
    struct gp_memory *memory = engine->machine->memory;
    struct gp_block_start start = {.mode = engine->cpu.pc & engine->unicorn.arch->mode_mask};
    if (engine->port->block_start && !engine->in_translated_code)
        start = engine->port->block_start(&engine->unicorn);
    struct gp_block block = {
        .pc = address | start.mode,
        .size = gp_memory_extent(memory, address, MIN(size, LONGEST_BLOCK), GP_READ),
        .bytes = gp_memory_base(memory) + address};
    struct outline outline;
    outline_block(engine, &block, start.bound, &outline);

    struct gp_known_block *known =
        malloc(sizeof *known + block.size + (2 + outline.wants_sync) * outline.count);
    if (!known)
        return nullptr;
    *known = (struct gp_known_block){.key = key,
                                     .signature = gp_aot_signature(address + size),
                                     .block = block,
                                     .refused = outline.refused,
                                     .first_state = start.state,
                                     .stood_in = outline.stood_in,
                                     .repeats = outline.count == 1 && engine->port->repeats &&
                                                engine->port->repeats(block.bytes, block.size),
                                     .ends_in_branch = outline.ends_in_branch,
                                     .may_change = may_change(memory, address) ||
                                                   may_change(memory, address + size - 1)};
    known->block.count = outline.count;
    known->block.bytes = memcpy(known->storage, block.bytes, block.size);
    known->block.lengths = memcpy(known->storage + block.size, outline.lengths, outline.count);
    known->bound =
        memcpy(known->storage + block.size + outline.count, outline.bound, outline.count);
    if (outline.wants_sync)
        known->syncs =
            memcpy(known->storage + block.size + 2 * outline.count, outline.syncs, outline.count);
    return known;
}

static struct gp_known_block *learn(struct gp_engine *engine, uint64_t key, uint64_t address,
                                    uint32_t size)
{
    struct gp_blocks *blocks = &engine->blocks;
    const struct gp_block_slot *slots = gp_block_slot(blocks, address);
    for (unsigned way = 0; way < GP_BLOCK_WAYS; way++)
        if (slots[way].block && slots[way].block->key == key)
            return slots[way].block;
    struct gp_known_block *known = gp_table_find(&blocks->all, &key, sizeof key);
    if (known)
        return known;
    struct code_page *page = page_of(blocks, address);
    if (!page || !page_of(blocks, address + size - 1) ||
        !(known = describe(engine, key, address, size)))
        return nullptr;
    if (!gp_table_add(&blocks->all, known, &known->key, sizeof known->key)) {
        free(known);
        return nullptr;
    }
    known->next_in_page = page->blocks;
    page->blocks = known;
    return known;
}

/* Unicorn does not say which instruction set it is in, but translated code has counted by its own.
 */
struct gp_known_block *gp_blocks_learn(struct gp_engine *engine, uint64_t address, uint32_t size)
{
    const uint64_t other_mode = UINT64_C(1) << 62, key = gp_block_key(address, size);
    struct gp_known_block *known = learn(engine, key, address, size);
    if (known && engine->in_translated_code && known->block.pc != engine->cpu.pc)
        return learn(engine, key | other_mode, address, size);
    return known;
}

void gp_blocks_take_slot(struct gp_blocks *blocks, const struct gp_known_block *known)
{
    struct gp_block_slot *slots = gp_block_slot(blocks, gp_block_address(known));
    for (unsigned way = 0; way < GP_BLOCK_WAYS; way++)
        if (slots[way].block == known)
            slots[way] = (struct gp_block_slot){};
}

void gp_blocks_give_slot(struct gp_blocks *blocks, struct gp_known_block *known, uint64_t key)
{
    struct gp_block_slot *slots = gp_block_slot(blocks, gp_block_address(known));
    gp_blocks_take_slot(blocks, known);
    if (slots[0].block)
        slots[1] = slots[0];
    slots[0] = (struct gp_block_slot){key, known};
}

void gp_blocks_clear_slots(struct gp_blocks *blocks)
{
    memset(blocks->slots, 0, GP_BLOCK_SLOTS * sizeof *blocks->slots);
}

static void drop(struct gp_engine *engine, struct gp_known_block *known)
{
    gp_blocks_take_slot(&engine->blocks, known);
    if (engine->current == known)
        engine->current = nullptr;
    if (engine->before_slot == known)
        engine->before_slot = nullptr;
    if (engine->translation.came_from == known)
        engine->translation.came_from = nullptr;
    engine->blocks.drops++;
    if (known->block.note)
        GP_NOTIFY(engine->machine, block_dropped, &known->block);
    gp_table_remove(&engine->blocks.all, known);
    free(known);
}

void gp_blocks_retranslate(struct gp_engine *engine, uint64_t start, uint64_t end)
{
    for (struct code_page *page = gp_ranges_from(&engine->blocks.pages, start);
         page && page->range.start < end; page = gp_ranges_next(page))
        gp_view_forget_code(engine, MAX(start, page->range.start), MIN(end, page->range.end));
}

void gp_blocks_forget(struct gp_engine *engine, uint64_t start, uint64_t end)
{
    struct gp_blocks *blocks = &engine->blocks;
    gp_blocks_retranslate(engine, start, end);
    struct code_page *page = gp_ranges_from(&blocks->pages, start - MIN(start, GP_PAGE_SIZE));
    for (struct code_page *next; page && page->range.start < end; page = next) {
        next = gp_ranges_next(page);
        for (struct gp_known_block **link = &page->blocks, *known; (known = *link);) {
            uint64_t address = gp_block_address(known);
            if (address >= end || address + known->block.size <= start) {
                link = &known->next_in_page;
                continue;
            }
            *link = known->next_in_page;
            drop(engine, known);
        }
        if (start <= page->range.start && page->range.end <= end) {
            gp_ranges_remove(&blocks->pages, page);
            free(page);
        }
    }
}

unsigned gp_block_offset(const struct gp_block *block, unsigned index)
{
    unsigned offset = 0;
    for (unsigned i = 0; i < index; i++)
        offset += block->lengths[i];
    return offset;
}

unsigned gp_block_index(const struct gp_block *block, uint64_t offset)
{
    unsigned index = 0;
    for (uint64_t at = 0; index < block->count && (at += block->lengths[index]) <= offset;)
        index++;
    return index;
}
