#include "cli/reporting.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { USUAL_WIDTH = 80, WIDEST = 10000 };

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool speaks_utf8(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT(names); i++)
        if (variable(names[i]))
            return strcasestr(variable(names[i]), "utf-8") ||
                   strcasestr(variable(names[i]), "utf8");
    return false;
}

gp_text_style style_of(FILE *stream)
{
    gp_text_style style = {.color = variable("FORCE_COLOR") != NULL};
    if (isatty(fileno(stream))) {
        struct winsize size = {0};
        uint64_t columns = 0;
        ioctl(fileno(stream), TIOCGWINSZ, &size);
        if (!variable("COLUMNS") || !read_number(variable("COLUMNS"), &columns) || columns > WIDEST)
            columns = size.ws_col;
        style.width = columns ? columns : USUAL_WIDTH;
        style.color = style.color || (variable("TERM") && strcmp(variable("TERM"), "dumb") != 0);
        style.unicode = speaks_utf8();
    }
    style.color = style.color && !variable("NO_COLOR");
    return style;
}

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

static bool holds_profile(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    gp_profile *profile = gp_profile_load(path, NULL);
    gp_profile_destroy(profile);
    return profile != NULL;
}

void open_destination(struct destination *destination)
{
    if (!destination->path || strcmp(destination->path, "-") == 0) {
        destination->stream = stdout;
        destination->style = style_of(stdout);
        return;
    }
    if (holds_profile(destination->path))
        fail("%s is a profile, which the report would replace; -o names the file to write",
             destination->path);
    gp_error error;
    destination->output = gp_output_open(destination->path, &error);
    if (!destination->output)
        fail("%s", error.message);
    destination->stream = gp_output_stream(destination->output);
}

void close_destination(struct destination *destination, bool written, gp_error *error)
{
    if (destination->output)
        written = gp_output_close(destination->output, written, error);
    if (!written)
        fail("%s", error->message);
    if (!destination->output && fflush(stdout) == 0 && ferror(stdout))
        fail("cannot write to standard output");
}

static void name_formats(const gp_format *(*list)(size_t), const char **names)
{
    for (size_t i = 0; i < MOST_CHOICES && list(i); i++)
        names[i] = list(i)->name;
}

const gp_format *choose_format(const gp_format *(*list)(size_t), const char *name, const char *path)
{
    const char *names[MOST_CHOICES + 1] = {0};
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
    const char *names[MOST_CHOICES + 1] = {0};
    name_formats(list, names);
    if (key != ARGP_KEY_HELP_POST_DOC)
        return key == 'f' ? describe_choices(names, text) : (char *)text;
    char *help = NULL;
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
            {"output", 'o', "OUT", 0, "Write to a file instead of standard output", 0}, {0}},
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
    {"no-inlined", NO_INLINED, NULL, 0, "Count inlined code as the function it is in", 0},
    {0},
};

static const struct argp filter_argp = {.options = filter_options, .parser = parse_filter};

const struct argp_child reporting_children[] = {
    {.argp = &destination_argp},
    {.argp = &filter_argp, .header = "Selecting (a PATTERN is a name or a shell wildcard):"},
    {0},
};
