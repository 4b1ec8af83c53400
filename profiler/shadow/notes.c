/* Lifts a block, once, to what the shadow stack needs of it. */
#include "profiler/shadow/atlas.h"

#include "arch/call_abi.h"
#include "base/bytes.h"

/* Whether a value is sp plus a constant. Of a conditional value, this tells of the changed one. */
static bool offset_from_sp(const struct gp_arch *arch, const struct gp_instruction *ir,
                           gp_value value, int64_t *offset)
{
    const struct gp_ir_op *op = &ir->ops[value];
    switch (op->code) {
    case GP_IR_GET:
        *offset = 0;
        return op->number == arch->sp;
    case GP_IR_ZERO_EXTEND:
        return offset_from_sp(arch, ir, op->a, offset);
    case GP_IR_ADD:
    case GP_IR_SUB: {
        bool swapped = op->code == GP_IR_ADD && ir->ops[op->a].code == GP_IR_CONSTANT;
        const struct gp_ir_op *amount = &ir->ops[swapped ? op->a : op->b];
        if (amount->code != GP_IR_CONSTANT ||
            !offset_from_sp(arch, ir, swapped ? op->b : op->a, offset))
            return false;
        int64_t step = gp_sign_extend(amount->number, 8 * arch->word_size);
        *offset += op->code == GP_IR_ADD ? step : -step;
        return true;
    }
    default:
        return false;
    }
}

struct reading {
    const struct gp_arch *arch;
    struct gp_note *note;
    int64_t sp; /* from its value at the start of the block */
};

static void note_sp(struct reading *reading, const struct gp_instruction *ir, gp_value value)
{
    struct gp_note *note = reading->note;
    int64_t step;
    if (!offset_from_sp(reading->arch, ir, value, &step)) {
        note->transfer.replaces_sp = true;
        note->transfer.replaced_at = ir->pc;
        return;
    }
    unsigned pushed = gp_call_push_size(reading->arch);
    if (ir->flow == GP_FLOW_RETURN && pushed)
        note->transfer.popped = step - pushed;
    reading->sp += step;
    if (!note->transfer.replaces_sp && -reading->sp > (int64_t)note->dip) {
        note->dip = -reading->sp;
        note->dip_at = ir->pc;
    }
}

static void note_registers(struct reading *reading, const struct gp_instruction *ir)
{
    for (const struct gp_ir_op *op = ir->ops; op < ir->ops + ir->op_count; op++) {
        if (op->code != GP_IR_SET)
            continue;
        const struct gp_ir_op *value = &ir->ops[op->a];
        if (op->number == reading->arch->sp)
            note_sp(reading, ir, op->a);
        else if (op->number == reading->arch->lr && ir->flow == GP_FLOW_NEXT &&
                 value->code == GP_IR_ADDRESS)
            reading->note->transfer.link = value->number;
    }
}

static void note_branch(struct gp_transfer *transfer, const struct gp_instruction *ir)
{
    if (ir->flow == GP_FLOW_JUMP)
        transfer->kind = ir->direct ? GP_TRANSFER_DIRECT_JUMP : GP_TRANSFER_INDIRECT_JUMP;
    else if (ir->flow == GP_FLOW_CALL)
        transfer->kind = GP_TRANSFER_CALL;
    else if (ir->flow == GP_FLOW_RETURN)
        transfer->kind = GP_TRANSFER_RETURN;
    else
        return;
    transfer->source = ir->pc;
    transfer->direct = ir->direct;
    transfer->conditional = ir->conditional;
    /* Where there are delay slots, all instructions have one length. */
    transfer->next = ir->pc + (ir->delay_slot ? 2 * ir->length : ir->length);
}

static void read_block(struct gp_atlas *atlas, const struct gp_block *block, struct gp_note *note)
{
    struct reading reading = {.arch = atlas->machine->arch, .note = note};
    struct gp_instruction ir;
    ir.next_state = 0;
    ir.delay_slot = false;
    for (uint32_t i = 0, offset = 0; i < block->count; offset += block->lengths[i++]) {
        gp_lift(atlas->decoder, block->pc + offset, ir.next_state, block->bytes + offset,
                block->size - offset, &ir);
        note_registers(&reading, &ir);
        note_branch(&note->transfer, &ir);
    }
    note->transfer.awaits_slot = ir.delay_slot;
}

static bool is_stub(const struct gp_symbol *symbol)
{
    const char *suffix = symbol ? strrchr(symbol->linkage_name, '@') : NULL;
    return suffix && strcmp(suffix, "@plt") == 0;
}

struct gp_note *gp_atlas_note(struct gp_atlas *atlas, struct gp_block *block)
{
    if (!atlas->decoder && !(atlas->decoder = gp_decoder_create(atlas->machine->arch, true)))
        return NULL;
    struct gp_note *note = calloc(1, sizeof *note);
    if (!note)
        return NULL;
    read_block(atlas, block, note);

    struct gp_transfer *transfer = &note->transfer;
    transfer->block = block;
    note->point = gp_atlas_point(atlas, block->pc);
    transfer->function = gp_atlas_function(atlas, transfer->kind ? transfer->source : block->pc);
    if (!note->point || !transfer->function) {
        free(note);
        return NULL;
    }
    /* MIPS's stubs call the resolver, which goes on to the function with the stub's own link. */
    if (transfer->kind == GP_TRANSFER_CALL && is_stub(transfer->function->symbol))
        transfer->kind = GP_TRANSFER_INDIRECT_JUMP;
    transfer->is_plain = !transfer->awaits_slot && !transfer->replaces_sp && !transfer->link;
    transfer->eventful = transfer->kind > GP_TRANSFER_DIRECT_JUMP || !transfer->is_plain;
    note->eventful = note->point->is_entry || note->dip;
    return note;
}
