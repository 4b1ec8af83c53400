/* Takes ticks on either clock while any recording is open, and queues them for the processor. */
#include "base/error.h"
#include "profiler/processor.h"
#include "profiler/tick_stack.h"
#include "profiler/ticker.h"

#include <string.h>

struct gp_recording {
    struct gp_destination destination;
    gp_sampler *sampler;
    uint64_t first_instruction, first_dropped;
    gp_recording *next;
};

struct gp_sampler {
    gp_machine *machine;
    gp_sampler_options options;
    struct gp_observer observer;
    gp_sampler_counts counts;

    /* While a recording is open. */
    gp_recording *recordings;
    struct gp_processor *processor;
    struct gp_ticker *ticker;
    struct gp_schedule schedule;
    uint64_t last_time; /* of a tick on the time clock */
    bool in_callback;

    GP_ARRAY(uint64_t) frames; /* for the tick callback */
    struct gp_tick_stack stack;
    uint64_t walked_at; /* the count at the start of the block that it belongs to, plus one */
};

static bool on_time_clock(const gp_sampler *sampler)
{
    return sampler->options.clock == GP_CLOCK_TIME;
}

static uint64_t now(const gp_sampler *sampler)
{
    return on_time_clock(sampler) ? gp_microseconds() : gp_machine_instructions(sampler->machine);
}

/* ---- Ticks --------------------------------------------------------------------------------- */

static bool walk_stack(gp_sampler *sampler)
{
    return gp_tick_stack_take(&sampler->stack, sampler->machine, sampler->options.walker);
}

static struct gp_queued_tick tick_of(const struct gp_thread *thread)
{
    struct gp_queued_tick tick = {.thread = thread->number};
    memcpy(tick.thread_name, thread->name, sizeof tick.thread_name - 1);
    return tick;
}

static void call_back(gp_sampler *sampler, const struct gp_queued_tick *queued,
                      gp_stack_sample sample, uint64_t pc)
{
    struct gp_stack_walk walk;
    size_t count = sampler->stack.addresses.count;
    if (count && gp_array_reserve(&sampler->frames, count) &&
        gp_stack_walk_begin(&walk, sampler->machine, sampler->options.walker)) {
        sampler->frames.items[sample.frame_count++] = pc;
        while (sample.frame_count < count && gp_stack_walk_next(&walk))
            sampler->frames.items[sample.frame_count++] = walk.walk.frame.pc;
    }
    sample.truncated = sampler->stack.truncated || sample.frame_count < count;
    gp_tick tick = {queued->time, queued->weight, pc, sampler->frames.items, sample};
    sampler->in_callback = true;
    sampler->options.on_tick(sampler->options.context, &tick);
    sampler->in_callback = false;
}

/* The stack has been walked, from the start of the block that holds pc. */
static void deliver(gp_sampler *sampler, uint64_t pc, uint64_t time, uint64_t weight)
{
    struct gp_queued_tick tick = tick_of(sampler->machine->thread);
    tick.time = time;
    tick.weight = weight;
    gp_stack_sample sample = gp_simulator_sample(sampler->machine);
    tick.state = sample.state;
    tick.truncated = sampler->stack.truncated;
    uint64_t *addresses = sampler->stack.addresses.items;
    size_t count = sampler->stack.addresses.count;
    if (count)
        addresses[count - 1] = pc;
    if (!gp_processor_queue_tick(sampler->processor, &tick, addresses, count,
                                 !on_time_clock(sampler))) {
        sampler->counts.dropped++;
        return;
    }
    sampler->counts.samples[tick.state]++;
    if (sampler->options.on_tick)
        call_back(sampler, &tick, sample, pc);
}

static void on_alarm(void *context, uint64_t pc)
{
    gp_sampler *sampler = context;
    /* A short period has several ticks in a block, and they all have the same callers. */
    uint64_t block = gp_machine_instructions(sampler->machine) + 1;
    if (sampler->walked_at != block)
        sampler->walked_at = walk_stack(sampler) ? block : 0;
    if (sampler->walked_at)
        deliver(sampler, pc, sampler->schedule.at, sampler->schedule.period);
    else
        sampler->counts.dropped++;
    sampler->schedule.depth = sampler->stack.addresses.count;
    gp_schedule_advance(&sampler->schedule, 0);
    sampler->observer.alarm_at = sampler->schedule.at;
}

static void on_time(void *context)
{
    gp_sampler *sampler = context;
    gp_machine *machine = sampler->machine;
    uint64_t time = gp_microseconds(), weight = time - sampler->last_time;
    if (machine->running && machine->thread && weight) {
        if (walk_stack(sampler))
            deliver(sampler, gp_simulator_pc(machine), time, weight);
        else
            sampler->counts.dropped++;
    }
    sampler->last_time = gp_microseconds(); /* a tick's own time is not the guest's */
}

/* ---- Starting and stopping ----------------------------------------------------------------- */

/* The default period starts short again, so that a brief recording in a long one has samples. */
static bool start_clock(gp_sampler *sampler, gp_error *error)
{
    sampler->last_time = now(sampler);
    sampler->schedule =
        gp_schedule_begin(sampler->options.clock, sampler->options.period, sampler->last_time);
    if (on_time_clock(sampler)) {
        if (!sampler->ticker)
            sampler->ticker =
                gp_ticker_start(sampler->machine, &sampler->schedule, on_time, sampler, error);
        return sampler->ticker;
    }
    sampler->observer.alarm_at = sampler->schedule.at;
    if (sampler->machine->engine)
        gp_engine_observers_changed(sampler->machine->engine);
    return true;
}

/* Other threads may start and stop recordings meanwhile, so it comes last. */
static void stop_ticker(gp_sampler *sampler)
{
    struct gp_ticker *ticker = sampler->ticker;
    sampler->ticker = nullptr;
    gp_ticker_stop(ticker);
}

static bool open_tree(gp_recording *recording, gp_error *error)
{
    gp_sampler *sampler = recording->sampler;
    struct gp_call_tree tree;
    if (!gp_call_tree_open(&tree, sampler->options.clock, false))
        return gp_out_of_memory(error);
    if (recording->destination.tree.profile) {
        gp_processor_remove(sampler->processor, &recording->destination);
        gp_call_tree_discard(&recording->destination.tree);
    }
    recording->destination = (struct gp_destination){.tree = tree, .origin = now(sampler)};
    recording->first_instruction = gp_machine_instructions(sampler->machine);
    recording->first_dropped = sampler->counts.dropped;
    gp_processor_add(sampler->processor, &recording->destination);
    return true;
}

/* Leaves the recording's tree to the caller. */
static void close_recording(gp_recording *recording)
{
    gp_sampler *sampler = recording->sampler;
    gp_recording **link = &sampler->recordings;
    while (*link != recording)
        link = &(*link)->next;
    *link = recording->next;
    gp_profile *profile = recording->destination.tree.profile;
    if (profile) {
        gp_processor_remove(sampler->processor, &recording->destination);
        profile->run.period = sampler->schedule.period;
        profile->run.instructions =
            gp_machine_instructions(sampler->machine) - recording->first_instruction;
        profile->run.dropped = sampler->counts.dropped - recording->first_dropped;
    }
    if (sampler->recordings)
        return;
    sampler->observer.alarm_at = UINT64_MAX;
    gp_processor_destroy(sampler->processor);
    sampler->processor = nullptr;
    stop_ticker(sampler);
}

static void discard_recording(gp_recording *recording)
{
    close_recording(recording);
    gp_call_tree_discard(&recording->destination.tree);
    free(recording);
}

static bool may_start_or_stop(const gp_sampler *sampler, gp_error *error)
{
    if (sampler->in_callback)
        return gp_fail(error, GP_ERROR_USAGE, "a tick callback cannot start or stop a recording");
    return sampler->machine->arch || gp_fail(error, GP_ERROR_USAGE, "nothing is loaded");
}

static gp_recording *open_recording(gp_sampler *sampler, gp_error *error)
{
    gp_recording *recording = malloc(sizeof *recording);
    if (!recording) {
        gp_out_of_memory(error);
        return nullptr;
    }
    *recording = (gp_recording){.sampler = sampler, .next = sampler->recordings};
    sampler->recordings = recording;
    if (!sampler->processor)
        sampler->processor = gp_processor_create(&sampler->machine->code, error);
    if (sampler->processor && open_tree(recording, error) && start_clock(sampler, error))
        return recording;
    discard_recording(recording);
    return nullptr;
}

gp_recording *gp_sampler_start(gp_sampler *sampler, gp_error *error)
{
    bool paused = gp_machine_pause(sampler->machine);
    gp_recording *recording =
        may_start_or_stop(sampler, error) ? open_recording(sampler, error) : nullptr;
    gp_machine_resume(sampler->machine, paused);
    return recording;
}

gp_profile *gp_sampler_stop(gp_recording *recording, gp_error *error)
{
    gp_machine *machine = recording->sampler->machine;
    bool paused = gp_machine_pause(machine);
    bool allowed = may_start_or_stop(recording->sampler, error);
    const struct gp_arch *arch = machine->arch;
    struct gp_walker *walker = gp_simulator_walker(machine);
    if (allowed)
        close_recording(recording);
    gp_machine_resume(machine, paused);
    if (!allowed)
        return nullptr;

    struct gp_call_tree tree = recording->destination.tree;
    free(recording);
    if (walker)
        return gp_call_tree_finish(&tree, walker, arch, error);
    gp_call_tree_discard(&tree);
    gp_out_of_memory(error);
    return nullptr;
}

/* ---- Following the machine ----------------------------------------------------------------- */

static void on_code_changed(void *context, const struct gp_code_change *change)
{
    gp_sampler *sampler = context;
    gp_tick_stack_forget(&sampler->stack);
    if (sampler->processor)
        gp_processor_queue_change(sampler->processor, change);
}

static void on_thread_renamed(void *context, const struct gp_thread *thread)
{
    gp_sampler *sampler = context;
    struct gp_queued_tick name_only = tick_of(thread);
    if (sampler->processor)
        gp_processor_queue_tick(sampler->processor, &name_only, nullptr, 0, true);
}

static void on_forking(void *context)
{
    gp_sampler *sampler = context;
    while (sampler->ticker)
        stop_ticker(sampler);
    if (sampler->processor)
        gp_processor_suspend(sampler->processor);
}

static void on_forked(void *context, bool in_child)
{
    gp_sampler *sampler = context;
    gp_error *failure = &sampler->machine->failure;
    if (!sampler->processor || !gp_processor_resume(sampler->processor, failure))
        return;
    if (in_child) {
        for (gp_recording *each = sampler->recordings; each; each = each->next)
            open_tree(each, failure);
        start_clock(sampler, failure);
    } else if (on_time_clock(sampler)) {
        sampler->ticker =
            gp_ticker_start(sampler->machine, &sampler->schedule, on_time, sampler, failure);
    }
}

gp_sampler *gp_sampler_create(gp_machine *machine, const gp_sampler_options *options,
                              gp_error *error)
{
    gp_sampler_options chosen = options ? *options : (gp_sampler_options){};
    if (chosen.period > GP_LONGEST_PERIOD || chosen.clock > GP_CLOCK_TIME ||
        chosen.walker > GP_WALKER_CODE) {
        gp_fail(error, GP_ERROR_USAGE, "no such clock or walker, or a period over 10^15");
        return nullptr;
    }
    if (machine->attachment && chosen.clock == GP_CLOCK_TIME) {
        gp_fail(error, GP_ERROR_USAGE, "an attached engine has only the instruction clock");
        return nullptr;
    }
    gp_sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler) {
        gp_out_of_memory(error);
        return nullptr;
    }
    sampler->machine = machine;
    sampler->options = chosen;
    sampler->observer = (struct gp_observer){.context = sampler,
                                             .alarm_at = UINT64_MAX,
                                             .alarm = on_alarm,
                                             .code_changed = on_code_changed,
                                             .thread_renamed = on_thread_renamed,
                                             .forking = on_forking,
                                             .forked = on_forked};
    bool paused = gp_machine_pause(machine);
    gp_machine_observe(machine, &sampler->observer);
    gp_machine_resume(machine, paused);
    return sampler;
}

void gp_sampler_destroy(gp_sampler *sampler)
{
    if (!sampler)
        return;
    gp_machine *machine = sampler->machine;
    bool paused = gp_machine_pause(machine);
    for (gp_recording *each = sampler->recordings, *next; each; each = next) {
        next = each->next;
        discard_recording(each);
    }
    gp_machine_unobserve(machine, &sampler->observer);
    gp_machine_resume(machine, paused);
    gp_tick_stack_free(&sampler->stack);
    gp_array_free(&sampler->frames);
    free(sampler);
}

gp_sampler_counts gp_sampler_count(gp_sampler *sampler)
{
    bool paused = gp_machine_pause(sampler->machine);
    gp_sampler_counts counts = sampler->counts;
    gp_machine_resume(sampler->machine, paused);
    return counts;
}
