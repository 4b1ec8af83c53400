/* Runs call frame instructions (DWARF 5, section 6.4.2) up to an address. */
#include "arch/frame_abi.h"
#include "profiler/walk/cfi.h"

#include <dwarf.h>

enum { DEEPEST_MEMORY = 8, PRIMARY = 0xc0 };

/* Columns past the general registers hold floating-point ones, which go to a spare place. */
struct row {
    struct gp_rule_place cfa;
    struct gp_rule_place columns[GP_WALK_REGISTERS + 1];
};

struct program {
    const struct gp_cie *cie;
    struct gp_cursor cursor;
    uint64_t location;
    struct row row, initial, remembered[DEEPEST_MEMORY];
    unsigned remembered_count;
    bool has_epilogue;
};

static unsigned column_of(uint64_t number)
{
    return number < GP_WALK_REGISTERS ? number : GP_WALK_REGISTERS;
}

static uint64_t read_number(struct program *program)
{
    return gp_cursor_leb128(&program->cursor, false);
}

static int64_t read_offset(struct program *program, bool is_signed)
{
    return gp_cursor_leb128(&program->cursor, is_signed) * program->cie->data_unit;
}

static struct gp_rule_place read_expression(struct program *program, enum gp_rule_place_kind kind)
{
    uint64_t size = read_number(program);
    return (struct gp_rule_place){.kind = kind,
                                  .base = GP_BASE_EXPRESSION,
                                  .expression_size = size,
                                  .expression = gp_cursor_take(&program->cursor, size)};
}

static struct gp_rule_place in_register(uint64_t number)
{
    return number < GP_WALK_REGISTERS ? gp_value_place(number, 0) : (struct gp_rule_place){};
}

static void restore(struct program *program, unsigned column)
{
    program->row.columns[column] = program->initial.columns[column];
    program->has_epilogue = true;
}

/* The instructions whose first operand is a register. False for any other. */
static bool run_for_register(struct program *program, uint8_t opcode)
{
    unsigned column = column_of(read_number(program));
    struct gp_rule_place *place = &program->row.columns[column];
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        *place =
            gp_memory_place(GP_BASE_CFA, read_offset(program, opcode == DW_CFA_offset_extended_sf));
        return true;
    case DW_CFA_GNU_negative_offset_extended:
        *place = gp_memory_place(GP_BASE_CFA, -(uint64_t)read_offset(program, false));
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        *place = gp_value_place(GP_BASE_CFA, read_offset(program, opcode == DW_CFA_val_offset_sf));
        return true;
    case DW_CFA_restore_extended:
        restore(program, column);
        return true;
    case DW_CFA_undefined:
        *place = (struct gp_rule_place){};
        return true;
    case DW_CFA_same_value:
        *place = in_register(column);
        return true;
    case DW_CFA_register:
        *place = in_register(read_number(program));
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        *place = read_expression(program, opcode == DW_CFA_expression ? GP_IN_MEMORY : GP_AS_VALUE);
        return true;
    default:
        return false;
    }
}

static void define_cfa(struct program *program, uint64_t reg, int64_t offset)
{
    struct gp_rule_place *cfa = &program->row.cfa;
    program->has_epilogue |=
        cfa->base != GP_BASE_EXPRESSION && cfa->base == reg && offset < cfa->offset;
    *cfa = in_register(reg);
    cfa->offset = offset;
}

static bool run_for_cfa(struct program *program, uint8_t opcode)
{
    const struct gp_rule_place *cfa = &program->row.cfa;
    bool is_sum = cfa->base != GP_BASE_EXPRESSION;
    bool sets_offset = opcode != DW_CFA_def_cfa_register;
    bool sets_register = opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf;
    bool factored = opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf;
    uint64_t reg = sets_register ? read_number(program) : cfa->base;
    int64_t offset = !sets_offset ? cfa->offset
                     : factored   ? read_offset(program, true)
                                  : (int64_t)read_number(program);
    define_cfa(program, reg, offset);
    return is_sum || (sets_offset && sets_register);
}

static bool run_extended(struct program *program, uint8_t opcode)
{
    switch (opcode) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* signatures are stripped whether or not they are there */
        return true;
    case DW_CFA_GNU_args_size:
        read_number(program);
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        program->location +=
            program->cie->code_unit *
            gp_cursor_integer(&program->cursor, 1 << (opcode - DW_CFA_advance_loc1));
        return true;
    case DW_CFA_remember_state:
        if (program->remembered_count == DEEPEST_MEMORY)
            return false;
        program->remembered[program->remembered_count++] = program->row;
        return true;
    case DW_CFA_restore_state:
        if (program->remembered_count == 0)
            return false;
        program->row = program->remembered[--program->remembered_count];
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        return run_for_cfa(program, opcode);
    case DW_CFA_def_cfa_expression:
        program->row.cfa = read_expression(program, GP_AS_VALUE);
        return true;
    default:
        return run_for_register(program, opcode);
    }
}

static bool run_one(struct program *program)
{
    uint8_t opcode = gp_cursor_byte(&program->cursor), operand = opcode & ~PRIMARY;
    if ((opcode & PRIMARY) == DW_CFA_advance_loc)
        program->location += program->cie->code_unit * operand;
    else if ((opcode & PRIMARY) == DW_CFA_offset)
        program->row.columns[column_of(operand)] =
            gp_memory_place(GP_BASE_CFA, read_offset(program, false));
    else if ((opcode & PRIMARY) == DW_CFA_restore)
        restore(program, column_of(operand));
    else if (!run_extended(program, opcode))
        return false;
    return !program->cursor.failed;
}

static bool run_through(struct program *program, uint64_t address)
{
    while (gp_cursor_more(&program->cursor) && program->location <= address)
        if (!run_one(program))
            return false;
    return true;
}

static bool is_possible(const struct gp_arch *arch, const struct gp_rule_place *place)
{
    return place->base < arch->general_count || place->base >= GP_BASE_CFA;
}

/* gcc describes a realigned frame by expressions that only add to its frame pointer, and perhaps
 * load from there. Those need no interpreter. */
static struct gp_rule_place simplify(const struct gp_arch *arch, struct gp_rule_place place)
{
    if (place.base != GP_BASE_EXPRESSION || !place.expression)
        return place;
    struct gp_cursor cursor = {.at = place.expression,
                               .end = place.expression + place.expression_size};
    unsigned reg = gp_cursor_byte(&cursor) - DW_OP_breg0;
    struct gp_rule_place plain = {.kind = place.kind, .base = reg};
    plain.offset = gp_cursor_leb128(&cursor, true);
    if (place.kind == GP_AS_VALUE && gp_cursor_more(&cursor) && *cursor.at == DW_OP_deref) {
        gp_cursor_byte(&cursor);
        plain.kind = GP_IN_MEMORY;
    }
    return reg < arch->general_count && reg != arch->sp && !cursor.failed &&
                   !gp_cursor_more(&cursor)
               ? plain
               : place;
}

static bool make_rule(const struct gp_arch *arch, const struct program *program,
                      struct gp_rule *rule)
{
    const struct row *row = &program->row;
    gp_rule_start(rule, GP_SOURCE_CFI);
    rule->cfa = simplify(arch, row->cfa);
    rule->return_address = row->columns[column_of(program->cie->return_column)];
    if (rule->return_address.kind == GP_NOWHERE) {
        rule->kind = GP_RULE_ROOT;
        return true;
    }
    rule->kind = program->cie->is_signal_frame ? GP_RULE_INTERRUPT : GP_RULE_CALL;
    for (unsigned reg = 0; reg < arch->general_count; reg++) {
        struct gp_rule_place place = simplify(arch, row->columns[reg]);
        if (!is_possible(arch, &place))
            place = (struct gp_rule_place){};
        if (reg == arch->sp && place.base != reg)
            rule->sp = place;
        else if (reg != arch->sp && reg != program->cie->return_column)
            gp_rule_save(rule, reg, place);
    }
    return rule->cfa.kind != GP_NOWHERE && is_possible(arch, &rule->cfa) &&
           is_possible(arch, &rule->return_address);
}

static bool is_outside_frame(const struct gp_arch *arch, const struct program *program)
{
    const struct gp_rule_place *cfa = &program->row.cfa;
    const struct gp_rule_place *saved =
        &program->row.columns[column_of(program->cie->return_column)];
    return saved->kind == GP_IN_MEMORY && saved->base == GP_BASE_CFA && cfa->base == arch->sp &&
           (saved->offset >= 0 || saved->offset + cfa->offset < 0);
}

enum gp_cfi_trust gp_cfi_rule(const struct gp_cfi *cfi, const struct gp_fde *fde, uint64_t address,
                              struct gp_rule *rule)
{
    struct program program;
    const struct gp_cie *cie = program.cie = &cfi->cies.items[fde->cie];
    program.cursor = (struct gp_cursor){
        .at = cie->instructions, .end = cie->instructions_end, .big_endian = cfi->arch->big_endian};
    program.location = fde->start;
    program.remembered_count = 0;
    program.has_epilogue = false;
    program.row.cfa = (struct gp_rule_place){};
    for (unsigned column = 0; column <= GP_WALK_REGISTERS; column++)
        program.row.columns[column] = in_register(column);
    program.initial = program.row;
    if (!run_through(&program, UINT64_MAX))
        return GP_CFI_DAMAGED;

    program.initial = program.row;
    program.cursor.at = fde->instructions;
    program.cursor.end = fde->instructions + fde->size;
    if (!run_through(&program, address) || !make_rule(cfi->arch, &program, rule))
        return GP_CFI_DAMAGED;
    if (rule->kind != GP_RULE_CALL)
        return rule->kind == GP_RULE_ROOT ? GP_CFI_AT_CALLS : GP_CFI_EXACT;
    bool is_suspect = is_outside_frame(cfi->arch, &program);
    while (!program.has_epilogue && gp_cursor_more(&program.cursor) && run_one(&program))
        continue;
    if (is_suspect || is_outside_frame(cfi->arch, &program))
        return GP_CFI_SUSPECT;
    return program.has_epilogue ? GP_CFI_EXACT : GP_CFI_AT_CALLS;
}
