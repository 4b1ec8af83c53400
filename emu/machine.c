#include "emu/machine.h"

#include "base/error.h"
#include "emu/calls.h"
#include "emu/code_events.h"
#include "emu/host_fault.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

static bool open_wake_descriptor(gp_machine *machine)
{
    machine->wake_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return machine->wake_descriptor >= 0;
}

gp_machine *gp_machine_create(const gp_machine_options *options, gp_error *error)
{
    gp_machine *machine = calloc(1, sizeof *machine);
    if (!machine) {
        gp_out_of_memory(error);
        return nullptr;
    }
    if (!open_wake_descriptor(machine)) {
        gp_fail(error, GP_ERROR_SYSTEM, "cannot create an eventfd: %s", strerror(errno));
        free(machine);
        return nullptr;
    }
    if (options)
        machine->options = *options;
    pthread_mutex_init(&machine->world, nullptr);
    pthread_cond_init(&machine->visitors_left, nullptr);
    gp_code_events_attach(machine);
    return machine;
}

static void discard_hardware(gp_machine *machine)
{
    gp_forget_bindings(machine);
    gp_engine_destroy(machine->engine);
    gp_memory_destroy(machine->memory);
    machine->engine = nullptr;
    machine->memory = nullptr;
    machine->arch = nullptr;
}

void gp_machine_destroy(gp_machine *machine)
{
    if (!machine)
        return;
    if (machine->system)
        machine->system->destroy(machine->system);
    machine->thread = nullptr;
    if (machine->engine)
        gp_engine_forget_code(machine->engine, 0, UINT64_MAX);
    while (machine->observers) {
        struct gp_observer *observer = machine->observers;
        machine->observers = observer->next;
        if (observer->closing)
            observer->closing(observer->context);
    }
    discard_hardware(machine);
    close(machine->wake_descriptor);
    pthread_cond_destroy(&machine->visitors_left);
    pthread_mutex_destroy(&machine->world);
    free(machine);
}

static void on_added(void *context, const struct gp_region *region, bool access_only)
{
    gp_machine *machine = context;
    if (region->access & GP_EXECUTE)
        GP_NOTIFY(machine, code_mapped, region, access_only);
}

static void on_removed(void *context, const struct gp_region *region, bool access_only)
{
    gp_machine *machine = context;
    if (region->access)
        gp_engine_forget_pages(machine->engine, region->range.start, region->range.end);
    if (region->access & GP_EXECUTE) {
        gp_engine_forget_code(machine->engine, region->range.start, region->range.end);
        GP_NOTIFY(machine, code_unmapped, region, access_only);
    }
}

static void on_rewritten(void *context, uint64_t start, uint64_t end)
{
    gp_engine_forget_code(((gp_machine *)context)->engine, start, end);
}

static void on_file_shrank(void *context)
{
    gp_engine_forget_pages(((gp_machine *)context)->engine, 0, UINT64_MAX);
}

bool gp_machine_reset(gp_machine *machine, const struct gp_arch *arch, gp_error *error)
{
    if (machine->memory)
        gp_memory_unmap(machine->memory, 0, gp_memory_size(machine->memory));
    discard_hardware(machine);
    machine->arch = arch;
    machine->memory = gp_memory_create(arch, error);
    machine->engine = machine->memory ? gp_engine_create(machine, error) : nullptr;
    if (!machine->engine) {
        discard_hardware(machine);
        return false;
    }
    gp_memory_watch(machine->memory, &(struct gp_memory_watcher){machine, on_added, on_removed,
                                                                 on_rewritten, on_file_shrank});
    GP_NOTIFY(machine, reset);
    return true;
}

void gp_machine_observe(gp_machine *machine, struct gp_observer *observer)
{
    struct gp_observer **last = &machine->observers;
    while (*last)
        last = &(*last)->next;
    observer->next = nullptr;
    *last = observer;
    if (!machine->engine)
        return;
    for (const struct gp_region *region = gp_memory_region_from(machine->memory, 0); region;
         region = gp_ranges_next(region))
        if (region->access & GP_EXECUTE && observer->code_mapped)
            observer->code_mapped(observer->context, region, false);
    gp_engine_observers_changed(machine->engine);
}

void gp_machine_unobserve(gp_machine *machine, struct gp_observer *observer)
{
    struct gp_observer **link = &machine->observers;
    while (*link && *link != observer)
        link = &(*link)->next;
    if (!*link)
        return;
    *link = observer->next;
    if (machine->engine)
        gp_engine_observers_changed(machine->engine);
}

struct running {
    struct gp_fault_handler faults;
    gp_machine *machine;
};

static bool recover(struct gp_fault_handler *handler, const siginfo_t *fault, ucontext_t *host)
{
    struct gp_engine *engine = ((struct running *)handler)->machine->engine;
    return engine && gp_engine_recover(engine, fault, host);
}

bool gp_machine_run(gp_machine *machine, gp_outcome *outcome, gp_error *error)
{
    if (!machine->system || !machine->engine)
        return gp_fail(error, GP_ERROR_USAGE, "nothing is loaded");
    bool paused = gp_machine_pause(machine), was_running = machine->running;
    struct gp_host_call *call = machine->host_calls;
    if (!paused || (was_running && (!call || call->started))) {
        gp_machine_resume(machine, paused);
        return gp_fail(error, GP_ERROR_USAGE, "the guest is running already, or paused");
    }
    if (call)
        call->started = true;
    struct running running = {{recover}, machine};
    struct gp_fault_handler *outer = gp_host_faults_route(&running.faults);
    machine->visitors--; /* the guest's thread is no visitor */
    machine->running = true;

    *outcome = (gp_outcome){};
    bool worked = machine->system->run(machine->system, outcome) && !machine->failure.code;
    if (machine->cut_short)
        *outcome = machine->cut_short_by;
    machine->cut_short &= was_running;
    if (!worked && error)
        *error = machine->failure;

    machine->running = was_running;
    machine->visitors++;
    gp_machine_resume(machine, paused);
    gp_host_faults_route(outer);
    return worked;
}

void gp_machine_poke(gp_machine *machine)
{
    int saved = errno;
    machine->poked = true;
    machine->attention_at = 0;
    eventfd_write(machine->wake_descriptor, 1);
    errno = saved;
}

void gp_machine_drain_wakes(gp_machine *machine)
{
    eventfd_t count;
    eventfd_read(machine->wake_descriptor, &count);
}

void gp_machine_stop(gp_machine *machine)
{
    machine->stop_wanted = true;
    gp_machine_poke(machine);
}

bool gp_machine_take_stop(gp_machine *machine)
{
    return machine->stop_wanted && atomic_exchange(&machine->stop_wanted, false);
}

uint64_t gp_machine_instructions(const gp_machine *machine)
{
    return atomic_load_explicit(&machine->executed, memory_order_relaxed);
}

const char *gp_machine_target(const gp_machine *machine)
{
    return machine->arch ? machine->arch->name : nullptr;
}

pid_t gp_machine_fork(gp_machine *machine)
{
    GP_NOTIFY(machine, forking);
    gp_engine_forking(machine->engine);
    pid_t child = fork();
    int cause = errno;
    if (child == 0) {
        /* Threads that were waiting to visit do not exist here. */
        machine->visitors = 0;
        pthread_cond_init(&machine->visitors_left, nullptr);
        close(machine->wake_descriptor);
        if (!open_wake_descriptor(machine))
            gp_fail(&machine->failure, GP_ERROR_SYSTEM, "cannot create an eventfd after fork");
    }
    gp_engine_forked(machine->engine, child == 0);
    GP_NOTIFY(machine, forked, child == 0);
    errno = cause;
    return child;
}
