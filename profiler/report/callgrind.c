/* Valgrind's callgrind format, with costs by instruction and line. */
#include "base/text.h"
#include "profiler/report/calls.h"
#include "profiler/report/formats.h"

#include <inttypes.h>

/* A location's own cost, or with a callee that of a call from it. */
struct entry {
    gp_id symbol, location, callee;
    uint64_t weight, calls;
};

enum name_kind { OBJECT, FILE_NAME, FUNCTION, NAME_KINDS };

struct writer {
    FILE *stream;
    const struct gp_view *view;
    GP_ARRAY(struct entry) entries;
    bool *named[NAME_KINDS]; /* a name is spelled once, and is a number after that */
};

static bool collect_entries(struct writer *writer)
{
    const struct gp_view *view = writer->view;
    const gp_profile *profile = view->profile;
    gp_sites sites = {};
    uint64_t *weights = gp_view_location_weights(view);
    bool good = weights && gp_find_sites(view, &sites);
    for (gp_id id = 1; good && id < profile->nodes.count; id++) {
        const struct gp_profile_node *node = &profile->nodes.items[id];
        struct entry stand_in = {view->frames.items[view->nodes[id].frame].symbol,
                                 .weight = gp_view_weight(view, id)};
        good = node->location || !stand_in.weight || gp_array_push(&writer->entries, stand_in);
    }
    for (gp_id at = 1; good && at < profile->locations.count; at++)
        good = !weights[at] ||
               gp_array_push(
                   &writer->entries,
                   (struct entry){gp_view_symbol_at(view, gp_outermost_location(profile, at)), at,
                                  0, weights[at], 0});
    /* Readers add up the calls into a function for its total, so recursion must add nothing. They
     * take a line with no calls for a line of self cost. */
    for (gp_id id = 1; good && id < sites.count; id++) {
        const struct gp_site *site = &sites.items[id];
        good = !site->callee ||
               gp_array_push(&writer->entries,
                             (struct entry){site->caller, site->location, site->callee,
                                            site->entering, site->calls ?: 1});
    }
    free(weights);
    gp_set_free(&sites);
    return good;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->symbol != b->symbol)
        return a->symbol < b->symbol ? -1 : 1;
    if (a->location != b->location)
        return a->location < b->location ? -1 : 1;
    return (a->callee > b->callee) - (a->callee < b->callee);
}

static void write_name(struct writer *writer, const char *key, enum name_kind kind, gp_id id)
{
    const gp_profile *profile = writer->view->profile;
    fputs_unlocked(key, writer->stream);
    fputs_unlocked("=(", writer->stream);
    gp_write_number(writer->stream, (uint64_t)id + 1);
    putc_unlocked(')', writer->stream);
    if (!writer->named[kind][id]) {
        const char *name = kind == OBJECT      ? profile->modules.items[id].path
                           : kind == FILE_NAME ? profile->files.items[id].path
                                               : writer->view->symbols.items[id].name;
        putc_unlocked(' ', writer->stream);
        gp_write_escaped(writer->stream, name ? name : "???");
        writer->named[kind][id] = true;
    }
    putc_unlocked('\n', writer->stream);
}

static void write_entries(struct writer *writer)
{
    const struct gp_view *view = writer->view;
    const gp_profile *profile = view->profile;
    gp_id symbol = 0, file = 0;
    GP_ARRAY_EACH (entry, &writer->entries) {
        const struct gp_profile_function *function =
            &profile->functions.items[view->symbols.items[entry->symbol].function];
        if (entry->symbol != symbol) {
            putc_unlocked('\n', writer->stream);
            write_name(writer, "ob", OBJECT, function->module);
            write_name(writer, "fl", FILE_NAME, file = function->file);
            write_name(writer, "fn", FUNCTION, symbol = entry->symbol);
        }
        const struct gp_profile_location *location =
            &profile->locations
                 .items[view->filter.no_inlined ? gp_outermost_location(profile, entry->location)
                                                : entry->location];
        gp_id own_file = location->file ? location->file : function->file;
        if (own_file != file)
            write_name(writer, own_file == function->file ? "fe" : "fi", FILE_NAME,
                       file = own_file);
        if (entry->callee) {
            const struct gp_profile_function *callee = &profile->functions.items[entry->callee];
            write_name(writer, "cob", OBJECT, callee->module);
            write_name(writer, "cfi", FILE_NAME, callee->file);
            write_name(writer, "cfn", FUNCTION, view->symbol_of[entry->callee]);
            fprintf(writer->stream, "calls=%" PRIu64 " 0x%" PRIx64 " %u\n", entry->calls,
                    callee->start, callee->line);
        }
        fprintf(writer->stream, "0x%" PRIx64 " %u %" PRIu64 "\n", location->address, location->line,
                entry->weight);
    }
}

bool gp_write_callgrind(const struct gp_view *view, const gp_report_options *, FILE *stream)
{
    const gp_profile *profile = view->profile;
    struct writer writer = {.stream = stream,
                            .view = view,
                            .named = {[OBJECT] = calloc(profile->modules.count, sizeof(bool)),
                                      [FILE_NAME] = calloc(profile->files.count, sizeof(bool)),
                                      [FUNCTION] = calloc(view->symbols.count, sizeof(bool))}};
    bool good = writer.named[OBJECT] && writer.named[FILE_NAME] && writer.named[FUNCTION] &&
                collect_entries(&writer);
    if (good) {
        fputs("# callgrind format\nversion: 1\ncreator: guestprof " GP_VERSION "\ncmd: ", stream);
        gp_write_escaped(stream, gp_or_empty(profile->run.command));
        fprintf(stream, "\npositions: instr line\nevents: %s\nsummary: %" PRIu64 "\n",
                profile->run.clock == GP_CLOCK_TIME ? "Microseconds" : "Ir", view->total);
        if (writer.entries.count)
            qsort(writer.entries.items, writer.entries.count, sizeof(struct entry),
                  compare_entries);
        write_entries(&writer);
        fprintf(stream, "\ntotals: %" PRIu64 "\n", view->total);
    }
    gp_array_free(&writer.entries);
    for (int kind = 0; kind < NAME_KINDS; kind++)
        free(writer.named[kind]);
    return good;
}
