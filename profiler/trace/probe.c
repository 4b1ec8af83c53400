/* Probes: a function's arguments as it is entered, and its result as it returns. */
#include "base/error.h"
#include "profiler/selection.h"
#include "profiler/trace/hooks.h"
#include "profiler/trace/signature.h"

#include <string.h>

struct gp_probe {
    struct gp_shadow *shadow;
    gp_probe_callback *callback;
    void *context;
    struct gp_signature signature;
    char *place;
    uint64_t bit; /* in gp_activation.probes */
    struct gp_selection selection;
    struct gp_shadow_listener listener;
    struct gp_observer observer; /* has `step` once the probe is anywhere but at an entry */

    FILE *text_stream;
    char *text;
    size_t text_size;
};

/* Floating-point registers are slow to fetch, so only those who need them do. */
static void read_value(gp_probe *probe, struct gp_value_type type, struct gp_place place,
                       uint64_t *bits)
{
    const struct gp_shadow *shadow = probe->shadow;
    const gp_machine *machine = shadow->machine;
    bool is_read;
    if (place.kind == GP_ON_STACK) {
        uint64_t entry_sp = gp_stack_top(shadow->stack)->caller.sp - shadow->push_size;
        is_read = gp_memory_get(machine->memory, entry_sp + place.offset, place.size, bits);
    } else {
        unsigned parts = place.kind == GP_IN_REGISTERS ? GP_CPU_GENERAL : GP_CPU_ALL;
        is_read =
            gp_read_place(machine->memory, gp_engine_cpu(machine->engine, parts), place, bits);
    }
    if (is_read)
        gp_write_value(probe->text_stream, machine->memory, type, place.size, *bits);
    else
        fputc('?', probe->text_stream);
}

static struct gp_call_layout begin_values(gp_probe *probe, uint64_t pc)
{
    const gp_machine *machine = probe->shadow->machine;
    fseek(probe->text_stream, 0, SEEK_SET);
    uint64_t state = gp_engine_cpu(machine->engine, GP_CPU_STATUS)->state;
    struct gp_call_layout layout = gp_call_layout_for(machine->memory, pc, state);
    layout.is_variadic = probe->signature.is_variadic;
    return layout;
}

static void report(gp_probe *probe, gp_probe_hit *hit)
{
    fputc('\0', probe->text_stream);
    if (fflush(probe->text_stream) != 0 || ferror(probe->text_stream)) {
        gp_shadow_out_of_memory(probe->shadow);
        return;
    }
    hit->place = probe->place;
    hit->pc = gp_engine_pc(probe->shadow->machine->engine);
    hit->text = probe->text;
    probe->callback(probe->context, hit);
}

static void fire(gp_probe *probe, uint64_t pc, uint64_t instructions)
{
    const struct gp_signature *signature = &probe->signature;
    struct gp_activation *top = gp_stack_top(probe->shadow->stack);
    struct gp_call_layout layout = begin_values(probe, pc);
    uint64_t values[GP_MOST_PROBE_ARGUMENTS] = {};
    for (size_t i = 0; i < signature->count; i++) {
        fputs(i ? ", " : "", probe->text_stream);
        struct gp_value_type type = signature->arguments[i];
        read_value(probe, type, gp_place_argument(&layout, type.scalar), &values[i]);
    }
    if (signature->result.style != GP_SHOW_NOTHING)
        top->probes |= probe->bit;
    gp_probe_hit hit = {.call = gp_describe_call(probe->shadow, top->entry->pc),
                        .values = values,
                        .value_count = signature->count};
    hit.call.instructions = instructions;
    report(probe, &hit);
}

static void entered(void *context, struct gp_activation *top, gp_entry_kind,
                    const struct gp_point *)
{
    gp_probe *probe = context;
    const struct gp_selected *selected = gp_selection_at(&probe->selection, top->entry->pc);
    if (selected && !selected->is_label && !top->is_trampoline)
        fire(probe, top->entry->pc, gp_shadow_now(probe->shadow));
}

static void step(void *context, uint64_t pc)
{
    gp_probe *probe = context;
    const struct gp_selected *selected = gp_selection_at(&probe->selection, pc);
    if (selected && selected->is_label && probe->shadow->stack)
        fire(probe, pc, gp_engine_step_number(probe->shadow->machine->engine));
}

/* A function that ends in a tail call has its callee's result. */
static void leaving(void *context, struct gp_activation *top, gp_exit_kind how)
{
    gp_probe *probe = context;
    if (!(top->probes & probe->bit) || how != GP_LEFT_BY_RETURN)
        return;
    struct gp_call_layout layout = begin_values(probe, top->entry->pc);
    struct gp_value_type type = probe->signature.result;
    uint64_t value = 0;
    read_value(probe, type, gp_place_result(&layout, type.scalar), &value);
    report(probe, &(gp_probe_hit){.call = gp_describe_call(probe->shadow, top->entry->pc),
                                  .is_result = true,
                                  .values = &value,
                                  .value_count = 1});
}

static void selection_grown(void *context, const struct gp_selected *latest)
{
    gp_probe *probe = context;
    if (!probe->observer.step && latest->is_label) {
        probe->observer = (struct gp_observer){.context = probe, .step = step};
        gp_machine_observe(probe->shadow->machine, &probe->observer);
    }
}

static bool set_up(gp_probe *probe, gp_machine *machine, const char *text, gp_error *error)
{
    struct gp_signature *signature = &probe->signature;
    if (!gp_parse_signature(text, signature, error) ||
        !(probe->shadow = gp_machine_shadow(machine, error)))
        return false;
    probe->bit = ~probe->shadow->probe_bits & (probe->shadow->probe_bits + 1);
    if (!probe->bit)
        return gp_fail(error, GP_ERROR_LIMIT, "a machine takes at most 64 probes at once");
    probe->shadow->probe_bits |= probe->bit;

    probe->place = strndup(text, signature->place_length);
    probe->text_stream = open_memstream(&probe->text, &probe->text_size);
    if (!probe->place || !probe->text_stream)
        return gp_out_of_memory(error);
    probe->selection = (struct gp_selection){.grown = selection_grown, .context = probe};
    probe->listener =
        (struct gp_shadow_listener){.context = probe, .entered = entered, .leaving = leaving};
    gp_shadow_listen(probe->shadow, &probe->listener);
    return gp_selection_open(&probe->selection, probe->shadow, probe->place, error);
}

gp_probe *gp_probe_create(gp_machine *machine, const char *specification,
                          gp_probe_callback *callback, void *context, gp_error *error)
{
    gp_probe *probe = malloc(sizeof *probe);
    if (!probe) {
        gp_out_of_memory(error);
        return nullptr;
    }
    *probe = (gp_probe){.callback = callback, .context = context};
    if (set_up(probe, machine, specification, error))
        return probe;
    gp_probe_destroy(probe);
    return nullptr;
}

gp_probe *gp_probe_create_plain(gp_machine *machine, const char *place, gp_probe_callback *callback,
                                void *context, gp_error *error)
{
    char *specification;
    if (asprintf(&specification, "%s()->void", place) < 0) {
        gp_out_of_memory(error);
        return nullptr;
    }
    gp_probe *probe = gp_probe_create(machine, specification, callback, context, error);
    free(specification);
    return probe;
}

bool gp_probe_found_code(const gp_probe *probe, gp_error *error)
{
    return gp_selection_check_found(&probe->selection, error);
}

void gp_probe_destroy(gp_probe *probe)
{
    if (!probe)
        return;
    if (probe->shadow) {
        gp_shadow_unlisten(probe->shadow, &probe->listener);
        gp_shadow_release_probe_bit(probe->shadow, probe->bit);
        gp_machine_unobserve(probe->shadow->machine, &probe->observer);
    }
    gp_selection_close(&probe->selection);
    if (probe->text_stream)
        fclose(probe->text_stream);
    free(probe->text);
    free(probe->place);
    free(probe);
}
