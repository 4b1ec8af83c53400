/* SSE's floating-point arithmetic. The approximations and dot products are left to Unicorn. */
#include "arch/ia32/lift.h"

enum { VECTOR = GP_IR_VECTOR_SIZE };
enum { MXCSR_MODE_BITS = 0xffc0, MXCSR_PLAIN_MODE = 0x1f80 };

/* A variant is one of these shapes, with an operation or a number shifted above it. */
enum { SIZE = 0x0f, PACKED = 0x10, SS = DWORD, SD = QWORD, PS = SS | PACKED, PD = SD | PACKED };
enum { DETAIL_SHIFT = 8 };
#define WITH(shape, detail) ((shape) | (detail) << DETAIL_SHIFT)

/* Makes a lane of the result from that lane of each operand. */
typedef gp_value lane_function(struct gp_ia32_lifting *in, unsigned size, unsigned detail,
                               gp_value left, gp_value right);

static void require_plain_mode(struct gp_instruction *ir)
{
    gp_value mode = gp_ir_with(ir, GP_IR_AND, DWORD, gp_ir_get(ir, GP_IA32_MXCSR), MXCSR_MODE_BITS);
    gp_ir_defer(ir, gp_ir_with(ir, GP_IR_NE, DWORD, mode, MXCSR_PLAIN_MODE));
}

static void each_lane(struct gp_ia32_lifting *in, unsigned variant, lane_function *function)
{
    require_plain_mode(in->ir);
    unsigned size = variant & SIZE, count = variant & PACKED ? VECTOR / size : 1;
    gp_value left = gp_ia32_read_sse(in, 0, VECTOR), right = gp_ia32_read_sse(in, 1, size * count);
    gp_value result = left;
    for (unsigned lane = 0; lane < count; lane++) {
        gp_value value =
            function(in, size, variant >> DETAIL_SHIFT, gp_ia32_lane(in, left, size, lane),
                     count > 1 ? gp_ia32_lane(in, right, size, lane) : right);
        result = gp_ia32_with_lane(in, result, size, lane, value);
    }
    gp_ia32_write_vector(in, 0, result);
}

static gp_value arithmetic_lane(struct gp_ia32_lifting *in, unsigned size, unsigned code,
                                gp_value left, gp_value right)
{
    return code == GP_IR_FSQRT ? gp_ir_unary(in->ir, code, size, right)
                               : gp_ir_binary(in->ir, code, size, left, right);
}

static void arithmetic(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    if (!(form->variant & PACKED)) {
        each_lane(in, form->variant, arithmetic_lane);
        return;
    }
    require_plain_mode(in->ir);
    enum gp_ir_code code = form->variant >> DETAIL_SHIFT;
    gp_value right = gp_ia32_read_sse(in, 1, VECTOR);
    gp_value left = code == GP_IR_FSQRT ? right : gp_ia32_read_sse(in, 0, VECTOR);
    gp_ia32_write_vector(in, 0,
                         gp_ir_lanes(in->ir, code, form->variant & SIZE, left,
                                     code == GP_IR_FSQRT ? GP_IR_NONE : right));
}

/* With an operation, it joins neighbouring lanes; with none, it subtracts and adds by turns. */
static void across(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    require_plain_mode(in->ir);
    enum gp_ir_code code = form->variant >> DETAIL_SHIFT;
    unsigned size = form->variant & SIZE, count = VECTOR / size;
    gp_value both[] = {gp_ia32_read_sse(in, 0, VECTOR), gp_ia32_read_sse(in, 1, VECTOR)};
    gp_value result = both[0];
    for (unsigned lane = 0; lane < count; lane++) {
        unsigned first = code ? 2 * lane : lane, second = code ? first + 1 : count + lane;
        gp_value left = gp_ia32_lane(in, both[first / count], size, first % count);
        gp_value right = gp_ia32_lane(in, both[second / count], size, second % count);
        enum gp_ir_code by_turns = lane % 2 ? GP_IR_FADD : GP_IR_FSUB;
        result = gp_ia32_with_lane(in, result, size, lane,
                                   gp_ir_binary(in->ir, code ? code : by_turns, size, left, right));
    }
    gp_ia32_write_vector(in, 0, result);
}

static gp_value extreme_lane(struct gp_ia32_lifting *in, unsigned size, unsigned greatest,
                             gp_value left, gp_value right)
{
    gp_value left_wins =
        gp_ir_binary(in->ir, GP_IR_FLT, size, greatest ? right : left, greatest ? left : right);
    return gp_ir_select(in->ir, size, left_wins, left, right);
}

static void extreme(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    each_lane(in, form->variant, extreme_lane);
}

/* NaNs defer, so "unordered" never holds. */
static gp_value mask_lane(struct gp_ia32_lifting *in, unsigned size, unsigned predicate,
                          gp_value left, gp_value right)
{
    enum { UNORDERED = 3, NEGATED = 4 };
    static const enum gp_ir_code relations[] = {GP_IR_FEQ, GP_IR_FLT, GP_IR_FLE, GP_IR_FEQ};
    struct gp_instruction *ir = in->ir;
    gp_value zero = gp_ir_constant(ir, 0);
    gp_value holds = gp_ir_binary(ir, relations[predicate % NEGATED], size, left, right);
    if (predicate % NEGATED == UNORDERED)
        holds = zero;
    return predicate & NEGATED ? gp_ir_with(ir, GP_IR_SUB, size, holds, 1)
                               : gp_ir_binary(ir, GP_IR_SUB, size, zero, holds);
}

/* Capstone's versions name these in different ways, so the prefixes give the shape. */
static void compare_to_mask(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    unsigned shape = in->word_size == DWORD ? PS : PD;
    if (in->repeat)
        shape = in->repeat == PREFIX_REP ? SS : SD;
    if (in->last_byte < form->variant)
        each_lane(in, WITH(shape, in->last_byte), mask_lane);
    else
        gp_ir_unknown(in->ir);
}

static void compare_into_flags(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    require_plain_mode(in->ir);
    unsigned size = form->variant;
    gp_value left = gp_ia32_read_sse(in, 0, size), right = gp_ia32_read_sse(in, 1, size);
    gp_value equal = gp_ir_binary(in->ir, GP_IR_FEQ, size, left, right);
    gp_value less = gp_ir_binary(in->ir, GP_IR_FLT, size, left, right);
    gp_ia32_set_flags(in, gp_ia32_order_flags(in, equal, less));
}

static gp_value round_lane(struct gp_ia32_lifting *in, unsigned size, unsigned mode, gp_value,
                           gp_value right)
{
    /* For the inexact flag, which Unicorn raises whatever the immediate says. */
    gp_ir_convert(in->ir, GP_IR_TO_INT, size, right, GP_INT64);
    return gp_ir_convert(in->ir, GP_IR_FROUND, size, right, mode);
}

/* The immediate numbers its modes as gp_ir_rounding does. */
static void round_to_whole(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    enum { FROM_MXCSR = 4 };
    unsigned mode = in->last_byte & FROM_MXCSR ? GP_ROUND_NEAREST : in->last_byte % FROM_MXCSR;
    each_lane(in, WITH(form->variant, mode), round_lane);
}

/* What a conversion gives or takes, beside floats. The first stands for both as a source. */
enum { INTEGER = 0x20, TRUNCATED = INTEGER | 0x40 };
enum { SI = DWORD | INTEGER, DQ = SI | PACKED };

static gp_value convert_one(struct gp_instruction *ir, unsigned from, unsigned to, gp_value value)
{
    if (from & INTEGER)
        return gp_ir_unary(ir, GP_IR_FROM_INT, to & SIZE,
                           gp_ir_sign_extend(ir, QWORD, value, DWORD));
    if (!(to & INTEGER))
        return gp_ir_convert(ir, GP_IR_FCONVERT, to & SIZE, value, from & SIZE);
    return gp_ir_to_int32(ir, from & SIZE, value,
                          (to & TRUNCATED) == TRUNCATED ? GP_ROUND_ZERO : GP_ROUND_NEAREST);
}

static void convert(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    require_plain_mode(ir);
    unsigned from = (uint8_t)form->variant, to = form->variant >> DETAIL_SHIFT;
    unsigned from_size = from & SIZE, to_size = to & SIZE;
    if (!(from & PACKED)) {
        gp_value value = convert_one(ir, from, to, gp_ia32_read_sse(in, 1, from_size));
        if (to & INTEGER)
            gp_ia32_write(in, 0, value);
        else
            gp_ia32_write_vector(
                in, 0, gp_ia32_with_lane(in, gp_ia32_read_sse(in, 0, VECTOR), to_size, 0, value));
        return;
    }
    unsigned count = VECTOR / (from_size > to_size ? from_size : to_size);
    gp_value source = gp_ia32_read_vector(in, 1, count * from_size);
    gp_value result = gp_ir_lanes(ir, GP_IR_WIDEN, QWORD, gp_ir_constant(ir, 0), GP_IR_NONE);
    for (unsigned lane = 0; lane < count; lane++) {
        gp_value value = convert_one(ir, from, to, gp_ia32_lane(in, source, from_size, lane));
        result = gp_ia32_with_lane(in, result, to_size, lane, value);
    }
    gp_ia32_write_vector(in, 0, result);
}

#define SHAPED(stem, shape, function, detail) FORM(stem##shape, function, WITH(shape, detail))
#define ALL_SHAPES(stem, function, detail)                                                         \
    SHAPED(stem, SS, function, detail), SHAPED(stem, SD, function, detail),                        \
        SHAPED(stem, PS, function, detail), SHAPED(stem, PD, function, detail)
#define CONVERSION(from, to) FORM(CVT##from##2##to, convert, WITH(from, to))
#define TRUNCATION(from, to) FORM(CVTT##from##2##to, convert, WITH(from, (to) | TRUNCATED))

enum { PREDICATE_COUNT = 8 };

const struct gp_ia32_form gp_ia32_sse_float_forms[] = {
    ALL_SHAPES(ADD, arithmetic, GP_IR_FADD),
    ALL_SHAPES(SUB, arithmetic, GP_IR_FSUB),
    ALL_SHAPES(MUL, arithmetic, GP_IR_FMUL),
    ALL_SHAPES(DIV, arithmetic, GP_IR_FDIV),
    ALL_SHAPES(SQRT, arithmetic, GP_IR_FSQRT),
    ALL_SHAPES(MIN, extreme, false),
    ALL_SHAPES(MAX, extreme, true),
    ALL_SHAPES(ROUND, round_to_whole, 0),
    SHAPED(HADD, PS, across, GP_IR_FADD),
    SHAPED(HADD, PD, across, GP_IR_FADD),
    SHAPED(HSUB, PS, across, GP_IR_FSUB),
    SHAPED(HSUB, PD, across, GP_IR_FSUB),
    SHAPED(ADDSUB, PS, across, GP_IR_NOTHING),
    SHAPED(ADDSUB, PD, across, GP_IR_NOTHING),
    FORM(CMPPS, compare_to_mask, PREDICATE_COUNT),
    FORM(COMISS, compare_into_flags, SS),
    FORM(COMISD, compare_into_flags, SD),
    FORM(UCOMISS, compare_into_flags, SS),
    FORM(UCOMISD, compare_into_flags, SD),
    CONVERSION(SS, SD),
    CONVERSION(SD, SS),
    CONVERSION(PS, PD),
    CONVERSION(PD, PS),
    CONVERSION(SI, SS),
    CONVERSION(SI, SD),
    CONVERSION(DQ, PS),
    CONVERSION(DQ, PD),
    CONVERSION(SS, SI),
    CONVERSION(SD, SI),
    CONVERSION(PS, DQ),
    CONVERSION(PD, DQ),
    TRUNCATION(SS, SI),
    TRUNCATION(SD, SI),
    TRUNCATION(PS, DQ),
    TRUNCATION(PD, DQ),
    {.lift = nullptr},
};
