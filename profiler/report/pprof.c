/* pprof's format. Protobuf messages that follow each other are read as one, so the profile goes out
 * as many small ones and is never built in memory. */
#include "base/buffer.h"
#include "profiler/report/formats.h"

#include <pprof.pb-c.h>
#include <string.h>

/* Each sample repeats its whole stack. Past this many frames in all, the instructions of one line
 * are one sample, at the first of them. */
enum { MOST_FRAMES_BY_INSTRUCTION = 10000000 };

struct line_cost {
    gp_id parent, frame, file;
    uint32_t line;
    gp_id node, location;
    uint64_t count, weight;
};

/* pprof keeps the file with the function, but one function's lines may be in several. */
struct function {
    gp_id symbol, file;
};

struct writer {
    const struct gp_view *view;
    struct gp_buffer bytes;
    int64_t string_count;
    GP_SET(struct function) functions;
    GP_SET(struct line_cost) line_costs;
    GP_ARRAY(uint32_t) stack;
    GP_ARRAY(Gp__Pprof__Line) lines;
    GP_ARRAY(Gp__Pprof__Line *) line_list;
    bool *has_location;
    int64_t *thread_strings;
    int64_t thread_key, state_key, state_strings[GP_STATE_COUNT];
};

static void put(struct writer *writer, const Gp__Pprof__Profile *part)
{
    struct gp_buffer *bytes = &writer->bytes;
    size_t size = gp__pprof__profile__get_packed_size(part);
    bytes->failed = bytes->failed || !gp_array_reserve(bytes, bytes->count + size + 1);
    if (!bytes->failed)
        bytes->count += gp__pprof__profile__pack(part, (uint8_t *)bytes->items + bytes->count);
}

#define PUT_ONE(writer, field, item)                                                               \
    do {                                                                                           \
        Gp__Pprof__Profile part = GP__PPROF__PROFILE__INIT;                                        \
        typeof(item) only = (item);                                                                \
        part.n_##field = 1;                                                                        \
        part.field = &only;                                                                        \
        put(writer, &part);                                                                        \
    } while (0)

static int64_t put_string(struct writer *writer, const char *text)
{
    if ((!text || !*text) && writer->string_count)
        return 0;
    size_t size = gp_escape(nullptr, 0, gp_or_empty(text)) + 1;
    char *escaped = malloc(size);
    writer->bytes.failed |= !escaped;
    if (escaped) {
        gp_escape(escaped, size, gp_or_empty(text));
        PUT_ONE(writer, strings, escaped);
    }
    free(escaped);
    return writer->string_count++;
}

static Gp__Pprof__ValueType put_value_type(struct writer *writer, const char *name,
                                           const char *unit)
{
    Gp__Pprof__ValueType type = GP__PPROF__VALUE_TYPE__INIT;
    type.name = put_string(writer, name);
    type.unit = put_string(writer, unit);
    PUT_ONE(writer, value_types, &type);
    return type;
}

static void put_run(struct writer *writer)
{
    const struct gp_view *view = writer->view;
    const struct gp_profile_run *run = &view->profile->run;
    bool timed = run->clock == GP_CLOCK_TIME;
    put_string(writer, "");
    /* The last type is the one shown. */
    put_value_type(writer, run->exact ? "calls" : "samples", "count");
    Gp__Pprof__ValueType type =
        put_value_type(writer, timed ? "wall" : "instructions", timed ? "microseconds" : "count");
    int64_t comment = put_string(writer, run->command);
    Gp__Pprof__Profile part = GP__PPROF__PROFILE__INIT;
    part.period_type = &type;
    part.has_period = true;
    part.period = run->exact ? 1 : (int64_t)run->period;
    part.has_duration_nanoseconds = timed;
    part.duration_nanoseconds = (int64_t)(view->whole * 1000);
    part.n_comments = comment != 0;
    part.comments = &comment;
    put(writer, &part);

    writer->thread_key = put_string(writer, "thread");
    writer->state_key = put_string(writer, "state");
    for (gp_id id = 0; id < view->profile->threads.count; id++)
        writer->thread_strings[id] = put_string(writer, view->thread_labels[id]);
    for (gp_vm_state state = 0; state < GP_STATE_COUNT; state++)
        writer->state_strings[state] = put_string(writer, gp_state_name(state));
}

static void put_mappings(struct writer *writer)
{
    const gp_profile *profile = writer->view->profile;
    for (gp_id id = 1; id < profile->modules.count; id++) {
        Gp__Pprof__Mapping mapping = GP__PPROF__MAPPING__INIT;
        mapping.id = id;
        mapping.limit = INT64_MAX;
        mapping.path = put_string(writer, profile->modules.items[id].path);
        mapping.build_id = put_string(writer, profile->modules.items[id].build_id);
        mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlining = true;
        PUT_ONE(writer, mappings, &mapping);
    }
}

static void add_line(struct writer *writer, gp_id symbol_id, gp_id file, uint32_t number)
{
    const gp_profile *profile = writer->view->profile;
    size_t known = writer->functions.count;
    struct function key = {symbol_id, file};
    Gp__Pprof__Line line = GP__PPROF__LINE__INIT;
    line.function = gp_set_add(&writer->functions, &key, file);
    line.line = number;
    writer->bytes.failed |= !line.function || !gp_array_push(&writer->lines, line);
    if (line.function < known || writer->bytes.failed)
        return;
    const struct gp_view_symbol *symbol = &writer->view->symbols.items[symbol_id];
    Gp__Pprof__Function function = GP__PPROF__FUNCTION__INIT;
    function.id = line.function;
    function.name = put_string(writer, symbol->name);
    function.linkage_name = put_string(writer, profile->functions.items[symbol->function].linkage);
    function.file = put_string(writer, profile->files.items[file].path);
    function.first_line = profile->functions.items[symbol->function].line;
    PUT_ONE(writer, functions, &function);
}

/* Ids past the profile's locations are those of stand-ins, by symbol. */
static void put_location(struct writer *writer, gp_id id)
{
    const struct gp_view *view = writer->view;
    const gp_profile *profile = view->profile;
    Gp__Pprof__Location location = GP__PPROF__LOCATION__INIT;
    location.id = id;
    writer->lines.count = writer->line_list.count = 0;
    if (id >= profile->locations.count) {
        add_line(writer, id - profile->locations.count, 0, 0);
    } else {
        const struct gp_profile_location *all = profile->locations.items;
        location.address = all[id].address;
        location.mapping = profile->functions.items[all[id].function].module;
        for (gp_id at = view->filter.no_inlined ? gp_outermost_location(profile, id) : id; at;
             at = all[at].inlined_into)
            add_line(writer, gp_view_symbol_at(view, at), all[at].file, all[at].line);
    }
    GP_ARRAY_EACH (line, &writer->lines)
        writer->bytes.failed |= !gp_array_push(&writer->line_list, line);
    location.n_lines = writer->line_list.count;
    location.lines = writer->line_list.items;
    PUT_ONE(writer, locations, &location);
}

static void push_location(struct writer *writer, gp_id id)
{
    if (!writer->has_location[id])
        put_location(writer, id);
    writer->has_location[id] = true;
    writer->bytes.failed |= !gp_array_push(&writer->stack, id);
}

static void put_sample(struct writer *writer, const struct line_cost *cost)
{
    const struct gp_view *view = writer->view;
    const gp_profile *profile = view->profile;
    const struct gp_profile_node *nodes = profile->nodes.items;
    uint64_t values[] = {cost->count, cost->weight};
    gp_id id = cost->node;
    writer->stack.count = 0;
    gp_id at = id;
    for (; nodes[at].parent; at = nodes[at].parent)
        push_location(writer, at == id ? cost->location : nodes[at].location);
    for (gp_id frame = at == id ? view->nodes[id].frame : view->below_root[nodes[id].root]; frame;
         frame = view->frames.items[frame].parent)
        push_location(writer, profile->locations.count + view->frames.items[frame].symbol);

    const struct gp_profile_root *root = &profile->roots.items[nodes[id].root];
    Gp__Pprof__Label thread = GP__PPROF__LABEL__INIT, state = GP__PPROF__LABEL__INIT;
    thread.key = writer->thread_key;
    thread.text = writer->thread_strings[root->thread];
    state.key = writer->state_key;
    state.text = writer->state_strings[root->state];
    Gp__Pprof__Label *labels[] = {&thread, &state};
    Gp__Pprof__Sample sample = GP__PPROF__SAMPLE__INIT;
    sample.n_locations = writer->stack.count;
    sample.locations = writer->stack.items;
    sample.n_values = GP_COUNT(values);
    sample.values = values;
    sample.n_labels = GP_COUNT(labels);
    sample.labels = labels;
    PUT_ONE(writer, samples, &sample);
}

static void add_to_line(struct writer *writer, struct line_cost cost)
{
    const gp_profile *profile = writer->view->profile;
    struct line_cost key = {.parent = profile->nodes.items[cost.node].parent,
                            .frame = writer->view->nodes[cost.node].frame,
                            .file = profile->locations.items[cost.location].file,
                            .line = profile->locations.items[cost.location].line,
                            .node = cost.node,
                            .location = cost.location};
    gp_id id = gp_set_add(&writer->line_costs, &key, line);
    writer->bytes.failed |= !id;
    if (id) {
        writer->line_costs.items[id].count += cost.count;
        writer->line_costs.items[id].weight += cost.weight;
    }
}

static uint64_t count_frames(const struct gp_view *view)
{
    uint64_t frames = 0;
    for (gp_id id = 1; id < view->profile->nodes.count; id++)
        if (gp_view_weight(view, id))
            frames += (uint64_t)view->frames.items[view->nodes[id].frame].depth *
                      (view->profile->nodes.items[id].followers + 1);
    return frames;
}

static void put_samples(struct writer *writer)
{
    const struct gp_view *view = writer->view;
    const gp_profile *profile = view->profile;
    bool by_line = profile->run.exact && count_frames(view) > MOST_FRAMES_BY_INSTRUCTION;
    for (gp_id id = 1; !writer->bytes.failed && id < profile->nodes.count; id++) {
        const struct gp_profile_node *node = &profile->nodes.items[id];
        struct line_cost cost = {.node = id,
                                 .location = node->location,
                                 .count = profile->run.exact ? node->calls : node->samples,
                                 .weight = gp_weight_each(node)};
        bool counts = view->nodes[id].selected && view->nodes[id].live;
        for (uint32_t i = 0; counts && i <= node->followers && (cost.count || cost.weight); i++) {
            if (by_line && node->parent)
                add_to_line(writer, cost);
            else
                put_sample(writer, &cost);
            cost.location++;
            cost.count = 0;
        }
    }
    for (gp_id id = 1; !writer->bytes.failed && id < writer->line_costs.count; id++)
        put_sample(writer, &writer->line_costs.items[id]);
}

bool gp_write_pprof(const struct gp_view *view, const gp_report_options *, FILE *stream)
{
    const gp_profile *profile = view->profile;
    struct writer writer = {
        .view = view,
        .has_location = calloc(profile->locations.count + view->symbols.count, sizeof(bool)),
        .thread_strings = calloc(profile->threads.count, sizeof(int64_t)),
    };
    writer.bytes.failed = !writer.has_location || !writer.thread_strings;
    if (!writer.bytes.failed) {
        put_run(&writer);
        put_mappings(&writer);
        put_samples(&writer);
    }
    struct gp_buffer file = {.failed = writer.bytes.failed};
    gp_buffer_add_gzipped(&file, writer.bytes.items, writer.bytes.count);
    if (!file.failed)
        fwrite(file.items, 1, file.count, stream);
    gp_array_free(&file);
    gp_array_free(&writer.bytes);
    gp_set_free(&writer.functions);
    gp_set_free(&writer.line_costs);
    gp_array_free(&writer.stack);
    gp_array_free(&writer.lines);
    gp_array_free(&writer.line_list);
    free(writer.has_location);
    free(writer.thread_strings);
    return !file.failed;
}
