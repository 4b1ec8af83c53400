#include "profiler/trace/signature.h"

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>

enum { LONGEST_STRING = 200, LONGEST_TYPE = 80 };

/* Names are written here without spaces, and are separated by them. */
static const struct {
    const char *names;
    struct gp_value_type type;
} types[] = {
    {" int d i i32 int32_t signed ", {GP_SCALAR_INT32, GP_SHOW_SIGNED, 0}},
    {" unsigned unsignedint u u32 uint32_t ", {GP_SCALAR_INT32, GP_SHOW_UNSIGNED, 0}},
    {" x x32 hex ", {GP_SCALAR_INT32, GP_SHOW_HEX, 0}},
    {" long longint ld ssize_t intptr_t ptrdiff_t ", {GP_SCALAR_WORD, GP_SHOW_SIGNED, 0}},
    {" unsignedlong lu zu size_t uintptr_t ", {GP_SCALAR_WORD, GP_SHOW_UNSIGNED, 0}},
    {" p ptr pointer lx ", {GP_SCALAR_WORD, GP_SHOW_HEX, 0}},
    {" longlong lld i64 int64_t ", {GP_SCALAR_INT64, GP_SHOW_SIGNED, 0}},
    {" unsignedlonglong llu u64 uint64_t ", {GP_SCALAR_INT64, GP_SHOW_UNSIGNED, 0}},
    {" llx x64 ", {GP_SCALAR_INT64, GP_SHOW_HEX, 0}},
    {" short i16 int16_t ", {GP_SCALAR_INT32, GP_SHOW_SIGNED, 2}},
    {" unsignedshort u16 uint16_t ", {GP_SCALAR_INT32, GP_SHOW_UNSIGNED, 2}},
    {" signedchar i8 int8_t ", {GP_SCALAR_INT32, GP_SHOW_SIGNED, 1}},
    {" unsignedchar bool u8 uint8_t ", {GP_SCALAR_INT32, GP_SHOW_UNSIGNED, 1}},
    {" char c ", {GP_SCALAR_INT32, GP_SHOW_CHARACTER, 1}},
    {" char* s str string ", {GP_SCALAR_WORD, GP_SHOW_STRING, 0}},
    {" double f g f64 ", {GP_SCALAR_DOUBLE, GP_SHOW_REAL, 0}},
    {" float f32 ", {GP_SCALAR_FLOAT, GP_SHOW_REAL, 0}},
    {" void ", {GP_SCALAR_INT32, GP_SHOW_NOTHING, 0}},
};

static bool find_type(const char *name, size_t length, struct gp_value_type *type)
{
    char key[LONGEST_TYPE + sizeof "  "];
    snprintf(key, sizeof key, " %.*s ", (int)length, name);
    for (size_t i = 0; i < GP_COUNT(types); i++) {
        if (strstr(types[i].names, key)) {
            *type = types[i].type;
            return true;
        }
    }
    *type = (struct gp_value_type){GP_SCALAR_WORD, GP_SHOW_HEX, 0};
    return length > 1 && (name[length - 1] == '*' || name[length - 1] == '&');
}

/* A declaration from a C prototype will do: qualifiers and the parameter's name are left out. */
static bool parse_type(const char *text, size_t length, struct gp_value_type *type, gp_error *error)
{
    char name[LONGEST_TYPE];
    size_t used = 0, last_word = 0;
    for (size_t i = 0, size; i < length && length < sizeof name; i += size ? size : 1) {
        for (size = 0;
             i + size < length && (isalnum((uint8_t)text[i + size]) || text[i + size] == '_');)
            size++;
        if (!size && !isspace((uint8_t)text[i]) && text[i] != '%') {
            name[used++] = text[i];
        } else if (size && !(size == strlen("const") && strncmp(text + i, "const", size) == 0)) {
            last_word = used;
            memcpy(name + used, text + i, size);
            used += size;
        }
    }
    name[used] = '\0';
    if (find_type(name, used, type) ||
        (strcmp(name, "longdouble") != 0 && find_type(name, last_word, type)))
        return true;
    return gp_fail(error, GP_ERROR_USAGE,
                   "'%.*s' is not a type that a probe reads; try int, unsigned, hex, long, i64, "
                   "ptr, str, char, float or double",
                   (int)length, text);
}

static bool parse_arguments(const char *text, const char *end, struct gp_signature *signature,
                            gp_error *error)
{
    for (const char *next; (text += strspn(text, " ")) < end; text = next + (next < end)) {
        next = memchr(text, ',', end - text);
        next = next ? next : end;
        struct gp_value_type type;
        if (strncmp(text, "...", strlen("...")) == 0) {
            signature->is_variadic = true;
            continue;
        }
        if (!parse_type(text, next - text, &type, error))
            return false;
        if (signature->count == GP_MOST_PROBE_ARGUMENTS)
            return gp_fail(error, GP_ERROR_LIMIT, "a probe reads at most %d arguments",
                           GP_MOST_PROBE_ARGUMENTS);
        if (type.style != GP_SHOW_NOTHING)
            signature->arguments[signature->count++] = type;
    }
    return true;
}

bool gp_parse_signature(const char *text, struct gp_signature *signature, gp_error *error)
{
    *signature = (struct gp_signature){.result = types[0].type};
    size_t length = strlen(text);
    const char *open = strrchr(text, '('), *close = strrchr(text, ')');
    if (open && (!close || close < open))
        return gp_fail(error, GP_ERROR_USAGE, "the probe '%s' lacks a ')'", text);
    /* A C++ name may have parentheses and arrows of its own. */
    const char *rest = open ? close + 1 + strspn(close + 1, " ") : nullptr;
    bool has_result = rest && strncmp(rest, "->", strlen("->")) == 0;
    if (rest && (has_result || !*rest)) {
        length = open - text;
        if (!parse_arguments(open + 1, close, signature, error))
            return false;
    }
    if (has_result) {
        rest += strlen("->");
        if (!parse_type(rest, strlen(rest), &signature->result, error))
            return false;
    }
    while (length && text[length - 1] == ' ')
        length--;
    signature->place_length = length;
    return true;
}

static void write_quoted(FILE *stream, char *text, char quote)
{
    fputc(quote, stream);
    const char specials[] = {quote, '\\', '\0'};
    for (char *special; (special = strpbrk(text, specials)); text = special + 1) {
        char character = *special;
        *special = '\0';
        gp_write_escaped(stream, text);
        fprintf(stream, "\\%c", character);
    }
    gp_write_escaped(stream, text);
    fputc(quote, stream);
}

static void write_string(FILE *stream, const struct gp_memory *memory, uint64_t address)
{
    char text[LONGEST_STRING + 2] = {};
    uint64_t size = gp_memory_extent(memory, address, LONGEST_STRING + 1, GP_READ);
    if (!size || !gp_memory_read(memory, address, text, size)) {
        fprintf(stream, address ? "0x%" PRIx64 " (unreadable)" : "NULL", address);
        return;
    }
    bool goes_on = strlen(text) == size;
    text[LONGEST_STRING] = '\0';
    write_quoted(stream, text, '"');
    fputs(goes_on ? "..." : "", stream);
}

/* The fewest digits that read back as the same number. */
static void write_real(FILE *stream, unsigned size, uint64_t bits)
{
    float narrow;
    double value;
    memcpy(&narrow, &bits, sizeof narrow);
    memcpy(&value, &bits, sizeof value);
    bool is_narrow = size == sizeof narrow;
    char text[sizeof "-1.2345678901234567e-308" + DBL_DECIMAL_DIG];
    for (int digits = is_narrow ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, is_narrow ? narrow : value);
        if (is_narrow ? strtof(text, nullptr) == narrow : strtod(text, nullptr) == value)
            break;
    }
    fputs(text, stream);
}

void gp_write_value(FILE *stream, const struct gp_memory *memory, struct gp_value_type type,
                    unsigned size, uint64_t bits)
{
    size = type.size ? type.size : size;
    bits &= gp_low_bits(8 * size);
    if (type.style == GP_SHOW_SIGNED)
        fprintf(stream, "%" PRId64, gp_sign_extend(bits, 8 * size));
    else if (type.style == GP_SHOW_HEX)
        fprintf(stream, "0x%" PRIx64, bits);
    else if (type.style == GP_SHOW_STRING)
        write_string(stream, memory, bits);
    else if (type.style == GP_SHOW_REAL)
        write_real(stream, size, bits);
    else if (type.style == GP_SHOW_CHARACTER && bits)
        write_quoted(stream, (char[]){(char)bits, '\0'}, '\'');
    else
        fprintf(stream, "%" PRIu64, bits);
}
