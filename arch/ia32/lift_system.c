/* Hints, the MXCSR, emms, and what is left to Unicorn but writes other than its first operand. */
#include "arch/ia32/lift.h"

enum { EAX = 1 << GP_IA32_EAX, ECX = 1 << GP_IA32_ECX, EDX = 1 << GP_IA32_EDX };
enum { EBX = 1 << GP_IA32_EBX };
enum { FXSAVE_SIZE = 512, XSAVE_HEADER_SIZE = 64 };

static void hint(struct gp_ia32_lifting *, const struct gp_ia32_form *)
{
}

static void move_mxcsr(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    gp_value address = gp_ia32_address(in, &in->operands[0]);
    if (form->variant == GP_IR_STORE) {
        gp_ir_store(ir, DWORD, address,
                    gp_ir_binary(ir, GP_IR_OR, DWORD, gp_ir_get(ir, GP_IA32_MXCSR),
                                 gp_ir_get(ir, GP_IA32_SSE_STICKY)));
        return;
    }
    gp_value mxcsr = gp_ir_load(ir, DWORD, address);
    gp_ir_set(ir, DWORD, GP_IA32_MXCSR,
              gp_ir_with(ir, GP_IR_AND, DWORD, mxcsr, ~GP_IA32_STICKY_FLAGS));
    gp_ir_set(ir, DWORD, GP_IA32_SSE_STICKY,
              gp_ir_with(ir, GP_IR_AND, DWORD, mxcsr, GP_IA32_STICKY_FLAGS));
}

static void leave_mmx(struct gp_ia32_lifting *in, const struct gp_ia32_form *)
{
    if (in->repeat || in->word_size != DWORD) /* invalid, though Capstone 4 decodes it */
        gp_ir_unknown(in->ir);
    gp_ir_set(in->ir, DWORD, GP_IA32_X87_IN_USE, gp_ir_constant(in->ir, 0));
}

static void writes_registers(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value unknown = gp_ir_unknown(in->ir);
    for (unsigned reg = GP_IA32_EAX; reg <= GP_IA32_EDI; reg++)
        if (form->variant >> reg & 1)
            gp_ia32_set(in, DWORD, reg, unknown);
}

static void writes_bytes(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_ia32_clobber(in, gp_ia32_address(in, &in->operands[0]), form->variant);
}

static void writes_at_edi(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_ia32_clobber(in, gp_ir_get(in->ir, GP_IA32_EDI), form->variant);
}

const struct gp_ia32_form gp_ia32_system_forms[] = {
    FORM(NOP, hint, 0),
    FORM(PAUSE, hint, 0),
    FORM(WAIT, hint, 0),
    FORM(LFENCE, hint, 0),
    FORM(MFENCE, hint, 0),
    FORM(SFENCE, hint, 0),
    FORM(PREFETCH, hint, 0),
    FORM(PREFETCHW, hint, 0),
    FORM(PREFETCHNTA, hint, 0),
    FORM(PREFETCHT0, hint, 0),
    FORM(PREFETCHT1, hint, 0),
    FORM(PREFETCHT2, hint, 0),
    FORM(LDMXCSR, move_mxcsr, GP_IR_LOAD),
    FORM(STMXCSR, move_mxcsr, GP_IR_STORE),
    FORM(EMMS, leave_mmx, 0),

    FORM(CPUID, writes_registers, EAX | EBX | ECX | EDX),
    FORM(RDTSC, writes_registers, EAX | EDX),
    FORM(RDTSCP, writes_registers, EAX | ECX | EDX),
    FORM(RDPMC, writes_registers, EAX | EDX),
    FORM(XGETBV, writes_registers, EAX | EDX),
    FORM(AAA, writes_registers, EAX),
    FORM(AAD, writes_registers, EAX),
    FORM(AAM, writes_registers, EAX),
    FORM(AAS, writes_registers, EAX),
    FORM(DAA, writes_registers, EAX),
    FORM(DAS, writes_registers, EAX),
    FORM(SALC, writes_registers, EAX),
    FORM(XLATB, writes_registers, EAX),
    FORM(PCMPESTRI, writes_registers, ECX),
    FORM(BOUND, writes_registers, 0),
    FORM(CLFLUSH, writes_registers, 0),
    FORM(FXRSTOR, writes_registers, 0),
    FORM(XRSTOR, writes_registers, 0),
    FORM(VERR, writes_registers, 0),
    FORM(VERW, writes_registers, 0),

    FORM(FXSAVE, writes_bytes, FXSAVE_SIZE),
    FORM(XSAVE, writes_bytes, FXSAVE_SIZE + XSAVE_HEADER_SIZE),
    FORM(XSAVEC, writes_bytes, FXSAVE_SIZE + XSAVE_HEADER_SIZE),
    FORM(XSAVEOPT, writes_bytes, FXSAVE_SIZE + XSAVE_HEADER_SIZE),
    FORM(MASKMOVQ, writes_at_edi, QWORD),
    FORM(MASKMOVDQU, writes_at_edi, GP_IR_VECTOR_SIZE),
    {.lift = nullptr},
};
