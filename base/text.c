#include "base/text.h"

#include "base/array.h"

#include <string.h>

enum { LONGEST_PIECE = sizeof "\\u0000" };

unsigned gp_decode_utf8(const char *text, uint32_t *character)
{
    static const uint32_t lowest_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    unsigned length = __builtin_clz(~((unsigned)bytes[0] << 24));
    if (length < 2 || length >= GP_COUNT(lowest_of_length))
        return 0;
    uint32_t value = bytes[0] & 0x7f >> length;
    for (unsigned i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    if (value < lowest_of_length[length] || value > 0x10ffff || surrogate)
        return 0;
    *character = value;
    return length;
}

bool gp_is_control(uint32_t character)
{
    static const struct {
        uint32_t first, last;
    } controls[] = {
        {0x00, 0x1f},     {0x7f, 0x9f},     {0x061c, 0x061c}, /* C0, C1, Arabic letter mark */
        {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069}, /* direction, line separators */
    };
    for (size_t i = 0; i < GP_COUNT(controls) && character >= controls[i].first; i++)
        if (character <= controls[i].last)
            return true;
    return false;
}

/* Moves past one character or stray byte, and returns the length of what stands for it. */
static size_t next_piece(const char **text, char piece[LONGEST_PIECE])
{
    uint32_t character;
    unsigned length = gp_decode_utf8(*text, &character);
    const char *start = *text;
    *text += length ? length : 1;
    if (length && !gp_is_control(character)) {
        memcpy(piece, start, length);
        return length;
    }
    if (character == '\n' || character == '\t' || character == '\r')
        return sprintf(piece, "\\%c", character == '\n' ? 'n' : character == '\t' ? 't' : 'r');
    return sprintf(piece, length > 1 ? "\\u%04x" : "\\x%02x", (uint16_t)character);
}

size_t gp_escape(char *escaped, size_t capacity, const char *text)
{
    size_t needed = 0, written = 0;
    while (*text) {
        char piece[LONGEST_PIECE];
        size_t length = next_piece(&text, piece);
        needed += length;
        if (needed < capacity) {
            memcpy(escaped + written, piece, length);
            written = needed;
        }
    }
    if (capacity)
        escaped[written] = '\0';
    return needed;
}

void gp_write_escaped(FILE *stream, const char *text)
{
    char buffer[512];
    while (*text) {
        size_t used = 0;
        while (*text && used + LONGEST_PIECE <= sizeof buffer)
            used += next_piece(&text, buffer + used);
        fwrite(buffer, 1, used, stream);
    }
}

void gp_write_markup(FILE *stream, const char *text)
{
    while (*text) {
        char piece[LONGEST_PIECE];
        size_t length = next_piece(&text, piece);
        if (length == 1 && strchr("&<>\"'", *piece))
            fprintf(stream, "&#%d;", *piece);
        else if (length == 3 && memcmp(piece, "\xef\xbf", 2) == 0 && (uint8_t)piece[2] >= 0xbe)
            fputs("&#xfffd;", stream); /* XML has no U+FFFE or U+FFFF */
        else
            fwrite(piece, 1, length, stream);
    }
}

void gp_write_number(FILE *stream, uint64_t value)
{
    char digits[sizeof "18446744073709551615"];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + value % 10);
    while (value /= 10);
    while (count)
        putc_unlocked(digits[--count], stream);
}
