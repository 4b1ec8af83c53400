#include "base/json_writer.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

static void begin(struct gp_json *json, const char *key)
{
    if (json->needs_comma)
        putc_unlocked(',', json->stream);
    json->needs_comma = true;
    if (key) {
        putc_unlocked('"', json->stream);
        fputs_unlocked(key, json->stream);
        putc_unlocked('"', json->stream);
        putc_unlocked(':', json->stream);
    }
}

void gp_json_open(struct gp_json *json, const char *key, char bracket)
{
    begin(json, key);
    putc_unlocked(bracket, json->stream);
    json->needs_comma = false;
}

void gp_json_open_line(struct gp_json *json)
{
    gp_json_raw(json, nullptr, "\n{");
    json->needs_comma = false;
}

void gp_json_close(struct gp_json *json, char bracket)
{
    putc_unlocked(bracket, json->stream);
    json->needs_comma = true;
}

void gp_json_string(struct gp_json *json, const char *key, const char *text)
{
    FILE *stream = json->stream;
    begin(json, key);
    putc_unlocked('"', stream);
    while (text && *text) {
        if (*text >= ' ' && *text <= '~' && (*text != '<' || !json->in_script)) {
            if (*text == '"' || *text == '\\')
                putc_unlocked('\\', stream);
            putc_unlocked(*text++, stream);
            continue;
        }
        uint32_t character;
        unsigned length = gp_decode_utf8(text, &character);
        if (!length)
            fprintf(stream, "\\\\x%02x", (uint8_t)*text);
        else if (character == '\n' || character == '\t')
            fputs_unlocked(character == '\n' ? "\\n" : "\\t", stream);
        else if (character == '<' || gp_is_control(character))
            fprintf(stream, "\\u%04x", character);
        else
            fwrite_unlocked(text, 1, length, stream);
        text += length ? length : 1;
    }
    putc_unlocked('"', stream);
}

void gp_json_number(struct gp_json *json, const char *key, uint64_t value)
{
    begin(json, key);
    gp_write_number(json->stream, value);
}

void gp_json_signed(struct gp_json *json, const char *key, int64_t value)
{
    begin(json, key);
    if (value < 0)
        putc_unlocked('-', json->stream);
    gp_write_number(json->stream, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void gp_json_real(struct gp_json *json, const char *key, double value)
{
    char text[32] = "null";
    if (isfinite(value))
        snprintf(text, sizeof text, "%.15g", value);
    /* The locale of a program that embeds us may have a decimal comma. */
    char *comma = strchr(text, ',');
    if (comma)
        *comma = '.';
    gp_json_raw(json, key, text);
}

void gp_json_bool(struct gp_json *json, const char *key, bool value)
{
    gp_json_raw(json, key, value ? "true" : "false");
}

void gp_json_raw(struct gp_json *json, const char *key, const char *text)
{
    begin(json, key);
    fputs_unlocked(text, json->stream);
}
