#include "profiler/report/view.h"

#include "base/error.h"
#include "profiler/report/select.h"

#include <string.h>
#include <sys/param.h>

static const struct {
    const char *name, *stand_in; /* the stand-in is the only frame of an empty stack */
} states[GP_STATE_COUNT] = {
    [GP_STATE_GUEST] = {"guest", "[no stack]"},
    [GP_STATE_GC] = {"gc", "[gc]"},
    [GP_STATE_COMPILER] = {"compiler", "[compiler]"},
    [GP_STATE_EXTERNAL] = {"external", "[external]"},
    [GP_STATE_IDLE] = {"idle", "[idle]"},
    [GP_STATE_OTHER] = {"other", "[other]"},
};

/* Symbols are told apart by these pointers. */
static const char no_text[] = "", truncated_name[] = "[truncated]", unknown_name[] = "[unknown]";

const char *gp_state_name(gp_vm_state state)
{
    return states[state].name;
}

const char *gp_unit_name(gp_clock clock)
{
    return clock == GP_CLOCK_TIME ? "microseconds" : "instructions";
}

/* ---- Symbols ---- */

static char *keep(struct gp_view *view, char *string)
{
    if (string && gp_array_push(&view->strings, string))
        return string;
    free(string);
    return nullptr;
}

static const char *escaped(struct gp_view *view, const char *text)
{
    size_t size = gp_escape(nullptr, 0, text) + 1;
    if (size == strlen(text) + 1)
        return text;
    char *copy = keep(view, malloc(size));
    if (copy)
        gp_escape(copy, size, text);
    return copy;
}

static gp_id add_symbol(struct gp_view *view, const char *name, const char *module,
                        const char *file)
{
    struct gp_view_symbol key = {.name = name ? name : unknown_name,
                                 .module = module ? module : no_text,
                                 .file = file ? file : no_text};
    gp_id id = gp_set_add(&view->symbols, &key, file);
    if (!id || view->symbols.items[id].shown)
        return id;
    struct gp_view_symbol *symbol = &view->symbols.items[id];
    symbol->shown = escaped(view, symbol->name);
    symbol->shown_module = escaped(view, symbol->module);
    return symbol->shown && symbol->shown_module ? id : 0;
}

static bool add_symbols(struct gp_view *view)
{
    const gp_profile *profile = view->profile;
    for (gp_id id = 0; id < profile->functions.count; id++) {
        const struct gp_profile_function *function = &profile->functions.items[id];
        view->symbol_of[id] =
            add_symbol(view, function->name, profile->modules.items[function->module].name,
                       profile->files.items[function->file].path);
        if (!view->symbol_of[id])
            return false;
        gp_id *chosen = &view->symbols.items[view->symbol_of[id]].function;
        if (!*chosen || (function->size && !profile->functions.items[*chosen].size))
            *chosen = id;
    }
    return true;
}

static bool label_threads(struct gp_view *view)
{
    for (gp_id id = 0; id < view->profile->threads.count; id++) {
        const struct gp_profile_thread *thread = &view->profile->threads.items[id];
        char *label;
        if ((thread->name ? asprintf(&label, "thread %u (%s)", thread->number, thread->name)
                          : asprintf(&label, "thread %u", thread->number)) < 0 ||
            !(view->thread_labels[id] = keep(view, label)))
            return false;
    }
    return true;
}

/* ---- Frames ---- */

/* Moves down to a child frame. */
static bool descend(struct gp_view *view, gp_id *frame, gp_id symbol, bool inlined)
{
    struct gp_view_frame key = {.parent = *frame, .symbol = symbol, .inlined = inlined};
    *frame = symbol ? gp_set_add(&view->frames, &key, inlined) : 0;
    return *frame != 0;
}

static bool descend_to_stand_in(struct gp_view *view, gp_id *frame, const char *name)
{
    return descend(view, frame, add_symbol(view, name, nullptr, nullptr), false);
}

/* A root's children hang from `below`, and its own cost may need a frame further down. */
static bool add_root(struct gp_view *view, gp_id id, gp_id *below)
{
    const struct gp_profile_node *node = &view->profile->nodes.items[id];
    const struct gp_profile_root *root = &view->profile->roots.items[node->root];
    if (view->filter.by_thread &&
        !descend_to_stand_in(view, below, view->thread_labels[root->thread]))
        return false;
    if (root->truncated && !descend_to_stand_in(view, below, truncated_name))
        return false;
    view->nodes[id].frame = *below;
    return root->truncated || !gp_view_weight(view, id) ||
           descend_to_stand_in(view, &view->nodes[id].frame, states[root->state].stand_in);
}

typedef GP_ARRAY(gp_id) symbol_chain;

static bool add_frames_of(struct gp_view *view, symbol_chain *chain, gp_id id)
{
    const gp_profile *profile = view->profile;
    const struct gp_profile_node *node = &profile->nodes.items[id];
    chain->count = 0;
    for (gp_id at = node->location; at; at = profile->locations.items[at].inlined_into)
        if (!gp_array_push(chain, gp_view_symbol_at(view, at)))
            return false;
    gp_id frame = profile->nodes.items[node->parent].parent ? view->nodes[node->parent].frame
                                                            : view->below_root[node->root];
    size_t depth = chain->count;
    if (!depth || !descend(view, &frame, chain->items[--depth], false))
        return false;
    if (view->nodes[id].selected)
        view->frames.items[frame].calls += node->calls;
    while (depth && !view->filter.no_inlined)
        if (!descend(view, &frame, chain->items[--depth], true))
            return false;
    view->nodes[id].frame = frame;
    return true;
}

static bool add_frames(struct gp_view *view)
{
    const gp_profile *profile = view->profile;
    symbol_chain chain = {};
    bool good = gp_array_push(&view->frames, (struct gp_view_frame){});
    for (gp_id id = 1; good && id < profile->nodes.count; id++) {
        const struct gp_profile_node *node = &profile->nodes.items[id];
        if (!view->nodes[id].live)
            continue;
        if (!node->parent)
            view->below_root[node->root] = 0;
        good = node->parent ? add_frames_of(view, &chain, id)
                            : add_root(view, id, &view->below_root[node->root]);
        if (good)
            view->frames.items[view->nodes[id].frame].self += gp_view_weight(view, id);
    }
    gp_array_free(&chain);
    return good;
}

struct sibling {
    uint64_t total;
    gp_id frame;
};

static int costliest_first(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return a->frame < b->frame ? -1 : 1;
}

/* Frames come with parents before children. Finds the totals, sets each end to the size of the
 * subtree, and groups the children of frame i at siblings[first[i]] to siblings[first[i + 1]]. */
static void group_children(struct gp_view *view, gp_id *first, struct sibling *siblings)
{
    struct gp_view_frame *frames = view->frames.items;
    size_t count = view->frames.count;
    for (gp_id id = count - 1; id > 0; id--) {
        frames[frames[id].parent].total += frames[id].total += frames[id].self;
        frames[frames[id].parent].end += ++frames[id].end;
        first[frames[id].parent]++;
    }
    frames[0].end++;
    for (gp_id id = 1; id <= count; id++)
        first[id] += first[id - 1];
    for (gp_id id = count - 1; id > 0; id--)
        siblings[--first[frames[id].parent]] = (struct sibling){frames[id].total, id};
}

static bool order_frames(struct gp_view *view)
{
    size_t count = view->frames.count;
    const struct gp_view_frame *frames = view->frames.items;
    gp_id *first = calloc(count + 1, sizeof *first), *place = calloc(count, sizeof *place);
    struct sibling *siblings = calloc(count, sizeof *siblings);
    struct gp_view_frame *ordered = calloc(count, sizeof *ordered);
    bool good = first && place && siblings && ordered;
    if (good)
        group_children(view, first, siblings);
    for (gp_id id = 0; good && id < count; id++) {
        struct gp_view_frame *frame = &ordered[place[id]];
        *frame = frames[id];
        frame->parent = place[frame->parent];
        frame->depth = id ? ordered[frame->parent].depth + 1 : 0;
        frame->end += place[id];
        if (first[id + 1] - first[id] > 1)
            qsort(siblings + first[id], first[id + 1] - first[id], sizeof *siblings,
                  costliest_first);
        for (gp_id i = first[id], next = place[id] + 1; i < first[id + 1]; i++) {
            place[siblings[i].frame] = next;
            next += frames[siblings[i].frame].end;
        }
    }
    for (gp_id id = 0; good && id < view->profile->nodes.count; id++)
        view->nodes[id].frame = place[view->nodes[id].frame];
    for (gp_id id = 0; good && id < view->profile->roots.count; id++)
        view->below_root[id] = place[view->below_root[id]];
    gp_set_free(&view->frames);
    view->frames.items = ordered;
    view->frames.count = view->frames.capacity = count;
    free(first);
    free(place);
    free(siblings);
    return good;
}

static bool add_up_symbols(struct gp_view *view)
{
    /* A symbol's total takes only the frames that are not below another of its own. */
    gp_id *open_until = calloc(view->symbols.count, sizeof *open_until);
    if (!open_until)
        return false;
    for (gp_id id = 1; id < view->frames.count; id++) {
        const struct gp_view_frame *frame = &view->frames.items[id];
        struct gp_view_symbol *symbol = &view->symbols.items[frame->symbol];
        view->depth = MAX(view->depth, frame->depth);
        symbol->used = true;
        symbol->out_of_line |= !frame->inlined;
        symbol->self += frame->self;
        symbol->calls += frame->calls;
        if (id >= open_until[frame->symbol]) {
            symbol->total += frame->total;
            open_until[frame->symbol] = frame->end;
        }
    }
    free(open_until);
    return true;
}

bool gp_view_open(struct gp_view *view, const gp_profile *profile, const gp_filter *filter,
                  gp_error *error)
{
    *view = (struct gp_view){
        .profile = profile,
        .filter = filter ? *filter : (gp_filter){},
        .nodes = calloc(profile->nodes.count, sizeof *view->nodes),
        .symbol_of = calloc(profile->functions.count, sizeof *view->symbol_of),
        .thread_labels = calloc(profile->threads.count, sizeof *view->thread_labels),
        .thread_totals = calloc(profile->threads.count, sizeof *view->thread_totals),
        .below_root = calloc(profile->roots.count, sizeof *view->below_root),
    };
    if (!view->below_root || !view->thread_totals || !view->nodes || !view->symbol_of ||
        !view->thread_labels)
        return gp_out_of_memory(error);
    if (!gp_select_nodes(view, error))
        return false;
    return (add_symbols(view) && label_threads(view) && add_frames(view) && order_frames(view) &&
            add_up_symbols(view)) ||
           gp_out_of_memory(error);
}

void gp_view_close(struct gp_view *view)
{
    GP_ARRAY_EACH (string, &view->strings)
        free(*string);
    gp_array_free(&view->strings);
    gp_set_free(&view->symbols);
    gp_set_free(&view->frames);
    free(view->nodes);
    free(view->symbol_of);
    free(view->thread_labels);
    free(view->thread_totals);
    free(view->below_root);
}

uint64_t *gp_view_location_weights(const struct gp_view *view)
{
    const gp_profile *profile = view->profile;
    uint64_t *weights = calloc(profile->locations.count, sizeof *weights);
    for (gp_id id = 1; weights && id < profile->nodes.count; id++) {
        const struct gp_profile_node *node = &profile->nodes.items[id];
        uint64_t each = view->nodes[id].selected ? gp_weight_each(node) : 0;
        for (uint32_t i = 0; i <= node->followers; i++)
            weights[node->location + i] += each;
    }
    return weights;
}

/* ---- Sorting ---- */

struct order {
    const struct gp_view_symbol *symbols;
    gp_sort sort;
};

static int compare_symbols(const void *left, const void *right, void *context)
{
    const struct order *order = context;
    const struct gp_view_symbol *a = &order->symbols[*(const gp_id *)left];
    const struct gp_view_symbol *b = &order->symbols[*(const gp_id *)right];
    if (order->sort == GP_SORT_CALLS && a->calls != b->calls)
        return a->calls > b->calls ? -1 : 1;
    if (order->sort == GP_SORT_TOTAL && a->total != b->total)
        return a->total > b->total ? -1 : 1;
    if (order->sort != GP_SORT_NAME && a->self != b->self)
        return a->self > b->self ? -1 : 1;
    if (order->sort != GP_SORT_NAME && a->total != b->total)
        return a->total > b->total ? -1 : 1;
    int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : a < b ? -1 : 1;
}

gp_id *gp_view_sort(const struct gp_view *view, gp_sort sort)
{
    gp_id *ids = calloc(view->symbols.count, sizeof *ids);
    size_t count = 0;
    for (gp_id id = 1; ids && id < view->symbols.count; id++)
        if (view->symbols.items[id].used)
            ids[count++] = id;
    if (ids)
        qsort_r(ids, count, sizeof *ids, compare_symbols,
                &(struct order){view->symbols.items, sort});
    return ids;
}
