#include "cli/call.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_CALL = 0x1200, KEY_RETURNS, LARGEST_BUFFER = 1 << 30 };

static const struct argp_option options[] = {
    {"call", KEY_CALL, "FUNCTION[,ARG...]", 0,
     "Run just this function, and print its result. An ARG is a number, a string, @FILE for a "
     "file's bytes, zeros:N, or # for the size of the last of those",
     0},
    {"returns", KEY_RETURNS, "TYPE", 0,
     "int, uint, int64, uint64, pointer, str, float, double or void; by default as the debug "
     "information says, else int",
     0},
    {},
};

static const char *const result_names[] = {"int", "uint",  "int64",  "uint64", "pointer",
                                           "str", "float", "double", "void",   nullptr};
static const struct {
    gp_type type;
    gp_result_kind kind;
} results[] = {{GP_TYPE_INT32, GP_RESULT_SIGNED},  {GP_TYPE_INT32, GP_RESULT_UNSIGNED},
               {GP_TYPE_INT64, GP_RESULT_SIGNED},  {GP_TYPE_INT64, GP_RESULT_UNSIGNED},
               {GP_TYPE_WORD, GP_RESULT_UNSIGNED}, {GP_TYPE_WORD, GP_RESULT_TEXT},
               {GP_TYPE_FLOAT, GP_RESULT_SIGNED},  {GP_TYPE_DOUBLE, GP_RESULT_SIGNED},
               {GP_TYPE_WORD, GP_RESULT_NONE}};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct call *call = state->input;
    if (key == KEY_CALL)
        call->text = argument;
    else if (key == KEY_RETURNS)
        call->returns = result_names[parse_choice("--returns", argument, result_names)];
    else if (key == ARGP_KEY_END && call->returns && !call->text)
        fail("--returns goes with --call");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp call_argp = {.options = options, .parser = parse_option};

/* ---- Arguments ------------------------------------------------------------------------------ */

/* Takes the text up to a comma that is neither after a backslash nor in double quotes. */
static char *next_word(char **rest, bool *is_quoted)
{
    char *word = *rest, *to = word, *from = word;
    bool in_quotes = *is_quoted = false;
    for (; *from && (*from != ',' || in_quotes); from++) {
        if (*from == '"') {
            in_quotes = !in_quotes;
            *is_quoted = true;
        } else if (*from == '\\' && from[1]) {
            from++;
            *to++ = (char)(*from == 'n' ? '\n' : *from == 't' ? '\t' : *from);
        } else {
            *to++ = *from;
        }
    }
    *rest = *from ? from + 1 : nullptr;
    *to = '\0';
    return word;
}

/* The guest's copy ends in a NUL. The bytes may be NULL, for zeros. */
static uint64_t give_bytes(gp_machine *machine, const void *bytes, size_t size)
{
    gp_error error;
    uint64_t address;
    if (size > LARGEST_BUFFER)
        fail("an argument of --call has at most %d MiB", LARGEST_BUFFER >> 20);
    if (!gp_machine_allocate(machine, size + 1, &address, &error) ||
        (bytes && !gp_machine_write(machine, address, bytes, size, &error)))
        fail("%s", error.message);
    return address;
}

static uint64_t give_file(gp_machine *machine, const char *path, size_t *size)
{
    char *bytes = nullptr, piece[BUFSIZ];
    FILE *file = fopen(path, "rb"), *copy = allocated(open_memstream(&bytes, size));
    size_t total = 0;
    for (size_t count; file && total <= LARGEST_BUFFER && (count = fread(piece, 1, BUFSIZ, file));)
        total += fwrite(piece, 1, count, copy);
    if (!file || ferror(file) || fclose(copy) != 0)
        fail("%s: %s", path, strerror(errno));
    fclose(file);
    uint64_t address = give_bytes(machine, bytes, *size);
    free(bytes);
    return address;
}

/* As C would read it: 7, -7, 0x7, 7ll, 7.0 or 7.0f. */
static bool read_literal(const char *word, gp_type *type, gp_number *value)
{
    const char *digits = word + (*word == '-');
    char *end;
    if (!strchr("0123456789.", *digits) || !*digits)
        return false;
    errno = 0;
    value->word = strtoull(word, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
    bool is_long = strcasecmp(end, "ll") == 0;
    if (!errno && end != word && (!*end || is_long)) {
        bool fits = value->integer >= INT32_MIN && value->integer <= UINT32_MAX &&
                    (value->integer >= 0 || *word == '-');
        *type = is_long || !fits ? GP_TYPE_INT64 : GP_TYPE_WORD;
        return true;
    }
    value->real = strtod(word, &end);
    *type = *end ? GP_TYPE_FLOAT : GP_TYPE_DOUBLE;
    return end != word && (!*end || strcasecmp(end, "f") == 0);
}

static gp_type read_argument(gp_machine *machine, char **rest, size_t *size, gp_number *value)
{
    static const char zeros[] = "zeros:";
    bool is_quoted;
    char *word = next_word(rest, &is_quoted);
    gp_type type;
    if (!is_quoted && read_literal(word, &type, value))
        return type;
    if (!is_quoted && strcmp(word, "#") == 0)
        value->word = *size;
    else if (!is_quoted && *word == '@')
        value->word = give_file(machine, word + 1, size);
    else if (!is_quoted && strncmp(word, zeros, strlen(zeros)) == 0)
        value->word =
            give_bytes(machine, nullptr, *size = parse_number(zeros, word + strlen(zeros)));
    else
        value->word = give_bytes(machine, word, *size = strlen(word));
    return GP_TYPE_WORD;
}

static bool is_real(gp_type type)
{
    return type == GP_TYPE_FLOAT || type == GP_TYPE_DOUBLE;
}

static void convert_arguments(struct call *call, const gp_prototype *given)
{
    const gp_prototype *wanted = &call->callee.prototype;
    if (given->count != wanted->count)
        fail("%s takes %zu argument%s, not %zu", call->text, wanted->count,
             wanted->count == 1 ? "" : "s", given->count);
    for (size_t i = 0; i < given->count; i++) {
        if (is_real(given->parameters[i]) && !is_real(wanted->parameters[i]))
            fail("argument %zu of %s is not a floating-point number", i + 1, call->text);
        if (!is_real(given->parameters[i]) && is_real(wanted->parameters[i]))
            call->arguments[i].real = (double)call->arguments[i].integer;
    }
}

void prepare_call(struct call *call, gp_machine *machine, const char *path)
{
    gp_error error;
    gp_callee *callee = &call->callee;
    char *rest = call->text;
    if (!gp_machine_find_callee(machine, path, next_word(&rest, &(bool){}), callee, &error))
        fail("%s", error.message);
    gp_prototype given = {.result = callee->prototype.result};
    for (size_t size = 0; rest; given.count++) {
        if (given.count == GP_MOST_ARGUMENTS)
            fail("--call takes at most %d arguments", GP_MOST_ARGUMENTS);
        given.parameters[given.count] =
            read_argument(machine, &rest, &size, &call->arguments[given.count]);
    }
    if (callee->is_described)
        convert_arguments(call, &given);
    else
        callee->prototype = given;
    if (call->returns) {
        unsigned index = parse_choice("--returns", call->returns, result_names);
        callee->prototype.result = results[index].type;
        callee->result = results[index].kind;
        callee->result_size = 0;
    }
}

/* ---- The result ----------------------------------------------------------------------------- */

static void print_text(gp_machine *machine, uint64_t address)
{
    char text[1 << 16];
    size_t length = 0;
    while (length + 1 < sizeof text &&
           gp_machine_read(machine, address + length, text + length, 1, nullptr) && text[length])
        length++;
    text[length] = '\0';
    putchar('"');
    gp_write_escaped(stdout, text);
    puts("\"");
}

/* With the fewest digits that tell it from its neighbours. */
static void print_real(double value, gp_type type)
{
    char text[32];
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if ((type == GP_TYPE_FLOAT ? strtof(text, nullptr) : strtod(text, nullptr)) == value)
            break;
    }
    puts(text);
}

static void print_integer(const gp_callee *callee, uint64_t value)
{
    unsigned size = callee->prototype.result == GP_TYPE_INT32 ? sizeof(int32_t) : sizeof value;
    unsigned unused = 64 - 8 * (callee->result_size ? callee->result_size : size);
    value = value << unused >> unused;
    if (callee->result == GP_RESULT_SIGNED)
        printf("%" PRId64, (int64_t)(value << unused) >> unused);
    else
        printf("%" PRIu64, value);
    printf(" (0x%" PRIx64 ")\n", value);
}

void finish_call(const struct call *call, gp_machine *machine)
{
    const gp_callee *callee = &call->callee;
    uint64_t flush;
    fflush(stdout);
    /* picolibc's fflush() does not take NULL, but its console has no buffer either. */
    if (gp_machine_find_function(machine, "_IO_flush_all", &flush, nullptr) ||
        (gp_machine_find_function(machine, "_fflush_r", &flush, nullptr) &&
         gp_machine_find_function(machine, "fflush", &flush, nullptr)))
        gp_machine_call(machine, flush, &(gp_prototype){.count = 1}, &(gp_number){}, nullptr,
                        &(gp_outcome){}, nullptr);
    if (is_real(callee->prototype.result))
        print_real(call->result.real, callee->prototype.result);
    else if (callee->result == GP_RESULT_TEXT && call->result.word)
        print_text(machine, call->result.word);
    else if (callee->result != GP_RESULT_NONE)
        print_integer(callee, call->result.word);
}
