/* A profile, and one of the things that read it. Input: two bytes that choose that and its options,
 * and then the profile's body, which is compressed here, or else a whole file. */
#include "base/buffer.h"
#include "base/bytes.h"
#include "profiler/profile_format.h"
#include "tests/fuzz/fuzz.h"

#include <jansson.h>
#include <unistd.h>

struct trial {
    const char *path;
    const gp_profile *profile;
    uint64_t options;
    gp_filter filter;
    gp_text_style style;
    FILE *stream;
    gp_error error;
    const gp_format *format; /* of what was written; NULL for text */
};

static unsigned take_option(struct trial *trial, unsigned choices)
{
    unsigned option = trial->options % choices;
    trial->options /= choices;
    return option;
}

static const gp_format *take_format(struct trial *trial, const gp_format *(*format_at)(size_t))
{
    unsigned count = 1;
    while (format_at(count))
        count++;
    return trial->format = format_at(take_option(trial, count));
}

static bool report(struct trial *trial)
{
    gp_report_options options = {take_format(trial, gp_report_format)->name,
                                 .filter = trial->filter, .style = trial->style};
    options.sort = take_option(trial, GP_SORT_NAME + 1);
    return gp_profile_report(trial->profile, &options, trial->stream, &trial->error);
}

static bool annotate(struct trial *trial)
{
    gp_annotate_options options = {"*", .filter = trial->filter, .style = trial->style};
    options.source_only = take_option(trial, 2);
    options.all = take_option(trial, 2);
    return gp_profile_annotate(trial->profile, &options, trial->stream, &trial->error);
}

/* With the sum of the profile and itself. */
static bool compare(struct trial *trial)
{
    gp_diff_options options = {take_format(trial, gp_diff_format)->name, .filter = trial->filter,
                               .style = trial->style, .gates = (gp_gate[]){{nullptr, 1}, {"*", 1}},
                               .gate_count = 2};
    options.metric = take_option(trial, GP_METRIC_STACK + 1);
    gp_profile *sum = gp_profile_load(trial->path, nullptr);
    bool passed;
    bool compared =
        gp_profile_merge(sum, trial->profile, &trial->error) &&
        gp_profile_diff(trial->profile, sum, &options, trial->stream, &passed, &trial->error);
    gp_profile_destroy(sum);
    return compared;
}

/* A guest's names must stay text. */
static void check_output(const gp_format *format, const char *text, size_t size)
{
    if (format && format->binary)
        return;
    REQUIRE(!memchr(text, '\033', size) && !memchr(text, '\0', size));
    if (!format || !format->endings[0] ||
        !(strstr(format->endings[0], "json") || strstr(format->endings[0], "cpuprofile")))
        return;
    json_t *json = json_loadb(text, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, nullptr);
    REQUIRE(json);
    json_decref(json);
}

static void use(struct trial *trial)
{
    static bool (*const uses[])(struct trial *) = {report, report, annotate, compare};
    static const gp_filter filters[] = {
        {},
        {.no_inlined = true, .by_thread = true},
        {.function = "*a*", .module = "*"},
        {.exclude = "*o*", .thread = "1", .state = "guest"},
    };
    trial->filter = filters[take_option(trial, GP_COUNT(filters))];
    if (take_option(trial, 2))
        trial->style = (gp_text_style){.width = 40, .unicode = true};
    char *text = nullptr;
    size_t size = 0;
    trial->stream = open_memstream(&text, &size);
    bool written = uses[take_option(trial, GP_COUNT(uses))](trial);
    fclose(trial->stream);
    fuzz_check_result(written, &trial->error);
    if (written)
        check_output(trial->format, text, size);
    free(text);
}

static struct fuzz_file file_of_body(struct fuzz_input body)
{
    char header[GP_FORMAT_HEADER_SIZE] = GP_FORMAT_MAGIC;
    gp_put_integer(header + GP_FORMAT_VERSION_OFFSET, sizeof(uint32_t), false, GP_FORMAT_VERSION);
    gp_put_integer(header + GP_FORMAT_SIZE_OFFSET, sizeof(uint64_t), false, body.size);
    struct gp_buffer bytes = {};
    gp_buffer_add(&bytes, header, sizeof header);
    gp_buffer_add_zstd(&bytes, body.bytes, body.size);
    struct fuzz_file file = fuzz_file_of((struct fuzz_input){(uint8_t *)bytes.items, bytes.count});
    gp_array_free(&bytes);
    return file;
}

void fuzz_profile(struct fuzz_input input)
{
    struct trial trial = {.options = fuzz_take_number(&input, sizeof(uint16_t))};
    bool is_whole = input.size && input.bytes[0] == (uint8_t)GP_FORMAT_MAGIC[0];
    struct fuzz_file file = is_whole ? fuzz_file_of(input) : file_of_body(input);
    gp_profile *profile = gp_profile_load(trial.path = file.path, &trial.error);
    fuzz_check_result(profile, &trial.error);
    if ((trial.profile = profile))
        use(&trial);
    gp_profile_destroy(profile);
    close(file.descriptor);
}
