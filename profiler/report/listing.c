#include "profiler/report/listing.h"

#include <string.h>
#include <sys/param.h>

struct gp_placed {
    gp_id function, location;
    uint64_t address;
};

struct gp_entry_point {
    uint64_t address;
    gp_id module, symbol;
};

static int compare_placed(const void *left, const void *right)
{
    const struct gp_placed *a = left, *b = right;
    if (a->function != b->function)
        return a->function < b->function ? -1 : 1;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return a->location < b->location ? -1 : 1;
}

static bool add_up(struct gp_lister *lister)
{
    const struct gp_view *view = lister->view;
    const gp_profile *profile = view->profile;
    uint64_t *weights = gp_view_location_weights(view);
    if (!weights)
        return false;
    for (gp_id id = 0; id < profile->locations.count; id++)
        lister->costs[id].self = weights[id];
    free(weights);
    GP_ARRAY_EACH (site, &lister->sites) {
        struct gp_spot_cost *cost = &lister->costs[site->location];
        if (site->callee && site->weight >= cost->callees)
            cost->callee = view->symbol_of[site->callee];
        cost->callees += site->weight;
        cost->calls += site->calls;
    }
    for (gp_id id = 0; id < profile->locations.count; id++) {
        gp_id function = profile->locations.items[gp_outermost_location(profile, id)].function;
        lister->placed[id] = (struct gp_placed){function, id, profile->locations.items[id].address};
        lister->first_placed[function + 1]++;
        lister->function_costs[function] += lister->costs[id].self + lister->costs[id].callees;
    }
    qsort(lister->placed, profile->locations.count, sizeof *lister->placed, compare_placed);
    for (gp_id id = 1; id <= profile->functions.count; id++)
        lister->first_placed[id] += lister->first_placed[id - 1];
    return true;
}

bool gp_lister_open(struct gp_lister *lister, const struct gp_view *view)
{
    const gp_profile *profile = view->profile;
    const struct gp_arch *arch = gp_arch_by_name(gp_or_empty(profile->run.target));
    *lister = (struct gp_lister){
        .view = view,
        .decoder = arch ? gp_decoder_create(arch, true) : nullptr,
        .costs = calloc(profile->locations.count, sizeof *lister->costs),
        .function_costs = calloc(profile->functions.count, sizeof *lister->function_costs),
        .placed = calloc(profile->locations.count, sizeof *lister->placed),
        .first_placed = calloc(profile->functions.count + 1, sizeof *lister->first_placed),
    };
    if ((arch && !lister->decoder) || !lister->costs || !lister->function_costs ||
        !lister->placed || !lister->first_placed || !gp_find_sites(view, &lister->sites) ||
        !add_up(lister))
        return false;
    for (gp_id id = 1; id < profile->functions.count; id++) {
        const struct gp_profile_function *function = &profile->functions.items[id];
        struct gp_entry_point entry = {function->start, function->module, view->symbol_of[id]};
        if ((function->start || function->size) && !gp_set_add(&lister->entries, &entry, module))
            return false;
    }
    return true;
}

void gp_lister_close(struct gp_lister *lister)
{
    gp_decoder_destroy(lister->decoder);
    gp_set_free(&lister->sites);
    gp_set_free(&lister->entries);
    gp_array_free(&lister->rows);
    free(lister->costs);
    free(lister->function_costs);
    free(lister->placed);
    free(lister->first_placed);
}

/* Capstone prints a direct branch's target as its last operand, on every ISA. */
static bool find_target(const cs_insn *instruction, uint64_t *target)
{
    bool branches = false;
    for (unsigned i = 0; instruction && i < instruction->detail->groups_count; i++) {
        uint8_t group = instruction->detail->groups[i];
        branches |= group == CS_GRP_JUMP || group == CS_GRP_CALL || group == CS_GRP_BRANCH_RELATIVE;
    }
    if (!branches)
        return false;
    const char *operand = strrchr(instruction->op_str, ',');
    operand = operand ? operand + 1 : instruction->op_str;
    operand += strspn(operand, " #");
    char *end;
    *target = strtoull(operand, &end, 0);
    return end != operand && !*end;
}

/* Returns the length, or 0 if memory is short. */
static size_t disassemble(struct gp_lister *lister, const struct gp_profile_function *function,
                          struct gp_listing_row *row, size_t available)
{
    const uint8_t *bytes = (const uint8_t *)function->code + (row->address - function->start);
    uint64_t pc = row->address | (function->mode & gp_decoder_arch(lister->decoder)->mode_mask);
    size_t length =
        MIN(gp_disassemble(lister->decoder, pc, bytes, available, row->text), available);
    if (!strstr(row->text, "0x") ||
        !find_target(gp_decode(lister->decoder, pc, bytes, available), &row->target))
        return length;
    row->jumps_within =
        row->target > function->start && row->target - function->start < function->size;
    if (row->jumps_within)
        return length;
    struct gp_entry_point key = {row->target, function->module, 0};
    gp_id entry = gp_set_add(&lister->entries, &key, module);
    row->cost.callee = entry ? lister->entries.items[entry].symbol : 0;
    return entry ? length : 0;
}

static void absorb(const struct gp_lister *lister, struct gp_listing_row *row, gp_id location)
{
    const struct gp_spot_cost *cost = &lister->costs[location];
    row->location = location;
    row->cost.self += cost->self;
    row->cost.callees += cost->callees;
    row->cost.calls += cost->calls;
    /* A direct target is truer than the callee seen, which a tail call may have replaced. */
    row->cost.callee = row->cost.callee ? row->cost.callee : cost->callee;
}

/* A caller's address is just short of where the call returns to, which may be in its delay slot. */
static void give_call_to_branch(struct gp_lister *lister,
                                const struct gp_profile_function *function,
                                struct gp_listing_row *slot)
{
    const struct gp_arch *arch = gp_decoder_arch(lister->decoder);
    if (!arch->has_delay_slot || !lister->rows.count || !slot->cost.callee)
        return;
    struct gp_listing_row *branch = &lister->rows.items[lister->rows.count - 1];
    if (slot->address - branch->address < sizeof(uint32_t) ||
        !arch->has_delay_slot(arch, (const uint8_t *)function->code +
                                        (branch->address - function->start)))
        return;
    branch->cost.callees += slot->cost.callees;
    branch->cost.calls += slot->cost.calls;
    branch->cost.callee = branch->cost.callee ? branch->cost.callee : slot->cost.callee;
    slot->cost = (struct gp_spot_cost){.self = slot->cost.self};
}

bool gp_list_function(struct gp_lister *lister, gp_id id)
{
    const struct gp_profile_function *function = &lister->view->profile->functions.items[id];
    const struct gp_placed *at = lister->placed + lister->first_placed[id];
    const struct gp_placed *end = lister->placed + lister->first_placed[id + 1], *executed = at;
    lister->rows.count = 0;
    gp_id location = 0;
    for (uint64_t offset = 0; function->code && lister->decoder && offset < function->size;) {
        struct gp_listing_row row = {.address = function->start + offset, .location = location};
        /* Data among the code must not swallow the start of an instruction that ran. */
        while (executed < end &&
               (executed->address <= row.address || !lister->costs[executed->location].self))
            executed++;
        size_t available = function->size - offset;
        if (executed < end)
            available = MIN(available, executed->address - row.address);
        size_t length = disassemble(lister, function, &row, available);
        offset += length;
        for (; at < end && at->address < function->start + offset; at++)
            absorb(lister, &row, at->location);
        location = row.location;
        give_call_to_branch(lister, function, &row);
        if (!length || !gp_array_push(&lister->rows, row))
            return false;
    }
    for (; at < end; at++) {
        struct gp_listing_row row = {.address = at->address, .text = "(code not kept)"};
        absorb(lister, &row, at->location);
        if ((row.cost.self || row.cost.callees) && !gp_array_push(&lister->rows, row))
            return false;
    }
    return true;
}

const char *gp_source_line(struct gp_source_cursor *cursor, gp_text source, uint32_t line)
{
    if (!source || !line)
        return nullptr;
    if (cursor->source != source)
        *cursor = (struct gp_source_cursor){source, source, 1};
    for (; cursor->line > line; cursor->line--) {
        const char *newline = memrchr(source, '\n', cursor->at - 1 - source);
        cursor->at = newline ? newline + 1 : source;
    }
    for (; cursor->line < line; cursor->line++) {
        const char *newline = strchr(cursor->at, '\n');
        if (!newline || !newline[1])
            return nullptr;
        cursor->at = newline + 1;
    }
    return cursor->at;
}
