#include "profiler/walk/expression.h"

#include "arch/frame_abi.h"
#include "arch/ir.h"
#include "base/array.h"
#include "profiler/walk/cursor.h"

#include <dwarf.h>

enum { DEEPEST_STACK = 32, MOST_OPERATIONS = 1000 };

struct evaluation {
    struct gp_walk *walk;
    const struct gp_arch *arch;
    const uint8_t *start;
    struct gp_cursor cursor; /* every failure is noted in here */
    uint64_t stack[DEEPEST_STACK];
    unsigned depth;
};

static void push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->depth == DEEPEST_STACK)
        evaluation->cursor.failed = true;
    else
        evaluation->stack[evaluation->depth++] =
            value & gp_low_bits(8 * evaluation->arch->word_size);
}

/* Counted from the top. */
static uint64_t peek(struct evaluation *evaluation, unsigned index)
{
    evaluation->cursor.failed |= index >= evaluation->depth;
    return index < evaluation->depth ? evaluation->stack[evaluation->depth - 1 - index] : 0;
}

static uint64_t pop(struct evaluation *evaluation)
{
    uint64_t value = peek(evaluation, 0);
    evaluation->depth -= evaluation->depth > 0;
    return value;
}

/* Moves the top item down under the next `count`. */
static void bury(struct evaluation *evaluation, unsigned count)
{
    uint64_t top = peek(evaluation, 0);
    peek(evaluation, count);
    if (evaluation->cursor.failed)
        return;
    uint64_t *lowest = &evaluation->stack[evaluation->depth - 1 - count];
    memmove(lowest + 1, lowest, count * sizeof *lowest);
    *lowest = top;
}

static void push_register(struct evaluation *evaluation, uint64_t reg)
{
    const struct gp_arch *arch = evaluation->arch;
    uint64_t value = evaluation->walk->frame.pc;
    bool is_pc = reg == arch->frame_abi->return_column && reg >= arch->general_count;
    evaluation->cursor.failed |=
        !is_pc && (reg >= arch->general_count || !gp_walk_register(evaluation->walk, reg, &value));
    push(evaluation, value + gp_cursor_leb128(&evaluation->cursor, true));
}

static void load(struct evaluation *evaluation, unsigned size)
{
    uint64_t address = pop(evaluation), value = 0;
    evaluation->cursor.failed |= size == 0 || size > evaluation->arch->word_size ||
                                 !gp_walk_read(evaluation->walk, address, size, &value);
    push(evaluation, value);
}

static void branch(struct evaluation *evaluation, bool taken)
{
    struct gp_cursor *cursor = &evaluation->cursor;
    int16_t distance = (int16_t)gp_cursor_integer(cursor, sizeof distance);
    if (taken) {
        uint64_t offset = cursor->at - evaluation->start + distance;
        cursor->at = evaluation->start;
        gp_cursor_take(cursor, offset);
    }
}

static void combine(struct evaluation *evaluation, uint8_t opcode)
{
    static const struct {
        uint8_t code;
        bool swapped;
    } operations[UINT8_MAX + 1] = {
        [DW_OP_and] = {GP_IR_AND, false},   [DW_OP_div] = {GP_IR_DIVS, false},
        [DW_OP_minus] = {GP_IR_SUB, false}, [DW_OP_mod] = {GP_IR_REMU, false},
        [DW_OP_mul] = {GP_IR_MUL, false},   [DW_OP_or] = {GP_IR_OR, false},
        [DW_OP_plus] = {GP_IR_ADD, false},  [DW_OP_shl] = {GP_IR_SHL, false},
        [DW_OP_shr] = {GP_IR_SHR, false},   [DW_OP_shra] = {GP_IR_SAR, false},
        [DW_OP_xor] = {GP_IR_XOR, false},   [DW_OP_eq] = {GP_IR_EQ, false},
        [DW_OP_ne] = {GP_IR_NE, false},     [DW_OP_le] = {GP_IR_LES, false},
        [DW_OP_lt] = {GP_IR_LTS, false},    [DW_OP_ge] = {GP_IR_LES, true},
        [DW_OP_gt] = {GP_IR_LTS, true},
    };
    struct gp_ir_op op = {.code = operations[opcode].code, .size = evaluation->arch->word_size};
    bool swapped = operations[opcode].swapped;
    uint64_t right = pop(evaluation), left = pop(evaluation), result = 0;
    evaluation->cursor.failed |=
        !gp_ir_evaluate(&op, swapped ? right : left, swapped ? left : right, 0, &result);
    push(evaluation, result);
}

/* The operations that are numbered in series; false for the others. */
static bool run_series(struct evaluation *evaluation, uint8_t opcode)
{
    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
        push(evaluation, opcode - DW_OP_lit0);
    } else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
        push_register(evaluation, opcode - DW_OP_breg0);
    } else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
        unsigned index = opcode - DW_OP_const1u, size = 1 << index / 2;
        uint64_t value = gp_cursor_integer(&evaluation->cursor, size);
        push(evaluation, index % 2 ? (uint64_t)gp_sign_extend(value, 8 * size) : value);
    } else {
        return false;
    }
    return true;
}

static void run_one(struct evaluation *evaluation, uint8_t opcode)
{
    struct gp_cursor *cursor = &evaluation->cursor;
    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_constu:
    case DW_OP_consts:
        push(evaluation, gp_cursor_leb128(cursor, opcode == DW_OP_consts));
        break;
    case DW_OP_bregx:
        push_register(evaluation, gp_cursor_leb128(cursor, false));
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        load(evaluation,
             opcode == DW_OP_deref ? evaluation->arch->word_size : gp_cursor_byte(cursor));
        break;
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
        push(evaluation, peek(evaluation, opcode == DW_OP_pick ? gp_cursor_byte(cursor)
                                                               : opcode == DW_OP_over));
        break;
    case DW_OP_drop:
        pop(evaluation);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        bury(evaluation, opcode == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_neg:
    case DW_OP_not:
        push(evaluation, ~pop(evaluation) + (opcode == DW_OP_neg));
        break;
    case DW_OP_abs: {
        uint64_t value = pop(evaluation);
        push(evaluation, value >> (8 * evaluation->arch->word_size - 1) ? -value : value);
        break;
    }
    case DW_OP_plus_uconst:
        push(evaluation, pop(evaluation) + gp_cursor_leb128(cursor, false));
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        branch(evaluation, opcode == DW_OP_skip || pop(evaluation));
        break;
    default:
        if (!run_series(evaluation, opcode))
            combine(evaluation, opcode);
    }
}

bool gp_evaluate_expression(struct gp_walk *walk, const struct gp_rule_place *place, uint64_t cfa,
                            uint64_t *result)
{
    const struct gp_arch *arch = walk->request.arch;
    struct evaluation evaluation = {
        .walk = walk,
        .arch = arch,
        .start = place->expression,
        .cursor = {place->expression, place->expression + place->expression_size, arch->big_endian,
                   false},
    };
    push(&evaluation, cfa);
    for (unsigned count = 0; gp_cursor_more(&evaluation.cursor); count++) {
        if (count == MOST_OPERATIONS)
            return false;
        run_one(&evaluation, gp_cursor_byte(&evaluation.cursor));
    }
    *result = pop(&evaluation);
    return !evaluation.cursor.failed;
}
