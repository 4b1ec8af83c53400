/* speedscope's own format: one sampled profile a thread, in time order. */
#include "base/json_writer.h"
#include "profiler/report/formats.h"
#include "profiler/report/samples.h"

#include <string.h>

struct writer {
    struct gp_json json;
    const struct gp_view *view;
    struct number {
        char text[15];
        uint8_t length;
    } *numbers; /* each symbol's index and a comma: every sample repeats its whole stack */
    struct link {
        gp_id parent, symbol;
    } *links; /* the frames, packed to stay in the cache */
    char *line;
    size_t line_size;
};

static void write_frames(struct writer *writer)
{
    const struct gp_view *view = writer->view;
    struct gp_json *json = &writer->json;
    gp_json_open(json, "shared", '{');
    gp_json_open(json, "frames", '[');
    unsigned count = 0;
    for (gp_id id = 1; id < view->symbols.count; id++) {
        const struct gp_view_symbol *symbol = &view->symbols.items[id];
        if (!symbol->used)
            continue;
        writer->numbers[id].length = sprintf(writer->numbers[id].text, "%u,", count++);
        gp_json_open(json, nullptr, '{');
        gp_json_string(json, "name", symbol->name);
        gp_json_string(json, "file", *symbol->file ? symbol->file : symbol->module);
        if (*symbol->file)
            gp_json_number(json, "line", view->profile->functions.items[symbol->function].line);
        gp_json_close(json, '}');
    }
    gp_json_close(json, ']');
    gp_json_close(json, '}');
}

static void write_stack(struct writer *writer, gp_id frame)
{
    char *end = writer->line + writer->line_size, *at = end;
    for (; frame; frame = writer->links[frame].parent) {
        const struct number *number = &writer->numbers[writer->links[frame].symbol];
        at = memcpy(at - number->length, number->text, number->length);
    }
    gp_json_open(&writer->json, nullptr, '[');
    fwrite_unlocked(at, 1, at < end ? end - at - 1 : 0, writer->json.stream);
    gp_json_close(&writer->json, ']');
}

static void write_thread(struct writer *writer, const struct gp_profile_sample *samples,
                         size_t count)
{
    const struct gp_view *view = writer->view;
    struct gp_json *json = &writer->json;
    gp_id thread = count ? gp_thread_of(view->profile, samples->node) : 0;
    gp_json_open(json, nullptr, '{');
    gp_json_string(json, "type", "sampled");
    gp_json_string(json, "name", view->thread_labels[thread]);
    gp_json_string(json, "unit",
                   view->profile->run.clock == GP_CLOCK_TIME ? "microseconds" : "none");
    gp_json_number(json, "startValue", 0);
    gp_json_number(json, "endValue", view->thread_totals[thread]);
    gp_json_open(json, "samples", '[');
    for (size_t i = 0; i < count; i++)
        write_stack(writer, view->nodes[samples[i].node].frame);
    gp_json_close(json, ']');
    gp_json_open(json, "weights", '[');
    for (size_t i = 0; i < count; i++)
        gp_json_number(json, nullptr, samples[i].weight);
    gp_json_close(json, ']');
    gp_json_close(json, '}');
}

static void write_file(struct writer *writer, const gp_samples *samples)
{
    const gp_profile *profile = writer->view->profile;
    struct gp_json *json = &writer->json;
    gp_json_open(json, nullptr, '{');
    gp_json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    gp_json_string(json, "exporter", "guestprof@" GP_VERSION);
    gp_json_string(json, "name", profile->run.command);
    write_frames(writer);
    gp_json_open(json, "profiles", '[');
    if (!samples->count)
        write_thread(writer, nullptr, 0);
    for (size_t first = 0, count; first < samples->count; first += count) {
        count = gp_samples_of_thread(writer->view, samples, first);
        write_thread(writer, samples->items + first, count);
    }
    gp_json_close(json, ']');
    gp_json_close(json, '}');
    putc('\n', json->stream);
}

bool gp_write_speedscope(const struct gp_view *view, const gp_report_options *, FILE *stream)
{
    struct writer writer = {.json.stream = stream,
                            .view = view,
                            .numbers = calloc(view->symbols.count, sizeof(struct number)),
                            .links = calloc(view->frames.count, sizeof(struct link)),
                            .line_size = (view->depth + 1) * sizeof(struct number)};
    writer.line = malloc(writer.line_size);
    gp_samples samples = {};
    bool good =
        writer.numbers && writer.links && writer.line && gp_list_samples(view, true, &samples);
    for (gp_id id = 0; good && id < view->frames.count; id++)
        writer.links[id] =
            (struct link){view->frames.items[id].parent, view->frames.items[id].symbol};
    if (good) {
        gp_join_samples(view, &samples);
        write_file(&writer, &samples);
    }
    gp_array_free(&samples);
    free(writer.numbers);
    free(writer.links);
    free(writer.line);
    return good;
}
