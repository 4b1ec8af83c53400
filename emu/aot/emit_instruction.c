/* One instruction's effects on registers and memory. */
#include "base/bytes.h"
#include "emu/aot/abi.h"
#include "emu/aot/emitter.h"

#include <inttypes.h>

/* Offsets that may be folded into an access: any sum that wraps round is sure to fault anyway. */
enum { LOWEST_OFFSET = -4096, HIGHEST_OFFSET = 32768 };

static struct gp_aot_node *node_at(const struct gp_aot_emitter *emitter, gp_node index)
{
    return &emitter->nodes.items[index];
}

static bool is_flag(const struct gp_aot_emitter *emitter, unsigned reg)
{
    return emitter->code->arch->lifter->flags >> reg & 1;
}

int gp_aot_pin_of(const struct gp_aot_code *code, unsigned reg)
{
    int pin = GP_BUSIEST_REGISTERS - 1;
    while (pin >= 0 && code->arch->lifter->busiest[pin] != reg)
        pin--;
    return pin;
}

static struct gp_ir_op register_shape(const struct gp_aot_emitter *emitter, unsigned reg)
{
    const struct gp_arch *arch = emitter->code->arch;
    unsigned size = is_flag(emitter, reg)       ? 1
                    : reg < arch->general_count ? arch->word_size
                                                : sizeof(uint64_t);
    return (struct gp_ir_op){.code = GP_IR_GET, .size = size};
}

/* A node whose variable the caller is about to write. */
static gp_node variable(struct gp_aot_emitter *emitter, const struct gp_ir_op *op)
{
    gp_node index = gp_emit_node(emitter, op, GP_IR_NONE, GP_IR_NONE, GP_IR_NONE);
    node_at(emitter, index)->scope = emitter->scope;
    return index;
}

static gp_node narrowed(struct gp_aot_emitter *emitter, gp_node value, unsigned size)
{
    if (node_at(emitter, value)->size <= size)
        return value;
    return gp_emit_node(emitter, &(struct gp_ir_op){.code = GP_IR_ZERO_EXTEND, .size = size}, value,
                        GP_IR_NONE, GP_IR_NONE);
}

static gp_node get(struct gp_aot_emitter *emitter, unsigned reg)
{
    gp_node *value = &emitter->registers.value[reg];
    if (!*value) {
        struct gp_ir_op shape = register_shape(emitter, reg);
        const char *type = gp_emit_type(&shape);
        gp_node read = variable(emitter, &shape);
        int pin = gp_aot_pin_of(emitter->code, reg);
        node_at(emitter, read)->near_memory |= reg == emitter->code->arch->sp;
        if (pin < 0)
            gp_emit(emitter, read, GP_IR_NONE, "%s $a = REG(%s, %u);", type, type, reg);
        else
            gp_emit(emitter, read, GP_IR_NONE, "u64 $a = pin%d;", pin);
        *value = read;
    }
    return *value;
}

static void store_register(struct gp_aot_emitter *emitter, unsigned reg)
{
    struct gp_ir_op shape = register_shape(emitter, reg);
    gp_emit(emitter, emitter->registers.value[reg], GP_IR_NONE, "REG(%s, %u) = $a;",
            gp_emit_type(&shape), reg);
}

void gp_emit_store_flags(struct gp_aot_emitter *emitter, uint64_t flags)
{
    for (uint64_t left = flags & emitter->registers.unstored; left; left &= left - 1)
        store_register(emitter, __builtin_ctzll(left));
    emitter->registers.unstored &= ~flags;
}

static void set(struct gp_aot_emitter *emitter, unsigned reg, gp_node value)
{
    if (emitter->registers.value[reg] == value)
        return;
    int pin = gp_aot_pin_of(emitter->code, reg);
    if (pin >= 0)
        gp_emit(emitter, value, GP_IR_NONE, "pin%d = $a;", pin);
    emitter->registers.value[reg] = value;
    if (is_flag(emitter, reg))
        emitter->registers.unstored |= UINT64_C(1) << reg;
    else if (pin < 0)
        store_register(emitter, reg);
}

struct place {
    gp_node base;
    int64_t offset;
};

static struct place split_address(struct gp_aot_emitter *emitter, gp_node address)
{
    unsigned word_size = emitter->code->arch->word_size;
    struct place place = {address, 0};
    for (;;) {
        const struct gp_aot_node *sum = node_at(emitter, place.base),
                                 *term = node_at(emitter, sum->b);
        if (sum->accessed || sum->op.size != word_size || term->op.code != GP_IR_CONSTANT ||
            (sum->op.code != GP_IR_ADD && sum->op.code != GP_IR_SUB))
            break;
        int64_t step = gp_sign_extend(term->op.number, 8 * word_size);
        if (step < -HIGHEST_OFFSET || step > HIGHEST_OFFSET)
            break;
        int64_t offset = place.offset + (sum->op.code == GP_IR_ADD ? step : -step);
        if (offset < LOWEST_OFFSET || offset > HIGHEST_OFFSET)
            break;
        place = (struct place){sum->a, offset};
    }
    place.base = narrowed(emitter, place.base, word_size);
    return place;
}

static bool is_near_memory(const struct gp_aot_node *node)
{
    return node->near_memory || node->accessed;
}

static void touch_memory(struct gp_aot_emitter *emitter, const struct gp_ir_op *op, gp_node address,
                         gp_node value)
{
    struct place place = split_address(emitter, address);
    bool swapped = emitter->code->arch->big_endian && op->size > 1;
    gp_emit(emitter, value, place.base, "%s(%s%s, $a, %s, $b, %" PRId64 ", $@);",
            op->code == GP_IR_LOAD ? "LOAD" : "STORE", gp_emit_type(op), swapped ? "_swapped" : "",
            is_near_memory(node_at(emitter, place.base)) ? "SAFE" : "CHECKED", place.offset);
    if (!node_at(emitter, place.base)->accessed)
        node_at(emitter, place.base)->accessed = emitter->scope;
}

static gp_node load(struct gp_aot_emitter *emitter, const struct gp_ir_op *op, gp_node address)
{
    const struct gp_aot_code *code = emitter->code;
    const struct gp_ir_op *source = &node_at(emitter, address)->op;
    uint64_t offset = source->number - code->base;
    bool is_scalar = !op->vector && op->size != GP_IR_EXTENDED;
    if (source->code == GP_IR_ADDRESS && is_scalar && offset < code->size &&
        op->size <= code->size - offset) {
        /* A literal pool is part of the code that the unit is keyed by. */
        struct gp_ir_op literal = {
            .code = GP_IR_CONSTANT,
            .number = gp_get_integer(code->bytes + offset, op->size, code->arch->big_endian)};
        return gp_emit_node(emitter, &literal, GP_IR_NONE, GP_IR_NONE, GP_IR_NONE);
    }
    gp_node value = variable(emitter, op);
    gp_emit(emitter, value, GP_IR_NONE, "%s $a;", is_scalar ? "u64" : gp_emit_type(op));
    touch_memory(emitter, op, address, value);
    return value;
}

/* Accesses by sp go unchecked, so sp itself must stay near guest memory. */
static bool is_wild_sp(struct gp_aot_emitter *emitter, const struct gp_ir_op *op, gp_node value)
{
    if (op->code != GP_IR_SET || op->number != emitter->code->arch->sp ||
        op->size < sizeof(uint64_t))
        return false;
    return !is_near_memory(node_at(emitter, value)) &&
           !node_at(emitter, split_address(emitter, value).base)->accessed;
}

static uint64_t registers_in(const struct gp_instruction *ir, enum gp_ir_code code)
{
    uint64_t registers = 0;
    for (const struct gp_ir_op *op = ir->ops; op < ir->ops + ir->op_count; op++)
        if (op->code == code)
            registers |= UINT64_C(1) << op->number;
    return registers;
}

void gp_emit_open_guard(struct gp_aot_emitter *emitter, const struct gp_instruction *ir,
                        gp_node condition, struct gp_aot_guard *guard)
{
    if (!guard->depth++) {
        if (registers_in(ir, GP_IR_SET) & emitter->registers.unstored)
            gp_emit_store_flags(
                emitter, registers_in(ir, GP_IR_SET) &
                             gp_aot_live(emitter->code, ir->pc + ir->length, ir->next_state));
        guard->before = emitter->registers;
    }
    if (ir->flow == GP_FLOW_NEXT)
        gp_emit(emitter, condition, GP_IR_NONE, "if ($a) {");
    else
        gp_emit(emitter, condition, GP_IR_NONE, "if (WITH_CHANCE($a, %u)) {",
                emitter->taken_percent);
    gp_emit_open(emitter);
}

void gp_emit_close_guard(struct gp_aot_emitter *emitter, const struct gp_instruction *ir,
                         struct gp_aot_guard *guard)
{
    if (!guard->depth)
        return;
    uint64_t written = registers_in(ir, GP_IR_SET);
    if (written & emitter->registers.unstored)
        gp_emit_store_flags(
            emitter, written & gp_aot_live(emitter->code, ir->pc + ir->length, ir->next_state));
    for (; guard->depth; guard->depth--)
        gp_emit_close(emitter);
    emitter->registers = guard->before;
    emitter->registers.unstored &= ~written;
    for (; written; written &= written - 1)
        emitter->registers.value[__builtin_ctzll(written)] = GP_IR_NONE;
}

static bool may_defer(enum gp_ir_code code)
{
    return code >= GP_IR_FADD && code <= GP_IR_TO_INT && code != GP_IR_FNEG && code != GP_IR_FABS;
}

/* Unicorn will go on from here, so it needs the flags that are live. */
static void prepare_to_leave(struct gp_aot_emitter *emitter, const struct gp_instruction *restart)
{
    if (emitter->registers.unstored)
        gp_emit_store_flags(emitter, gp_aot_live(emitter->code, restart->pc, restart->state));
}

static void defer(struct gp_aot_emitter *emitter, const struct gp_instruction *restart,
                  gp_node condition)
{
    struct gp_aot_registers before = emitter->registers;
    gp_emit(emitter, condition, GP_IR_NONE, "if (RARELY($a)) {");
    gp_emit_open(emitter);
    prepare_to_leave(emitter, restart);
    gp_emit(emitter, GP_IR_NONE, GP_IR_NONE, "LEAVE(%d, 0, $@);", GP_SITE_DEFERRED);
    gp_emit_close(emitter);
    emitter->registers = before;
}

static void check_sp(struct gp_aot_emitter *emitter, const struct gp_instruction *restart,
                     gp_node sp)
{
    struct gp_ir_op limit = {.code = GP_IR_CONSTANT,
                             .number = gp_low_bits(emitter->code->arch->address_bits)};
    struct gp_ir_op above = {.code = GP_IR_LTU, .size = sizeof(uint64_t)};
    defer(emitter, restart,
          gp_emit_node(emitter, &above, gp_emit_node(emitter, &limit, 0, 0, 0), sp, 0));
    node_at(emitter, sp)->accessed = emitter->scope;
}

/* Whether the instruction leaves a gp_lifter.note that another replaces before anybody can look. */
static bool note_is_replaced(struct gp_aot_code *code, const struct gp_instruction *ir)
{
    enum { FARTHEST = 32 };
    const struct gp_lifter *lifter = code->arch->lifter;
    uint64_t note = UINT64_C(1) << lifter->note;
    if (!lifter->note || code->variant & GP_AOT_PRECISE || !(registers_in(ir, GP_IR_SET) & note))
        return false;
    for (unsigned i = 0; i < FARTHEST && (ir = gp_aot_lift_next(code, ir)); i++) {
        if (ir->opaque || ir->flow != GP_FLOW_NEXT ||
            registers_in(ir, GP_IR_GET) & lifter->float_status)
            break;
        if (registers_in(ir, GP_IR_SET) & note)
            return true;
    }
    return false;
}

static void commit(struct gp_aot_emitter *emitter, const struct gp_instruction *ir,
                   const gp_node *nodes, bool without_note)
{
    const struct gp_lifter *lifter = emitter->code->arch->lifter;
    for (const struct gp_ir_op *op = ir->ops; op < ir->ops + ir->op_count; op++) {
        if (without_note && (op->code == GP_IR_SET ? op->number == lifter->note
                                                   : op->number >= lifter->note_in_bank))
            continue;
        if (op->code == GP_IR_SET && op->number && op->number == lifter->extended_mode)
            gp_emit(emitter, nodes[op->a], GP_IR_NONE, "set_x87_mode($a);");
        if (op->code == GP_IR_SET)
            set(emitter, op->number, narrowed(emitter, nodes[op->a], op->size));
        else if (op->code == GP_IR_SET_BANK)
            gp_emit(emitter, nodes[op->a], nodes[op->b], "BANK(%s, %" PRIu64 " + $b) = $a;",
                    gp_emit_type(op), op->number);
    }
}

struct gp_aot_jump gp_emit_instruction(struct gp_aot_emitter *emitter,
                                       const struct gp_instruction *ir,
                                       const struct gp_instruction *restart,
                                       struct gp_aot_guard *guard)
{
    uint64_t float_status = emitter->code->arch->lifter->float_status;
    if ((registers_in(ir, GP_IR_GET) | registers_in(ir, GP_IR_SET)) & float_status) {
        gp_emit(emitter, GP_IR_NONE, GP_IR_NONE, "RAISE_FLOAT_FLAGS($@);");
        for (uint64_t left = float_status; left; left &= left - 1)
            emitter->registers.value[__builtin_ctzll(left)] = GP_IR_NONE;
    }
    emitter->fixed_place |= ir->fixed_place;

    struct gp_aot_jump jump = {};
    gp_node nodes[GP_IR_MAX_OPS] = {};
    for (unsigned i = 1; i < ir->op_count; i++) {
        const struct gp_ir_op *op = &ir->ops[i];
        gp_node a = nodes[op->a], b = nodes[op->b];
        bool may_fault = op->code == GP_IR_LOAD || op->code == GP_IR_STORE;
        if (may_defer(op->code))
            prepare_to_leave(emitter, restart);
        /* A fault is rare, and code that hands flags to its caller is rarer: that pair is left to
         * the precise variant. */
        if (may_fault && emitter->registers.unstored)
            gp_emit_store_flags(emitter,
                                gp_aot_live_here(emitter->code, restart->pc, restart->state));
        switch (op->code) {
        case GP_IR_GET:
            nodes[i] = get(emitter, op->number);
            break;
        case GP_IR_GET_BANK:
            nodes[i] = variable(emitter, op);
            gp_emit(emitter, nodes[i], b, "%s $a = BANK(%s, %" PRIu64 " + $b);", gp_emit_type(op),
                    gp_emit_type(op), op->number);
            break;
        case GP_IR_LOAD:
            nodes[i] = load(emitter, op, a);
            break;
        case GP_IR_STORE:
            touch_memory(emitter, op, a, b);
            break;
        case GP_IR_GUARD:
            gp_emit_open_guard(emitter, ir, a, guard);
            break;
        case GP_IR_DEFER:
            defer(emitter, restart, a);
            break;
        case GP_IR_ZERO_EXTEND:
            nodes[i] = narrowed(emitter, a, op->size);
            break;
        case GP_IR_JUMP:
            jump = (struct gp_aot_jump){narrowed(emitter, a, emitter->code->arch->word_size), b};
            break;
        case GP_IR_SET:
        case GP_IR_SET_BANK:
            break;
        default:
            nodes[i] = gp_emit_node(emitter, op, a, b, nodes[op->c]);
            if (may_defer(op->code))
                gp_emit_now(emitter, nodes[i]);
        }
    }
    for (const struct gp_ir_op *op = ir->ops; op < ir->ops + ir->op_count; op++)
        if (is_wild_sp(emitter, op, nodes[op->a]))
            check_sp(emitter, restart, nodes[op->a]);
    commit(emitter, ir, nodes, ir == restart && note_is_replaced(emitter->code, ir));
    return jump;
}
