/* Branches, jumps, traps and what else involves the system. */
#include "arch/mips/lift.h"
#include "arch/unicorn_port.h"

/* A variant is a comparison with any of these. */
enum {
    COMPARISON = 0xff,
    SWAPPED = 0x100,   /* rs is the right operand */
    WITH_ZERO = 0x200, /* the other operand is not rt */
    WITH_IMMEDIATE = 0x400,
    LIKELY = 0x800,
    LINKS = 0x1000,

    LTZ = GP_IR_LTS | WITH_ZERO,
    LEZ = GP_IR_LES | WITH_ZERO,
    GTZ = LTZ | SWAPPED,
    GEZ = LEZ | SWAPPED,
};

enum { USER_LOCAL = 29, JUMP_REGION = 1 << 28 };

static gp_value compare(const struct gp_mips_fields *in, unsigned variant)
{
    gp_value left = gp_mips_get(in, in->rs);
    gp_value right = variant & WITH_IMMEDIATE
                         ? gp_ir_constant(in->ir, (uint32_t)in->immediate)
                         : gp_mips_get(in, variant & WITH_ZERO ? GP_MIPS_ZERO : in->rt);
    if (left == right)
        left = right = gp_ir_constant(in->ir, 0);
    return gp_ir_binary(in->ir, variant & COMPARISON, WORD, variant & SWAPPED ? right : left,
                        variant & SWAPPED ? left : right);
}

/* The link register is written whether or not the jump is taken. */
static void transfer(const struct gp_mips_fields *in, unsigned link, gp_value target,
                     gp_value condition)
{
    if (link)
        gp_mips_set(in, link, gp_ir_address(in->ir, (uint32_t)(in->ir->pc + 2 * WORD)));
    gp_ir_jump(in->ir, link ? GP_FLOW_CALL : GP_FLOW_JUMP, target, condition);
    in->ir->delay_slot = true;
}

static void branch_if(const struct gp_mips_fields *in, unsigned variant, gp_value condition)
{
    uint32_t target = in->ir->pc + WORD + in->immediate * WORD;
    transfer(in, variant & LINKS ? GP_MIPS_RA : 0, gp_ir_address(in->ir, target), condition);
    in->ir->annuls_slot = variant & LIKELY;
}

static void branch(const struct gp_mips_fields *in, unsigned variant)
{
    branch_if(in, variant, compare(in, variant));
}

static void float_branch(const struct gp_mips_fields *in, unsigned variant)
{
    branch_if(in, variant, gp_mips_float_condition(in));
}

static void jump(const struct gp_mips_fields *in, unsigned link)
{
    uint32_t region = gp_align_down(in->ir->pc + WORD, JUMP_REGION);
    transfer(in, link, gp_ir_address(in->ir, region | gp_bits(in->word, 0, 26) * WORD), GP_IR_NONE);
    in->ir->fixed_place = true;
}

static void jump_to_register(const struct gp_mips_fields *in, unsigned links)
{
    unsigned link = links ? in->rd : 0;
    /* An odd address means MIPS16, which that Unicorn can enter only by a jump of its own. */
    if (GP_UNICORN_IS_BEFORE_2_1_2)
        gp_ir_defer(in->ir, gp_ir_with(in->ir, GP_IR_AND, WORD, gp_mips_get(in, in->rs), 1));
    transfer(in, link, gp_mips_get(in, in->rs), GP_IR_NONE);
    if (!link && in->rs == GP_MIPS_RA)
        in->ir->flow = GP_FLOW_RETURN;
}

static void stop(const struct gp_mips_fields *in, unsigned flow)
{
    gp_ir_unknown(in->ir);
    in->ir->flow = flow;
}

static void trap_if(const struct gp_mips_fields *in, unsigned variant)
{
    gp_value condition = compare(in, variant);
    const struct gp_ir_op *op = &in->ir->ops[condition];
    if (op->code == GP_IR_CONSTANT && op->number)
        stop(in, GP_FLOW_TRAP);
    else
        gp_ir_defer(in->ir, condition);
}

static void system_call(const struct gp_mips_fields *in, unsigned flow)
{
    gp_mips_set(in, GP_MIPS_V0, gp_ir_unknown(in->ir));
    gp_mips_set(in, GP_MIPS_V1, gp_ir_unknown(in->ir));
    gp_mips_set(in, GP_MIPS_A3, gp_ir_unknown(in->ir));
    in->ir->flow = flow;
}

static void read_hardware_register(const struct gp_mips_fields *in, unsigned modelled)
{
    gp_mips_set(in, in->rt,
                in->rd == modelled ? gp_ir_get(in->ir, GP_MIPS_TLS) : gp_ir_unknown(in->ir));
}

/* The hint is 0, or 16 for a hazard barrier. */
#define REGISTER_JUMP(function) ENCODING(0x3f | SA(15), 0x00, function)
#define BC1(likely) ENCODING(RS(31) | RT(2), 0x11, RS(8) | RT((likely) << 1))

const struct gp_mips_form gp_mips_control_forms[] = {
    {OPCODE(0x02), jump, 0},                        /* j */
    {OPCODE(0x03), jump, GP_MIPS_RA},               /* jal */
    {REGISTER_JUMP(0x08), jump_to_register, false}, /* jr */
    {REGISTER_JUMP(0x09), jump_to_register, true},  /* jalr */

    {OPCODE(0x04), branch, GP_IR_EQ},                  /* beq */
    {OPCODE(0x05), branch, GP_IR_NE},                  /* bne */
    {ENCODING(RT(31), 0x06, 0), branch, LEZ},          /* blez */
    {ENCODING(RT(31), 0x07, 0), branch, GTZ},          /* bgtz */
    {OPCODE(0x14), branch, GP_IR_EQ | LIKELY},         /* beql */
    {OPCODE(0x15), branch, GP_IR_NE | LIKELY},         /* bnel */
    {ENCODING(RT(31), 0x16, 0), branch, LEZ | LIKELY}, /* blezl */
    {ENCODING(RT(31), 0x17, 0), branch, GTZ | LIKELY}, /* bgtzl */
    {REGIMM(0x00), branch, LTZ},                       /* bltz */
    {REGIMM(0x01), branch, GEZ},                       /* bgez */
    {REGIMM(0x02), branch, LTZ | LIKELY},              /* bltzl */
    {REGIMM(0x03), branch, GEZ | LIKELY},              /* bgezl */
    {REGIMM(0x10), branch, LTZ | LINKS},               /* bltzal */
    {REGIMM(0x11), branch, GEZ | LINKS},               /* bgezal */
    {REGIMM(0x12), branch, LTZ | LINKS | LIKELY},      /* bltzall */
    {REGIMM(0x13), branch, GEZ | LINKS | LIKELY},      /* bgezall */
    {BC1(0), float_branch, 0},                         /* bc1f, bc1t */
    {BC1(1), float_branch, LIKELY},                    /* bc1fl, bc1tl */

    {SPECIAL(0x30), trap_if, GP_IR_LES | SWAPPED},                 /* tge */
    {SPECIAL(0x31), trap_if, GP_IR_LEU | SWAPPED},                 /* tgeu */
    {SPECIAL(0x32), trap_if, GP_IR_LTS},                           /* tlt */
    {SPECIAL(0x33), trap_if, GP_IR_LTU},                           /* tltu */
    {SPECIAL(0x34), trap_if, GP_IR_EQ},                            /* teq */
    {SPECIAL(0x36), trap_if, GP_IR_NE},                            /* tne */
    {REGIMM(0x08), trap_if, GP_IR_LES | SWAPPED | WITH_IMMEDIATE}, /* tgei */
    {REGIMM(0x09), trap_if, GP_IR_LEU | SWAPPED | WITH_IMMEDIATE}, /* tgeiu */
    {REGIMM(0x0a), trap_if, GP_IR_LTS | WITH_IMMEDIATE},           /* tlti */
    {REGIMM(0x0b), trap_if, GP_IR_LTU | WITH_IMMEDIATE},           /* tltiu */
    {REGIMM(0x0c), trap_if, GP_IR_EQ | WITH_IMMEDIATE},            /* teqi */
    {REGIMM(0x0e), trap_if, GP_IR_NE | WITH_IMMEDIATE},            /* tnei */

    {SPECIAL(0x0c), system_call, GP_FLOW_SYSCALL},              /* syscall */
    {SPECIAL(0x0d), stop, GP_FLOW_TRAP},                        /* break */
    {FUNCTION(0x1c, 0x3f), stop, GP_FLOW_TRAP},                 /* sdbbp */
    {FUNCTION(0x1f, 0x3b), read_hardware_register, USER_LOCAL}, /* rdhwr */
    {.lift = nullptr},
};
