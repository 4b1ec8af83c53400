/* IR values as C expressions. */
#include "base/bytes.h"
#include "emu/aot/emitter.h"

#include <inttypes.h>
#include <stdarg.h>

/* $a, $b, $c: operands. $u, $s: the unsigned and signed type of the operation. $w: the bits of a
 * lane, $m one less. $n: the number. $v: a vector's shape, s or p. $@: where the guest is. */
static const char *const integer_forms[] = {
    [GP_IR_ADD] = "($u)$a + ($u)$b",
    [GP_IR_SUB] = "($u)$a - ($u)$b",
    [GP_IR_MUL] = "($u)$a * ($u)$b",
    [GP_IR_AND] = "($u)$a & ($u)$b",
    [GP_IR_OR] = "($u)$a | ($u)$b",
    [GP_IR_XOR] = "($u)$a ^ ($u)$b",
    [GP_IR_SHL] = "($u)$a << (int)($b & $m)",
    [GP_IR_SHR] = "($u)$a >> (int)($b & $m)",
    [GP_IR_SAR] = "($s)$a >> (int)($b & $m)",
    [GP_IR_EQ] = "($u)$a == ($u)$b",
    [GP_IR_NE] = "($u)$a != ($u)$b",
    [GP_IR_LTU] = "($u)$a < ($u)$b",
    [GP_IR_LEU] = "($u)$a <= ($u)$b",
    [GP_IR_LTS] = "($s)$a < ($s)$b",
    [GP_IR_LES] = "($s)$a <= ($s)$b",
    [GP_IR_SELECT] = "$a ? $b : $c",
    [GP_IR_ROR] = "($u)$a >> ($b & $m) | ($u)$a << (-$b & $m)",
    [GP_IR_MULHU] = "(unsigned $d)($u)$a * ($u)$b >> $w",
    [GP_IR_MULHS] = "($d)($s)$a * ($s)$b >> $w",
    [GP_IR_DIVU] = "($u)$a / ($u)$b",
    [GP_IR_DIVS] = "($s)$a / ($s)$b",
    [GP_IR_REMU] = "($u)$a % ($u)$b",
    [GP_IR_REMS] = "($s)$a % ($s)$b",
    [GP_IR_ZERO_EXTEND] = "$a",
    [GP_IR_SIGN_EXTEND] = "(s$f)$a",
    [GP_IR_CLZ] = "__builtin_ia32_lzcnt_u64(($u)$a) - (64 - $w)",
    [GP_IR_CTZ] = "__builtin_ia32_tzcnt_u64($a | ~(u64)($u)-1)",
    [GP_IR_POPCOUNT] = "__builtin_popcountll(($u)$a)",
    [GP_IR_BYTE_SWAP] = "__builtin_bswap$w($a)",
    [GP_IR_SPLAT] = "($u){0} + (u$w)$a",
    [GP_IR_WIDEN] = "($u){(u$w)$a}",
    [GP_IR_EXTRACT] = "((u$wv)$a)[$n]",
    [GP_IR_INSERT] = "({ $u lanes = ($u)$a; lanes[$n] = $b; lanes; })",
    [GP_IR_SHUFFLE] = "__builtin_shuffle($a, $b, $y)",
    // NOLINTNEXTLINE(readability-redundant-parentheses): they show that no comma is missing
    [GP_IR_HOST] = ("({ vector value = $a; __asm__(\"$t\" : \"+&x\"(value) : \"x\"($b), \"i\"($n) "
                    ": \"rax\", \"rcx\", \"rdx\", \"xmm0\"); value; })"),
};

/* $f is the bits of `number` bytes. The second of each pair is for extended numbers. */
static const char *const float_forms[][2] = {
    [GP_IR_FADD] = {"BINARY(add, PLAIN, $v, $w, $a, $b, $@)", "X87_BINARY(faddp, $a, $b, $@)"},
    [GP_IR_FSUB] = {"BINARY(sub, PLAIN, $v, $w, $a, $b, $@)", "X87_BINARY(fsubp, $a, $b, $@)"},
    [GP_IR_FMUL] = {"BINARY(mul, TINY, $v, $w, $a, $b, $@)", "X87_BINARY(fmulp, $a, $b, $@)"},
    [GP_IR_FDIV] = {"BINARY(div, TINY, $v, $w, $a, $b, $@)", "X87_BINARY(fdivp, $a, $b, $@)"},
    [GP_IR_FSQRT] = {"SQRT($v, $w, $a, $@)", "X87_UNARY(fsqrt, $a, $@)"},
    [GP_IR_FMA] = {"FMA($w, $a, $b, $c, $@)"},
    [GP_IR_FEQ] = {"COMPARE($w, $a, ==, $b, $@)"},
    [GP_IR_FLT] = {"COMPARE($w, $a, <, $b, $@)"},
    [GP_IR_FLE] = {"COMPARE($w, $a, <=, $b, $@)"},
    [GP_IR_FNEG] = {"VALUE_$w(-NUMBER_$w($a))"},
    [GP_IR_FABS] = {"VALUE_$w(__builtin_fabsf$w(NUMBER_$w($a)))", "__builtin_fabsl($a)"},
    [GP_IR_FCONVERT] = {"RESIZE($w, $f, TINY, $a, $@)",
                        "VALUE_$w(round_to_$w(NOT_NAN(NUMBER_$f($a), $@)))"},
    [GP_IR_FROM_INT] = {"FROM_INT($w, $a)", "(s64)$a"},
    [GP_IR_HOST_X87] = {"HOST_X87(ax, \"$t\", $a, $b)",
                        "NOT_NAN(HOST_X87(top, \"$t\", $a, $b), $@)"},
    [GP_IR_FROUND] = {"VALUE_$w(round_$w(NOT_NAN(NUMBER_$w($a), $@), $n))",
                      "X87_UNARY(frndint, $a, $@)"},
    [GP_IR_TO_INT] = {"TO_INT($w, $r, $a, $@)", "X87_TO_INT($r, $a, $@)"},
};

/* The type of a gp_ir_integer, and the numbers just outside what converts to it. */
static const char *const integer_ranges[] = {
    [GP_INT32] = "u32, -0x80000001p0, 0x1p31",
    [GP_UINT32] = "u32, -1, 0x1p32",
    [GP_INT64] = "u64, -0x1p63, 0x1p63",
    [GP_UINT64] = "u64, -1, 0x1p63",
};

static bool is_comparison(enum gp_ir_code code)
{
    return (code >= GP_IR_EQ && code <= GP_IR_LES) || (code >= GP_IR_FEQ && code <= GP_IR_FLE);
}

static void classify(const struct gp_aot_emitter *emitter, struct gp_aot_node *node)
{
    const struct gp_ir_op *op = &node->op;
    node->size = op->size;
    if (op->code == GP_IR_SELECT) {
        node->kind = emitter->nodes.items[node->b].kind;
    } else if (op->code == GP_IR_TO_INT) {
        node->size = op->number <= GP_UINT32 ? sizeof(uint32_t) : sizeof(uint64_t);
    } else if (op->code == GP_IR_EXTRACT) {
        node->kind = GP_SCALAR;
    } else if (op->vector || (op->code >= GP_IR_SPLAT && op->code <= GP_IR_HOST)) {
        node->kind = GP_VECTOR;
    } else if (is_comparison(op->code)) {
        node->size = 1;
    } else if (op->size == GP_IR_EXTENDED) {
        node->kind = GP_EXTENDED;
    } else if (op->code == GP_IR_CONSTANT) {
        node->size = op->number >> 32 ? sizeof(uint64_t) : op->number >> 8 ? sizeof(uint32_t) : 1;
    } else if (op->code == GP_IR_ADDRESS) {
        node->size = emitter->code->arch->word_size;
    }
    node->near_memory = node->size <= sizeof(uint32_t) || op->code == GP_IR_ADDRESS;
}

gp_node gp_emit_node(struct gp_aot_emitter *emitter, const struct gp_ir_op *op, gp_node a,
                     gp_node b, gp_node c)
{
    struct gp_aot_node node = {.op = *op, .a = a, .b = b, .c = c};
    if (!b && (op->code == GP_IR_SHUFFLE || op->code == GP_IR_HOST))
        node.b = a;
    gp_node earlier = gp_emit_simpler(emitter, &node);
    if (earlier)
        return earlier;
    classify(emitter, &node);
    if (gp_array_push(&emitter->nodes, node))
        return emitter->nodes.count - 1;
    emitter->code->out_of_memory = true;
    return GP_IR_NONE;
}

static const char *type_name(enum gp_value_kind kind, unsigned size)
{
    static const char *const scalars[] = {"u64", "u8",  "u16", "u32", "u32",
                                          "u64", "u64", "u64", "u64"};
    return kind == GP_VECTOR ? "vector" : kind == GP_EXTENDED ? "f80" : scalars[size];
}

const char *gp_emit_type(const struct gp_ir_op *op)
{
    return type_name(op->vector                   ? GP_VECTOR
                     : op->size == GP_IR_EXTENDED ? GP_EXTENDED
                                                  : GP_SCALAR,
                     op->size);
}

static void write_bytes(FILE *out, const uint8_t *bytes)
{
    fprintf(out, "((vector)(u64v){%#" PRIx64 ", %#" PRIx64 "})", gp_get_integer(bytes, 8, false),
            gp_get_integer(bytes + 8, 8, false));
}

static bool is_literal(const struct gp_aot_node *node)
{
    return node->op.code == GP_IR_CONSTANT || node->op.code == GP_IR_ADDRESS;
}

/* Naming the pin that a value is in, if any, spares the compiler a copy. */
static int pin_with(const struct gp_aot_emitter *emitter, gp_node index)
{
    const uint8_t *busiest = emitter->code->arch->lifter->busiest;
    int pin = GP_BUSIEST_REGISTERS - 1;
    while (pin >= 0 && emitter->registers.value[busiest[pin]] != index)
        pin--;
    return pin;
}

static void write_name(struct gp_aot_emitter *emitter, gp_node index)
{
    const struct gp_aot_node *node = &emitter->nodes.items[index];
    int pin = pin_with(emitter, index);
    if (!index)
        fputc('0', emitter->out);
    else if (pin >= 0 && !is_literal(node))
        fprintf(emitter->out, "pin%d", pin);
    else if (!is_literal(node))
        fprintf(emitter->out, "t%u", index);
    else if (node->kind == GP_VECTOR)
        write_bytes(emitter->out, node->op.bytes);
    else if (node->op.code == GP_IR_CONSTANT)
        fprintf(emitter->out, "%#" PRIx64 "ull", node->op.number);
    else
        fprintf(emitter->out, "(%s)(bias + %" PRId64 ")", type_name(GP_SCALAR, node->size),
                (int64_t)(node->op.number - emitter->code->base));
}

static void write_field(struct gp_aot_emitter *emitter, const struct gp_aot_node *node, char field)
{
    const struct gp_ir_op *op = &node->op;
    FILE *out = emitter->out;
    bool lanes = node->kind == GP_VECTOR;
    // clang-format off
    switch (field) {
    case 'a': write_name(emitter, node->a); break;
    case 'b': write_name(emitter, node->b); break;
    case 'c': write_name(emitter, node->c); break;
    case 'u': case 's': fprintf(out, "%c%d%s", field, op->size * 8, lanes ? "v" : ""); break;
    case 'd': fputs(op->size == sizeof(uint64_t) ? "__int128" : "long", out); break;
    case 'w': fprintf(out, "%d", op->size * 8); break;
    case 'm': fprintf(out, "%d", op->size * 8 - 1); break;
    case 'n': fprintf(out, "%" PRIu64, op->number); break;
    case 'f': fprintf(out, "%" PRIu64, op->number * 8); break;
    case 'v': fputc(lanes ? 'p' : 's', out); break;
    case 'r': fputs(integer_ranges[op->number], out); break;
    case 'y': write_bytes(out, op->bytes); break;
    case 't': fputs(op->text, out); break;
    default: fputs(emitter->at, out); break;
    }
    // clang-format on
}

static void expand(struct gp_aot_emitter *emitter, const struct gp_aot_node *node, const char *form)
{
    for (; *form; form++) {
        if (*form == '$')
            write_field(emitter, node, *++form);
        else
            fputc_unlocked(*form, emitter->out);
    }
}

static const char *form_of(const struct gp_ir_op *op)
{
    if (op->code < GP_IR_FADD)
        return op->code == GP_IR_BYTE_SWAP && op->size == 1 ? "$a" : integer_forms[op->code];
    bool extended =
        op->size == GP_IR_EXTENDED || (op->code == GP_IR_FCONVERT && op->number == GP_IR_EXTENDED);
    const char *const *forms = float_forms[op->code];
    return extended && forms[1] ? forms[1] : forms[0];
}

static void write_operands(struct gp_aot_emitter *emitter, const struct gp_aot_node *node)
{
    gp_emit_now(emitter, node->a);
    gp_emit_now(emitter, node->b);
    gp_emit_now(emitter, node->c);
    fprintf(emitter->out, "%*s", 2 * (int)emitter->scope, "");
}

void gp_emit_now(struct gp_aot_emitter *emitter, gp_node index)
{
    struct gp_aot_node *node = &emitter->nodes.items[index];
    if (!index || node->scope || is_literal(node))
        return;
    write_operands(emitter, node);
    /* The compiler does best with conditions and small sums in whole registers. */
    const char *type =
        type_name(node->kind, is_comparison(node->op.code) ? sizeof(uint32_t) : node->size);
    fprintf(emitter->out, "%s t%u = %s(", type, index, node->kind == GP_VECTOR ? "(vector)" : "");
    expand(emitter, node, form_of(&node->op));
    fputs(");\n", emitter->out);
    node->scope = emitter->scope;
}

void gp_emit(struct gp_aot_emitter *emitter, gp_node a, gp_node b, const char *format, ...)
{
    char form[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(form, sizeof form, format, arguments);
    va_end(arguments);
    const struct gp_aot_node statement = {.a = a, .b = b};
    write_operands(emitter, &statement);
    expand(emitter, &statement, form);
    fputc('\n', emitter->out);
}

void gp_emit_open(struct gp_aot_emitter *emitter)
{
    emitter->scope++;
}

void gp_emit_close(struct gp_aot_emitter *emitter)
{
    emitter->scope--;
    GP_ARRAY_EACH (node, &emitter->nodes) {
        node->scope = node->scope > emitter->scope ? 0 : node->scope;
        node->accessed = node->accessed > emitter->scope ? 0 : node->accessed;
    }
    gp_emit(emitter, GP_IR_NONE, GP_IR_NONE, "}");
}
