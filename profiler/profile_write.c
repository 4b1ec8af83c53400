#include "base/buffer.h"
#include "base/bytes.h"
#include "base/error.h"
#include "profiler/profile_format.h"

/* Returns where the section's length goes, once that is known. */
static size_t begin_section(struct gp_buffer *body, const char *tag)
{
    gp_buffer_add(body, tag, GP_FORMAT_TAG_SIZE);
    gp_buffer_add(body, &(uint32_t){}, sizeof(uint32_t));
    return body->count;
}

static void end_section(struct gp_buffer *body, size_t start)
{
    if (!body->failed)
        gp_put_integer(body->items + start - sizeof(uint32_t), sizeof(uint32_t), false,
                       body->count - start);
}

static void add_texts(struct gp_buffer *body, const gp_profile *profile)
{
    size_t start = begin_section(body, GP_FORMAT_TEXT_TAG);
    for (gp_text text = nullptr; (text = gp_profile_next_text(profile, text));) {
        gp_buffer_add_varint(body, gp_text_size(text));
        gp_buffer_add(body, text, gp_text_size(text));
    }
    end_section(body, start);
}

static uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static void add_table(struct gp_buffer *body, const gp_profile *profile, enum gp_format_table_id id)
{
    const struct gp_format_table *table = &gp_format_tables[id];
    struct gp_format_rows rows = gp_format_rows(profile, id);
    unsigned columns = 0;
    while (table->columns[columns].size)
        columns++;
    size_t start = begin_section(body, table->tag);
    gp_buffer_add_varint(body, rows.count - table->has_blank);
    gp_buffer_add_varint(body, columns);

    uint64_t previous[GP_FORMAT_MOST_COLUMNS] = {};
    for (size_t row = table->has_blank; row < rows.count; row++) {
        for (unsigned i = 0; i < columns; i++) {
            const struct gp_format_column *column = &table->columns[i];
            uint64_t value = gp_get_integer(rows.items + row * table->row_size + column->offset,
                                            column->size, false);
            if (column->text)
                value = gp_text_number((gp_text)value);
            gp_buffer_add_varint(body, column->delta ? zigzag(value - previous[i]) : value);
            previous[i] = value;
        }
    }
    end_section(body, start);
}

static bool encode(const gp_profile *profile, struct gp_buffer *file, gp_error *error)
{
    struct gp_buffer body = {};
    add_texts(&body, profile);
    for (enum gp_format_table_id id = GP_TABLE_RUN; id < GP_TABLE_END; id++)
        add_table(&body, profile, id);

    char header[GP_FORMAT_HEADER_SIZE] = GP_FORMAT_MAGIC;
    gp_put_integer(header + GP_FORMAT_VERSION_OFFSET, sizeof(uint32_t), false, GP_FORMAT_VERSION);
    gp_put_integer(header + GP_FORMAT_SIZE_OFFSET, sizeof(uint64_t), false, body.count);
    gp_buffer_add(file, header, sizeof header);
    bool fits = body.count < GP_FORMAT_LARGEST_BODY;
    if (fits && !body.failed)
        gp_buffer_add_zstd(file, body.items, body.count);
    gp_array_free(&body);
    if (!fits)
        return gp_fail(error, GP_ERROR_LIMIT, "the profile is past the format's limit of 4 GiB");
    return !(body.failed || file->failed) || gp_out_of_memory(error);
}

bool gp_profile_save(const gp_profile *profile, const char *path, gp_error *error)
{
    struct gp_buffer file = {};
    gp_output *output = encode(profile, &file, error) ? gp_output_open(path, error) : nullptr;
    if (output)
        fwrite(file.items, 1, file.count, gp_output_stream(output));
    gp_array_free(&file);
    return output && gp_output_close(output, true, error);
}
