/* How other threads take turns with the guest's. */
#include "emu/machine.h"

#include <errno.h>

static void take_world(gp_machine *machine)
{
    pthread_mutex_lock(&machine->world);
    atomic_store_explicit(&machine->holder, pthread_self(), memory_order_relaxed);
}

static void leave_world(gp_machine *machine)
{
    atomic_store_explicit(&machine->holder, 0, memory_order_relaxed);
    pthread_mutex_unlock(&machine->world);
}

bool gp_machine_pause(gp_machine *machine)
{
    if (pthread_equal(machine->holder, pthread_self()))
        return false;
    machine->visitors++;
    machine->attention_at = 0;
    take_world(machine);
    return true;
}

void gp_machine_resume(gp_machine *machine, bool paused)
{
    if (!paused)
        return;
    machine->visitors--;
    pthread_cond_broadcast(&machine->visitors_left);
    leave_world(machine);
}

/* Waits for one visit only: with many eager visitors the guest must still get on. */
void gp_machine_safepoint(gp_machine *machine)
{
    if (!machine->visitors || !pthread_equal(machine->holder, pthread_self()) || !machine->running)
        return;
    atomic_store_explicit(&machine->holder, 0, memory_order_relaxed);
    pthread_cond_wait(&machine->visitors_left, &machine->world);
    atomic_store_explicit(&machine->holder, pthread_self(), memory_order_relaxed);
}

void gp_machine_begin_blocking(gp_machine *machine)
{
    leave_world(machine);
}

void gp_machine_end_blocking(gp_machine *machine)
{
    int saved = errno;
    take_world(machine);
    errno = saved;
}
