/* Turns a test of flags back into the comparison that set them. gcc does not: for "less or equal"
 * it branches twice. */
#include "emu/aot/emitter.h"

static bool is_integer_comparison(const struct gp_aot_node *node)
{
    return node->op.code >= GP_IR_EQ && node->op.code <= GP_IR_LES && !node->op.vector;
}

static void compare(struct gp_aot_node *node, const struct gp_aot_node *like, enum gp_ir_code code,
                    bool swapped)
{
    *node = (struct gp_aot_node){.op = {.code = code, .size = like->op.size},
                                 .a = swapped ? like->b : like->a,
                                 .b = swapped ? like->a : like->b};
}

static bool is_equality_of(const struct gp_aot_node *node, const struct gp_aot_node *other)
{
    return node->op.code == GP_IR_EQ && node->op.size == other->op.size &&
           ((node->a == other->a && node->b == other->b) ||
            (node->a == other->b && node->b == other->a));
}

gp_node gp_emit_simpler(const struct gp_aot_emitter *emitter, struct gp_aot_node *node)
{
    static const enum gp_ir_code opposites[] = {[GP_IR_EQ] = GP_IR_NE,   [GP_IR_NE] = GP_IR_EQ,
                                                [GP_IR_LTU] = GP_IR_LEU, [GP_IR_LEU] = GP_IR_LTU,
                                                [GP_IR_LTS] = GP_IR_LES, [GP_IR_LES] = GP_IR_LTS};
    const struct gp_aot_node *nodes = emitter->nodes.items, *a = &nodes[node->a],
                             *b = &nodes[node->b];
    if (node->op.vector || !is_integer_comparison(a))
        return GP_IR_NONE;
    if (node->op.code == GP_IR_XOR) {
        if (b->op.code == GP_IR_XOR && b->a == node->a && is_integer_comparison(&nodes[b->b]))
            return b->b;
        if (b->op.code == GP_IR_CONSTANT && b->op.number == 1)
            compare(node, a, opposites[a->op.code], true);
    } else if (node->op.code == GP_IR_OR && is_equality_of(b, a)) {
        if (a->op.code == GP_IR_LTS || a->op.code == GP_IR_LTU)
            compare(node, a, a->op.code == GP_IR_LTS ? GP_IR_LES : GP_IR_LEU, false);
    }
    return GP_IR_NONE;
}
