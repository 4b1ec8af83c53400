#include "emu/aot/dispatch.h"

#include "arch/lifter.h"
#include "base/bytes.h"

#include <fpu_control.h>
#include <sys/mman.h>
#include <xmmintrin.h>

/* Past STACK_IN_USE the stack is unwound, which loses nothing but the prediction of returns. Beyond
 * that, each instruction of one budget could push a frame of the largest size that we compile. */
enum {
    STACK_IN_USE = 1 << 20,
    STACK_SIZE = 2 * STACK_IN_USE + GP_AOT_LARGEST_BUDGET / 16 * 16 * 2112
};
enum { MXCSR_PLAIN = 0x1f80, MXCSR_FIRST_MERGED = 2, MXCSR_MERGED = 4 };

struct gp_aot_dispatcher {
    alignas(16) uint8_t stack[STACK_SIZE];
    const struct gp_arch *arch;
    struct gp_cpu *cpu;
    gp_aot_admit *admit;
    void *context;
    struct gp_aot_stop stop;
    bool unwound, stopped, cleared;
    size_t entry_count;
    fpu_control_t host_x87_mode;

    /* The assembly below finds these by their distance from the link. */
    uint64_t *pins[GP_BUSIEST_REGISTERS];
    void *stack_top, *biased_cpu, *memory;
    void *host_stack;
    int64_t budget;
    struct gp_aot_link link;
};

uint64_t gp_aot_enter(struct gp_aot_link *link, uint64_t (*function)(unsigned));
void gp_aot_call_out(void);
void gp_aot_report(void);
bool gp_aot_on_call_out(struct gp_aot_link *link, const struct gp_aot_site *site,
                        const uint8_t *stack);

static_assert(sizeof(struct gp_aot_site) == 14 && GP_AOT_CPU_BIAS == 128, "see the assembly");
static_assert(offsetof(struct gp_aot_dispatcher, link) -
                          offsetof(struct gp_aot_dispatcher, stack_top) ==
                      40 &&
                  offsetof(struct gp_aot_link, tracer) == 24,
              "see the assembly");

/* Calling out keeps every register, so that it costs generated code nothing while it does not. */
__asm__(".pushsection .text\n"
        ".macro load_pins; .set .Lpin, -96; .irp reg, " GP_AOT_PINS "\n"
        "    mov .Lpin(%r13), %rcx; mov (%rcx), %\\reg; .set .Lpin, .Lpin + 8\n"
        ".endr; .endm\n"
        ".macro store_pins; .set .Lpin, -96; .irp reg, " GP_AOT_PINS "\n"
        "    mov .Lpin(%r13), %rcx; mov %\\reg, (%rcx); .set .Lpin, .Lpin + 8\n"
        ".endr; .endm\n"
        ".set .Lstack_top, -40; .set .Lcpu, -32; .set .Lmemory, -24; .set .Lhost_stack, -16\n"
        ".set .Lbudget, -8; .set .Lreport, 24; .set .Lcontext, 32\n"
        ".irp name, enter, call_out, report; .globl gp_aot_\\name; .hidden gp_aot_\\name; .endr\n"
        "gp_aot_enter:\n"
        "    .irp reg, rbx, rbp, r12, r13, r14, r15, rax; push %\\reg; .endr\n"
        "    mov %rdi, %r13\n"
        "    mov .Lcpu(%r13), %rbx\n"
        "    mov %rsi, %rax\n"
        "    load_pins\n"
        "    mov .Lmemory(%r13), %r14\n"
        "    mov .Lbudget(%r13), %r15\n"
        "    mov %rsp, .Lhost_stack(%r13)\n"
        "    mov .Lstack_top(%r13), %rsp\n"
        "    xor %edi, %edi\n"
        "    call *%rax\n"
        "    store_pins\n"
        "    mov %r15, .Lbudget(%r13)\n"
        "1:  mov .Lhost_stack(%r13), %rsp\n"
        "    .irp reg, rcx, r15, r14, r13, r12, rbp, rbx; pop %\\reg; .endr\n"
        "    ret\n"
        "gp_aot_call_out:\n"
        "    .irp reg, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; push %\\reg; .endr\n"
        "    mov %r15, .Lbudget(%r13)\n"
        "    store_pins\n"
        "    mov %r13, %rdi\n"
        "    mov 72(%rsp), %rsi\n"
        "    addq $14, 72(%rsp)\n"
        "    mov %rsp, %rdx\n"
        "    mov %rsp, %r15\n"
        "    mov .Lhost_stack(%r13), %rsp\n"
        "    sub $256, %rsp\n"
        "    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; movaps %xmm\\n, 16*\\n(%rsp); .endr\n"
        "    call gp_aot_on_call_out\n"
        "    test %al, %al\n"
        "    jnz 2f\n"
        "    emms\n"
        "    jmp 1b\n"
        "2:  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; movaps 16*\\n(%rsp), %xmm\\n; .endr\n"
        "    mov %r15, %rsp\n"
        "    mov .Lbudget(%r13), %r15\n"
        "    .irp reg, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax; pop %\\reg; .endr\n"
        "    ret\n"
        "gp_aot_report:\n"
        "    .irp reg, rdx, rsi, rdi, r8, r9, r10, r11, rbp; push %\\reg; .endr\n"
        "    mov %rsp, %rbp\n"
        "    and $-16, %rsp\n"
        "    mov .Lcontext(%r13), %rdi\n"
        "    mov %rax, %rsi\n"
        "    mov %rcx, %rdx\n"
        "    call *.Lreport(%r13)\n"
        "    mov %rbp, %rsp\n"
        "    .irp reg, rbp, r11, r10, r9, r8, rdi, rsi, rdx; pop %\\reg; .endr\n"
        "    ret\n"
        ".popsection");

/* The host's flags for division by zero, overflow, underflow and inexact are in gp_float_flag's
 * order. */
static void hand_over_float_flags(struct gp_aot_dispatcher *dispatcher)
{
    const struct gp_lifter *lifter = dispatcher->arch->lifter;
    unsigned raised = gp_bits(_mm_getcsr(), MXCSR_FIRST_MERGED, MXCSR_MERGED);
    if (lifter->raise_float_flags)
        lifter->raise_float_flags(dispatcher->cpu, raised);
}

static void clear_float_flags(void)
{
    if (_mm_getcsr() != MXCSR_PLAIN)
        _mm_setcsr(MXCSR_PLAIN);
}

/* Clears the x87's flags, and returns those that generated code can be trusted to raise. */
static unsigned take_x87_flags(void)
{
    enum { ALL_FLAGS = 0x3f, DIVIDE_BY_ZERO_TO_INEXACT = 0x3c };
    uint16_t status;
    __asm__ volatile("fnstsw %0" : "=a"(status));
    if (status & ALL_FLAGS)
        __asm__ volatile("fnclex");
    return status & DIVIDE_BY_ZERO_TO_INEXACT;
}

/* Gives the host's x87 the guest's mode, or its own again. */
static void switch_x87_mode(struct gp_aot_dispatcher *dispatcher, bool to_guest)
{
    unsigned slot = dispatcher->arch->lifter->extended_mode;
    if (!slot)
        return;
    if (to_guest)
        _FPU_GETCW(dispatcher->host_x87_mode);
    fpu_control_t guests = gp_aot_x87_mode(dispatcher->cpu->reg[slot]);
    if (guests != dispatcher->host_x87_mode)
        _FPU_SETCW(*(to_guest ? &guests : &dispatcher->host_x87_mode));
}

static bool may_go_on(struct gp_aot_dispatcher *dispatcher, const struct gp_aot_site *site,
                      const uint8_t *stack)
{
    const struct gp_aot_header *header = (const void *)((const char *)site + site->header);
    struct gp_aot_stop *stop = &dispatcher->stop;
    *stop = (struct gp_aot_stop){site->kind, site->count, site->size};
    dispatcher->cpu->pc = header->bias + site->offset;
    dispatcher->cpu->state = site->state;
    dispatcher->budget += stop->count;
    if (stop->kind == GP_SITE_RUN && (uint8_t *)dispatcher->stack_top - stack > STACK_IN_USE)
        return false;
    dispatcher->stopped = stop->kind >= GP_SITE_UNLIFTED ||
                          !dispatcher->admit(dispatcher->context, stop, &dispatcher->budget);
    if (dispatcher->stopped || dispatcher->cleared)
        return false;
    dispatcher->budget -= stop->count;
    return true;
}

bool gp_aot_on_call_out(struct gp_aot_link *link, const struct gp_aot_site *site,
                        const uint8_t *stack)
{
    struct gp_aot_dispatcher *dispatcher =
        (void *)((char *)link - offsetof(struct gp_aot_dispatcher, link));
    hand_over_float_flags(dispatcher);
    switch_x87_mode(dispatcher, false);
    dispatcher->unwound = site->kind != GP_SITE_FLOAT_FLAGS && !may_go_on(dispatcher, site, stack);
    switch_x87_mode(dispatcher, true);
    clear_float_flags();
    return !dispatcher->unwound;
}

struct gp_aot_stop gp_aot_dispatch(struct gp_aot_dispatcher *dispatcher, struct gp_cpu *cpu,
                                   int64_t *budget, gp_aot_admit *admit, void *context)
{
    unsigned host_mode = _mm_getcsr();
    dispatcher->cpu = cpu;
    dispatcher->biased_cpu = (char *)cpu + GP_AOT_CPU_BIAS;
    dispatcher->budget = *budget;
    dispatcher->admit = admit;
    dispatcher->context = context;
    dispatcher->stopped = false;
    for (unsigned i = 0; i < GP_BUSIEST_REGISTERS; i++)
        dispatcher->pins[i] = &cpu->reg[dispatcher->arch->lifter->busiest[i]];
    unsigned x87_status = dispatcher->arch->lifter->extended_status;
    if (x87_status)
        take_x87_flags();
    for (const struct gp_aot_entry *entry;
         !dispatcher->stopped && (entry = gp_aot_probe(&dispatcher->link, cpu->pc))->function;) {
        clear_float_flags();
        dispatcher->unwound = dispatcher->cleared = false;
        switch_x87_mode(dispatcher, true);
        uint64_t next = gp_aot_enter(&dispatcher->link, entry->function);
        switch_x87_mode(dispatcher, false);
        if (!dispatcher->unwound) {
            cpu->pc = next;
            hand_over_float_flags(dispatcher);
        }
    }
    if (x87_status)
        cpu->reg[x87_status] |= take_x87_flags();
    if (_mm_getcsr() != host_mode)
        _mm_setcsr(host_mode);
    *budget = dispatcher->budget;
    return dispatcher->stopped ? dispatcher->stop : (struct gp_aot_stop){.kind = GP_SITE_RUN};
}

/* Generated code compares only the address, so no empty slot may have one that leads to it. */
static void mark_first_slot_empty(struct gp_aot_dispatcher *dispatcher)
{
    dispatcher->link.entries[0].pc = UINT64_MAX;
}

struct gp_aot_dispatcher *gp_aot_dispatcher_create(const struct gp_arch *arch, uint8_t *memory)
{
    struct gp_aot_dispatcher *dispatcher = mmap(nullptr, sizeof *dispatcher, PROT_READ | PROT_WRITE,
                                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (dispatcher == MAP_FAILED)
        return nullptr;
    dispatcher->arch = arch;
    dispatcher->stack_top = dispatcher->stack + STACK_SIZE;
    dispatcher->memory = memory;
    dispatcher->link.outside_memory = ~gp_low_bits(arch->address_bits);
    dispatcher->link.call_out = gp_aot_call_out;
    dispatcher->link.report = gp_aot_report;
    mark_first_slot_empty(dispatcher);
    return dispatcher;
}

void gp_aot_dispatcher_destroy(struct gp_aot_dispatcher *dispatcher)
{
    if (dispatcher)
        munmap(dispatcher, sizeof *dispatcher);
}

struct gp_aot_tracer *gp_aot_tracer(struct gp_aot_dispatcher *dispatcher)
{
    return &dispatcher->link.tracer;
}

bool gp_aot_add_entry(struct gp_aot_dispatcher *dispatcher, uint64_t pc, const void *function)
{
    struct gp_aot_entry *entry = gp_aot_probe(&dispatcher->link, pc & ~GP_AOT_READS_FLAGS);
    if (entry->function || dispatcher->entry_count >= GP_AOT_ENTRY_SLOTS / 2)
        return false;
    *entry = (struct gp_aot_entry){pc, (uint64_t (*)(unsigned))function};
    dispatcher->entry_count++;
    return true;
}

bool gp_aot_has_entry(struct gp_aot_dispatcher *dispatcher, uint64_t pc)
{
    return dispatcher->entry_count && gp_aot_probe(&dispatcher->link, pc)->function;
}

void gp_aot_clear_entries(struct gp_aot_dispatcher *dispatcher)
{
    memset(dispatcher->link.entries, 0, sizeof dispatcher->link.entries);
    mark_first_slot_empty(dispatcher);
    dispatcher->entry_count = 0;
    dispatcher->cleared = true;
}
