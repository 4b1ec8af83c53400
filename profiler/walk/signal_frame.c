/* The frame that Linux leaves under a signal handler, known by the code that the handler returns
 * to.
 */
#include "arch/call_abi.h"
#include "arch/linux_abi.h"
#include "profiler/walk/sites.h"

/* How far into the trampoline the pc is, or -1. */
static int find_offset(const struct gp_trampoline *trampoline, const struct gp_arch *arch,
                       const uint8_t *at_pc, size_t before, size_t after)
{
    uint8_t code[GP_LONGEST_TRAMPOLINE];
    size_t size = gp_trampoline_bytes(arch, trampoline, code);
    for (size_t offset = 0; offset < size && offset <= before; offset += trampoline->unit)
        if (size - offset <= after && memcmp(at_pc - offset, code, size) == 0)
            return (int)offset;
    return -1;
}

static void make_rule(const struct gp_arch *arch, int64_t context_offset, struct gp_rule *rule)
{
    const struct gp_signal_context *context = &arch->linux_abi->signals->context;
    int64_t start = context_offset + (arch->big_endian ? context->slot_size - arch->word_size : 0);
    gp_rule_start(rule, GP_SOURCE_SIGNAL);
    rule->kind = GP_RULE_INTERRUPT;
    rule->cfa = gp_memory_place(arch->sp, start + context->general[arch->sp]);
    rule->return_address = gp_memory_place(arch->sp, start + context->pc);
    if (arch->mode_mask) {
        rule->status = gp_memory_place(arch->sp, start + context->status);
        rule->mode_shift = context->mode_shift;
    }
    for (unsigned reg = 0; reg < arch->general_count; reg++)
        if (reg != arch->sp)
            gp_rule_save(rule, reg, gp_memory_place(arch->sp, start + context->general[reg]));
}

bool gp_signal_rule(struct gp_steps *steps, uint64_t pc, bool after_call, struct gp_rule *rule)
{
    const struct gp_arch *arch = steps->arch;
    const struct gp_code_source *source = &steps->source;
    const struct gp_signals_abi *signals = arch->linux_abi->signals;
    uint8_t bytes[2 * GP_LONGEST_TRAMPOLINE], *at_pc = bytes + GP_LONGEST_TRAMPOLINE;
    uint64_t address = gp_code_location(arch, pc);
    size_t before = after_call ? 0 : GP_LONGEST_TRAMPOLINE;
    while (before &&
           source->read(source->context, address - before, at_pc - before, before) < before)
        before--;
    size_t after = source->read(source->context, address, at_pc, GP_LONGEST_TRAMPOLINE);

    for (const struct gp_trampoline *each = signals->trampolines; each->count; each++) {
        int offset =
            each->mode == pc - address ? find_offset(each, arch, at_pc, before, after) : -1;
        if (offset < 0)
            continue;
        /* Whatever a trampoline pops, its first instruction does. */
        const struct gp_signal_frame *frame = &signals->frames[each->with_info];
        make_rule(arch,
                  frame->context - (int64_t)(offset ? frame->popped : gp_call_push_size(arch)),
                  rule);
        return true;
    }
    return false;
}
