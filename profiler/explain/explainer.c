/* Waits for the chosen instruction, takes a scene there and at each step after it, and stops. */
#include "base/error.h"
#include "profiler/explain/scene.h"

#include <inttypes.h>
#include <sys/param.h>

struct gp_explainer {
    struct gp_shadow *shadow;
    gp_explain_options options;
    gp_probe *probe;
    struct gp_observer observer;
    struct gp_shadow_listener listener;
    uint64_t hits;
    gp_call call; /* whose instructions are followed */
    bool finished;
    gp_scene_list scenes;
};

static void finish(gp_explainer *explainer)
{
    explainer->finished = true;
    gp_machine_stop(explainer->shadow->machine);
}

static void take_scene(gp_explainer *explainer, uint64_t pc, uint64_t instructions)
{
    gp_scene_list *scenes = &explainer->scenes;
    if (!gp_array_reserve(scenes, scenes->count + 1)) {
        gp_shadow_out_of_memory(explainer->shadow);
        return;
    }
    struct gp_scene *scene = &scenes->items[scenes->count];
    if (!gp_scene_capture(scene, explainer->shadow, pc, explainer->options.walker)) {
        gp_scene_free(scene);
        gp_shadow_out_of_memory(explainer->shadow);
        return;
    }
    scene->instructions = instructions;
    if (++scenes->count >= explainer->options.steps)
        finish(explainer);
}

static void on_hit(void *context, const gp_probe_hit *hit)
{
    gp_explainer *explainer = context;
    if (++explainer->hits == MAX(explainer->options.occurrence, 1U)) {
        explainer->call = hit->call;
        take_scene(explainer, hit->pc, hit->call.instructions);
    }
}

static bool is_followed(const gp_explainer *explainer)
{
    const struct gp_stack *stack = explainer->shadow->stack;
    return explainer->scenes.count && !explainer->finished && stack &&
           stack->number == explainer->call.stack &&
           stack->frames.count == explainer->call.depth + 1;
}

static void step(void *context, uint64_t pc)
{
    gp_explainer *explainer = context;
    if (!is_followed(explainer))
        return;
    uint64_t instructions = gp_engine_step_number(explainer->shadow->machine->engine);
    if (instructions != explainer->call.instructions)
        take_scene(explainer, pc, instructions);
}

static void leaving(void *context, struct gp_activation *, gp_exit_kind)
{
    if (is_followed(context))
        finish(context);
}

static void entered(void *context, struct gp_activation *top, gp_entry_kind,
                    const struct gp_point *replaced)
{
    if (replaced)
        leaving(context, top, GP_LEFT_BY_TAIL_CALL);
}

static void drop_scenes(gp_explainer *explainer)
{
    GP_ARRAY_EACH (scene, &explainer->scenes)
        gp_scene_free(scene);
    gp_array_free(&explainer->scenes);
}

/* A fork in mid-step is the parent's to explain. */
static void forked(void *context, bool in_child)
{
    gp_explainer *explainer = context;
    if (in_child)
        drop_scenes(explainer);
}

static bool attach(gp_explainer *explainer, gp_machine *machine, gp_error *error)
{
    if (!explainer->options.at || explainer->options.steps > GP_MOST_EXPLAINED_STEPS)
        return gp_fail(error, GP_ERROR_USAGE, "explaining takes a place, and at most %d steps",
                       GP_MOST_EXPLAINED_STEPS);
    if (!(explainer->shadow = gp_machine_shadow(machine, error)))
        return false;
    if (!gp_machine_walker(machine))
        return gp_out_of_memory(error);
    explainer->listener =
        (struct gp_shadow_listener){.context = explainer, .entered = entered, .leaving = leaving};
    gp_shadow_listen(explainer->shadow, &explainer->listener);
    explainer->observer =
        (struct gp_observer){.context = explainer,
                             .step = explainer->options.steps > 1 ? step : nullptr,
                             .forked = forked};
    gp_machine_observe(machine, &explainer->observer);
    return (explainer->probe =
                gp_probe_create_plain(machine, explainer->options.at, on_hit, explainer, error));
}

gp_explainer *gp_explainer_create(gp_machine *machine, const gp_explain_options *options,
                                  gp_error *error)
{
    gp_explainer *explainer = calloc(1, sizeof *explainer);
    if (!explainer) {
        gp_out_of_memory(error);
        return nullptr;
    }
    explainer->options = *options;
    if (attach(explainer, machine, error))
        return explainer;
    gp_explainer_destroy(explainer);
    return nullptr;
}

void gp_explainer_write(const gp_explainer *explainer, gp_explain_format format, FILE *stream)
{
    if (explainer->scenes.count)
        (format == GP_EXPLAIN_HTML ? gp_explain_as_html : gp_explain_as_text)(&explainer->scenes,
                                                                              stream);
}

bool gp_explainer_arrived(const gp_explainer *explainer, gp_error *error)
{
    if (explainer->scenes.count)
        return true;
    if (!gp_probe_found_code(explainer->probe, error))
        return false;
    if (explainer->hits)
        return gp_fail(error, GP_ERROR_NOT_FOUND, "the guest got to %s only %" PRIu64 " time%s",
                       explainer->options.at, explainer->hits, explainer->hits == 1 ? "" : "s");
    return gp_fail(error, GP_ERROR_NOT_FOUND, "the guest never got to %s", explainer->options.at);
}

void gp_explainer_destroy(gp_explainer *explainer)
{
    if (!explainer)
        return;
    gp_probe_destroy(explainer->probe);
    if (explainer->shadow) {
        gp_shadow_unlisten(explainer->shadow, &explainer->listener);
        gp_machine_unobserve(explainer->shadow->machine, &explainer->observer);
    }
    drop_scenes(explainer);
    free(explainer);
}
