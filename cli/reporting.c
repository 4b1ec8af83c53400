#include "cli/reporting.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

gp_profile *load_profile(const char *path)
{
    gp_error error;
    gp_profile *profile = gp_profile_load(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &error);
    if (!profile && error.code == GP_ERROR_NOT_FOUND && strcmp(path, DEFAULT_PROFILE) == 0)
        fail("%s; 'guestprof record PROGRAM' makes it", error.message);
    if (!profile)
        fail("%s", error.message);
    return profile;
}

unsigned parse_limit(const char *text)
{
    uint64_t limit = parse_number("--limit", text);
    return limit > UINT_MAX ? 0 : limit;
}

static void name_formats(const gp_format *(*list)(size_t), const char **names)
{
    for (size_t i = 0; i < MOST_CHOICES && list(i); i++)
        names[i] = list(i)->name;
}

const gp_format *choose_format(const gp_format *(*list)(size_t), const char *name, const char *path)
{
    const char *names[MOST_CHOICES + 1] = {};
    name_formats(list, names);
    if (name)
        return list(parse_choice("--format", name, names));
    const gp_format *chosen = list(0);
    size_t longest = 0, path_length = path ? strlen(path) : 0;
    for (size_t i = 0; path && list(i); i++) {
        for (const char *const *ending = list(i)->endings; *ending; ending++) {
            size_t length = strlen(*ending);
            if (length > longest && length <= path_length &&
                strcasecmp(path + path_length - length, *ending) == 0) {
                chosen = list(i);
                longest = length;
            }
        }
    }
    return chosen;
}

char *describe_formats(const gp_format *(*list)(size_t), int key, const char *text)
{
    const char *names[MOST_CHOICES + 1] = {};
    name_formats(list, names);
    if (key != ARGP_KEY_HELP_POST_DOC)
        return key == 'f' ? describe_choices(names, text) : (char *)text;
    char *help = nullptr;
    size_t size;
    FILE *stream = allocated(open_memstream(&help, &size));
    fputs("Formats, and the ending of OUT that asks for each:\n", stream);
    for (size_t i = 0; list(i); i++)
        fprintf(stream, "  %-11s%-17s%s\n", list(i)->name, list(i)->endings[0], list(i)->summary);
    fprintf(stream, "\n%s", text);
    fclose(stream);
    return help;
}

static error_t parse_destination(int key, char *argument, struct argp_state *state)
{
    struct destination *destination = state->input;
    if (key != 'o')
        return ARGP_ERR_UNKNOWN;
    destination->path = argument;
    return 0;
}

static const struct argp destination_argp = {
    .options =
        (const struct argp_option[]){
            {"output", 'o', "OUT", 0, "Write to a file instead of standard output", 0}, {}},
    .parser = parse_destination,
};

enum { FUNCTION = 0x2000, EXCLUDE, MODULE, THREAD, STATE, NO_INLINED };

static error_t parse_filter(int key, char *argument, struct argp_state *state)
{
    gp_filter *filter = state->input;
    const char **patterns[] = {&filter->function, &filter->exclude, &filter->module,
                               &filter->thread, &filter->state};
    if (key == NO_INLINED)
        filter->no_inlined = true;
    else if (key < FUNCTION || key > STATE)
        return ARGP_ERR_UNKNOWN;
    else if (*patterns[key - FUNCTION])
        fail("'%s' and '%s' are given to one option, which takes one pattern",
             *patterns[key - FUNCTION], argument);
    else
        *patterns[key - FUNCTION] = argument;
    return 0;
}

static const struct argp_option filter_options[] = {
    {"function", FUNCTION, "PATTERN", 0, "Only stacks that hold this function", 0},
    {"exclude", EXCLUDE, "PATTERN", 0, "Only stacks that do not hold this function", 0},
    {"module", MODULE, "PATTERN", 0, "Only the cost of this module's own code", 0},
    {"thread", THREAD, "PATTERN", 0, "Only this thread, by number or name", 0},
    {"state", STATE, "STATE", 0, "guest, gc, compiler, external, idle or other; only this VM state",
     0},
    {"no-inlined", NO_INLINED, nullptr, 0, "Count inlined code as the function it is in", 0},
    {},
};

static const struct argp filter_argp = {.options = filter_options, .parser = parse_filter};

const struct argp_child reporting_children[] = {
    {.argp = &destination_argp},
    {.argp = &filter_argp, .header = "Selecting (a PATTERN is a name or a shell wildcard):"},
    {},
};
