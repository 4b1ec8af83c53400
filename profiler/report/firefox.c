/* The Firefox Profiler's processed format, in a version that it upgrades on loading. Each thread
 * has its own tables. On the instruction clock an instruction shows as a nanosecond. */
#include "base/json_writer.h"
#include "profiler/report/formats.h"
#include "profiler/report/samples.h"

enum { PROCESSED_VERSION = 47, GECKO_VERSION = 27, STRINGS_A_FUNCTION = 2 };

/* Rows are numbered from 1 here and from 0 in the file. */
struct function {
    gp_id symbol;
};

struct frame {
    gp_id function;
    uint32_t line, inline_depth, state;
};

struct stack {
    gp_id prefix, frame;
};

struct sample {
    uint64_t time, weight;
    gp_id stack;
};

struct writer {
    struct gp_json json;
    const struct gp_view *view;
    const char *time_exponent; /* from the clock's unit to milliseconds */
    GP_SET(struct function) functions;
    GP_SET(struct frame) frames;
    GP_SET(struct stack) stacks;
    GP_ARRAY(struct sample) samples;
    gp_id *stack_of; /* by node */
    GP_ARRAY(gp_id) pending, chain;
    bool failed;
};

/* ---- A thread's tables ---- */

static gp_id push_frame(struct writer *writer, gp_id prefix, gp_id symbol, struct frame frame)
{
    struct function function = {symbol};
    frame.function = gp_set_add(&writer->functions, &function, symbol);
    struct stack stack = {prefix, gp_set_add(&writer->frames, &frame, state)};
    gp_id id = gp_set_add(&writer->stacks, &stack, frame);
    writer->failed |= !frame.function || !stack.frame || !id;
    return id;
}

static gp_id push_stand_ins(struct writer *writer, gp_id frame, gp_vm_state state)
{
    const struct gp_view_frame *own = &writer->view->frames.items[frame];
    return frame ? push_frame(writer, push_stand_ins(writer, own->parent, state), own->symbol,
                              (struct frame){.state = state})
                 : 0;
}

static gp_id push_location(struct writer *writer, gp_id prefix, gp_id location, gp_vm_state state)
{
    const struct gp_view *view = writer->view;
    const struct gp_profile_location *all = view->profile->locations.items;
    writer->chain.count = 0;
    for (gp_id at = view->filter.no_inlined ? gp_outermost_location(view->profile, location)
                                            : location;
         at; at = all[at].inlined_into)
        writer->failed |= !gp_array_push(&writer->chain, at);
    for (uint32_t depth = 0; depth < writer->chain.count; depth++) {
        gp_id at = writer->chain.items[writer->chain.count - 1 - depth];
        prefix = push_frame(writer, prefix, gp_view_symbol_at(view, at),
                            (struct frame){0, all[at].line, depth, state});
    }
    return prefix;
}

/* The stack that a node's children hang from. */
static gp_id stack_at(struct writer *writer, gp_id node, gp_vm_state state)
{
    const struct gp_view *view = writer->view;
    const struct gp_profile_node *nodes = view->profile->nodes.items;
    gp_id at = node;
    for (; nodes[at].parent && !writer->stack_of[at]; at = nodes[at].parent)
        writer->failed |= !gp_array_push(&writer->pending, at);
    gp_id stack = nodes[at].parent
                      ? writer->stack_of[at]
                      : push_stand_ins(writer, view->below_root[nodes[at].root], state);
    while (writer->pending.count) {
        at = writer->pending.items[--writer->pending.count];
        stack = writer->stack_of[at] = push_location(writer, stack, nodes[at].location, state);
    }
    return stack;
}

/* The instructions of one node become a sample for each line. */
static void add_sample(struct writer *writer, const struct gp_profile_sample *whole)
{
    const struct gp_view *view = writer->view;
    const struct gp_profile_node *node = &view->profile->nodes.items[whole->node];
    gp_vm_state state = view->profile->roots.items[node->root].state;
    uint64_t each = whole->weight / (node->followers + 1);
    struct sample sample = {whole->time, whole->weight - each * node->followers,
                            node->parent
                                ? stack_at(writer, whole->node, state)
                                : push_stand_ins(writer, view->nodes[whole->node].frame, state)};
    for (uint32_t i = 1; i <= node->followers; i++) {
        gp_id stack =
            push_location(writer, stack_at(writer, node->parent, state), node->location + i, state);
        if (stack != sample.stack) {
            writer->failed |= !gp_array_push(&writer->samples, sample);
            sample = (struct sample){sample.time + sample.weight, 0, stack};
        }
        sample.weight += each;
    }
    writer->failed |= !gp_array_push(&writer->samples, sample);
}

/* ---- Writing ---- */

/* `i` runs over a table's rows, and a value below 0 is null. */
#define COLUMN(json, key, table, value)                                                            \
    do {                                                                                           \
        gp_json_open(json, key, '[');                                                              \
        for (size_t i = 1; i < (table).count; i++)                                                 \
            write_cell(json, value);                                                               \
        gp_json_close(json, ']');                                                                  \
    } while (0)

static void write_cell(struct gp_json *json, int64_t value)
{
    if (value < 0)
        gp_json_raw(json, nullptr, "null");
    else
        gp_json_number(json, nullptr, value);
}

static void write_constant(struct gp_json *json, const char *key, size_t count, const char *value)
{
    gp_json_open(json, key, '[');
    for (size_t i = 1; i < count; i++)
        gp_json_raw(json, nullptr, value);
    gp_json_close(json, ']');
}

static void open_table(struct gp_json *json, const char *key, size_t count)
{
    gp_json_open(json, key, '{');
    gp_json_number(json, "length", count ? count - 1 : 0);
}

static void write_frames(struct writer *writer)
{
    struct gp_json *json = &writer->json;
    const struct stack *stacks = writer->stacks.items;
    const struct frame *frames = writer->frames.items;
    open_table(json, "stackTable", writer->stacks.count);
    COLUMN(json, "frame", writer->stacks, stacks[i].frame - 1);
    COLUMN(json, "prefix", writer->stacks, (int64_t)stacks[i].prefix - 1);
    COLUMN(json, "category", writer->stacks, frames[stacks[i].frame].state);
    write_constant(json, "subcategory", writer->stacks.count, "0");
    gp_json_close(json, '}');

    open_table(json, "frameTable", writer->frames.count);
    COLUMN(json, "func", writer->frames, frames[i].function - 1);
    COLUMN(json, "line", writer->frames, frames[i].line ? (int64_t)frames[i].line : -1);
    COLUMN(json, "inlineDepth", writer->frames, frames[i].inline_depth);
    COLUMN(json, "category", writer->frames, frames[i].state);
    static const char *const constants[][2] = {
        {"address", "-1"},        {"subcategory", "0"}, {"innerWindowID", "0"},
        {"nativeSymbol", "null"}, {"column", "null"},   {"implementation", "null"},
    };
    for (size_t i = 0; i < GP_COUNT(constants); i++)
        write_constant(json, constants[i][0], writer->frames.count, constants[i][1]);
    gp_json_close(json, '}');
}

static const struct gp_view_symbol *symbol_in_row(const struct writer *writer, size_t row)
{
    return &writer->view->symbols.items[writer->functions.items[row].symbol];
}

static void write_functions(struct writer *writer)
{
    struct gp_json *json = &writer->json;
    const struct gp_profile_function *all = writer->view->profile->functions.items;
    size_t count = writer->functions.count;
    open_table(json, "funcTable", count);
    COLUMN(json, "name", writer->functions, (i - 1) * STRINGS_A_FUNCTION);
    COLUMN(json, "fileName", writer->functions, (i - 1) * STRINGS_A_FUNCTION + 1);
    COLUMN(json, "lineNumber", writer->functions,
           (int64_t)all[symbol_in_row(writer, i)->function].line ?: -1);
    write_constant(json, "columnNumber", count, "null");
    write_constant(json, "resource", count, "-1");
    write_constant(json, "isJS", count, "false");
    write_constant(json, "relevantForJS", count, "false");
    gp_json_close(json, '}');
    gp_json_open(json, "stringArray", '[');
    for (size_t i = 1; i < count; i++) {
        const struct gp_view_symbol *symbol = symbol_in_row(writer, i);
        gp_json_string(json, nullptr, symbol->name);
        gp_json_string(json, nullptr, *symbol->file ? symbol->file : symbol->module);
    }
    gp_json_close(json, ']');
}

static void write_time(struct writer *writer, const char *key, uint64_t time)
{
    gp_json_number(&writer->json, key, time);
    fputs_unlocked(writer->time_exponent, writer->json.stream);
}

static void write_samples(struct writer *writer)
{
    const struct sample *samples = writer->samples.items;
    size_t count = writer->samples.count;
    struct gp_json *json = &writer->json;
    open_table(json, "samples", count + 1);
    gp_json_string(json, "weightType", "samples");
    gp_json_open(json, "stack", '[');
    for (size_t i = 0; i < count; i++)
        gp_json_number(json, nullptr, samples[i].stack - 1);
    gp_json_close(json, ']');
    gp_json_open(json, "time", '[');
    for (size_t i = 0; i < count; i++)
        write_time(writer, nullptr, samples[i].time);
    gp_json_close(json, ']');
    gp_json_open(json, "weight", '[');
    for (size_t i = 0; i < count; i++)
        gp_json_number(json, nullptr, samples[i].weight);
    gp_json_close(json, ']');
    gp_json_close(json, '}');
}

static void write_thread(struct writer *writer, const struct gp_profile_sample *samples,
                         size_t count)
{
    const struct gp_view *view = writer->view;
    struct gp_json *json = &writer->json;
    gp_id thread = gp_thread_of(view->profile, samples->node);
    for (size_t i = 0; i < count && !writer->failed; i++)
        add_sample(writer, &samples[i]);
    if (writer->failed)
        return;
    gp_json_open(json, nullptr, '{');
    gp_json_string(json, "name", view->thread_labels[thread]);
    gp_json_string(json, "processName", view->profile->run.command);
    gp_json_number(json, "tid", view->profile->threads.items[thread].number);
    gp_json_bool(json, "isMainThread", view->profile->threads.items[thread].number == 1);
    gp_json_raw(json, nullptr,
                "\"pid\":\"1\",\"processType\":\"default\",\"processStartupTime\":0,"
                "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
                "\"pausedRanges\":[],"
                "\"markers\":{\"length\":0,\"data\":[],\"name\":[],\"startTime\":[],"
                "\"endTime\":[],\"phase\":[],\"category\":[]},"
                "\"resourceTable\":{\"length\":0,\"lib\":[],\"name\":[],\"host\":[],\"type\":[]},"
                "\"nativeSymbols\":{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],"
                "\"functionSize\":[]}");
    write_samples(writer);
    write_frames(writer);
    write_functions(writer);
    gp_json_close(json, '}');
}

static void write_meta(struct writer *writer, size_t sample_count)
{
    static const char *const colors[GP_STATE_COUNT] = {
        [GP_STATE_GUEST] = "yellow",     [GP_STATE_GC] = "orange",
        [GP_STATE_COMPILER] = "purple",  [GP_STATE_EXTERNAL] = "blue",
        [GP_STATE_IDLE] = "transparent", [GP_STATE_OTHER] = "grey",
    };
    struct gp_json *json = &writer->json;
    gp_json_open(json, "meta", '{');
    gp_json_number(json, "version", GECKO_VERSION);
    gp_json_number(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    gp_json_string(json, "product", writer->view->profile->run.command);
    gp_json_string(json, "abi", writer->view->profile->run.target);
    write_time(writer, "interval", sample_count ? writer->view->total / sample_count : 1);
    gp_json_raw(json, nullptr,
                "\"importedFrom\":\"guestprof\",\"startTime\":0,\"processType\":0,\"stackwalk\":1,"
                "\"symbolicated\":true,\"markerSchema\":[],\"usesOnlyOneStackType\":true,"
                "\"sourceCodeIsNotOnSearchfox\":true");
    gp_json_open(json, "categories", '[');
    for (gp_vm_state state = 0; state < GP_STATE_COUNT; state++) {
        gp_json_open(json, nullptr, '{');
        gp_json_string(json, "name", gp_state_name(state));
        gp_json_string(json, "color", colors[state]);
        gp_json_raw(json, "subcategories", "[\"Other\"]");
        gp_json_close(json, '}');
    }
    gp_json_close(json, ']');
    gp_json_close(json, '}');
}

bool gp_write_firefox(const struct gp_view *view, const gp_report_options *, FILE *stream)
{
    const gp_profile *profile = view->profile;
    struct writer writer = {.json.stream = stream,
                            .view = view,
                            .time_exponent = profile->run.clock == GP_CLOCK_TIME ? "e-3" : "e-6",
                            .stack_of = calloc(profile->nodes.count, sizeof(gp_id))};
    gp_samples samples = {};
    writer.failed = !writer.stack_of || !gp_list_samples(view, true, &samples);
    gp_json_open(&writer.json, nullptr, '{');
    write_meta(&writer, samples.count);
    gp_json_raw(&writer.json, "libs", "[]");
    gp_json_open(&writer.json, "threads", '[');
    for (size_t first = 0, count; !writer.failed && first < samples.count; first += count) {
        count = gp_samples_of_thread(view, &samples, first);
        write_thread(&writer, samples.items + first, count);
        gp_set_free(&writer.functions);
        gp_set_free(&writer.frames);
        gp_set_free(&writer.stacks);
        gp_array_free(&writer.samples);
    }
    fputs("]}\n", stream);
    gp_array_free(&samples);
    gp_array_free(&writer.pending);
    gp_array_free(&writer.chain);
    free(writer.stack_of);
    return !writer.failed;
}
