#include "base/error.h"
#include "profiler/profile.h"

#include <string.h>
#include <sys/param.h>

/* For each of the added profile's tables, the ids that its rows have in the sum. */
struct merger {
    gp_profile *sum;
    const gp_profile *added;
    gp_id *modules, *files, *functions, *locations, *threads, *nodes;
};

static const char *kind_of(const struct gp_profile_run *run)
{
    return run->exact                    ? "exact counts"
           : run->clock == GP_CLOCK_TIME ? "samples of time"
                                         : "samples of instructions";
}

static uint64_t weight_of(const gp_profile *profile)
{
    uint64_t weight = 0;
    GP_ARRAY_EACH (node, &profile->nodes)
        weight += node->weight;
    return weight;
}

static bool can_add(const gp_profile *sum, const gp_profile *added, gp_error *error)
{
    if (sum == added)
        return gp_fail(error, GP_ERROR_USAGE, "a profile cannot be added to itself");
    if (strcmp(sum->run.target, added->run.target) != 0)
        return gp_fail(error, GP_ERROR_USAGE, "a profile of %s code cannot be added to one of %s",
                       added->run.target, sum->run.target);
    if (sum->run.clock != added->run.clock || sum->run.exact != added->run.exact)
        return gp_fail(error, GP_ERROR_USAGE, "%s cannot be added to %s", kind_of(&added->run),
                       kind_of(&sum->run));
    if (weight_of(sum) > UINT64_MAX - weight_of(added))
        return gp_fail(error, GP_ERROR_LIMIT, "the sum is past 2^64");
    return true;
}

static void add_code(const struct merger *merger)
{
    gp_profile *sum = merger->sum;
    const gp_profile *added = merger->added;
    for (gp_id id = 1; id < added->modules.count; id++) {
        const struct gp_profile_module *module = &added->modules.items[id];
        struct gp_profile_module own = {gp_profile_text(sum, module->name),
                                        gp_profile_text(sum, module->path),
                                        gp_profile_text(sum, module->build_id)};
        merger->modules[id] = gp_set_add(&sum->modules, &own, build_id);
        sum->out_of_memory |= !merger->modules[id];
    }
    for (gp_id id = 1; id < added->files.count; id++) {
        gp_id own = merger->files[id] = gp_profile_add_file(sum, added->files.items[id].path);
        if (own && !sum->files.items[own].source)
            sum->files.items[own].source = gp_profile_text(sum, added->files.items[id].source);
    }
    for (gp_id id = 1; id < added->functions.count; id++) {
        struct gp_profile_function function = added->functions.items[id];
        function.module = merger->modules[function.module];
        function.file = merger->files[function.file];
        merger->functions[id] = gp_profile_add_function(sum, &function);
    }
    for (gp_id id = 1; id < added->locations.count; id++) {
        struct gp_profile_location location = added->locations.items[id];
        location.function = merger->functions[location.function];
        location.file = merger->files[location.file];
        location.inlined_into = merger->locations[location.inlined_into];
        merger->locations[id] = gp_profile_add_location(sum, &location);
    }
}

/* Returns the first of the nodes that it takes: locations that followed each other in one profile
 * may lie apart in the sum. */
static gp_id add_child(const struct merger *merger, const struct gp_profile_node *node)
{
    const gp_id *locations = merger->locations + node->location;
    gp_id first = 0;
    for (uint32_t start = 0, end; start <= node->followers; start = end) {
        end = start + 1;
        while (end <= node->followers && locations[end] == locations[end - 1] + 1)
            end++;
        gp_id id = gp_profile_add_stretch(merger->sum, merger->nodes[node->parent],
                                          locations[start], end - start - 1);
        gp_profile_add_counts(merger->sum, id, gp_weight_each(node) * (end - start), 0);
        first = start ? first : id;
    }
    return first;
}

static void add_tree(const struct merger *merger)
{
    gp_profile *sum = merger->sum;
    const gp_profile *added = merger->added;
    for (gp_id id = 1; id < added->threads.count; id++) {
        const struct gp_profile_thread *thread = &added->threads.items[id];
        gp_id own = merger->threads[id] = gp_profile_add_thread(sum, thread->number, nullptr);
        if (own && !sum->threads.items[own].name)
            sum->threads.items[own].name = gp_profile_text(sum, thread->name);
    }
    for (gp_id id = 1; id < added->nodes.count; id++) {
        const struct gp_profile_node *node = &added->nodes.items[id];
        const struct gp_profile_root *root = &added->roots.items[node->root];
        gp_id own = merger->nodes[id] =
            node->parent ? add_child(merger, node)
                         : gp_profile_add_root(sum, merger->threads[root->thread], root->state,
                                               root->truncated);
        gp_profile_add_counts(sum, own, node->parent ? 0 : node->weight, node->calls);
        sum->nodes.items[own].samples += own ? node->samples : 0;
    }
    GP_ARRAY_EACH (thread, &added->threads)
        gp_profile_add_stack_peak(sum, merger->nodes[thread->peak_node], thread->peak_stack);
}

/* One run follows the other. */
static void add_timeline(const struct merger *merger)
{
    gp_profile *sum = merger->sum;
    const gp_profile *added = merger->added;
    uint64_t start = sum->timeline.count ? sum->timeline.items[sum->timeline.count - 1].time : 0;
    while (sum->run.timeline_shift < added->run.timeline_shift)
        gp_profile_thin_timeline(sum);
    size_t stride = (size_t)1 << (sum->run.timeline_shift - added->run.timeline_shift);
    for (size_t i = 0; i < added->timeline.count && !sum->out_of_memory; i += stride) {
        struct gp_profile_sample sample = added->timeline.items[i];
        sample.time += start;
        sample.node = merger->nodes[sample.node];
        sum->out_of_memory = !gp_array_push(&sum->timeline, sample);
    }
    while (sum->timeline.count > GP_MOST_TIMELINE_SAMPLES)
        gp_profile_thin_timeline(sum);
}

static void add_run(gp_profile *sum, const struct gp_profile_run *added)
{
    struct gp_profile_run *run = &sum->run;
    run->period = MAX(run->period, added->period);
    run->instructions += added->instructions;
    run->samples += added->samples;
    run->dropped += added->dropped;
    run->runs += added->runs;
    /* The first run that did not end well speaks for the sum. */
    if (run->end == GP_END_EXITED && (added->end != GP_END_EXITED || !run->status)) {
        run->end = added->end;
        run->status = added->status;
        run->signal = added->signal;
        run->fault = gp_profile_text(sum, added->fault);
    }
}

bool gp_profile_merge(gp_profile *sum, const gp_profile *added, gp_error *error)
{
    if (!can_add(sum, added, error))
        return false;
    gp_id *ids = calloc(added->modules.count + added->files.count + added->functions.count +
                            added->locations.count + added->threads.count + added->nodes.count,
                        sizeof *ids);
    if (!ids)
        return gp_out_of_memory(error);
    struct merger merger = {.sum = sum, .added = added, .modules = ids};
    merger.files = merger.modules + added->modules.count;
    merger.functions = merger.files + added->files.count;
    merger.locations = merger.functions + added->functions.count;
    merger.threads = merger.locations + added->locations.count;
    merger.nodes = merger.threads + added->threads.count;
    add_code(&merger);
    add_tree(&merger);
    add_timeline(&merger);
    add_run(sum, &added->run);
    free(ids);
    return !sum->out_of_memory || gp_out_of_memory(error);
}
