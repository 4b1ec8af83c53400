/* A comparison as a table, for a terminal or in Markdown. */
#include "profiler/report/diff.h"
#include "profiler/report/terminal.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_NAME = 1024, GROWTH_WIDTH = 9, LEAST_NAME = 20 };

static struct gp_label change_of(const uint64_t values[GP_SIDES])
{
    struct gp_label label;
    const char *sign = values[GP_NEW] > values[GP_OLD] ? "+" : gp_distance(values) ? "-" : "";
    snprintf(label.text, sizeof label.text, "%s%.32s", sign, gp_grouped(gp_distance(values)).text);
    return label;
}

static struct gp_label growth_of(const uint64_t values[GP_SIDES])
{
    struct gp_label label;
    double growth = gp_growth(values);
    if (growth == 0 || isinf(growth) || !values[GP_NEW])
        snprintf(label.text, sizeof label.text, growth == 0 ? "0%%" : growth > 0 ? "new" : "gone");
    else
        snprintf(label.text, sizeof label.text, fabs(growth) < 0.01 ? "%+.1g%%" : "%+.2f%%",
                 growth);
    return label;
}

static size_t rows_shown(const struct gp_diff *diff)
{
    unsigned limit = diff->options->limit;
    return limit ? MIN(limit, diff->changed.count) : diff->changed.count;
}

static bool has_totals(const struct gp_diff *diff)
{
    return diff->options->metric == GP_METRIC_INSTRUCTIONS;
}

static const char *subject(const struct gp_diff *diff)
{
    return diff->options->metric == GP_METRIC_STACK ? "Thread" : "Function";
}

static void write_totals(const struct gp_diff *diff, FILE *stream)
{
    fprintf(stream, "%s -> %s %s: %s (%s)", gp_grouped(diff->totals[GP_OLD]).text,
            gp_grouped(diff->totals[GP_NEW]).text, diff->unit, change_of(diff->totals).text,
            growth_of(diff->totals).text);
}

static void write_verdict(const struct gp_diff *diff, FILE *stream, const char *bullet,
                          void (*write_name)(FILE *, const char *))
{
    if (rows_shown(diff) < diff->changed.count)
        fprintf(stream, "\nAnd %s more.\n",
                gp_grouped(diff->changed.count - rows_shown(diff)).text);
    if (!diff->changed.count)
        fputs("Nothing changed.\n", stream);
    if (diff->options->gate_count)
        fputs(diff->failures.count ? "\n" : "\nPassed: within the limits.\n", stream);
    GP_ARRAY_EACH (failure, &diff->failures) {
        fprintf(stream, "%sFAILED: ", bullet);
        if (failure->name)
            write_name(stream, failure->name);
        else
            fputs("the total", stream);
        fprintf(stream, " grew by %s (%s), past the limit of %g%%.\n",
                gp_grouped(gp_distance(failure->values)).text, growth_of(failure->values).text,
                failure->allowed);
    }
}

/* ---- Terminal ---- */

static enum gp_ink ink_of(const uint64_t values[GP_SIDES])
{
    return !gp_distance(values)              ? GP_INK_FAINT
           : values[GP_NEW] > values[GP_OLD] ? GP_INK_RED
                                             : GP_INK_GREEN;
}

static void write_table(const struct gp_diff *diff, const struct gp_terminal *terminal)
{
    FILE *stream = terminal->stream;
    uint64_t greatest = MAX(MAX(diff->totals[GP_OLD], diff->views[GP_OLD].total),
                            MAX(diff->totals[GP_NEW], diff->views[GP_NEW].total));
    if (!has_totals(diff))
        greatest = MAX(diff->totals[GP_OLD], diff->totals[GP_NEW]);
    int width = MAX(strlen(gp_grouped(greatest).text) + 1, strlen("With callees"));
    bool is_wide = !terminal->style.width ||
                   terminal->style.width >= 4 * (width + 2U) + GROWTH_WIDTH + LEAST_NAME;
    gp_ink(terminal, GP_INK_BOLD);
    fprintf(stream, "%*s  %*s  ", width, "Change", GROWTH_WIDTH, "%");
    if (is_wide)
        fprintf(stream, "%*s  %*s  ", width, "Old", width, "New");
    if (has_totals(diff))
        fprintf(stream, "%*s  ", width, "With callees");
    fputs(subject(diff), stream);
    gp_ink(terminal, GP_INK_PLAIN);
    putc('\n', stream);
    for (size_t i = 0; i < rows_shown(diff); i++) {
        const struct gp_diff_row *row = &diff->rows.items[diff->changed.items[i]];
        gp_ink(terminal, ink_of(row->self));
        size_t used = fprintf(stream, "%*s  %*s  ", width, change_of(row->self).text, GROWTH_WIDTH,
                              growth_of(row->self).text);
        gp_ink(terminal, GP_INK_PLAIN);
        if (is_wide)
            used += fprintf(stream, "%*s  %*s  ", width, gp_grouped(row->self[GP_OLD]).text, width,
                            gp_grouped(row->self[GP_NEW]).text);
        if (has_totals(diff))
            used += fprintf(stream, "%*s  ", width, change_of(row->total).text);
        char name[LONGEST_NAME];
        gp_escape(name, sizeof name, gp_or_empty(row->name));
        gp_write_name(terminal, name, gp_room(terminal, used));
        putc('\n', stream);
    }
}

bool gp_write_diff_text(const struct gp_diff *diff, FILE *stream)
{
    const struct gp_terminal terminal = {stream, diff->options->style};
    gp_ink(&terminal, GP_INK_BOLD);
    write_totals(diff, stream);
    gp_ink(&terminal, GP_INK_PLAIN);
    putc('\n', stream);
    GP_ARRAY_EACH (note, &diff->notes) {
        gp_write_line_of(&terminal, *note, terminal.style.width);
        putc('\n', stream);
    }
    putc('\n', stream);
    if (diff->changed.count)
        write_table(diff, &terminal);
    write_verdict(diff, stream, "", gp_write_escaped);
    return true;
}

/* ---- Markdown ---- */

/* In a code span nothing is markup, a link or a mention, but for these two characters. */
static void write_code(FILE *stream, const char *text)
{
    char escaped[LONGEST_NAME];
    gp_escape(escaped, sizeof escaped, gp_or_empty(text));
    putc('`', stream);
    for (const char *at = escaped; *at; at++) {
        if (*at == '|')
            fputs(at > escaped && at[-1] == '\\' ? " \\|" : "\\|", stream);
        else
            putc(*at == '`' ? '\'' : *at, stream);
    }
    putc('`', stream);
}

bool gp_write_diff_markdown(const struct gp_diff *diff, FILE *stream)
{
    fputs("**", stream);
    write_totals(diff, stream);
    fputs("**\n\n", stream);
    GP_ARRAY_EACH (note, &diff->notes) {
        write_code(stream, *note);
        fputs("\n\n", stream);
    }
    if (diff->changed.count)
        fprintf(stream, "| %s | Old | New | Change | %% |%s\n|---|--:|--:|--:|--:|%s\n",
                subject(diff), has_totals(diff) ? " With callees |" : "",
                has_totals(diff) ? "--:|" : "");
    for (size_t i = 0; i < rows_shown(diff); i++) {
        const struct gp_diff_row *row = &diff->rows.items[diff->changed.items[i]];
        fputs("| ", stream);
        write_code(stream, row->name);
        fprintf(stream, " | %s | %s | %s | %s |", gp_grouped(row->self[GP_OLD]).text,
                gp_grouped(row->self[GP_NEW]).text, change_of(row->self).text,
                growth_of(row->self).text);
        if (has_totals(diff))
            fprintf(stream, " %s |", change_of(row->total).text);
        putc('\n', stream);
    }
    write_verdict(diff, stream, "- ", write_code);
    return true;
}
