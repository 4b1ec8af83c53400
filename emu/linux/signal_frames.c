/* Entering and leaving the guest's signal handlers, and what becomes of its faults. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

/* uc_stack comes after two words. */
static uint64_t stack_member(const struct gp_process *process, const struct gp_signal_frame *frame,
                             uint64_t address)
{
    return address + frame->ucontext + 2 * process->arch->word_size;
}

static void save_registers(const struct gp_arch *arch, const struct gp_cpu *cpu, uint8_t *bytes)
{
    const struct gp_signal_context *context = &arch->linux_abi->signals->context;
    unsigned size = context->slot_size;
    for (unsigned i = 0; i < arch->general_count; i++)
        gp_put_integer(bytes + context->general[i], size, arch->big_endian, cpu->reg[i]);
    gp_put_integer(bytes + context->pc, size, arch->big_endian, gp_code_location(arch, cpu->pc));
    if (arch->status)
        gp_put_integer(bytes + context->status, size, arch->big_endian, arch->status(cpu));
}

static void restore_registers(const struct gp_arch *arch, const uint8_t *bytes, struct gp_cpu *cpu)
{
    const struct gp_signal_context *context = &arch->linux_abi->signals->context;
    unsigned size = context->slot_size;
    uint64_t word = gp_low_bits(8 * arch->word_size);
    for (unsigned i = 0; i < arch->general_count; i++)
        cpu->reg[i] = gp_get_integer(bytes + context->general[i], size, arch->big_endian) & word;
    cpu->pc = gp_get_integer(bytes + context->pc, size, arch->big_endian) & word;
    if (arch->status) {
        uint32_t saved = gp_get_integer(bytes + context->status, size, arch->big_endian);
        arch->set_status(cpu, (saved & context->user_status) |
                                  (arch->status(cpu) & ~context->user_status));
    }
}

/* NULL if the stack has no room. */
static uint8_t *place_frame(const struct gp_process *process, const struct gp_signal_action *action,
                            uint64_t sp, size_t size, uint64_t *address)
{
    const struct gp_signals_abi *abi = process->abi->signals;
    const struct gp_signal_stack *stack = &process->scheduler.current->signals.stack;
    bool on_alternate = gp_signal_stack_holds(stack, sp);
    if (action->flags & SA_ONSTACK && stack->size && !on_alternate) {
        sp = stack->base + stack->size;
        on_alternate = true;
    }
    *address = gp_align_down(sp - size, abi->frame_alignment) - abi->frame_skew;
    if (on_alternate && *address < stack->base)
        return nullptr;
    uint8_t *bytes = gp_memory_at(process->memory, *address, size, GP_WRITE);
    return bytes ? memset(bytes, 0, size) : nullptr;
}

static bool enter_handler(struct gp_process *process, const gp_siginfo *info,
                          const struct gp_trap *trap)
{
    const struct gp_signals_abi *abi = process->abi->signals;
    struct gp_task *task = process->scheduler.current;
    struct gp_task_signals *signals = &task->signals;
    struct gp_signal_action action = process->signals.actions[info->ssi_signo];
    struct gp_cpu before = *gp_engine_cpu(process->machine->engine, GP_CPU_ALL), cpu = before;
    uint64_t sp = cpu.reg[process->arch->sp];
    bool with_info = action.flags & SA_SIGINFO || !abi->frames[false].size;
    const struct gp_signal_frame *frame = &abi->frames[with_info];
    struct gp_signal_entry entry = {
        .arch = process->arch,
        .frame = frame,
        .with_info = with_info,
        .signal = gp_to_guest(process, GP_SIGNALS, info->ssi_signo),
        .handler = action.handler,
        .trampoline = action.flags & GP_SA_HAS_RESTORER && action.restorer
                          ? action.restorer
                          : process->space.trampolines[with_info],
        .trap = trap,
    };
    if (!(entry.bytes = place_frame(process, &action, sp, frame->size, &entry.address)))
        return false;

    save_registers(process->arch, &cpu, entry.bytes + frame->context);
    gp_sigset_encode(process, signals->restore_blocked ? signals->blocked_before : signals->blocked,
                     entry.bytes + frame->mask, entry.bytes + frame->mask_rest);
    if (with_info) {
        gp_siginfo_store(process, entry.address + frame->info, info);
        gp_signal_stack_store(process, stack_member(process, frame, entry.address), sp,
                              &signals->stack);
        if (signals->stack.disarms)
            signals->stack = (struct gp_signal_stack){};
    }
    abi->enter_handler(&entry, &cpu);
    cpu.reg[process->arch->sp] = entry.address;
    gp_engine_switch(process->machine->engine, &cpu);

    signals->restore_blocked = false;
    gp_signals_block(process, task,
                     signals->blocked | action.mask |
                         (action.flags & SA_NODEFER ? 0 : gp_signal_bit(info->ssi_signo)));
    if (action.flags & SA_RESETHAND) {
        action.handler = GP_DEFAULT_ACTION;
        gp_signal_set_action(process, (int)info->ssi_signo, action);
    }
    GP_NOTIFY(process->machine, interrupted, &before, entry.trampoline);
    return true;
}

/* A signal that cannot be blocked or ignored. Returns false if it has ended the process. */
static bool force(struct gp_process *process, struct gp_trap_signal forced,
                  const struct gp_trap *trap)
{
    gp_siginfo info = {
        .ssi_signo = forced.signal, .ssi_code = forced.code, .ssi_addr = forced.address};
    gp_trace_signal(process, &info);
    bool caught = process->signals.actions[forced.signal].handler > GP_IGNORE &&
                  !(process->scheduler.current->signals.blocked & gp_signal_bit(forced.signal));
    if (caught && enter_handler(process, &info, trap))
        return true;
    gp_process_kill(process, caught ? SIGSEGV : forced.signal);
    return false;
}

static void fail_frame(struct gp_process *process, const char *fault)
{
    if (!force(process, (struct gp_trap_signal){SIGSEGV, SI_KERNEL, 0}, &(struct gp_trap){}))
        snprintf(process->outcome.fault, sizeof process->outcome.fault, "%s", fault);
}

void gp_signals_deliver(struct gp_process *process)
{
    struct gp_task *task = process->scheduler.current;
    int signal = gp_signal_next(process, task);
    gp_siginfo info;
    if (!signal || !gp_signal_take(process, task, gp_signal_bit(signal), &info)) {
        gp_signals_restore_blocked(process, task);
        return;
    }
    gp_trace_signal(process, &info);
    if (!enter_handler(process, &info, &(struct gp_trap){}))
        fail_frame(process, "no room on the stack for a signal frame");
}

void gp_return_from_handler(struct gp_process *process, bool with_info)
{
    const struct gp_signal_frame *frame = &process->abi->signals->frames[with_info];
    struct gp_task *task = process->scheduler.current;
    struct gp_cpu cpu = *gp_engine_cpu(process->machine->engine, GP_CPU_ALL);
    uint64_t address = cpu.reg[process->arch->sp] - frame->popped;
    const uint8_t *bytes = gp_memory_at(process->memory, address, frame->size, GP_READ);
    if (!bytes) {
        fail_frame(process, "return from a signal handler without its frame");
        return;
    }
    restore_registers(process->arch, bytes + frame->context, &cpu);
    process->abi->signals->leave_handler(process->arch, frame, bytes, &cpu);
    gp_engine_switch(process->machine->engine, &cpu);
    gp_signals_block(process, task,
                     gp_sigset_decode(process, bytes + frame->mask, bytes + frame->mask_rest));
    if (with_info)
        gp_signal_stack_load(process, stack_member(process, frame, address),
                             cpu.reg[process->arch->sp], &task->signals.stack);
    GP_NOTIFY(process->machine, resumed);
}

static bool port_get(void *memory, uint64_t address, unsigned size, uint64_t *value)
{
    return gp_memory_get(memory, address, size, value);
}

static bool port_put(void *memory, uint64_t address, unsigned size, uint64_t value)
{
    return gp_memory_put(memory, address, size, value);
}

struct gp_kernel_port gp_kernel_port(const struct gp_process *process)
{
    return (struct gp_kernel_port){process->arch, process->memory, port_get, port_put,
                                   gp_now(process)};
}

void gp_serve_fault(struct gp_process *process, const struct gp_trap *trap)
{
    struct gp_engine *engine = process->machine->engine;
    struct gp_trap_signal signal = gp_usual_signal(trap);
    if (trap->kind > GP_TRAP_PAST_END_OF_FILE) {
        struct gp_kernel_port port = gp_kernel_port(process);
        struct gp_cpu cpu = *gp_engine_cpu(engine, GP_CPU_ALL);
        if (process->abi->serve_trap(&port, trap, &cpu, &signal)) {
            gp_engine_retire_trapped(engine);
            *gp_engine_edit_cpu(engine, GP_CPU_ALL) = cpu;
            return;
        }
        if (cpu.pc != gp_engine_pc(engine) &&
            process->signals.actions[signal.signal].handler > GP_IGNORE) {
            gp_engine_retire_trapped(engine);
            gp_engine_edit_cpu(engine, GP_CPU_GENERAL)->pc = cpu.pc;
        }
    }
    if (!force(process, signal, trap))
        gp_describe_trap(trap, process->outcome.fault, sizeof process->outcome.fault);
}
