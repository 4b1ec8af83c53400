/* Turns tallies into a profile's nodes. A large program has very many, so they are made one parent
 * at a time, which takes no hashing. */
#include "profiler/exact/counter.h"

#include <sys/param.h>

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

struct spot {
    uint64_t runs; /* under the node whose children are being made */
    bool may_follow;
};

struct builder {
    struct gp_counter *counter;
    gp_profile *profile;
    const gp_id *location_of;
    struct family *families;
    gp_id *next_tally, *next_entrance;
    struct child *children; /* by location */
    struct spot *spots;     /* by location, and one more */
    gp_id *ran;             /* the locations whose spots have runs */
    size_t ran_count;
    gp_id *queue; /* of paths */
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
        bool *has_cost = &families[placed->path].has_cost;
        for (uint32_t i = 0; !*has_cost && placed->tally && i < placed->tally->size; i++)
            *has_cost = placed->tally->counts[i] != 0;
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

/* 0 if memory is short. */
static gp_id push_node(gp_profile *profile, struct gp_profile_node node)
{
    node.root = profile->nodes.items[node.parent].root;
    if (profile->nodes.count < UINT32_MAX && gp_array_push(&profile->nodes, node))
        return profile->nodes.count - 1;
    profile->out_of_memory = true;
    return 0;
}

/* One without followers, so that what hangs from it is in the same place in every profile. */
static struct child *child_at(struct builder *builder, gp_id parent, gp_id site)
{
    struct gp_profile_node node = {.parent = parent, .location = builder->location_of[site]};
    struct child *child = &builder->children[node.location];
    if (child->parent != parent)
        *child = (struct child){parent, push_node(builder->profile, node), 0};
    return child;
}

static bool is_in_same_functions(const gp_profile *profile, gp_id left, gp_id right)
{
    const struct gp_profile_location *all = profile->locations.items;
    for (; left && right; left = all[left].inlined_into, right = all[right].inlined_into)
        if (all[left].function != all[right].function)
            return false;
    return left == right;
}

static void add_tally(struct builder *builder, const struct gp_placed_tally *placed)
{
    struct gp_slot *const *slots = builder->counter->units.items[placed->unit].slots.items;
    uint32_t size = placed->tally ? placed->tally->size : 0;
    for (uint32_t number = 0; number < size; number++) /* slots lie all over the heap */
        if (placed->tally->counts[number])
            __builtin_prefetch(&slots[number]->count);
    for (uint32_t number = 0; number < size; number++) {
        uint64_t runs = placed->tally->counts[number];
        if (!runs)
            continue;
        const struct gp_slot *slot = slots[number];
        for (uint32_t i = 0; i < slot->count; i++) {
            gp_id location = builder->location_of[slot->sites[i]];
            if (!builder->spots[location].runs)
                builder->ran[builder->ran_count++] = location;
            builder->spots[location].runs += runs;
        }
        builder->profile->run.instructions += runs * slot->count;
    }
}

static bool follows(const struct spot *spot)
{
    return spot->may_follow && spot->runs == spot[-1].runs;
}

static int compare_ids(const void *left, const void *right)
{
    gp_id a = *(const gp_id *)left, b = *(const gp_id *)right;
    return (a > b) - (a < b);
}

/* Keeps the locations that follow no other, and sorts them: the order of slots depends on where the
 * engine cut blocks, and that of nodes must not. */
static void keep_leaders(struct builder *builder)
{
    size_t count = 0;
    bool is_sorted = true;
    for (size_t i = 0; i < builder->ran_count; i++) {
        gp_id location = builder->ran[i];
        if (follows(&builder->spots[location]))
            continue;
        is_sorted = is_sorted && (!count || builder->ran[count - 1] < location);
        builder->ran[count++] = location;
    }
    builder->ran_count = count;
    if (!is_sorted)
        qsort(builder->ran, count, sizeof *builder->ran, compare_ids);
}

static void add_stretch(struct builder *builder, gp_id parent, gp_id first)
{
    uint64_t runs = builder->spots[first].runs;
    gp_id end = first + 1;
    while (follows(&builder->spots[end]))
        end++;
    for (gp_id location = first; location < end; location++)
        builder->spots[location].runs = 0;
    for (uint32_t length; first < end; first += length) {
        length = MIN(end - first, GP_MOST_FOLLOWERS + 1);
        struct gp_profile_node node = {
            .parent = parent, .location = first, .followers = length - 1, .weight = runs * length};
        gp_id id = push_node(builder->profile, node);
        if (!node.followers)
            builder->children[first] = (struct child){parent, id, 0};
    }
}

static void add_instructions(struct builder *builder, gp_id first_twin)
{
    const struct family *families = builder->families;
    builder->ran_count = 0;
    for (gp_id path = first_twin; path; path = families[path].next_twin)
        for (gp_id id = families[path].first_tally; id; id = builder->next_tally[id])
            add_tally(builder, &builder->counter->tallies.items[id]);
    keep_leaders(builder);
    for (size_t i = 0; i < builder->ran_count; i++)
        add_stretch(builder, families[first_twin].node, builder->ran[i]);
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

static void add_calls(struct builder *builder, gp_id path)
{
    const struct gp_counter *counter = builder->counter;
    const struct family *family = &builder->families[path];
    gp_id parent = family->node;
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
    for (gp_id id = 2; id < builder->profile->locations.count; id++)
        builder->spots[id].may_follow = is_in_same_functions(builder->profile, id - 1, id);
    for (gp_id id = families[0].first_child; id; id = families[id].next_sibling) {
        gp_id key = builder->counter->paths.items[id].site;
        families[id].node = gp_profile_add_root(builder->profile, key / GP_STATE_COUNT,
                                                key % GP_STATE_COUNT, false);
        builder->queue[builder->queued++] = id;
    }
    for (size_t i = 0; i < builder->queued && !builder->profile->out_of_memory; i++) {
        add_instructions(builder, builder->queue[i]);
        for (gp_id path = builder->queue[i]; path; path = families[path].next_twin)
            add_calls(builder, path);
    }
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
        .spots = calloc(profile->locations.count + 1, sizeof(struct spot)),
        .ran = calloc(profile->locations.count, sizeof(gp_id)),
        .queue = calloc(counter->paths.count + 1, sizeof(gp_id)),
    };
    if (builder.families && builder.next_tally && builder.next_entrance && builder.children &&
        builder.spots && builder.ran && builder.queue)
        build(&builder);
    else
        profile->out_of_memory = true;
    profile->run.region = gp_profile_text(profile, counter->region.name);
    free(builder.families);
    free(builder.next_tally);
    free(builder.next_entrance);
    free(builder.children);
    free(builder.spots);
    free(builder.ran);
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
    GP_ARRAY_EACH (thread, &counter->threads)
        gp_code_release(thread->peak_point.code);
    gp_table_clear(&counter->slots, free);
    gp_set_free(&counter->units);
    gp_set_free(&counter->paths);
    gp_set_free(&counter->entrances);
    gp_set_free(&counter->folds);
    gp_set_free(&counter->folded_sites);
    gp_set_free(&counter->tallies);
    gp_set_free(&counter->threads);
}
