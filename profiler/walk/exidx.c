#include "profiler/walk/exidx.h"

#include "profiler/walk/cursor.h"

enum { WORD = 4, DOUBLE = 8, MOST_OPCODES = 64, CANNOT_UNWIND = 1 };
/* The format numbers registers itself. */
enum { FIRST_POPPED = 4, SP = 13, LR = 14, PC = 15, REGISTERS };

/* The virtual sp is base + offset. */
struct unwinding {
    struct gp_cursor opcodes;
    unsigned base;
    int64_t offset;
    struct gp_rule_place places[REGISTERS];
};

static uint32_t word_at(const struct gp_exidx *index, uint64_t address)
{
    uint64_t word;
    return gp_contents_get(index->contents, address, WORD, &word) ? word : CANNOT_UNWIND;
}

static uint32_t follow(const struct gp_exidx *index, uint64_t address)
{
    return address + gp_sign_extend(word_at(index, address), 31);
}

uint64_t gp_exidx_start(const struct gp_exidx *index, size_t entry)
{
    return gp_code_location(index->contents->layout->arch,
                            follow(index, index->address + entry * GP_EXIDX_ENTRY_SIZE));
}

/* Gathers an entry's opcodes and returns how many there are; 0 if it has none. */
static size_t gather(const struct gp_exidx *index, uint64_t address, uint8_t opcodes[MOST_OPCODES])
{
    uint32_t word = word_at(index, address);
    if (word == CANNOT_UNWIND)
        return 0;
    if (!gp_bits(word, 31, 1))
        word = word_at(index, address = follow(index, address));

    unsigned more_words = 0, in_first_word = 3;
    if (!gp_bits(word, 31, 1)) { /* a personality routine: gcc's and clang's use this form */
        word = word_at(index, address += WORD);
        more_words = gp_bits(word, 24, 8);
    } else if (gp_bits(word, 24, 7) != 0) {
        more_words = gp_bits(word, 16, 8);
        in_first_word = 2;
    }
    if (WORD * (more_words + 1) > MOST_OPCODES)
        return 0;
    gp_put_integer(opcodes, in_first_word, true, word);
    for (unsigned i = 0; i < more_words; i++)
        gp_put_integer(opcodes + in_first_word + WORD * i, WORD, true,
                       word_at(index, address += WORD));
    return in_first_word + WORD * more_words;
}

static bool pop(struct unwinding *unwinding, unsigned registers)
{
    for (unsigned reg = 0; reg < REGISTERS; reg++) {
        if (registers >> reg & 1) {
            unwinding->places[reg] = gp_memory_place(unwinding->base, unwinding->offset);
            unwinding->offset += WORD;
        }
    }
    return registers != 0;
}

static bool skip(struct unwinding *unwinding, int64_t size)
{
    unwinding->offset += size;
    return true;
}

static bool run_one(struct unwinding *unwinding, uint8_t opcode)
{
    struct gp_cursor *opcodes = &unwinding->opcodes;
    unsigned count = gp_bits(opcode, 0, 3) + 1;
    switch (opcode) {
    case 0x00 ... 0x3f: /* vsp += n */
        return skip(unwinding, WORD * (opcode + 1));
    case 0x40 ... 0x7f: /* vsp -= n */
        return skip(unwinding, -WORD * ((int)gp_bits(opcode, 0, 6) + 1));
    case 0x80 ... 0x8f: /* pop r4-r15 by a mask; an empty one refuses to unwind */
        return pop(unwinding, (gp_bits(opcode, 0, 4) << 8 | gp_cursor_byte(opcodes))
                                  << FIRST_POPPED);
    case 0x90 ... 0x9e: /* vsp = rn */
        unwinding->base = gp_bits(opcode, 0, 4);
        unwinding->offset = 0;
        return unwinding->places[unwinding->base].kind == GP_AS_VALUE;
    case 0xa0 ... 0xaf: /* pop r4-rn, and perhaps lr */
        return pop(unwinding, gp_low_bits(count) << FIRST_POPPED | gp_bits(opcode, 3, 1) << LR);
    case 0xb0: /* finish */
        opcodes->at = opcodes->end;
        return true;
    case 0xb1: /* pop r0-r3 by a mask */
        return pop(unwinding, gp_bits(gp_cursor_byte(opcodes), 0, 4));
    case 0xb2: /* vsp += a large n */
        return skip(unwinding, 0x204 + (uint32_t)(WORD * gp_cursor_leb128(opcodes, false)));
    case 0xb3: /* pop doubles that FSTMX saved, with its extra word */
        return skip(unwinding, DOUBLE * (gp_bits(gp_cursor_byte(opcodes), 0, 4) + 1) + WORD);
    case 0xb4: /* pop the return address's authentication code */
        return skip(unwinding, WORD);
    case 0xb5: /* vsp is that code's modifier */
        return true;
    case 0xb8 ... 0xbf: /* pop d8-dn, saved by FSTMX */
        return skip(unwinding, DOUBLE * count + WORD);
    case 0xc8:
    case 0xc9: /* pop a range of doubles */
        return skip(unwinding, DOUBLE * (gp_bits(gp_cursor_byte(opcodes), 0, 4) + 1));
    case 0xd0 ... 0xd7: /* pop d8-dn */
        return skip(unwinding, DOUBLE * count);
    default:
        return false;
    }
}

static void make_rule(struct unwinding *unwinding, struct gp_rule *rule)
{
    struct gp_rule_place *places = unwinding->places;
    for (struct gp_rule_place *place = places; place < places + REGISTERS; place++)
        if (place->kind == GP_IN_MEMORY && place->base == unwinding->base)
            *place = gp_memory_place(GP_BASE_CFA, place->offset - unwinding->offset);
    gp_rule_start(rule, GP_SOURCE_EXIDX);
    rule->cfa = gp_value_place(unwinding->base, unwinding->offset);
    rule->return_address = places[places[PC].kind == GP_IN_MEMORY ? PC : LR];
    if (places[SP].kind == GP_IN_MEMORY)
        rule->sp = places[SP];
    for (unsigned reg = 0; reg < SP; reg++)
        gp_rule_save(rule, reg, places[reg]);
}

bool gp_exidx_rule(const struct gp_exidx *index, uint64_t address, struct gp_rule *rule)
{
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (gp_exidx_start(index, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    uint8_t opcodes[MOST_OPCODES];
    size_t count =
        low ? gather(index, index->address + low * GP_EXIDX_ENTRY_SIZE - WORD, opcodes) : 0;
    struct unwinding unwinding = {.opcodes = {.at = opcodes, .end = opcodes + count}, .base = SP};
    for (unsigned reg = 0; reg < REGISTERS; reg++)
        unwinding.places[reg] = gp_value_place(reg, 0);
    while (gp_cursor_more(&unwinding.opcodes))
        if (!run_one(&unwinding, gp_cursor_byte(&unwinding.opcodes)))
            return false;
    make_rule(&unwinding, rule);
    return count > 0 && !unwinding.opcodes.failed;
}
