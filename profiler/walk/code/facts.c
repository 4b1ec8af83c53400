#include "profiler/walk/code/facts.h"

#include "arch/call_abi.h"
#include "arch/frame_abi.h"

void gp_facts_at_entry(struct gp_facts *facts, const struct gp_arch *arch, uint64_t pc)
{
    memset(facts, 0, offsetof(struct gp_facts, slots));
    for (unsigned reg = 0; reg < arch->general_count; reg++)
        if (arch->frame_abi->preserved >> reg & 1 || reg == arch->sp || reg == arch->lr)
            facts->registers[reg] = gp_relative(reg, 0);
    if (arch->call_abi->callee_register != GP_NO_REGISTER)
        facts->registers[arch->call_abi->callee_register] =
            (struct gp_fact){.kind = GP_FACT_CONSTANT, .number = pc};
    if (arch->lr == GP_NO_REGISTER)
        facts->slots[facts->slot_count++] =
            (struct gp_stack_slot){0, arch->sp, gp_relative(GP_ORIGIN_PUSHED_RETURN, 0)};
}

static bool has_slot(const struct gp_facts *facts, const struct gp_stack_slot *slot, unsigned hint)
{
    if (hint < facts->slot_count && memcmp(&facts->slots[hint], slot, sizeof *slot) == 0)
        return true;
    for (unsigned i = 0; i < facts->slot_count; i++)
        if (memcmp(&facts->slots[i], slot, sizeof *slot) == 0)
            return true;
    return false;
}

bool gp_meet_facts(struct gp_facts *facts, const struct gp_facts *other)
{
    bool lost = false;
    for (unsigned reg = 0; reg < GP_WALK_REGISTERS; reg++) {
        struct gp_fact *own = &facts->registers[reg], theirs = other->registers[reg];
        if (own->kind == GP_FACT_UNKNOWN || gp_same_fact(*own, theirs) ||
            (own->kind == GP_FACT_STALE && gp_is_from(theirs, reg)))
            continue;
        /* Should the link register be used after this, the call is to blame. */
        *own = theirs.kind == GP_FACT_STALE && gp_is_from(*own, reg) ? theirs : (struct gp_fact){};
        lost = true;
    }
    unsigned kept = 0;
    for (unsigned i = 0; i < facts->slot_count; i++)
        if (has_slot(other, &facts->slots[i], i))
            facts->slots[kept++] = facts->slots[i];
    lost |= kept < facts->slot_count;
    facts->slot_count = kept;
    return lost;
}

void gp_facts_after_call(struct gp_facts *facts, const struct gp_arch *arch, uint64_t pc)
{
    for (unsigned reg = 0; reg < arch->general_count; reg++)
        if (!(arch->frame_abi->preserved >> reg & 1) && reg != arch->sp)
            facts->registers[reg] = (struct gp_fact){};
    if (arch->lr != GP_NO_REGISTER)
        facts->registers[arch->lr] = (struct gp_fact){.kind = GP_FACT_STALE, .number = pc};
    facts->bound = 0;
}

/* A frame pointer that points at its own saved value stays right even if sp is mistaken, as it is
 * after a callee that pops its arguments. */
static unsigned find_frame_pointer(const struct gp_facts *facts, const struct gp_arch *arch,
                                   unsigned origin)
{
    for (unsigned i = 0; i < arch->frame_abi->record_count; i++) {
        const struct gp_frame_record *record = &arch->frame_abi->records[i];
        struct gp_fact fp = facts->registers[record->fp];
        struct gp_stack_slot slot = {fp.number + record->saved_fp, origin,
                                     gp_relative(record->fp, 0)};
        if (gp_is_from(fp, origin) && has_slot(facts, &slot, 0))
            return record->fp;
    }
    return GP_NO_REGISTER;
}

/* The best register that holds an address relative to the origin, or GP_NO_REGISTER. */
static unsigned find_base(const struct gp_facts *facts, const struct gp_arch *arch, unsigned origin)
{
    unsigned base = find_frame_pointer(facts, arch, origin);
    if (base != GP_NO_REGISTER)
        return base;
    if (gp_is_from(facts->registers[arch->sp], origin))
        return arch->sp;
    for (unsigned reg = 0; reg < arch->general_count; reg++)
        if (gp_is_from(facts->registers[reg], origin) &&
            (base == GP_NO_REGISTER || arch->frame_abi->preserved >> reg & 1))
            base = reg;
    return base;
}

static struct gp_rule_place place_of_slot(const struct gp_facts *facts, const struct gp_arch *arch,
                                          const struct gp_stack_slot *slot)
{
    if (slot->origin == arch->sp)
        return gp_memory_place(GP_BASE_CFA, (int64_t)slot->offset - gp_call_push_size(arch));
    unsigned base = find_base(facts, arch, slot->origin);
    return base == GP_NO_REGISTER
               ? (struct gp_rule_place){}
               : gp_memory_place(base, slot->offset - facts->registers[base].number);
}

static bool find_cfa(const struct gp_facts *facts, const struct gp_arch *arch, struct gp_rule *rule)
{
    int64_t pushed = gp_call_push_size(arch);
    unsigned base = find_base(facts, arch, arch->sp);
    if (base != GP_NO_REGISTER) {
        struct gp_fact sp = facts->registers[arch->sp];
        rule->cfa = gp_value_place(base, pushed - facts->registers[base].number);
        rule->frame_size = base != arch->sp && gp_is_from(sp, arch->sp) ? pushed - sp.number : 0;
        return true;
    }
    /* A function that realigns its stack may keep the old sp in the new frame. */
    for (const struct gp_stack_slot *slot = facts->slots; slot < facts->slots + facts->slot_count;
         slot++) {
        if (slot->origin != arch->sp && gp_is_from(slot->fact, arch->sp)) {
            rule->cfa = place_of_slot(facts, arch, slot);
            rule->cfa_addend = pushed - slot->fact.number;
            return rule->cfa.kind != GP_NOWHERE;
        }
    }
    return false;
}

/* Where the value is that an origin had. A slot is preferred: it holds on paths not seen too. */
static struct gp_rule_place find_saved(const struct gp_facts *facts, const struct gp_arch *arch,
                                       const struct gp_stack_slot *slot, unsigned origin)
{
    struct gp_rule_place place = slot ? place_of_slot(facts, arch, slot) : (struct gp_rule_place){};
    if (place.kind != GP_NOWHERE)
        return place;
    if (origin < GP_WALK_REGISTERS &&
        gp_same_fact(facts->registers[origin], gp_relative(origin, 0)))
        return gp_value_place(origin, 0);
    for (unsigned reg = 0; reg < arch->general_count; reg++)
        if (gp_is_from(facts->registers[reg], origin))
            return gp_value_place(reg, -facts->registers[reg].number);
    return place;
}

bool gp_rule_from_facts(const struct gp_facts *facts, const struct gp_arch *arch,
                        struct gp_rule *rule)
{
    gp_rule_start(rule, GP_SOURCE_CODE);
    if (!find_cfa(facts, arch, rule))
        return false;
    const struct gp_stack_slot *saves[GP_ORIGIN_ANCHOR + 1] = {};
    for (unsigned i = facts->slot_count; i-- > 0;)
        if (facts->slots[i].fact.kind == GP_FACT_RELATIVE && facts->slots[i].fact.number == 0)
            saves[facts->slots[i].fact.origin] = &facts->slots[i];

    unsigned link = gp_return_origin(arch);
    rule->return_address = find_saved(facts, arch, saves[link], link);
    for (uint32_t left = arch->frame_abi->preserved; left; left &= left - 1) {
        unsigned reg = __builtin_ctz(left);
        gp_rule_save(rule, reg, find_saved(facts, arch, saves[reg], reg));
    }
    return true;
}
