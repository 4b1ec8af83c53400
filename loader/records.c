/* Intel HEX and Motorola S-records. */
#include "base/bytes.h"
#include "base/error.h"
#include "base/search.h"
#include "loader/raw.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

static const char digits[] = "0123456789abcdefABCDEF";

struct reader {
    const char *path;
    struct gp_text_lines lines;
    struct gp_raw_code *code;
    uint64_t base;
    bool needs_end; /* HEX must have its last record; S-records may do without */
    gp_error *error;
};

struct record {
    const uint8_t *bytes;
    size_t size;
};

#define refuse(reader, format, ...)                                                                \
    gp_fail((reader)->error, GP_ERROR_BAD_FILE, "%s: line %u: " format, (reader)->path,            \
            (reader)->lines.number, ##__VA_ARGS__)

static bool is_s_record(const char *line)
{
    return toupper((unsigned char)line[0]) == 'S' && isdigit((unsigned char)line[1]);
}

bool gp_has_records(const struct gp_file *file)
{
    enum { SHORTEST = 8 };
    char start[512] = "";
    ssize_t size = pread(gp_file_descriptor(file), start, sizeof start - 1, 0);
    struct gp_text_lines lines = gp_text_lines_of(start, size > 0 ? size : 0);
    const char *line = gp_next_text_line(&lines);
    return line && (line[0] == ':' || is_s_record(line)) && strspn(line + 1, digits) >= SHORTEST;
}

static uint8_t digit_value(char digit)
{
    return isdigit((unsigned char)digit) ? digit - '0' : tolower((unsigned char)digit) - 'a' + 10;
}

/* A record's first byte counts all of its bytes but `uncounted`, and they add up to `total`. */
static bool decode(struct reader *reader, char *text, size_t uncounted, uint8_t total,
                   struct record *record)
{
    size_t length = strspn(text, digits);
    if (text[length])
        return refuse(reader, "'%c' is not a hexadecimal digit", text[length]);
    uint8_t *bytes = (uint8_t *)text, sum = 0;
    *record = (struct record){bytes, length / 2};
    for (size_t i = 0; i < record->size; i++)
        sum += bytes[i] = digit_value(text[2 * i]) << 4 | digit_value(text[2 * i + 1]);
    if (length % 2 || !length || record->size != bytes[0] + uncounted)
        return refuse(reader, "the record is not as long as its count says");
    uint8_t written = bytes[--record->size];
    return sum == total || refuse(reader, "bad checksum: it is %02X, and should be %02X", written,
                                  (uint8_t)(total - sum + written));
}

static bool add_chunk(struct reader *reader, uint64_t address, const uint8_t *bytes, size_t size)
{
    struct gp_chunk chunk = {address, size, bytes, reader->lines.number};
    return !size || gp_array_push(&reader->code->chunks, chunk) || gp_out_of_memory(reader->error);
}

static bool read_hex(struct reader *reader, char *text)
{
    enum { DATA, END, SEGMENT, SEGMENT_START, UPPER_ADDRESS, START, TYPES, HEADER = 4 };
    static const uint8_t sizes[TYPES] = {0, 0, 2, 4, 2, 4};
    struct record record;
    if (!decode(reader, text, HEADER + 1, 0, &record))
        return false;
    const uint8_t *data = record.bytes + HEADER;
    unsigned type = record.bytes[3], size = record.bytes[0];
    reader->needs_end = type != END;
    if (type == DATA)
        return add_chunk(reader, reader->base + gp_get_integer(record.bytes + 1, 2, true), data,
                         size);
    if (type >= TYPES || size != sizes[type])
        return refuse(reader, "no record of type %u has %u bytes", type, size);
    uint64_t value = size ? gp_get_integer(data, size, true) : 0;
    if (type == START || type == SEGMENT_START) {
        reader->code->has_entry = true;
        reader->code->entry = type == START ? value : (value >> 16 << 4) + (uint16_t)value;
    } else {
        reader->base = value << (type == SEGMENT ? 4 : 16);
    }
    return true;
}

static bool read_s_record(struct reader *reader, unsigned type, char *text)
{
    enum { FIRST_DATA = 1, LAST_DATA = 3, FIRST_START = 7 };
    static const uint8_t address_sizes[] = {2, 2, 3, 4, 0, 2, 3, 4, 3, 2};
    struct record record;
    if (!decode(reader, text, 1, UINT8_MAX, &record))
        return false;
    unsigned header = 1 + address_sizes[type];
    if (header == 1 || record.size < header)
        return refuse(reader, "this is no valid record of type S%u", type);
    uint64_t address = gp_get_integer(record.bytes + 1, header - 1, true);
    /* Files that have no entry point give 0. */
    if (type >= FIRST_START && address) {
        reader->code->has_entry = true;
        reader->code->entry = address;
    }
    return type < FIRST_DATA || type > LAST_DATA ||
           add_chunk(reader, address, record.bytes + header, record.size - header);
}

static bool check_overlaps(struct reader *reader)
{
    gp_array_sort(&reader->code->chunks, gp_compare_keys);
    const struct gp_chunk *chunks = reader->code->chunks.items;
    for (size_t i = 1; i < reader->code->chunks.count; i++) {
        if (chunks[i].address >= chunks[i - 1].address + chunks[i - 1].size)
            continue;
        bool is_later = chunks[i].line > chunks[i - 1].line;
        reader->lines.number = chunks[i - !is_later].line;
        return refuse(reader, "its data at 0x%" PRIx64 " overlaps that of line %u",
                      chunks[i].address, chunks[i - is_later].line);
    }
    return true;
}

bool gp_read_records(const char *path, char *text, size_t size, struct gp_raw_code *code,
                     gp_error *error)
{
    struct reader reader = {path, gp_text_lines_of(text, size), code, .error = error};
    for (char *line; (line = gp_next_text_line(&reader.lines));) {
        if (line[0] != ':' && !is_s_record(line))
            return refuse(&reader, "neither an Intel HEX record nor an S-record");
        if (!(line[0] == ':' ? read_hex(&reader, line + 1)
                             : read_s_record(&reader, line[1] - '0', line + 2)))
            return false;
    }
    if (reader.needs_end)
        return refuse(&reader, "the file is cut short: it has no end record");
    return check_overlaps(&reader);
}
