/* A unit of the cache is a run of records: a header, and then a result with varints for numbers. */
#include "profiler/walk/code/memo.h"

#include "base/whole_file.h"
#include "profiler/walk/cursor.h"

#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { STEPS_WORTH_SAVING = 20000 };

static const char version[] = GP_SPELLED(GP_ANALYSIS_VERSION);

struct header {
    struct request_key {
        uint64_t start, end, pc, budget;
    } key;
    uint64_t budget_left, size;
};

struct gp_memo_entry {
    struct request_key key;
    size_t offset; /* of its header */
};

/* A record spells out each rule where it is first used, and after that gives its number. */
typedef GP_SET(struct { const struct gp_rule *rule; }) rule_set;

/* ---- Writing -------------------------------------------------------------------------------- */

static void put_sized(struct gp_buffer *out, const void *bytes, size_t size)
{
    gp_buffer_add_varint(out, size);
    gp_buffer_add(out, bytes, size);
}

static void put_rule(struct gp_buffer *out, rule_set *seen, const struct gp_rule *rule)
{
    size_t known = seen->count;
    uint32_t number = rule ? gp_set_add(seen, &(typeof(*seen->items)){rule}, rule) : 0;
    out->failed |= rule && !number;
    gp_buffer_add_varint(out, number);
    if (number && number >= known)
        put_sized(out, rule, gp_rule_size(rule));
}

static void put_open_end(struct gp_buffer *out, const struct gp_open_end *end)
{
    gp_buffer_add_varint(out, end->pc);
    put_sized(out, &end->facts, end->pc ? gp_facts_size(&end->facts) : 0);
}

static void put_result(struct gp_buffer *out, const struct gp_flow_result *result, uint64_t base)
{
    rule_set seen = {};
    const uint8_t verdict[] = {result->returns, result->is_unbalanced, result->is_stray,
                               result->is_garbled};
    gp_buffer_add(out, verdict, sizeof verdict);
    put_open_end(out, &result->body);
    gp_buffer_add_varint(out, result->open_ends.count);
    GP_ARRAY_EACH (end, &result->open_ends)
        put_open_end(out, end);
    gp_buffer_add_varint(out, result->stretches.count);
    GP_ARRAY_EACH (stretch, &result->stretches) {
        const uint8_t traits[] = {stretch->cover, stretch->mode, stretch->has_other_sp};
        gp_buffer_add_varint(out, stretch->start - base);
        gp_buffer_add_varint(out, stretch->end - stretch->start);
        put_rule(out, &seen, stretch->rule);
        gp_buffer_add_varint(out, stretch->taken_when);
        if (stretch->taken_when)
            put_rule(out, &seen, stretch->if_taken);
        gp_buffer_add(out, traits, sizeof traits);
    }
    gp_buffer_add_varint(out, result->calls.count);
    GP_ARRAY_EACH (call, &result->calls) {
        gp_buffer_add_varint(out, call->return_address - base);
        put_rule(out, &seen, call->rule);
    }
    gp_set_free(&seen);
}

static void remember(struct gp_memo *memo, struct header header,
                     const struct gp_flow_result *result)
{
    struct gp_buffer *out = &memo->records;
    size_t offset = out->count;
    gp_buffer_add(out, &header, sizeof header);
    put_result(out, result, header.key.start);
    header.size = out->count - offset - sizeof header;
    if (!out->failed)
        memcpy(out->items + offset, &header, sizeof header);
    memo->new_steps += header.key.budget - header.budget_left;
}

/* ---- Reading -------------------------------------------------------------------------------- */

/* A failed allocation fails the cursor too. */
struct reader {
    struct gp_cursor cursor;
    struct gp_table *rules;
    GP_ARRAY(const struct gp_rule *) seen;
};

static uint64_t take_number(struct reader *reader)
{
    return gp_cursor_leb128(&reader->cursor, false);
}

static void take_sized(struct reader *reader, void *object, size_t room)
{
    uint64_t size = take_number(reader);
    const uint8_t *bytes = gp_cursor_take(&reader->cursor, size);
    if (bytes && size <= room)
        memcpy(object, bytes, size);
    else
        reader->cursor.failed = true;
}

static const struct gp_rule *take_rule(struct reader *reader)
{
    uint64_t number = take_number(reader);
    if (number <= reader->seen.count)
        return number ? reader->seen.items[number - 1] : nullptr;
    struct gp_rule rule = {};
    take_sized(reader, &rule, sizeof rule);
    const struct gp_rule *kept = gp_rule_keep(reader->rules, &rule);
    reader->cursor.failed |= !kept || !gp_array_push(&reader->seen, kept);
    return kept;
}

static void take_open_end(struct reader *reader, struct gp_open_end *end)
{
    end->pc = take_number(reader);
    take_sized(reader, &end->facts, sizeof end->facts);
}

/* Gives an empty array as many items as the next number says, for the caller to fill. */
#define take_count(reader, array)                                                                  \
    do {                                                                                           \
        uint64_t count_ = take_number(reader);                                                     \
        (reader)->cursor.failed |= !gp_array_reserve(array, count_);                               \
        (array)->count = (reader)->cursor.failed ? 0 : count_;                                     \
    } while (0)

static void take_result(struct reader *reader, struct gp_flow_result *result, uint64_t base)
{
    struct gp_cursor *cursor = &reader->cursor;
    result->returns = gp_cursor_byte(cursor);
    result->is_unbalanced = gp_cursor_byte(cursor);
    result->is_stray = gp_cursor_byte(cursor);
    result->is_garbled = gp_cursor_byte(cursor);
    take_open_end(reader, &result->body);
    take_count(reader, &result->open_ends);
    GP_ARRAY_EACH (end, &result->open_ends)
        take_open_end(reader, end);
    take_count(reader, &result->stretches);
    GP_ARRAY_EACH (stretch, &result->stretches) {
        stretch->start = base + take_number(reader);
        stretch->end = stretch->start + take_number(reader);
        stretch->rule = take_rule(reader);
        stretch->taken_when = take_number(reader);
        stretch->if_taken = stretch->taken_when ? take_rule(reader) : nullptr;
        stretch->cover = gp_cursor_byte(cursor);
        stretch->mode = gp_cursor_byte(cursor);
        stretch->has_other_sp = gp_cursor_byte(cursor);
    }
    take_count(reader, &result->calls);
    GP_ARRAY_EACH (call, &result->calls) {
        call->return_address = base + take_number(reader);
        call->rule = take_rule(reader);
    }
}

static bool recall(const struct gp_memo *memo, size_t offset, struct gp_table *rules,
                   const struct gp_flow_request *request, struct gp_flow_result *result)
{
    struct header header;
    const uint8_t *record = (const uint8_t *)memo->records.items + offset;
    memcpy(&header, record, sizeof header);
    record += sizeof header;
    struct reader reader = {.cursor = {.at = record, .end = record + header.size}, .rules = rules};
    take_result(&reader, result, request->start);
    gp_array_free(&reader.seen);
    if (reader.cursor.failed) {
        gp_flow_result_free(result);
        memset(result, 0, sizeof *result);
        return false;
    }
    *request->budget = header.budget_left;
    return true;
}

/* A unit that holds nothing new is deleted: runs side by side may each have saved the same. */
static bool take_unit(void *context, const void *unit, size_t size)
{
    struct gp_memo *memo = context;
    size_t start = memo->records.count, known = memo->entries.count;
    gp_buffer_add(&memo->records, unit, size);
    struct gp_cursor cursor = {.at = unit, .end = (const uint8_t *)unit + size};
    struct header header;
    for (const uint8_t *at;
         !memo->records.failed && (at = gp_cursor_take(&cursor, sizeof header));) {
        memcpy(&header, at, sizeof header);
        struct gp_memo_entry entry = {header.key, start + (at - (const uint8_t *)unit)};
        if (gp_cursor_take(&cursor, header.size))
            memo->records.failed = !gp_set_add(&memo->entries, &entry, key);
    }
    return memo->records.failed || memo->entries.count > known;
}

/* ---- The memo ------------------------------------------------------------------------------- */

void gp_memo_open(struct gp_memo *memo, const char *cache, const void *identity, size_t size)
{
    uint64_t seed = XXH3_64bits_withSeed(version, sizeof version, cs_version(nullptr, nullptr));
    XXH128_hash_t hash = XXH3_128bits_withSeed(identity, size, seed);
    *memo = (struct gp_memo){.cache = cache, .key = {hash.low64, hash.high64}, .process = getpid()};
}

bool gp_memo_follow_flow(struct gp_memo *memo, struct gp_steps *steps, struct gp_table *rules,
                         const struct gp_flow_request *request, struct gp_flow_result *result)
{
    if (!memo->cache)
        return gp_follow_flow(steps, rules, request, result);
    if (!memo->is_loaded) {
        gp_aot_cache_load(memo->cache, memo->key, take_unit, memo);
        memo->loaded_size = memo->records.count;
        memo->is_loaded = true;
    }
    struct gp_memo_entry wanted = {{request->start, request->end, request->pc, *request->budget},
                                   SIZE_MAX};
    uint32_t number = gp_set_add(&memo->entries, &wanted, key);
    size_t offset = number ? memo->entries.items[number].offset : SIZE_MAX;
    if (offset != SIZE_MAX && recall(memo, offset, rules, request, result))
        return true;
    if (!gp_follow_flow(steps, rules, request, result)) {
        memo->records.failed = true; /* what follows may rest on this */
        return false;
    }
    remember(memo, (struct header){.key = wanted.key, .budget_left = *request->budget}, result);
    return true;
}

void gp_memo_close(struct gp_memo *memo)
{
    char folder[PATH_MAX];
    if (memo->new_steps >= STEPS_WORTH_SAVING && !memo->records.failed &&
        memo->process == getpid() && gp_aot_cache_begin_work(memo->cache, folder, nullptr)) {
        const char *unit = memo->records.items + memo->loaded_size;
        size_t size = memo->records.count - memo->loaded_size;
        if (gp_write_whole_file(folder, "unit", unit, size))
            gp_aot_cache_keep(memo->cache, memo->key, folder, unit, size, nullptr);
        gp_aot_cache_end_work(memo->cache, folder);
    }
    gp_array_free(&memo->records);
    gp_set_free(&memo->entries);
}
