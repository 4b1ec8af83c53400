#include "arch/ir.h"
#include "base/bytes.h"

static bool divide(enum gp_ir_code code, unsigned bits, uint64_t a, uint64_t b, uint64_t *result)
{
    int64_t signed_a = gp_sign_extend(a, bits), signed_b = gp_sign_extend(b, bits);
    bool is_signed = code == GP_IR_DIVS || code == GP_IR_REMS;
    if (!b || (is_signed && signed_b == -1 && signed_a == INT64_MIN))
        return false;
    if (is_signed)
        *result = code == GP_IR_DIVS ? signed_a / signed_b : signed_a % signed_b;
    else
        *result = code == GP_IR_DIVU ? a / b : a % b;
    *result &= gp_low_bits(bits);
    return true;
}

bool gp_ir_evaluate(const struct gp_ir_op *op, uint64_t a, uint64_t b, uint64_t c, uint64_t *result)
{
    if (op->vector || op->size == 0 || op->size > sizeof(uint64_t))
        return false;
    unsigned bits = op->size * 8;
    uint64_t mask = gp_low_bits(bits), whole_a = a, value;
    a &= mask;
    b &= mask;
    int64_t signed_a = gp_sign_extend(a, bits), signed_b = gp_sign_extend(b, bits);
    unsigned shift = b & (bits - 1);
    // clang-format off
    switch (op->code) {
    case GP_IR_ADD: value = a + b; break;
    case GP_IR_SUB: value = a - b; break;
    case GP_IR_MUL: value = a * b; break;
    case GP_IR_AND: value = a & b; break;
    case GP_IR_OR: value = a | b; break;
    case GP_IR_XOR: value = a ^ b; break;
    case GP_IR_SHL: value = a << shift; break;
    case GP_IR_SHR: value = a >> shift; break;
    case GP_IR_SAR: value = signed_a >> shift; break;
    case GP_IR_ROR: value = a >> shift | a << (-shift & (bits - 1)); break;
    case GP_IR_EQ: value = a == b; break;
    case GP_IR_NE: value = a != b; break;
    case GP_IR_LTU: value = a < b; break;
    case GP_IR_LEU: value = a <= b; break;
    case GP_IR_LTS: value = signed_a < signed_b; break;
    case GP_IR_LES: value = signed_a <= signed_b; break;
    case GP_IR_SELECT: value = whole_a ? b : c; break;
    case GP_IR_MULHU: value = (unsigned __int128)a * b >> bits; break;
    case GP_IR_MULHS: value = (__int128)signed_a * signed_b >> bits; break;
    case GP_IR_ZERO_EXTEND: value = a; break;
    case GP_IR_SIGN_EXTEND: value = gp_sign_extend(a, op->number * 8); break;
    case GP_IR_CLZ: value = a ? __builtin_clzll(a) - (64 - bits) : bits; break;
    case GP_IR_CTZ: value = a ? (unsigned)__builtin_ctzll(a) : bits; break;
    case GP_IR_POPCOUNT: value = __builtin_popcountll(a); break;
    case GP_IR_BYTE_SWAP: value = __builtin_bswap64(a) >> (64 - bits); break;
    case GP_IR_DIVU: case GP_IR_DIVS: case GP_IR_REMU: case GP_IR_REMS:
        return divide(op->code, bits, a, b, result);
    default:
        return false;
    }
    // clang-format on
    *result = value & mask;
    return true;
}
