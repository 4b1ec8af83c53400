#include "arch/trap.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

void gp_describe_trap(const struct gp_trap *trap, char *text, size_t capacity)
{
    static const char *const causes[] = {
        [GP_TRAP_NONE] = "no fault",
        [GP_TRAP_SYSCALL] = "system call",
        [GP_TRAP_WAIT] = "wait for an interrupt",
        [GP_TRAP_UNMAPPED] = "which is not mapped",
        [GP_TRAP_PROTECTED] = "which its page does not allow",
        [GP_TRAP_PAST_END_OF_FILE] = "which is past the end of its file",
        [GP_TRAP_MISALIGNED] = "misaligned access",
        [GP_TRAP_ILLEGAL] = "illegal instruction",
        [GP_TRAP_PRIVILEGED] = "privileged instruction",
        [GP_TRAP_BREAKPOINT] = "breakpoint or trap instruction",
        [GP_TRAP_DIVIDE] = "integer division by zero, or its overflow",
        [GP_TRAP_OVERFLOW] = "integer overflow",
        [GP_TRAP_FLOAT] = "floating-point exception",
    };
    const char *action = trap->access == GP_EXECUTE ? "execution at"
                         : trap->access == GP_WRITE ? "write to"
                                                    : "read of";
    if (trap->kind >= GP_TRAP_UNMAPPED && trap->kind <= GP_TRAP_PAST_END_OF_FILE)
        snprintf(text, capacity, "%s 0x%" PRIx64 ", %s", action, trap->address, causes[trap->kind]);
    else
        snprintf(text, capacity, "%s", causes[trap->kind]);
}

struct gp_trap_signal gp_usual_signal(const struct gp_trap *trap)
{
    static const struct gp_trap_signal by_kind[] = {
        [GP_TRAP_SYSCALL] = {SIGSYS, SI_KERNEL, 0},
        [GP_TRAP_UNMAPPED] = {SIGSEGV, SEGV_MAPERR, 0},
        [GP_TRAP_PROTECTED] = {SIGSEGV, SEGV_ACCERR, 0},
        [GP_TRAP_PAST_END_OF_FILE] = {SIGBUS, BUS_ADRERR, 0},
        [GP_TRAP_MISALIGNED] = {SIGBUS, BUS_ADRALN, 0},
        [GP_TRAP_ILLEGAL] = {SIGILL, ILL_ILLOPC, 0},
        [GP_TRAP_PRIVILEGED] = {SIGILL, ILL_ILLOPC, 0},
        [GP_TRAP_BREAKPOINT] = {SIGTRAP, TRAP_BRKPT, 0},
        [GP_TRAP_DIVIDE] = {SIGFPE, FPE_INTDIV, 0},
        [GP_TRAP_OVERFLOW] = {SIGFPE, FPE_INTOVF, 0},
        [GP_TRAP_FLOAT] = {SIGFPE, FPE_FLTINV, 0},
    };
    struct gp_trap_signal signal = by_kind[trap->kind];
    signal.address = trap->kind <= GP_TRAP_MISALIGNED ? trap->address : trap->instruction;
    return signal;
}
