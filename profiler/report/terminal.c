#include "profiler/report/terminal.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { LEAST_ROOM = 12, LONGEST_LINE = 1024, TAB_STOP = 4 };

void gp_ink(const struct gp_terminal *terminal, enum gp_ink ink)
{
    static const char *const codes[] = {
        [GP_INK_PLAIN] = "0",   [GP_INK_BOLD] = "0;1",    [GP_INK_FAINT] = "0;2",
        [GP_INK_RED] = "0;31",  [GP_INK_YELLOW] = "0;33", [GP_INK_GREEN] = "0;32",
        [GP_INK_CYAN] = "0;36",
    };
    if (terminal->style.color)
        fprintf(terminal->stream, "\033[%sm", codes[ink]);
}

enum gp_ink gp_heat(double percent)
{
    return percent >= 10 ? GP_INK_RED : percent >= 2 ? GP_INK_YELLOW : GP_INK_PLAIN;
}

struct gp_label gp_grouped(uint64_t value)
{
    char digits[sizeof "18446744073709551615"];
    int count = sprintf(digits, "%" PRIu64, value);
    struct gp_label label = {""};
    char *end = label.text;
    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return label;
}

struct gp_label gp_percent_label(double percent)
{
    struct gp_label label = {"<0.1%"};
    if (percent == 0 || percent >= 0.05)
        snprintf(label.text, sizeof label.text, "%.1f%%", percent);
    return label;
}

struct gp_label gp_frequency_label(double frequency)
{
    struct gp_label label;
    if (frequency < 0x1p63 && (frequency >= 1000 || frequency == floor(frequency)))
        return gp_grouped((uint64_t)round(frequency));
    snprintf(label.text, sizeof label.text, frequency >= 0.1 ? "%.2f" : "%.2g", frequency);
    return label;
}

/* Steps over a character. wcwidth() would depend on the embedding program's locale. */
static unsigned step(const char **text)
{
    static const struct {
        uint32_t first, last;
    } wide[] = {{0x1100, 0x115f}, {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},   {0xf900, 0xfaff},
                {0xff00, 0xff60}, {0xffe0, 0xffe6}, {0x1f300, 0x1faff}, {0x20000, 0x3ffff}};
    uint32_t character;
    unsigned length = gp_decode_utf8(*text, &character);
    *text += MAX(length, 1);
    for (size_t i = 0; i < GP_COUNT(wide) && character >= wide[i].first; i++)
        if (character <= wide[i].last)
            return 2;
    return 1;
}

size_t gp_columns(const char *text)
{
    size_t columns = 0;
    while (*text)
        columns += step(&text);
    return columns;
}

static const char *ellipsis(const struct gp_terminal *terminal)
{
    return terminal->style.unicode ? "…" : "..";
}

size_t gp_write_cut(const struct gp_terminal *terminal, const char *text, size_t room)
{
    size_t columns = gp_columns(text);
    if (!room || columns <= room) {
        fputs(text, terminal->stream);
        return columns;
    }
    columns = gp_columns(ellipsis(terminal));
    const char *end = text;
    for (const char *next = end; *next; end = next) {
        unsigned width = step(&next);
        if (columns + width > room)
            break;
        columns += width;
    }
    fprintf(terminal->stream, "%.*s%s", (int)(end - text), text, ellipsis(terminal));
    return columns;
}

/* Drops what is inside one kind of bracket. False if they do not pair up, as in `operator<`. */
static bool fold(char *folded, const char *name, const char brackets[2], const char *mark)
{
    const char *limit = folded + LONGEST_LINE - sizeof "<…>";
    int depth = 0;
    for (const char *at = name; *at && depth >= 0 && folded < limit; at++) {
        depth -= *at == brackets[1];
        if (!depth)
            *folded++ = *at;
        /* A name that starts with a bracket has what tells it from others there. */
        if (*at == brackets[0] && !depth++ && at[1] != brackets[1])
            folded = stpcpy(folded, mark);
    }
    *folded = '\0';
    return !depth && folded < limit && name[0] != brackets[0];
}

size_t gp_write_name(const struct gp_terminal *terminal, const char *name, size_t room)
{
    static const char *const brackets[] = {"<>", "()"};
    char folded[GP_COUNT(brackets)][LONGEST_LINE];
    for (size_t i = 0; i < GP_COUNT(brackets) && room && gp_columns(name) > room; i++)
        if (fold(folded[i], name, brackets[i], ellipsis(terminal)))
            name = folded[i];
    return gp_write_cut(terminal, name, room);
}

size_t gp_write_line_of(const struct gp_terminal *terminal, const char *text, size_t room)
{
    char line[LONGEST_LINE], escaped[LONGEST_LINE];
    size_t length = 0;
    for (; *text && *text != '\n' && length < sizeof line - TAB_STOP; text++) {
        if (*text == '\t') {
            do
                line[length++] = ' ';
            while (length % TAB_STOP);
        } else if (*text != '\r' || (text[1] && text[1] != '\n')) {
            line[length++] = *text;
        }
    }
    line[length] = '\0';
    gp_escape(escaped, sizeof escaped, line);
    return gp_write_cut(terminal, escaped, room);
}

void gp_pad(const struct gp_terminal *terminal, size_t used, size_t wanted)
{
    for (; used < wanted; used++)
        putc_unlocked(' ', terminal->stream);
}

size_t gp_room(const struct gp_terminal *terminal, size_t used)
{
    size_t width = terminal->style.width;
    return !width ? 0 : width > used + LEAST_ROOM ? width - used : LEAST_ROOM;
}
