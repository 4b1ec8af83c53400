/* Each thread's cost by VM state and, in an exact profile, the deepest that its stack went. */
#include "profiler/report/formats.h"
#include "profiler/report/terminal.h"

#include <string.h>

enum { FIGURES = 9, MOST_CHAIN_ROWS = 40 };

struct cost {
    uint64_t total, states[GP_STATE_COUNT];
};

static gp_text name_at(const gp_profile *profile, gp_id node)
{
    gp_id location = gp_outermost_location(profile, profile->nodes.items[node].location);
    return profile->functions.items[profile->locations.items[location].function].name;
}

/* Innermost first, with a run of one function on one row. */
static void write_chain(const struct gp_terminal *terminal, const gp_profile *profile, gp_id node)
{
    const struct gp_profile_node *nodes = profile->nodes.items;
    for (unsigned row = 0; nodes[node].parent; row++) {
        gp_text name = name_at(profile, node);
        uint64_t repeats = 0;
        for (; nodes[node].parent && (row == MOST_CHAIN_ROWS || name_at(profile, node) == name);
             node = nodes[node].parent)
            repeats++;
        size_t used = fprintf(terminal->stream, "%*s  %s", FIGURES, "", row ? "from " : "in   ");
        if (row == MOST_CHAIN_ROWS) {
            fprintf(terminal->stream, "%s more frames\n", gp_grouped(repeats).text);
            break;
        }
        char suffix[64] = "";
        if (repeats > 1)
            sprintf(suffix, " (%s deep)", gp_grouped(repeats).text);
        gp_write_line_of(terminal, gp_or_empty(name), gp_room(terminal, used + strlen(suffix)));
        fprintf(terminal->stream, "%s\n", suffix);
    }
}

static void write_thread(const struct gp_terminal *terminal, const struct gp_view *view, gp_id id,
                         const struct cost *cost)
{
    FILE *stream = terminal->stream;
    const struct gp_profile_thread *thread = &view->profile->threads.items[id];
    char label[256];
    gp_escape(label, sizeof label, view->thread_labels[id]);
    gp_ink(terminal, GP_INK_BOLD);
    fprintf(stream, "%7s  ", gp_percent_label(gp_view_percent(view, cost->total)).text);
    gp_write_cut(terminal, label, gp_room(terminal, FIGURES));
    gp_ink(terminal, GP_INK_PLAIN);
    putc('\n', stream);
    for (gp_vm_state state = 0; state < GP_STATE_COUNT; state++)
        if (cost->states[state])
            fprintf(stream, "%7s  %s: %s %s\n",
                    gp_percent_label(gp_view_percent(view, cost->states[state])).text,
                    gp_state_name(state), gp_grouped(cost->states[state]).text,
                    gp_unit_name(view->profile->run.clock));
    if (thread->peak_stack) {
        fprintf(stream, "%*speak stack: %s bytes\n", FIGURES, "",
                gp_grouped(thread->peak_stack).text);
        write_chain(terminal, view->profile, thread->peak_node);
    }
}

bool gp_write_threads(const struct gp_view *view, const gp_report_options *options, FILE *stream)
{
    const struct gp_terminal terminal = {stream, options->style};
    const gp_profile *profile = view->profile;
    struct cost *costs = calloc(profile->threads.count, sizeof *costs);
    if (!costs)
        return false;
    for (gp_id id = 1; id < profile->nodes.count; id++) {
        const struct gp_profile_root *root = &profile->roots.items[profile->nodes.items[id].root];
        costs[root->thread].total += gp_view_weight(view, id);
        costs[root->thread].states[root->state] += gp_view_weight(view, id);
    }
    gp_write_heading(&terminal, view);
    for (gp_id id = 0; id < profile->threads.count; id++)
        if (costs[id].total)
            write_thread(&terminal, view, id, &costs[id]);
    free(costs);
    return true;
}
