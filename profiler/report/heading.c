/* The lines above every text report. */
#include "profiler/report/terminal.h"

#include <stdarg.h>
#include <string.h>

enum { LONGEST_NOTE = 512, LONGEST_COMMAND = 200 };

/* Notes follow each other on a line while they fit. */
struct notes {
    const struct gp_terminal *terminal;
    size_t column;
};

[[gnu::format(printf, 3, 4)]] static void note(struct notes *notes, enum gp_ink ink,
                                               const char *format, ...)
{
    const struct gp_terminal *terminal = notes->terminal;
    char text[LONGEST_NOTE], escaped[LONGEST_NOTE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    gp_escape(escaped, sizeof escaped, text);

    const char *separator = terminal->style.unicode ? " · " : " | ";
    size_t wanted = notes->column + gp_columns(separator) + gp_columns(escaped);
    if (notes->column && terminal->style.width && wanted > terminal->style.width) {
        putc('\n', terminal->stream);
        notes->column = 0;
    } else if (notes->column) {
        notes->column += gp_write_cut(terminal, separator, 0);
    }
    gp_ink(terminal, ink);
    notes->column += gp_write_cut(terminal, escaped, terminal->style.width);
    gp_ink(terminal, GP_INK_PLAIN);
}

static void end_line(struct notes *notes)
{
    if (notes->column)
        putc('\n', notes->terminal->stream);
    notes->column = 0;
}

void gp_describe_end(const struct gp_profile_run *run, char *text, size_t size)
{
    const char *signal = sigabbrev_np(run->signal);
    if (run->end == GP_END_KILLED)
        snprintf(text, size, "ended by %s%s%s%s", signal ? "SIG" : "a signal", gp_or_empty(signal),
                 run->fault ? ": " : "", gp_or_empty(run->fault));
    else if (run->end == GP_END_LIMIT)
        snprintf(text, size, "stopped at a limit");
    else if (run->end != GP_END_EXITED)
        snprintf(text, size, "stopped before its end");
    else if (run->status)
        snprintf(text, size, "exited with status %d", run->status);
    else
        text[0] = '\0';
}

static void note_counts(struct notes *notes, const gp_profile *profile, uint64_t weight)
{
    const struct gp_profile_run *run = &profile->run;
    if (run->command)
        note(notes, GP_INK_BOLD, "%.*s", LONGEST_COMMAND, run->command);
    note(notes, GP_INK_PLAIN, "%s", gp_or_empty(run->target));
    note(notes, GP_INK_PLAIN, "%s instructions", gp_grouped(run->instructions).text);
    if (run->clock == GP_CLOCK_TIME)
        note(notes, GP_INK_PLAIN, "%s microseconds", gp_grouped(weight).text);
    if (run->exact)
        note(notes, GP_INK_PLAIN, "exact");
    else
        note(notes, GP_INK_PLAIN, "%s sample%s", gp_grouped(run->samples).text,
             run->samples == 1 ? "" : "s");
    if (profile->threads.count > 2)
        note(notes, GP_INK_PLAIN, "%s threads", gp_grouped(profile->threads.count - 1).text);
    if (run->runs > 1)
        note(notes, GP_INK_PLAIN, "%s runs", gp_grouped(run->runs).text);
    if (run->region)
        note(notes, GP_INK_PLAIN, "inside %s", run->region);
}

static void note_caveats(struct notes *notes, const gp_profile *profile,
                         const gp_profile_summary *summary)
{
    char end[LONGEST_NOTE];
    gp_describe_end(&profile->run, end, sizeof end);
    if (*end)
        note(notes, GP_INK_YELLOW, "%s", end);
    if (summary->dropped)
        note(notes, GP_INK_YELLOW, "%s samples dropped", gp_grouped(summary->dropped).text);
    if (summary->truncated_weight)
        note(notes, GP_INK_YELLOW, "%s of stacks truncated",
             gp_percent_label(100.0 * summary->truncated_weight / summary->weight).text);
    for (gp_vm_state state = 0; state < GP_STATE_COUNT; state++) {
        double percent =
            summary->weight ? 100.0 * summary->state_weights[state] / summary->weight : 0;
        if (percent > 0 && summary->state_weights[GP_STATE_GUEST] < 0.999 * summary->weight)
            note(notes, GP_INK_PLAIN, "%s %s", gp_state_name(state),
                 gp_percent_label(percent).text);
    }
}

void gp_write_heading(const struct gp_terminal *terminal, const struct gp_view *view)
{
    struct notes notes = {.terminal = terminal};
    gp_profile_summary summary = gp_profile_summarize(view->profile);
    note_counts(&notes, view->profile, summary.weight);
    end_line(&notes);
    note_caveats(&notes, view->profile, &summary);
    end_line(&notes);
    if (view->total != view->whole)
        note(&notes, GP_INK_CYAN, "selected: %s %s, %s of the profile",
             gp_grouped(view->total).text, gp_unit_name(summary.clock),
             gp_percent_label(100.0 * view->total / view->whole).text);
    end_line(&notes);
    putc('\n', terminal->stream);
}
