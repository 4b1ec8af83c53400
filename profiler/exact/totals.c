/* Turns tallies into a profile's nodes. A large program has millions, so they are made one parent
 * at a time, which takes no hashing. */
#include "profiler/exact/counter.h"

/* A path's lists, each threaded through an array of `next` ids. */
struct family {
    gp_id first_child, next_sibling, first_tally, first_entrance;
    gp_id node, next_twin; /* two paths share a node if a library was loaded twice */
    bool has_cost, has_peak;
};

/* The child at a location, if `parent` is the node whose children are being made. */
struct child {
    gp_id parent, node, path;
};

struct builder {
    struct gp_counter *counter;
    gp_profile *profile;
    const gp_id *location_of;
    struct family *families;
    gp_id *next_tally, *next_entrance;
    struct child *children; /* by location */
    gp_id *queue;           /* of paths */
    size_t queued;
};

static void link_families(struct builder *builder)
{
    const struct gp_counter *counter = builder->counter;
    struct family *families = builder->families;
    for (size_t id = counter->tallies.count; id-- > 1;) {
        const struct gp_placed_tally *placed = &counter->tallies.items[id];
        builder->next_tally[id] = families[placed->path].first_tally;
        families[placed->path].first_tally = id;
        for (uint32_t i = 0; placed->tally && i < placed->tally->size; i++)
            families[placed->path].has_cost |= placed->tally->counts[i] != 0;
    }
    for (size_t id = counter->entrances.count; id-- > 1;) {
        const struct gp_entrance *entrance = &counter->entrances.items[id];
        builder->next_entrance[id] = families[entrance->path].first_entrance;
        families[entrance->path].first_entrance = id;
        families[entrance->path].has_cost |= entrance->calls != 0;
    }
    GP_ARRAY_EACH (thread, &counter->threads)
        families[thread->peak_path].has_peak = true;
    for (size_t id = counter->paths.count; id-- > 1;) {
        struct family *parent = &families[counter->paths.items[id].parent];
        if (families[id].has_cost) {
            families[id].next_sibling = parent->first_child;
            parent->first_child = id;
            parent->has_cost = true;
        }
    }
}

/* Its node is 0 if memory is short. */
static inline struct child *child_at(struct builder *builder, gp_id parent, gp_id site)
{
    gp_profile *profile = builder->profile;
    struct gp_profile_node node = {.parent = parent, .location = builder->location_of[site]};
    struct child *child = &builder->children[node.location];
    if (child->parent != parent) {
        node.root = profile->nodes.items[parent].root;
        *child = (struct child){parent, profile->nodes.count, 0};
        if (profile->nodes.count == UINT32_MAX || !gp_array_push(&profile->nodes, node)) {
            profile->out_of_memory = true;
            child->node = 0;
        }
    }
    return child;
}

static void add_tally(struct builder *builder, gp_id parent, const struct gp_placed_tally *placed)
{
    gp_profile *profile = builder->profile;
    for (uint32_t number = 0; placed->tally && number < placed->tally->size; number++) {
        uint64_t runs = placed->tally->counts[number];
        if (!runs)
            continue;
        const struct gp_slot *slot =
            builder->counter->units.items[placed->unit].slots.items[number];
        for (uint32_t i = 0; i < slot->count; i++)
            gp_profile_add_counts(profile, child_at(builder, parent, slot->sites[i])->node, runs,
                                  0);
        profile->run.instructions += runs * slot->count;
    }
}

static int by_location(const void *left, const void *right)
{
    gp_id a = ((const struct gp_profile_node *)left)->location,
          b = ((const struct gp_profile_node *)right)->location;
    return (a > b) - (a < b);
}

/* The order of slots depends on where the engine cut blocks, and that of nodes must not. */
static void sort_new_children(struct builder *builder, size_t first)
{
    struct gp_profile_node *nodes = builder->profile->nodes.items;
    size_t end = builder->profile->nodes.count, sorted = first + 1;
    while (sorted < end && nodes[sorted - 1].location < nodes[sorted].location)
        sorted++;
    if (sorted >= end)
        return;
    qsort(nodes + first, end - first, sizeof *nodes, by_location);
    for (size_t id = first; id < end; id++)
        builder->children[nodes[id].location].node = id;
}

static void add_inner_path(struct builder *builder, gp_id parent, gp_id path)
{
    struct child *child = child_at(builder, parent, builder->counter->paths.items[path].site);
    struct family *families = builder->families;
    families[path].node = child->node;
    if (child->path) {
        families[path].next_twin = families[child->path].next_twin;
        families[child->path].next_twin = path;
    } else {
        builder->queue[builder->queued++] = child->path = path;
    }
}

static void add_children(struct builder *builder, gp_id path)
{
    const struct gp_counter *counter = builder->counter;
    const struct family *family = &builder->families[path];
    gp_id parent = family->node;
    size_t first = builder->profile->nodes.count;
    for (gp_id id = family->first_tally; id; id = builder->next_tally[id])
        add_tally(builder, parent, &counter->tallies.items[id]);
    sort_new_children(builder, first);
    for (gp_id id = family->first_entrance; id; id = builder->next_entrance[id]) {
        const struct gp_entrance *entrance = &counter->entrances.items[id];
        if (entrance->calls)
            gp_profile_add_counts(builder->profile, child_at(builder, parent, entrance->site)->node,
                                  0, entrance->calls);
    }
    for (gp_id id = family->first_child; id; id = builder->families[id].next_sibling)
        add_inner_path(builder, parent, id);
    for (size_t i = 1; family->has_peak && i < counter->threads.count; i++) {
        const struct gp_counted_thread *thread = &counter->threads.items[i];
        if (thread->peak_path == path)
            gp_profile_add_stack_peak(
                builder->profile, child_at(builder, parent, thread->peak_site)->node, thread->peak);
    }
}

static void build(struct builder *builder)
{
    struct family *families = builder->families;
    link_families(builder);
    for (gp_id id = families[0].first_child; id; id = families[id].next_sibling) {
        gp_id key = builder->counter->paths.items[id].site;
        families[id].node = gp_profile_add_root(builder->profile, key / GP_STATE_COUNT,
                                                key % GP_STATE_COUNT, false);
        builder->queue[builder->queued++] = id;
    }
    for (size_t i = 0; i < builder->queued && !builder->profile->out_of_memory; i++)
        for (gp_id path = builder->queue[i]; path; path = families[path].next_twin)
            add_children(builder, path);
}

void gp_counter_add_nodes(void *context, const gp_id *location_of)
{
    struct gp_counter *counter = context;
    gp_profile *profile = counter->tree.profile;
    struct builder builder = {
        .counter = counter,
        .profile = profile,
        .location_of = location_of,
        .families = calloc(counter->paths.count + 1, sizeof(struct family)),
        .next_tally = calloc(counter->tallies.count + 1, sizeof(gp_id)),
        .next_entrance = calloc(counter->entrances.count + 1, sizeof(gp_id)),
        .children = calloc(profile->locations.count + 1, sizeof(struct child)),
        .queue = calloc(counter->paths.count + 1, sizeof(gp_id)),
    };
    if (builder.families && builder.next_tally && builder.next_entrance && builder.children &&
        builder.queue)
        build(&builder);
    else
        profile->out_of_memory = true;
    profile->run.region = gp_profile_text(profile, counter->region.name);
    free(builder.families);
    free(builder.next_tally);
    free(builder.next_entrance);
    free(builder.children);
    free(builder.queue);
}

void gp_counter_clear(struct gp_counter *counter)
{
    counter->shadow->last_unit += counter->units.count;
    GP_ARRAY_EACH (placed, &counter->tallies) {
        if (placed->tally)
            free(placed->tally->counts);
        free(placed->tally);
    }
    GP_ARRAY_EACH (unit, &counter->units)
        gp_array_free(&unit->slots);
    gp_table_clear(&counter->slots, free);
    gp_set_free(&counter->units);
    gp_set_free(&counter->paths);
    gp_set_free(&counter->entrances);
    gp_set_free(&counter->folds);
    gp_set_free(&counter->folded_sites);
    gp_set_free(&counter->tallies);
    gp_set_free(&counter->threads);
}
