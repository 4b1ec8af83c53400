/* Profiler.Profile of the Chrome DevTools Protocol. It knows only time, so an instruction shows as
 * a microsecond. */
#include "base/json_writer.h"
#include "profiler/report/formats.h"
#include "profiler/report/samples.h"

struct line_cost {
    gp_id frame;
    uint32_t line;
    gp_id next; /* of the same frame */
    uint64_t weight;
};

struct writer {
    struct gp_json json;
    const struct gp_view *view;
    GP_SET(struct line_cost) lines;
    gp_id *first_line; /* by frame */
};

/* Node ids start at 1, with frame 0 as the root. */
static uint64_t id_of(gp_id frame)
{
    return (uint64_t)frame + 1;
}

static bool add_to_line(struct writer *writer, gp_id frame, gp_id location, uint64_t weight)
{
    const gp_profile *profile = writer->view->profile;
    if (writer->view->filter.no_inlined)
        location = gp_outermost_location(profile, location);
    struct line_cost key = {frame, profile->locations.items[location].line, 0, 0};
    if (!key.line)
        return true;
    gp_id cost = gp_set_add(&writer->lines, &key, line);
    if (!cost)
        return false;
    if (!writer->lines.items[cost].weight) {
        writer->lines.items[cost].next = writer->first_line[frame];
        writer->first_line[frame] = cost;
    }
    writer->lines.items[cost].weight += weight;
    return true;
}

static bool add_up_lines(struct writer *writer)
{
    const struct gp_view *view = writer->view;
    for (gp_id id = 1; id < view->profile->nodes.count; id++) {
        const struct gp_profile_node *node = &view->profile->nodes.items[id];
        for (uint32_t i = 0; gp_view_weight(view, id) && i <= node->followers; i++)
            if (!add_to_line(writer, view->nodes[id].frame, node->location + i,
                             gp_weight_each(node)))
                return false;
    }
    return true;
}

static void write_call_frame(struct gp_json *json, const char *name, const char *url, uint32_t line)
{
    gp_json_open(json, "callFrame", '{');
    gp_json_string(json, "functionName", name);
    gp_json_string(json, "url", url);
    gp_json_signed(json, "lineNumber", (int64_t)line - 1);
    gp_json_raw(json, nullptr, "\"columnNumber\":-1,\"scriptId\":\"0\"");
    gp_json_close(json, '}');
}

static void write_node(struct writer *writer, gp_id id)
{
    const struct gp_view *view = writer->view;
    const struct gp_view_frame *frame = &view->frames.items[id];
    const struct gp_view_symbol *symbol = &view->symbols.items[frame->symbol];
    struct gp_json *json = &writer->json;
    gp_json_open(json, nullptr, '{');
    gp_json_number(json, "id", id_of(id));
    if (id)
        write_call_frame(json, symbol->name, *symbol->file ? symbol->file : symbol->module,
                         view->profile->functions.items[symbol->function].line);
    else
        write_call_frame(json, "(root)", "", 0);
    /* Readers share the duration out by hits, so weights are the only hits that add up. */
    gp_json_number(json, "hitCount", frame->self);
    if (id + 1 < frame->end || !id) {
        gp_json_open(json, "children", '[');
        for (gp_id child = id + 1; child < frame->end; child = view->frames.items[child].end)
            gp_json_number(json, nullptr, id_of(child));
        if (!id)
            gp_json_number(json, nullptr, id_of(view->frames.count));
        gp_json_close(json, ']');
    }
    if (writer->first_line[id]) {
        gp_json_open(json, "positionTicks", '[');
        for (gp_id at = writer->first_line[id]; at; at = writer->lines.items[at].next) {
            gp_json_open(json, nullptr, '{');
            gp_json_number(json, "line", writer->lines.items[at].line);
            gp_json_number(json, "ticks", writer->lines.items[at].weight);
            gp_json_close(json, '}');
        }
        gp_json_close(json, ']');
    }
    gp_json_close(json, '}');
}

/* A sample lasts until the next, so an idle one marks where the last ends. */
static void write_file(struct writer *writer, const gp_samples *samples)
{
    const struct gp_view *view = writer->view;
    struct gp_json *json = &writer->json;
    gp_json_open(json, nullptr, '{');
    gp_json_open(json, "nodes", '[');
    for (gp_id id = 0; id < view->frames.count; id++)
        write_node(writer, id);
    gp_json_open(json, nullptr, '{');
    gp_json_number(json, "id", id_of(view->frames.count));
    write_call_frame(json, "(idle)", "", 0);
    gp_json_number(json, "hitCount", 0);
    gp_json_close(json, '}');
    gp_json_close(json, ']');
    gp_json_number(json, "startTime", 0);
    gp_json_number(json, "endTime", view->total);
    gp_json_open(json, "samples", '[');
    GP_ARRAY_EACH (sample, samples)
        gp_json_number(json, nullptr, id_of(view->nodes[sample->node].frame));
    gp_json_number(json, nullptr, id_of(view->frames.count));
    gp_json_close(json, ']');
    gp_json_open(json, "timeDeltas", '[');
    gp_json_number(json, nullptr, 0);
    GP_ARRAY_EACH (sample, samples)
        gp_json_number(json, nullptr, sample->weight);
    gp_json_close(json, ']');
    gp_json_close(json, '}');
    putc('\n', json->stream);
}

bool gp_write_cpuprofile(const struct gp_view *view, const gp_report_options *, FILE *stream)
{
    struct writer writer = {.json.stream = stream,
                            .view = view,
                            .first_line = calloc(view->frames.count, sizeof(gp_id))};
    gp_samples samples = {};
    bool good =
        writer.first_line && add_up_lines(&writer) && gp_list_samples(view, false, &samples);
    if (good) {
        gp_join_samples(view, &samples);
        write_file(&writer, &samples);
    }
    gp_array_free(&samples);
    gp_set_free(&writer.lines);
    free(writer.first_line);
    return good;
}
