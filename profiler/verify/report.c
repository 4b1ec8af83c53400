/* Findings as text, JSON, JUnit XML, and a list to accept. */
#include "profiler/verify/verifier.h"

#include "base/error.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "profiler/spot.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum { DEFAULT_TEXT_SITES = 10, TEXT_FRAMES = 5 };

static const struct {
    const char *key, *text;
} problems[] = {
    [GP_PROBLEM_WRONG_CALLER] = {"caller", "the walk finds the wrong caller"},
    [GP_PROBLEM_FALSE_ROOT] = {"false-root", "the walk takes a callee for the outermost frame"},
    [GP_PROBLEM_EXTRA_FRAME] = {"extra-frame", "the walk goes on past the outermost frame"},
    [GP_PROBLEM_IMPOSSIBLE] = {"impossible", "the rule gives a caller that cannot be"},
    [GP_PROBLEM_REGISTERS] = {"registers", "the caller's registers are restored wrongly"},
    [GP_PROBLEM_TRUNCATED] = {"truncated", "the walk stops here"},
};

struct ranked {
    const struct gp_finding *finding;
    uint64_t count;
    bool accepted;
    size_t order;
};

struct report {
    const struct gp_verifier *verifier;
    FILE *stream;
    gp_verify_totals totals;
    GP_ARRAY(struct ranked) sites;
    size_t limit;
};

static bool is_wrong(const struct ranked *site)
{
    return site->finding->key.problem != GP_PROBLEM_TRUNCATED;
}

static const char *verdict(const struct ranked *site)
{
    return is_wrong(site) ? "wrong" : "incomplete";
}

/* New before accepted, wrong before incomplete, then the most frequent first. */
static int compare_sites(const void *first, const void *second)
{
    const struct ranked *a = first, *b = second;
    if (a->accepted != b->accepted)
        return a->accepted - b->accepted;
    if (is_wrong(a) != is_wrong(b))
        return is_wrong(b) - is_wrong(a);
    if (a->count != b->count)
        return a->count < b->count ? 1 : -1;
    return a->order < b->order ? -1 : 1;
}

static bool rank(struct report *report)
{
    const struct gp_verifier *verifier = report->verifier;
    GP_TABLE_EACH (struct gp_finding, finding, &verifier->findings) {
        struct ranked site = {finding, gp_finding_count(verifier, finding),
                              gp_is_accepted(verifier, finding), report->sites.count};
        if (site.count && !gp_array_push(&report->sites, site))
            return false;
    }
    if (report->sites.count)
        qsort(report->sites.items, report->sites.count, sizeof(struct ranked), compare_sites);
    return true;
}

static void find_site(const struct report *report, const struct ranked *site, struct gp_spot *spot)
{
    gp_spot_at_point(report->verifier->walker, site->finding->key.point, 0, spot);
}

static void find_frame(const struct report *report, const struct gp_found_frame *frame,
                       struct gp_spot *spot)
{
    gp_spot_at_point(report->verifier->walker, frame->point, frame->beyond, spot);
}

static const char *source_of(const struct gp_finding *finding)
{
    if (finding->key.author == GP_BY_US)
        return gp_rule_source_name(finding->rule);
    return finding->key.author == GP_BY_GUEST ? "guest" : "embedder";
}

static void describe_rule(const struct gp_finding *finding, char text[GP_RULE_TEXT_SIZE])
{
    *text = '\0';
    if (finding->rule && finding->key.point.code)
        gp_rule_describe(finding->rule, finding->key.point.code->arch, text);
}

/* The name of the next register in the set, which loses it; NULL at the end. */
static const char *take_register(const struct gp_finding *finding, uint32_t *set)
{
    if (!*set || !finding->key.point.code)
        return nullptr;
    unsigned reg = __builtin_ctz(*set);
    *set &= *set - 1;
    return finding->key.point.code->arch->register_names[reg];
}

/* ---- Text ----------------------------------------------------------------------------------- */

static void write_stack(const struct report *report, FILE *stream, const char *title,
                        const struct gp_found_frame *frames, unsigned count)
{
    fprintf(stream, "    %-12s", title);
    for (unsigned i = 0; i < MIN(count, (unsigned)TEXT_FRAMES); i++) {
        struct gp_spot spot;
        find_frame(report, &frames[i], &spot);
        fprintf(stream, "%s%s", i ? " < " : "", spot.label);
    }
    fputs(count > TEXT_FRAMES ? " < ...\n" : "\n", stream);
}

static void write_details(const struct report *report, const struct ranked *site, FILE *stream)
{
    const struct gp_finding *finding = site->finding;
    struct gp_spot spot;
    find_site(report, site, &spot);
    fprintf(stream, "%s in %s", spot.label, spot.module);
    gp_spot_write_source(&spot, stream);
    fprintf(stream, "\n    %-12s%" PRIu64 " time%s: %s", verdict(site), site->count,
            site->count == 1 ? "" : "s", problems[finding->key.problem].text);
    uint32_t set = gp_finding_registers(report->verifier, finding);
    for (const char *name, *before = ": "; (name = take_register(finding, &set)); before = ", ")
        fprintf(stream, "%s%s", before, name);

    char rule[GP_RULE_TEXT_SIZE];
    describe_rule(finding, rule);
    fprintf(stream, "\n    %-12s%s\n", finding->depth ? "during" : "before", finding->instruction);
    fprintf(stream, "    %-12s%s%s%s\n", "rule", source_of(finding), *rule ? ": " : "", rule);
    write_stack(report, stream, "expected", finding->frames, finding->expected_count);
    write_stack(report, stream, "walked", finding->frames + finding->expected_count,
                finding->walked_count);
}

static bool write_text(struct report *report)
{
    enum { SCALE = 1000000 }; /* rounds down, so that only a perfect run shows 100% */
    FILE *stream = report->stream;
    size_t shown = 0, others = 0;
    GP_ARRAY_EACH (site, &report->sites) {
        if (!site->accepted && shown < report->limit) {
            write_details(report, site, stream);
            fputc('\n', stream);
            shown++;
        } else {
            others += !site->accepted;
        }
    }
    if (others)
        fprintf(stream, "... and %zu more site%s\n\n", others, others == 1 ? "" : "s");

    const gp_verify_totals *totals = &report->totals;
    uint64_t parts = (unsigned __int128)totals->right * SCALE / MAX(totals->checked, 1U);
    fprintf(stream,
            "%" PRIu64 " stack%s checked: %" PRIu64 " right (%.4f%%), %" PRIu64
            " incomplete, %" PRIu64 " wrong",
            totals->checked, totals->checked == 1 ? "" : "s", totals->right,
            100.0 * (double)parts / SCALE, totals->incomplete, totals->wrong);
    if (totals->backtraces)
        fprintf(stream, "; %" PRIu64 " were the guest's own backtraces", totals->backtraces);
    if (totals->accepted)
        fprintf(stream, "; %" PRIu64 " failed at accepted sites", totals->accepted);
    fputc('\n', stream);
    return true;
}

static bool write_sites(struct report *report)
{
    fputs("# For guestprof verify --accept: a site, a function or a module on each line.\n",
          report->stream);
    GP_ARRAY_EACH (site, &report->sites) {
        struct gp_spot spot;
        find_site(report, site, &spot);
        fprintf(report->stream, "%s  # %s, in %s: %s\n", spot.label, verdict(site), spot.module,
                site->finding->instruction);
    }
    return true;
}

/* ---- JSON ----------------------------------------------------------------------------------- */

static void write_json_stack(const struct report *report, struct gp_json *json, const char *key,
                             const struct gp_found_frame *frames, unsigned count)
{
    gp_json_open(json, key, '[');
    for (unsigned i = 0; i < count; i++) {
        struct gp_spot spot;
        find_frame(report, &frames[i], &spot);
        gp_json_string(json, nullptr, spot.label);
    }
    gp_json_close(json, ']');
}

static void write_json_site(const struct report *report, struct gp_json *json,
                            const struct ranked *site)
{
    const struct gp_finding *finding = site->finding;
    struct gp_spot spot;
    find_site(report, site, &spot);
    char rule[GP_RULE_TEXT_SIZE];
    describe_rule(finding, rule);
    gp_json_open_line(json);
    gp_json_string(json, "site", spot.label);
    gp_json_string(json, "function", spot.function);
    gp_json_string(json, "module", spot.module);
    gp_json_number(json, "offset", spot.offset);
    gp_json_number(json, "address", spot.address);
    if (*spot.file)
        gp_json_string(json, "file", spot.file);
    else
        gp_json_raw(json, "file", "null");
    gp_json_number(json, "line", spot.line);
    gp_json_string(json, "instruction", finding->instruction);
    gp_json_string(json, "verdict", verdict(site));
    gp_json_string(json, "problem", problems[finding->key.problem].key);
    gp_json_number(json, "count", site->count);
    gp_json_bool(json, "accepted", site->accepted);
    gp_json_string(json, "walker", source_of(finding));
    gp_json_string(json, "rule", rule);
    gp_json_open(json, "registers", '[');
    uint32_t set = gp_finding_registers(report->verifier, finding);
    for (const char *name; (name = take_register(finding, &set));)
        gp_json_string(json, nullptr, name);
    gp_json_close(json, ']');
    gp_json_number(json, "depth", finding->depth);
    write_json_stack(report, json, "expected", finding->frames, finding->expected_count);
    write_json_stack(report, json, "walked", finding->frames + finding->expected_count,
                     finding->walked_count);
    gp_json_close(json, '}');
}

static bool write_json(struct report *report)
{
    const gp_verify_totals *totals = &report->totals;
    struct gp_json json = {.stream = report->stream};
    gp_json_open(&json, nullptr, '{');
    gp_json_number(&json, "checked", totals->checked);
    gp_json_number(&json, "right", totals->right);
    gp_json_number(&json, "incomplete", totals->incomplete);
    gp_json_number(&json, "wrong", totals->wrong);
    gp_json_number(&json, "accepted", totals->accepted);
    gp_json_number(&json, "backtraces", totals->backtraces);
    gp_json_open(&json, "sites", '[');
    GP_ARRAY_EACH (site, &report->sites)
        write_json_site(report, &json, site);
    fputs("]}\n", report->stream);
    return true;
}

/* ---- JUnit ---------------------------------------------------------------------------------- */

static bool write_case(const struct report *report, const struct ranked *site, bool fails)
{
    char *details = nullptr;
    size_t size;
    FILE *buffer = open_memstream(&details, &size), *stream = report->stream;
    if (!buffer)
        return false;
    write_details(report, site, buffer);
    bool written = fclose(buffer) == 0 && details;
    if (written) {
        struct gp_spot spot;
        find_site(report, site, &spot);
        fputs("  <testcase classname=\"", stream);
        gp_write_markup(stream, spot.module);
        fputs("\" name=\"", stream);
        gp_write_markup(stream, spot.label);
        const char *element = fails ? "failure" : "skipped";
        fprintf(stream, "\">\n   <%s message=\"%s%s\">", element,
                site->accepted ? "accepted: " : "", problems[site->finding->key.problem].text);
        for (char *rest = details, *line; (line = strsep(&rest, "\n")) && *line;) {
            gp_write_markup(stream, line);
            fputc('\n', stream);
        }
        fprintf(stream, "</%s>\n  </testcase>\n", element);
    }
    free(details);
    return written;
}

/* A case for the run as a whole, and one for each site. They fail when the run does. */
static bool write_junit(struct report *report)
{
    const gp_verify_totals *totals = &report->totals;
    const gp_verify_options *options = &report->verifier->options;
    bool passes = gp_verify_passes(options, totals);
    size_t failures = 0;
    GP_ARRAY_EACH (site, &report->sites)
        failures += !passes && !site->accepted && (is_wrong(site) || options->has_min_right);
    fprintf(report->stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            " <testsuite name=\"guestprof verify\" tests=\"%zu\" failures=\"%zu\" errors=\"0\""
            " skipped=\"%zu\">\n  <testcase classname=\"guestprof\" name=\"stacks\">\n%s"
            "   <system-out>%" PRIu64 " checked, %" PRIu64 " right, %" PRIu64
            " incomplete, %" PRIu64 " wrong</system-out>\n  </testcase>\n",
            report->sites.count + 1, failures + !passes, report->sites.count - failures,
            passes ? "" : "   <failure message=\"the check failed\"/>\n", totals->checked,
            totals->right, totals->incomplete, totals->wrong);
    for (size_t i = 0; i < report->sites.count; i++)
        if (!write_case(report, &report->sites.items[i], i < failures))
            return false;
    fputs(" </testsuite>\n</testsuites>\n", report->stream);
    return true;
}

bool gp_verify_passes(const gp_verify_options *options, const gp_verify_totals *totals)
{
    if (!options->has_min_right)
        return totals->checked && !totals->newly_wrong;
    double good = (double)(totals->right + totals->accepted);
    return totals->checked && 100 * good >= options->min_right * (double)totals->checked;
}

bool gp_verifier_write(const gp_verifier *verifier, gp_verify_format format, size_t limit,
                       FILE *stream, gp_error *error)
{
    static bool (*const writers[])(struct report *) = {
        [GP_VERIFY_TEXT] = write_text,
        [GP_VERIFY_JSON] = write_json,
        [GP_VERIFY_JUNIT] = write_junit,
        [GP_VERIFY_SITES] = write_sites,
    };
    if (format >= GP_COUNT(writers))
        return gp_fail(error, GP_ERROR_USAGE, "no such format");
    struct report report = {.verifier = verifier,
                            .stream = stream,
                            .totals = gp_verifier_totals(verifier),
                            .limit = limit ? limit : DEFAULT_TEXT_SITES};
    bool written = rank(&report) && writers[format](&report);
    gp_array_free(&report.sites);
    return written || gp_out_of_memory(error);
}

bool gp_verifier_found_code(const gp_verifier *verifier, gp_error *error)
{
    return !verifier->only.name || gp_selection_check_found(&verifier->only, error);
}
