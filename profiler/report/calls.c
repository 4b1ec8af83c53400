#include "profiler/report/calls.h"

/* In depth-first order, an item of a set is open while the walk is below its first occurrence. */
typedef GP_ARRAY(gp_id) openings;

static bool is_outermost(openings *open_until, gp_id item, gp_id at, gp_id end, bool *outermost)
{
    while (open_until->count <= item)
        if (!gp_array_push(open_until, 0))
            return false;
    *outermost = at >= open_until->items[item];
    if (*outermost)
        open_until->items[item] = end;
    return true;
}

bool gp_find_edges(const struct gp_view *view, gp_edges *edges)
{
    openings open_until = {};
    bool good = true;
    for (gp_id at = 1; good && at < view->frames.count; at++) {
        const struct gp_view_frame *frame = &view->frames.items[at];
        if (!frame->parent)
            continue;
        struct gp_edge key = {view->frames.items[frame->parent].symbol, frame->symbol, 0, 0};
        gp_id id = gp_set_add(edges, &key, callee);
        bool outermost;
        good = id && is_outermost(&open_until, id, at, frame->end, &outermost);
        if (good) {
            edges->items[id].calls += frame->calls;
            edges->items[id].weight += outermost ? frame->total : 0;
        }
    }
    gp_array_free(&open_until);
    return good;
}

struct visit {
    gp_id node, end;
};

/* The live nodes in depth-first order; the first is node 0, whose end is their number. */
static struct visit *order_nodes(const struct gp_view *view)
{
    const struct gp_profile_node *nodes = view->profile->nodes.items;
    size_t count = view->profile->nodes.count;
    gp_id *below = calloc(count, sizeof *below);
    struct visit *order = below ? calloc(count, sizeof *order) : nullptr;
    if (order) {
        for (gp_id id = count - 1; id > 0; id--)
            below[nodes[id].parent] += view->nodes[id].live ? below[id] + 1 : 0;
        order[0].end = below[0] + 1;
        /* Once a node is placed, its entry says where its next child goes. */
        below[0] = 1;
        for (gp_id id = 1; id < count; id++) {
            if (!view->nodes[id].live)
                continue;
            gp_id place = below[nodes[id].parent];
            order[place] = (struct visit){id, place + 1 + below[id]};
            below[nodes[id].parent] = order[place].end;
            below[id] = place + 1;
        }
    }
    free(below);
    return order;
}

bool gp_find_sites(const struct gp_view *view, gp_sites *sites)
{
    const gp_profile *profile = view->profile;
    openings open_sites = {}, open_callees = {};
    struct visit *order = order_nodes(view);
    bool good = order != nullptr;
    for (gp_id at = 1; good && at < order[0].end; at++) {
        // NOLINTNEXTLINE(*ArrayBound): order[0].end is the length of order
        const struct gp_profile_node *node = &profile->nodes.items[order[at].node];
        const struct gp_view_node *own = &view->nodes[order[at].node];
        gp_id holder = gp_outermost_location(profile, node->location);
        struct gp_site key = {.location = profile->nodes.items[node->parent].location,
                              .callee = profile->locations.items[holder].function};
        bool entering, outermost;
        good = is_outermost(&open_callees, node->parent ? view->symbol_of[key.callee] : 0, at,
                            order[at].end, &entering);
        if (!good || !key.location)
            continue;
        key.caller = gp_view_symbol_at(view, gp_outermost_location(profile, key.location));
        gp_id id = gp_set_add(sites, &key, callee);
        good = id && is_outermost(&open_sites, id, at, order[at].end, &outermost);
        if (good) {
            sites->items[id].calls += own->selected ? node->calls : 0;
            sites->items[id].weight += outermost ? own->total : 0;
            sites->items[id].entering += entering ? own->total : 0;
        }
    }
    gp_array_free(&open_sites);
    gp_array_free(&open_callees);
    free(order);
    return good;
}
