/* Writes the commands' help as roff, for packaging/guestprof.1.in. */
#include "cli/cli.h"

#include <ctype.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_GROUPS = 16 };

/* The options that commands share under a heading. The page lists each such group once. */
struct groups {
    struct argp_child list[MOST_GROUPS];
    size_t count;
};

static void put_text(const char *text, size_t length)
{
    fputs("\\&", stdout); /* or a dot at the start of a line would be a request */
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\'')
            fputs("\\(aq", stdout);
        else if (text[i] == '\\')
            fputs("\\e", stdout);
        else
            printf("%s%c", text[i] == '-' ? "\\" : "", text[i]);
    }
}

static void put(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    put_text(text, strlen(text));
    fputs(after, stdout);
}

/* A line is a paragraph, but indented ones keep their layout. */
static void put_paragraphs(const char *text)
{
    char *lines = allocated(strdup(text)), *rest = lines;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (*line == ' ')
            put(".EX\n", line, "\n.EE\n");
        else if (*line)
            put(".PP\n", line, "\n");
    }
    free(lines);
}

static void put_options(const struct argp *argp)
{
    for (const struct argp_option *option = argp->options; option && option->name; option++) {
        puts(".TP");
        if (option->key <= UCHAR_MAX && isgraph(option->key))
            printf("\\fB\\-%c\\fR, ", option->key);
        put("\\fB\\-\\-", option->name, "\\fR");
        bool is_optional = option->flags & OPTION_ARG_OPTIONAL;
        if (option->arg)
            put(is_optional ? "[=\\fI" : "=\\fI", option->arg, is_optional ? "\\fR]" : "\\fR");
        char *meaning = help_text(argp, option->key, option->doc);
        put("\n", meaning, "\n");
        free(meaning);
    }
    for (const struct argp_child *child = argp->children; child && child->argp; child++)
        if (!child->header)
            put_options(child->argp);
}

static int differ(const void *one, const void *other)
{
    return ((const struct argp_child *)one)->argp != ((const struct argp_child *)other)->argp;
}

/* Notes the parser's groups, and names them without their headings' remarks. */
static void refer_to_groups(const struct argp *argp, struct groups *groups, const char *before)
{
    for (const struct argp_child *child = argp->children; child && child->argp; child++) {
        if (!child->header)
            continue;
        if (groups->count == MOST_GROUPS)
            fail("the man page has room for only %d groups of options", MOST_GROUPS);
        lsearch(child, groups->list, &groups->count, sizeof *child, differ);
        size_t length = strcspn(child->header, "(:");
        printf("%s\\fI", before);
        put_text(child->header, length - (child->header[length] == '('));
        fputs("\\fR", stdout);
        refer_to_groups(child->argp, groups, before = ", ");
    }
}

static void put_command(const struct command *command, struct groups *groups)
{
    const struct argp *argp = command->argp;
    put(".SS \"guestprof ", command->name, " [OPTION...] ");
    put("", argp->args_doc, "\"\n");
    size_t length = strcspn(argp->doc, "\v");
    put_text(argp->doc, length);
    putchar('\n');
    put_options(argp);
    refer_to_groups(argp, groups, ".PP\nShared options: ");
    puts("\\&");
    char *ending = help_text(argp, ARGP_KEY_HELP_POST_DOC, argp->doc + length + 1);
    put_paragraphs(ending);
    free(ending);
}

void write_manual(void)
{
    struct groups groups = {};
    puts(".SH COMMANDS");
    for (size_t i = 0; commands[i]; i++)
        put_command(commands[i], &groups);
    puts(".SH SHARED OPTIONS");
    for (size_t i = 0; i < groups.count; i++) {
        put(".SS \"", groups.list[i].header, "\"\n");
        put_options(groups.list[i].argp);
    }
}
