/* Reads a profile from bytes that may be anything. What gets through keeps every promise of
 * profile.h, so reports need check nothing. */
#include "base/buffer.h"
#include "base/bytes.h"
#include "base/error.h"
#include "profiler/profile_format.h"

#include <elf.h>
#include <errno.h>
#include <stdckdint.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { PIECE = 1 << 16, DEEPEST_INLINING = 4096 };

struct cursor {
    const uint8_t *at, *end;
    bool bad;
};

struct reader {
    const char *path;
    gp_error *error;
    gp_profile *profile;
    GP_ARRAY(gp_text) texts;
    uint64_t greatest_id[GP_TABLE_END]; /* that anything refers to */
    bool seen[GP_TABLE_END];
};

static bool damaged(const struct reader *reader, const char *what)
{
    return gp_fail(reader->error, GP_ERROR_BAD_FILE, "%s is damaged: %s", reader->path, what);
}

static bool cannot_read(const struct reader *reader)
{
    return gp_fail(reader->error, errno == ENOENT ? GP_ERROR_NOT_FOUND : GP_ERROR_BAD_FILE,
                   "cannot read %s: %s", reader->path, strerror(errno));
}

static bool cut_short(const struct reader *reader)
{
    return gp_fail(reader->error, GP_ERROR_BAD_FILE, "%s is cut short", reader->path);
}

/* ---- The container ---- */

static bool read_header(const struct reader *reader, FILE *stream, uint64_t *body_size)
{
    char header[GP_FORMAT_HEADER_SIZE] = {};
    size_t size = fread(header, 1, sizeof header, stream);
    if (ferror(stream))
        return cannot_read(reader);
    if (!size)
        return gp_fail(reader->error, GP_ERROR_BAD_FILE, "%s is empty", reader->path);
    if (strncmp(header, GP_FORMAT_MAGIC, size < sizeof header ? 1 : strlen(GP_FORMAT_MAGIC)) != 0)
        return gp_fail(reader->error, GP_ERROR_BAD_FILE, "%s is not a guestprof profile%s",
                       reader->path,
                       memcmp(header, ELFMAG, SELFMAG) == 0
                           ? " but a program, of which 'guestprof record' makes one"
                           : "");
    if (size < sizeof header)
        return cut_short(reader);
    unsigned version = gp_get_integer(header + GP_FORMAT_VERSION_OFFSET, sizeof(uint32_t), false);
    if (version > GP_FORMAT_VERSION)
        return gp_fail(reader->error, GP_ERROR_BAD_FILE,
                       "%s needs a newer guestprof: its format is version %u, and this one reads "
                       "version %d",
                       reader->path, version, GP_FORMAT_VERSION);
    *body_size = gp_get_integer(header + GP_FORMAT_SIZE_OFFSET, sizeof(uint64_t), false);
    if (*body_size >= GP_FORMAT_LARGEST_BODY)
        return damaged(reader, "it claims to be past the format's limit of 4 GiB");
    return version || damaged(reader, "bad header");
}

/* The buffer grows with what arrives, not with what the header claims. */
static bool unpack_body(const struct reader *reader, FILE *stream, uint64_t size,
                        struct gp_buffer *body)
{
    uint8_t piece[PIECE];
    ZSTD_inBuffer input = {.src = piece};
    ZSTD_DCtx *context = ZSTD_createDCtx();
    size_t wanted = 1; /* until the frame's end; or an error */
    bool has_memory = context != nullptr, is_starved = false;
    while (has_memory && !is_starved && wanted && !ZSTD_isError(wanted) && body->count <= size) {
        if (input.pos == input.size)
            input = (ZSTD_inBuffer){piece, fread(piece, 1, sizeof piece, stream), 0};
        if (!(has_memory = gp_array_reserve(body, body->count + PIECE)))
            break;
        ZSTD_outBuffer output = {body->items + body->count, PIECE, 0};
        wanted = ZSTD_decompressStream(context, &output, &input);
        body->count += output.pos;
        is_starved = !input.size && !output.pos;
    }
    ZSTD_freeDCtx(context);
    if (ferror(stream))
        return cannot_read(reader);
    if (!has_memory || ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation)
        return gp_out_of_memory(reader->error);
    if (wanted && is_starved)
        return cut_short(reader);
    if (wanted || body->count != size)
        return damaged(reader, "it fails its checksum");
    if (input.pos < input.size || getc(stream) != EOF)
        return damaged(reader, "more follows its end; 'guestprof merge' joins profiles");
    return true;
}

/* ---- Sections ---- */

static size_t left(const struct cursor *cursor)
{
    return cursor->end - cursor->at;
}

static inline uint64_t take_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->bad = true;
    return 0;
}

static struct cursor take_bytes(struct cursor *cursor, uint64_t size)
{
    cursor->bad |= size > left(cursor);
    const uint8_t *start = cursor->at;
    cursor->at += cursor->bad ? 0 : size;
    return (struct cursor){start, cursor->at, cursor->bad};
}

static bool read_texts(struct reader *reader, struct cursor *section)
{
    while (left(section) && !section->bad) {
        struct cursor text = take_bytes(section, take_varint(section));
        if (!gp_array_push(&reader->texts, gp_profile_bytes(reader->profile, text.at, left(&text))))
            return false;
    }
    return !reader->profile->out_of_memory;
}

/* False if the value cannot be in that column. */
static inline bool store(struct reader *reader, const struct gp_format_column *column, char *row,
                         uint64_t value)
{
    if (column->text) {
        if (value >= reader->texts.count)
            return false;
        value = (uintptr_t)reader->texts.items[value];
    }
    if (value > reader->greatest_id[column->refers_to])
        reader->greatest_id[column->refers_to] = value;
    /* Constant sizes compile to single stores. */
    if (column->size == sizeof(uint64_t))
        gp_put_integer(row + column->offset, sizeof(uint64_t), false, value);
    else if (column->size == sizeof(uint32_t))
        gp_put_integer(row + column->offset, sizeof(uint32_t), false, value);
    else
        gp_put_integer(row + column->offset, column->size, false, value);
    return value <= (column->greatest ? column->greatest : gp_low_bits(8 * column->size));
}

/* False only if memory is short. */
static bool read_table(struct reader *reader, struct cursor *section, enum gp_format_table_id id)
{
    const struct gp_format_table *table = &gp_format_tables[id];
    uint64_t count = take_varint(section), columns = take_varint(section);
    section->bad |= reader->seen[id] || !columns || count > left(section) / columns ||
                    (id == GP_TABLE_RUN && count != 1);
    reader->seen[id] = true;
    if (section->bad || !count)
        return true;

    struct gp_format_rows rows = gp_format_rows(reader->profile, id);
    if (id != GP_TABLE_RUN) {
        char *items = calloc(count + table->has_blank, table->row_size);
        if (!items)
            return false;
        free(rows.items);
        rows = (struct gp_format_rows){items, count + table->has_blank, count + table->has_blank};
        memcpy((char *)reader->profile + table->offset, &rows, sizeof rows);
    }
    uint64_t previous[GP_FORMAT_MOST_COLUMNS] = {};
    for (size_t row = table->has_blank; row < rows.count && !section->bad; row++) {
        for (uint64_t i = 0; i < columns; i++) {
            uint64_t value = take_varint(section);
            if (i >= GP_FORMAT_MOST_COLUMNS || !table->columns[i].size)
                continue;
            if (table->columns[i].delta)
                value = previous[i] += value >> 1 ^ -(value & 1);
            if (!store(reader, &table->columns[i], rows.items + row * table->row_size, value))
                section->bad = true;
        }
    }
    return true;
}

static bool read_sections(struct reader *reader, struct cursor body)
{
    if (!gp_array_push(&reader->texts, nullptr))
        return gp_out_of_memory(reader->error);
    while (left(&body)) {
        const uint8_t *tag = take_bytes(&body, GP_FORMAT_TAG_SIZE + sizeof(uint32_t)).at;
        if (body.bad)
            return damaged(reader, "a section has no header");
        struct cursor section =
            take_bytes(&body, gp_get_integer(tag + GP_FORMAT_TAG_SIZE, sizeof(uint32_t), false));
        bool has_memory = true;
        if (memcmp(tag, GP_FORMAT_TEXT_TAG, GP_FORMAT_TAG_SIZE) == 0)
            has_memory = read_texts(reader, &section);
        for (enum gp_format_table_id id = GP_TABLE_RUN; id < GP_TABLE_END; id++)
            if (memcmp(tag, gp_format_tables[id].tag, GP_FORMAT_TAG_SIZE) == 0)
                has_memory = read_table(reader, &section, id);
        if (!has_memory)
            return gp_out_of_memory(reader->error);
        if (section.bad)
            return gp_fail(reader->error, GP_ERROR_BAD_FILE, "%s is damaged: bad section '%.4s'",
                           reader->path, tag);
    }
    return true;
}

/* ---- How the tables fit together ---- */

static bool has_sound_code(const gp_profile *profile)
{
    GP_ARRAY_EACH (function, &profile->functions)
        if (function->code && gp_text_size(function->code) != function->size)
            return false;
    const struct gp_profile_location *locations = profile->locations.items;
    for (gp_id id = 1; id < profile->locations.count; id++) {
        unsigned depth = 0;
        for (gp_id at = id; at; at = locations[at].inlined_into)
            if (locations[at].inlined_into >= at || ++depth > DEEPEST_INLINING)
                return false;
    }
    return true;
}

static bool has_sound_tree(const gp_profile *profile)
{
    uint64_t sum = 0;
    for (gp_id id = 1; id < profile->nodes.count; id++) {
        const struct gp_profile_node *node = &profile->nodes.items[id];
        if (node->parent >= id || !node->parent != !node->location || !node->root ||
            (node->followers && (!node->parent || node->weight % (node->followers + 1) ||
                                 node->followers >= profile->locations.count - node->location)) ||
            (node->parent && profile->nodes.items[node->parent].root != node->root) ||
            ckd_add(&sum, sum, node->weight))
            return false;
    }
    GP_ARRAY_EACH (sample, &profile->timeline)
        if (!sample->node)
            return false;
    return true;
}

static bool check(const struct reader *reader)
{
    if (!reader->profile->run.target)
        return damaged(reader, "it names no target");
    for (enum gp_format_table_id id = GP_TABLE_MODULES; id <= GP_TABLE_NODES; id++)
        if (reader->greatest_id[id] >= gp_format_rows(reader->profile, id).count)
            return damaged(reader, "it refers to a row that is not there");
    if (!has_sound_code(reader->profile))
        return damaged(reader, "its functions and locations do not agree");
    return has_sound_tree(reader->profile) || damaged(reader, "its call tree is not a tree");
}

static bool read_file(struct reader *reader)
{
    FILE *stream = fopen(reader->path, "re");
    if (!stream)
        return cannot_read(reader);
    uint64_t size = 0;
    struct gp_buffer body = {};
    bool good = read_header(reader, stream, &size) && unpack_body(reader, stream, size, &body);
    fclose(stream);
    const uint8_t *bytes = (const uint8_t *)body.items;
    good = good && read_sections(reader, (struct cursor){.at = bytes, .end = bytes + size}) &&
           check(reader);
    gp_array_free(&body);
    return good;
}

gp_profile *gp_profile_load(const char *path, gp_error *error)
{
    struct reader reader = {
        .path = path, .error = error, .profile = gp_profile_create(nullptr, 0, false)};
    bool good = reader.profile ? read_file(&reader) : gp_out_of_memory(error);
    gp_array_free(&reader.texts);
    if (good)
        return reader.profile;
    gp_profile_destroy(reader.profile);
    return nullptr;
}
