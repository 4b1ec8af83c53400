/* Lifts a block, once, to what the shadow stack needs of it. */
#include "profiler/shadow/atlas.h"

#include "arch/call_abi.h"
#include "base/bytes.h"

/* What is known of a value without running the block. */
struct known {
    enum { UNKNOWN, CONSTANT, FROM_SP } kind; /* the last is sp at the block's start, plus number */
    uint64_t number;
};

struct reading {
    const struct gp_arch *arch;
    struct gp_note *note;
    struct known registers[GP_REGISTER_COUNT];
};

/* Aligning sp counts as leaving it where it is. */
static struct known evaluate_op(const struct known *registers, const struct known *values,
                                const struct gp_ir_op *op)
{
    if (op->code == GP_IR_GET)
        return registers[op->number];
    if (op->code == GP_IR_CONSTANT || op->code == GP_IR_NOTHING)
        return (struct known){op->vector ? UNKNOWN : CONSTANT, op->number};
    if (op->code < GP_IR_ADD || op->code > GP_IR_SIGN_EXTEND || op->vector || op->c)
        return (struct known){UNKNOWN, 0};

    struct known a = values[op->a], b = values[op->b], result = a;
    if (op->code == GP_IR_ADD && b.kind == FROM_SP) {
        result = b;
        b = a;
    }
    bool moves = op->code == GP_IR_ADD || op->code == GP_IR_SUB;
    if (b.kind == CONSTANT && result.kind == FROM_SP &&
        (op->code == GP_IR_AND || op->code == GP_IR_ZERO_EXTEND))
        return result;
    if (b.kind != CONSTANT || (result.kind == FROM_SP && !moves) ||
        !gp_ir_evaluate(op, result.number, b.number, 0, &result.number))
        result.kind = UNKNOWN;
    return result;
}

static struct known evaluate(const struct known *registers, const struct gp_instruction *ir,
                             gp_value value)
{
    struct known values[GP_IR_MAX_OPS];
    for (gp_value i = 0; i <= value; i++)
        values[i] = evaluate_op(registers, values, &ir->ops[i]);
    return values[value];
}

/* By the instruction alone, so that it does not matter where its block starts. */
static void note_replacement(const struct reading *reading, const struct gp_instruction *ir,
                             gp_value value)
{
    struct gp_transfer *transfer = &reading->note->transfer;
    struct known only_sp[GP_REGISTER_COUNT] = {};
    only_sp[reading->arch->sp].kind = FROM_SP;
    struct known sp = evaluate(only_sp, ir, value);
    unsigned pushed = gp_call_push_size(reading->arch);
    if (sp.kind != FROM_SP || ir->ops[value].code == GP_IR_AND) {
        transfer->replaces_sp = true;
        transfer->replaced_at = ir->pc;
    } else if (ir->flow == GP_FLOW_RETURN && pushed) {
        transfer->popped = sp.number - pushed;
    }
}

static void note_registers(struct reading *reading, const struct gp_instruction *ir)
{
    const struct gp_arch *arch = reading->arch;
    struct gp_note *note = reading->note;
    struct known before[GP_REGISTER_COUNT];
    memcpy(before, reading->registers, sizeof before);
    bool is_guarded = false;
    for (const struct gp_ir_op *op = ir->ops; op < ir->ops + ir->op_count; op++) {
        is_guarded |= op->code == GP_IR_GUARD;
        if (op->code != GP_IR_SET || op->number >= arch->general_count)
            continue;
        reading->registers[op->number] =
            is_guarded ? (struct known){UNKNOWN, 0} : evaluate(before, ir, op->a);
        if (op->number == arch->sp)
            note_replacement(reading, ir, op->a);
        if (op->number == arch->lr && ir->flow == GP_FLOW_NEXT &&
            ir->ops[op->a].code == GP_IR_ADDRESS)
            note->transfer.link = ir->ops[op->a].number;
    }
    const struct known *sp = &reading->registers[arch->sp];
    int64_t depth = -gp_sign_extend(sp->number, 8 * arch->word_size);
    if (sp->kind == FROM_SP && depth > (int64_t)note->dip) {
        note->dip = depth;
        note->dip_at = ir->pc;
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
    const struct gp_arch *arch = atlas->machine->arch;
    struct reading reading = {.arch = arch, .note = note};
    reading.registers[arch->sp].kind = FROM_SP;
    struct gp_instruction ir;
    ir.next_state = 0;
    for (uint32_t i = 0, offset = 0; i < block->count; offset += block->lengths[i++]) {
        gp_lift(atlas->decoder, block->pc + offset, ir.next_state, block->bytes + offset,
                block->size - offset, &ir);
        note_registers(&reading, &ir);
        /* As the engine has it, which also knows branches that Capstone does not. */
        bool is_slot = note->transfer.awaits_slot;
        if (!is_slot)
            note_branch(&note->transfer, &ir);
        note->transfer.awaits_slot =
            !is_slot && arch->has_delay_slot && arch->has_delay_slot(arch, block->bytes + offset);
    }
}

static bool is_stub(const struct gp_symbol *symbol)
{
    const char *suffix = symbol ? strrchr(symbol->linkage_name, '@') : nullptr;
    return suffix && strcmp(suffix, "@plt") == 0;
}

struct gp_note *gp_atlas_note(struct gp_atlas *atlas, struct gp_block *block)
{
    if (!atlas->decoder && !(atlas->decoder = gp_decoder_create(atlas->machine->arch, true)))
        return nullptr;
    struct gp_note *note = calloc(1, sizeof *note);
    if (!note)
        return nullptr;
    read_block(atlas, block, note);

    struct gp_transfer *transfer = &note->transfer;
    transfer->block = block;
    note->point = gp_atlas_point(atlas, block->pc);
    transfer->function = gp_atlas_function(atlas, transfer->kind ? transfer->source : block->pc);
    if (!note->point || !transfer->function) {
        free(note);
        return nullptr;
    }
    /* MIPS's stubs call the resolver, which goes on to the function with the stub's own link. */
    if (transfer->kind == GP_TRANSFER_CALL && is_stub(transfer->function->symbol))
        transfer->kind = GP_TRANSFER_INDIRECT_JUMP;
    if (transfer->kind == GP_TRANSFER_CALL && note->dip_at == transfer->source)
        note->dip = 0; /* the callee's first block shows it */
    transfer->is_routine = !transfer->awaits_slot && !transfer->link;
    transfer->is_plain = transfer->is_routine && !transfer->replaces_sp;
    transfer->eventful = transfer->kind > GP_TRANSFER_DIRECT_JUMP || !transfer->is_plain;
    note->starts_function = note->point->is_entry;
    return note;
}
