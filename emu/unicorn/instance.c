/* The life of the Unicorn instance, which may be shorter than the engine's. */
#include "base/error.h"
#include "emu/unicorn/engine_internal.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Unicorn ends the process if it cannot have this buffer. */
enum { CODE_BUFFER_SIZE = 1 << 30 };

static bool open_unicorn(struct gp_engine *engine)
{
    const struct gp_unicorn_port *port = engine->port;
    struct gp_unicorn *unicorn = &engine->unicorn;
    if (uc_open(port->arch, port->mode | (unicorn->arch->big_endian ? UC_MODE_BIG_ENDIAN : 0),
                &unicorn->uc))
        return false;
    /* ARM's default is 1 KiB. Others refuse, having no choice. Before 2.1.2 it is doubled. */
    if (GP_HAS_VIRTUAL_TLB)
        uc_ctl_set_page_size(unicorn->uc,
                             GP_UNICORN_IS_BEFORE_2_1_2 ? GP_PAGE_SIZE / 2 : GP_PAGE_SIZE);
    return !uc_ctl_set_cpu_model(unicorn->uc, port->cpu_model) &&
           !uc_ctl_exits_enable(unicorn->uc) && !uc_context_alloc(unicorn->uc, &unicorn->scratch) &&
           !uc_context_alloc(unicorn->uc, &engine->pristine);
}

static bool boot(struct gp_engine *engine)
{
    engine->unobserved = true;
    engine->unobserved_blocks = 0;
    engine->machine->attention_at = 0;
    bool booted = engine->port->set_up(&engine->unicorn);
    engine->unobserved = false;
    gp_view_forget_pages(engine, 0, UINT64_MAX);
    uc_context_save(engine->unicorn.uc, engine->pristine);
    return booted;
}

bool gp_instance_open(struct gp_engine *engine, gp_error *error)
{
    gp_machine *machine = engine->machine;
    engine->unicorn = (struct gp_unicorn){.arch = machine->arch,
                                          .page = calloc(1, GP_PAGE_SIZE),
                                          .page_address = gp_memory_size(machine->memory)};
    if (!engine->unicorn.page)
        return gp_out_of_memory(error);
    if (!gp_host_has_room(CODE_BUFFER_SIZE))
        return gp_fail(error, GP_ERROR_MEMORY,
                       "cannot reserve 1 GiB for Unicorn's code (is `ulimit -d` or `-v` set?)");
    return (open_unicorn(engine) && gp_view_create(engine) && gp_hooks_install(engine) &&
            boot(engine)) ||
           gp_fail(error, GP_ERROR_SYSTEM, "Unicorn cannot set up a CPU for %s",
                   machine->arch->name);
}

void gp_instance_close(struct gp_engine *engine)
{
    gp_view_destroy(engine);
    if (engine->unicorn.scratch)
        uc_context_free(engine->unicorn.scratch);
    if (engine->pristine)
        uc_context_free(engine->pristine);
    if (engine->unicorn.uc)
        uc_close(engine->unicorn.uc);
    free(engine->unicorn.page);
    engine->view = nullptr;
    engine->pristine = nullptr;
    engine->watched.count = 0;
}

static void give_up(struct gp_engine *engine)
{
    siglongjmp(engine->before_unicorn, 1);
}

bool gp_instance_survive_abort(struct gp_engine *engine, const siginfo_t *signal, ucontext_t *host)
{
    if (!engine->in_unicorn || signal->si_code != SI_TKILL || signal->si_pid != getpid())
        return false;
    /* The handler returns, so that the signal mask is put back, but into a call to give_up(). */
    enum { BELOW_RED_ZONE = 256, STACK_ALIGNMENT = 16 };
    greg_t *registers = host->uc_mcontext.gregs;
    registers[REG_RSP] = (registers[REG_RSP] & -STACK_ALIGNMENT) - BELOW_RED_ZONE - sizeof(void *);
    registers[REG_RDI] = (greg_t)engine;
    registers[REG_RIP] = (greg_t)give_up;
    return true;
}

/* Unicorn asserts that it never has to translate some undefined words. Its registers are still
 * whole then, but little else is. */
static void replace(struct gp_engine *engine)
{
    gp_traps_finish_block(engine);
    gp_registers_scrub(engine);
    gp_instance_close(engine);
    gp_instance_open(engine, &engine->machine->failure);
    engine->trap =
        (struct gp_trap){.kind = GP_TRAP_ILLEGAL,
                         .instruction = gp_code_location(engine->unicorn.arch, engine->cpu.pc)};
    engine->trapped_size = 0;
    engine->exit = GP_EXIT_TRAP;
    engine->halt = GP_HALT_EXIT;
}

uc_err gp_instance_run(struct gp_engine *engine)
{
    engine->halt = GP_HALT_NONE;
    engine->loaded = 0;
    if (sigsetjmp(engine->before_unicorn, false)) {
        engine->in_unicorn = false;
        engine->loaded = 0;
        if (errno == ENOMEM) /* it aborts for that too, which is no fault of the guest's */
            (void)gp_out_of_memory(&engine->machine->failure);
        replace(engine);
        return UC_ERR_INSN_INVALID;
    }
    engine->in_unicorn = true;
    errno = 0;
    uc_err result = uc_emu_start(engine->unicorn.uc, engine->cpu.pc, 0, 0, 0);
    engine->in_unicorn = false;
    engine->loaded = 0;
    return result;
}

bool gp_instance_probe(struct gp_engine *engine)
{
    const struct gp_trap trap = engine->trap;
    if (sigsetjmp(engine->before_unicorn, false)) {
        engine->in_unicorn = false;
        gp_instance_close(engine);
        if (gp_instance_open(engine, &engine->machine->failure))
            gp_engine_switch(engine, &engine->cpu);
        engine->trap = trap;
        return false;
    }
    engine->in_unicorn = true;
    uc_emu_start(engine->unicorn.uc, engine->cpu.pc, 0, 0, 0);
    engine->in_unicorn = false;
    return true;
}
