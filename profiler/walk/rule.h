/* How to get from a frame to its caller. Every source of unwind information is reduced to this. */
#pragma once

#include "base/table.h"
#include "profiler/walk/walker.h"

enum gp_rule_source : uint8_t {
    GP_SOURCE_CFI,
    GP_SOURCE_EXIDX,
    GP_SOURCE_CODE,
    GP_SOURCE_FP,
    GP_SOURCE_SIGNAL
};

enum gp_rule_kind : uint8_t {
    GP_RULE_CALL,      /* the caller made a call */
    GP_RULE_INTERRUPT, /* the caller was interrupted, and its stack may be another one */
    GP_RULE_ROOT,      /* there is no caller */
};

enum gp_rule_place_kind : uint8_t {
    GP_NOWHERE,
    GP_AS_VALUE,  /* the value is base + offset */
    GP_IN_MEMORY, /* it is stored there */
};

/* A base is a general register of the frame, or one of these. */
enum {
    GP_BASE_CFA = GP_WALK_REGISTERS,
    GP_BASE_EXPRESSION,
    GP_BASE_RECORDED, /* the word of the frame that follows a copy of the CFA; see throw_frame.c */
    GP_BASE_INFERRED, /* the one call that the caller's frame can have made; see lost_link.c */
};

struct gp_rule_place {
    enum gp_rule_place_kind kind;
    uint8_t base;
    uint16_t reg;             /* in gp_rule.saved: the caller's register that is here */
    uint32_t expression_size; /* a DWARF expression stands for both base and offset */
    union {
        int64_t offset;
        const uint8_t *expression;
    };
};

/* Rules are compared as bytes, so this has no padding. Registers not mentioned keep their values.
 */
struct gp_rule {
    enum gp_rule_source source;
    enum gp_rule_kind kind;
    uint8_t saved_count;
    uint8_t mode_shift;
    uint32_t lost;       /* a set of the caller's registers */
    int32_t cfa_addend;  /* for a CFA that is loaded */
    uint32_t frame_size; /* if not 0, the CFA is also this far above sp */
    struct gp_rule_place cfa, return_address;
    struct gp_rule_place sp;     /* the caller's, where that is not the CFA */
    struct gp_rule_place status; /* where mode bits are, at mode_shift, if the address lacks them */
    struct gp_rule_place saved[GP_WALK_REGISTERS];
};

static inline struct gp_rule_place gp_value_place(unsigned base, int64_t offset)
{
    return (struct gp_rule_place){.kind = GP_AS_VALUE, .base = base, .offset = offset};
}

static inline struct gp_rule_place gp_memory_place(unsigned base, int64_t offset)
{
    return (struct gp_rule_place){.kind = GP_IN_MEMORY, .base = base, .offset = offset};
}

/* Whether there is a rule, and it knows where the return address is. */
static inline bool gp_has_link(const struct gp_rule *rule)
{
    return rule && rule->return_address.kind != GP_NOWHERE;
}

/* Starts a rule that knows nothing yet. */
static inline void gp_rule_start(struct gp_rule *rule, enum gp_rule_source source)
{
    memset(rule, 0, offsetof(struct gp_rule, saved));
    rule->source = source;
}

/* Says where one of the caller's registers is. At most once for each. */
static inline void gp_rule_save(struct gp_rule *rule, unsigned reg, struct gp_rule_place place)
{
    place.reg = reg;
    if (place.kind == GP_NOWHERE)
        // NOLINTNEXTLINE(*BitwiseShift): reg is below GP_WALK_REGISTERS
        rule->lost |= UINT32_C(1) << reg;
    else if (place.kind != GP_AS_VALUE || place.base != reg || place.offset != 0)
        rule->saved[rule->saved_count++] = place;
}

/* The one lasting copy of a rule, which ends after its last saved register; NULL if memory is
 * short. Free the table with free(). */
const struct gp_rule *gp_rule_keep(struct gp_table *rules, const struct gp_rule *rule);
/* Of the part that is in use. */
size_t gp_rule_size(const struct gp_rule *rule);
bool gp_rule_equals(const struct gp_rule *left, const struct gp_rule *right);
/* Copies a kept rule, to change it. */
void gp_rule_copy(struct gp_rule *copy, const struct gp_rule *rule);
