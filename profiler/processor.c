#include "profiler/processor.h"

#include "base/error.h"
#include "base/thread.h"
#include "profiler/ring.h"

/* The processor is woken for batches, since a wake costs the guest as much as many ticks do. */
enum { WAKE_BYTES = GP_RING_SIZE / 4, WAKE_CHANGES = 1 << 12, MOST_CHANGES = 1 << 16 };

/* In the ring, followed by the frames that differ from the last tick's. */
struct record {
    struct gp_queued_tick tick;
    uint64_t order;       /* how many code changes came before it */
    uint64_t kept, added; /* frames: outer ones as in the last tick, and inner ones that follow */
};

typedef GP_ARRAY(struct gp_code_change) change_array;
typedef GP_ARRAY(uint64_t) frame_array;

struct gp_processor {
    /* The producer's. */
    frame_array sent; /* outermost first */
    uint64_t changes_queued;
    size_t bytes_since_wake;

    struct gp_ring ring;

    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock;
    pthread_cond_t work, done;
    change_array incoming; /* these four are under the lock */
    bool pending, asleep, closing;
    atomic_bool out_of_memory;

    /* The thread's, and anyone's while it sleeps. */
    struct gp_code_map map;
    change_array batch;
    size_t batch_done;
    uint64_t changes_applied;
    frame_array received;
    size_t resolved; /* how many of those frames the destinations' paths still hold good for */
    struct gp_queued_tick last;
    struct gp_destination *destinations;
};

/* ---- The processor's thread ---------------------------------------------------------------- */

/* Whether there is a change to apply. */
static bool fetch_changes(struct gp_processor *processor)
{
    if (processor->batch_done == processor->batch.count) {
        change_array spent = processor->batch;
        spent.count = processor->batch_done = 0;
        pthread_mutex_lock(&processor->lock);
        processor->batch = processor->incoming;
        processor->incoming = spent;
        pthread_mutex_unlock(&processor->lock);
    }
    return processor->batch.count > 0;
}

static void apply_change(struct gp_processor *processor)
{
    const struct gp_code_change *change = &processor->batch.items[processor->batch_done++];
    if (!gp_code_map_apply(&processor->map, change))
        processor->out_of_memory = true;
    gp_code_release(change->code);
    processor->changes_applied++;
    processor->resolved = 0;
}

/* False when it is time to end. */
static bool sleep_until_needed(struct gp_processor *processor)
{
    pthread_mutex_lock(&processor->lock);
    while (!processor->pending && !processor->closing) {
        processor->asleep = true;
        pthread_cond_signal(&processor->done);
        pthread_cond_wait(&processor->work, &processor->lock);
    }
    bool needed = processor->pending;
    processor->pending = processor->asleep = false;
    pthread_mutex_unlock(&processor->lock);
    return needed;
}

static bool receive(struct gp_processor *processor, void *bytes, size_t size)
{
    for (size_t done = 0, more; done < size; done += more) {
        if ((more = gp_ring_read(&processor->ring, (char *)bytes + done, size - done)))
            continue;
        /* The order matters: a ring that is empty after the changes were fetched holds no tick
         * from before any of them. */
        bool has_changes = fetch_changes(processor);
        if (gp_ring_used(&processor->ring))
            continue;
        while (processor->batch_done < processor->batch.count)
            apply_change(processor);
        if (!has_changes && !sleep_until_needed(processor))
            return false;
    }
    return true;
}

static bool receive_frames(struct gp_processor *processor, const struct record *record)
{
    frame_array *frames = &processor->received;
    if (!processor->out_of_memory && gp_array_reserve(frames, record->kept + record->added + 1)) {
        frames->count = record->kept + record->added;
        processor->resolved = MIN(processor->resolved, record->kept);
        return receive(processor, frames->items + record->kept, record->added * sizeof(uint64_t));
    }
    processor->out_of_memory = true;
    for (uint64_t i = 0, ignored; i < record->added; i++)
        receive(processor, &ignored, sizeof ignored);
    return false;
}

static void add_tick(struct gp_processor *processor, struct gp_destination *destination,
                     const struct gp_queued_tick *tick, bool same_root)
{
    struct gp_call_tree *tree = &destination->tree;
    const frame_array *frames = &processor->received;
    if (!gp_array_reserve(&destination->path, frames->count + 1)) {
        processor->out_of_memory = true;
        return;
    }
    gp_id *path = destination->path.items;
    if (!same_root) {
        gp_id thread = gp_profile_add_thread(tree->profile, tick->thread, tick->thread_name);
        if (!tick->weight)
            return;
        path[0] = gp_profile_add_root(tree->profile, thread, tick->state, tick->truncated);
    }
    for (size_t i = same_root ? processor->resolved : 0; i < frames->count; i++) {
        gp_id site = gp_call_tree_site(tree, gp_code_map_find(&processor->map, frames->items[i]));
        path[i + 1] = gp_profile_add_child(tree->profile, path[i], site);
    }
    gp_profile_add_sample(tree->profile, path[frames->count],
                          tick->time - MIN(tick->time, destination->origin), tick->weight);
}

static void process(struct gp_processor *processor, const struct record *record)
{
    while (processor->changes_applied < record->order && fetch_changes(processor))
        apply_change(processor);
    const struct gp_queued_tick *tick = &record->tick, *last = &processor->last;
    bool same_root = tick->weight && last->weight && tick->thread == last->thread &&
                     tick->state == last->state && tick->truncated == last->truncated &&
                     strcmp(tick->thread_name, last->thread_name) == 0;
    for (struct gp_destination *each = processor->destinations; each; each = each->next)
        add_tick(processor, each, tick, same_root);
    processor->last = *tick;
    processor->resolved = processor->received.count;
}

static void *run_processor(void *context)
{
    struct gp_processor *processor = context;
    struct record record;
    while (receive(processor, &record, sizeof record))
        if (receive_frames(processor, &record))
            process(processor, &record);
    return nullptr;
}

/* ---- The producer -------------------------------------------------------------------------- */

static void wake(struct gp_processor *processor, bool wait_until_done)
{
    processor->bytes_since_wake = 0;
    pthread_mutex_lock(&processor->lock);
    processor->pending = true;
    pthread_cond_signal(&processor->work);
    while (wait_until_done && processor->has_thread && (processor->pending || !processor->asleep))
        pthread_cond_wait(&processor->done, &processor->lock);
    pthread_mutex_unlock(&processor->lock);
}

static void send(struct gp_processor *processor, const void *bytes, size_t size)
{
    for (size_t done = 0, more; done < size; done += more)
        if (!(more = gp_ring_write(&processor->ring, (const char *)bytes + done, size - done)))
            wake(processor, true);
    processor->bytes_since_wake += size;
}

static size_t count_equal(const uint64_t *left, const uint64_t *right, size_t most)
{
    enum { STRIDE = 512 };
    size_t count = 0;
    while (count + STRIDE <= most &&
           memcmp(left + count, right + count, STRIDE * sizeof *left) == 0)
        count += STRIDE;
    while (count < most && left[count] == right[count])
        count++;
    return count;
}

bool gp_processor_queue_tick(struct gp_processor *processor, const struct gp_queued_tick *tick,
                             const uint64_t *frames, size_t count, bool wait)
{
    frame_array *sent = &processor->sent;
    if (!processor->has_thread || !gp_array_reserve(sent, count + 1)) {
        processor->out_of_memory = true;
        return true;
    }
    size_t kept = count_equal(sent->items, frames, MIN(count, sent->count));
    struct record record = {*tick, processor->changes_queued, kept, count - kept};
    size_t size = record.added * sizeof(uint64_t);
    /* A tick that is larger than the ring could never go in without waiting. */
    if (!wait &&
        gp_ring_used(&processor->ring) + MIN(sizeof record + size, WAKE_BYTES) > GP_RING_SIZE)
        return false;

    for (size_t i = kept; i < count; i++)
        sent->items[i] = frames[i];
    sent->count = count;
    send(processor, &record, sizeof record);
    send(processor, sent->items + kept, size);
    if (processor->bytes_since_wake >= WAKE_BYTES)
        wake(processor, false);
    return true;
}

void gp_processor_queue_change(struct gp_processor *processor, const struct gp_code_change *change)
{
    pthread_mutex_lock(&processor->lock);
    bool queued = processor->has_thread && gp_array_push(&processor->incoming, *change);
    if (queued)
        gp_code_retain(change->code);
    size_t waiting = processor->incoming.count;
    pthread_mutex_unlock(&processor->lock);
    if (!queued)
        processor->out_of_memory = true;
    else if (++processor->changes_queued % WAKE_CHANGES == 0)
        wake(processor, waiting >= MOST_CHANGES);
}

void gp_processor_add(struct gp_processor *processor, struct gp_destination *destination)
{
    wake(processor, true);
    destination->next = processor->destinations;
    processor->destinations = destination;
    processor->last.weight = 0; /* so that its path is found afresh */
}

void gp_processor_remove(struct gp_processor *processor, struct gp_destination *destination)
{
    wake(processor, true);
    struct gp_destination **link = &processor->destinations;
    while (*link != destination)
        link = &(*link)->next;
    *link = destination->next;
    gp_array_free(&destination->path);
    destination->tree.profile->out_of_memory |= processor->out_of_memory;
}

void gp_processor_suspend(struct gp_processor *processor)
{
    if (!processor->has_thread)
        return;
    pthread_mutex_lock(&processor->lock);
    processor->pending = processor->closing = true;
    pthread_cond_signal(&processor->work);
    pthread_mutex_unlock(&processor->lock);
    pthread_join(processor->thread, nullptr);
    processor->has_thread = processor->closing = false;
}

bool gp_processor_resume(struct gp_processor *processor, gp_error *error)
{
    return processor->has_thread =
               gp_thread_start(&processor->thread, "gp-processor", run_processor, processor, error);
}

struct gp_processor *gp_processor_create(const struct gp_code_map *map, gp_error *error)
{
    struct gp_processor *processor = calloc(1, sizeof *processor);
    if (!processor) {
        gp_out_of_memory(error);
        return nullptr;
    }
    pthread_mutex_init(&processor->lock, nullptr);
    pthread_cond_init(&processor->work, nullptr);
    pthread_cond_init(&processor->done, nullptr);
    if (gp_code_map_copy(&processor->map, map) ? gp_processor_resume(processor, error)
                                               : gp_out_of_memory(error))
        return processor;
    gp_processor_destroy(processor);
    return nullptr;
}

void gp_processor_destroy(struct gp_processor *processor)
{
    if (!processor)
        return;
    gp_processor_suspend(processor);
    gp_code_map_clear(&processor->map);
    gp_array_free(&processor->sent);
    gp_array_free(&processor->incoming);
    gp_array_free(&processor->batch);
    gp_array_free(&processor->received);
    pthread_cond_destroy(&processor->done);
    pthread_cond_destroy(&processor->work);
    pthread_mutex_destroy(&processor->lock);
    free(processor);
}
