#include "cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 64 };

static error_t parse_help(int key, char *, struct argp_state *state)
{
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = state->input;
    else if (key == 'h')
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

void parse_arguments(const struct argp *argp, int argc, char **argv, void *input)
{
    static const struct argp_option options[] = {{.key = 'h', .flags = OPTION_HIDDEN}, {}};
    const struct argp_child children[] = {{.argp = argp}, {}};
    const struct argp with_help = {.options = options, .parser = parse_help, .children = children};
    error_t error = argp_parse(&with_help, argc, argv, ARGP_IN_ORDER, nullptr, input);
    if (error)
        fail("%s", strerror(error));
}

/* Reads the number that a text starts with, and returns the rest; NULL if there is none. The host's
 * long double holds every 64-bit integer exactly. */
static const char *read_prefix(const char *text, char plain[LONGEST_NUMBER], long double *value)
{
    size_t length = 0;
    for (; *text && length < LONGEST_NUMBER - 1; text++)
        if (*text != '_')
            plain[length++] = *text;
    plain[length] = '\0';
    if (*text || !(isdigit((unsigned char)plain[0]) || plain[0] == '.'))
        return nullptr;
    char *rest;
    errno = 0;
    *value = strtold(plain, &rest);
    return errno || rest == plain ? nullptr : rest;
}

bool read_number(const char *text, uint64_t *value)
{
    static const struct {
        const char *suffix;
        uint64_t factor;
    } scales[] = {
        {"", 1},         {"k", 1000},     {"M", 1000000},  {"G", 1000000000},
        {"Ki", 1 << 10}, {"Mi", 1 << 20}, {"Gi", 1 << 30},
    };
    char plain[LONGEST_NUMBER];
    long double number;
    const char *suffix = read_prefix(text, plain, &number);
    for (size_t i = 0; suffix && i < COUNT(scales); i++) {
        if (strcasecmp(suffix, scales[i].suffix) != 0)
            continue;
        /* 1.1M is whole, though 1.1 has no exact binary form. */
        long double scaled = number * scales[i].factor, whole = roundl(scaled);
        if (whole > UINT64_MAX || fabsl(scaled - whole) > 1e-6L)
            return false;
        *value = (uint64_t)whole;
        return true;
    }
    return false;
}

uint64_t parse_number(const char *option, const char *text)
{
    uint64_t value;
    if (!read_number(text, &value))
        fail("%s takes a whole number below 2^64, such as 5000, 5e3 or 0x1388, not '%s'", option,
             text);
    return value;
}

uint64_t parse_count(const char *option, const char *text)
{
    uint64_t value = parse_number(option, text);
    if (!value)
        fail("%s must be at least 1", option);
    return value;
}

double parse_real(const char *option, const char *text, const char *unit)
{
    char plain[LONGEST_NUMBER];
    long double value;
    const char *rest = read_prefix(text, plain, &value);
    if (!rest || (*rest && strcmp(rest, unit) != 0) || !isfinite((double)value))
        fail("%s takes a number such as 2 or 0.5, not '%s'", option, text);
    return (double)value;
}

char *describe_choices(const char *const *choices, const char *remark)
{
    char *text = nullptr;
    size_t size;
    FILE *stream = allocated(open_memstream(&text, &size));
    for (unsigned i = 0; choices[i]; i++) {
        const char *separator = choices[i + 1] ? ", " : " or ";
        fprintf(stream, "%s%s", i ? separator : "", choices[i]);
    }
    if (remark)
        fprintf(stream, "; %s", remark);
    fclose(stream);
    return allocated(text);
}

unsigned parse_choice(const char *option, const char *text, const char *const *choices)
{
    for (unsigned i = 0; choices[i]; i++)
        if (strcasecmp(text, choices[i]) == 0)
            return i;
    char *list = describe_choices(choices, nullptr);
    say("%s takes %s, not '%s'", option, list, text);
    free(list);
    exit(argp_err_exit_status);
}

gp_walker_choice parse_walker(const char *text)
{
    static const char *const names[] = {
        [GP_WALKER_AUTO] = "auto",   [GP_WALKER_FP] = "fp",     [GP_WALKER_CFI] = "cfi",
        [GP_WALKER_EXIDX] = "exidx", [GP_WALKER_CODE] = "code", nullptr,
    };
    return parse_choice("--walker", text, names);
}
