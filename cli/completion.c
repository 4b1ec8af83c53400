/* Answers the shells' completion scripts, in packaging/, from the commands' own option tables. */
#include "cli/guest.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void offer(const char *typed, const char *dashes, const char *word, const char *meaning)
{
    char candidate[64];
    snprintf(candidate, sizeof candidate, "%s%s", dashes, word);
    if (strncmp(candidate, typed, strlen(typed)) == 0)
        printf("%s%s%s\n", candidate, meaning ? ":" : "", meaning ? meaning : "");
}

static void offer_options(const struct argp *argp, const char *typed)
{
    for (const struct argp_option *option = argp->options; option && option->name; option++) {
        char *meaning = help_text(argp, option->key, option->doc);
        offer(typed, "--", option->name, meaning);
        free(meaning);
    }
    for (const struct argp_child *child = argp->children; child && child->argp; child++)
        offer_options(child->argp, typed);
}

/* An option, and the parser that it belongs to. */
struct found {
    const struct argp *argp;
    const struct argp_option *option;
};

/* Help that starts in lower case lists the choices, as in "a (default), b or c; what they do". */
static void offer_choices(struct found found, const char *typed)
{
    char *text = help_text(found.argp, found.option->key, found.option->doc);
    char *rest = islower((unsigned char)*text) ? text : nullptr;
    text[strcspn(text, ";")] = '\0';
    for (const char *word; (word = strsep(&rest, ", "));)
        if (isalnum((unsigned char)*word) && strcmp(word, "or") != 0)
            offer(typed, "", word, nullptr);
    free(text);
}

/* The word is --name or --name=VALUE, or letters of which the last is meant. */
static bool is_named(const struct argp_option *option, const char *word)
{
    if (word[1] != '-')
        return word[strlen(word) - 1] == option->key;
    size_t length = strcspn(word + 2, "=");
    return strlen(option->name) == length && strncmp(option->name, word + 2, length) == 0;
}

static struct found find_option(const struct argp *argp, const char *word)
{
    for (const struct argp_option *option = argp->options; option && option->name; option++)
        if (is_named(option, word))
            return (struct found){argp, option};
    struct found found = {};
    for (const struct argp_child *child = argp->children; child && child->argp && !found.option;
         child++)
        found = find_option(child->argp, word);
    return found;
}

static bool takes_next_word(const struct argp_option *option, const char *word)
{
    return option && option->arg && !(option->flags & OPTION_ARG_OPTIONAL) && !strchr(word, '=');
}

static void complete_command(const struct argp *argp, char **word, char **last)
{
    const char *typed = *last;
    for (; word < last; word++) {
        bool is_option = **word == '-';
        if (strcmp(*word, "--") == 0 || (!is_option && strstr(argp->args_doc, GUEST_USAGE)))
            return;
        struct found found = is_option ? find_option(argp, *word) : (struct found){};
        if (takes_next_word(found.option, *word) && ++word == last) {
            offer_choices(found, typed);
            return;
        }
    }
    if (*typed != '-')
        return;
    struct found found = find_option(argp, typed);
    if (found.option && strchr(typed, '=')) {
        offer_choices(found, strchr(typed, '=') + 1);
        return;
    }
    offer_options(argp, typed);
    offer(typed, "--", "help", "Show the options, with examples");
}

void complete(int count, char **words)
{
    const struct command *named = count > 1 ? find_command(words[0]) : nullptr;
    if (named)
        complete_command(named->argp, words + 1, words + count - 1);
    bool wants_command = count == 1 || (count == 2 && strcmp(words[0], "help") == 0);
    for (size_t i = 0; wants_command && commands[i]; i++)
        offer(words[count - 1], "", commands[i]->name, commands[i]->summary);
    if (count == 1 && *words[0] == '-') {
        offer(words[0], "--", "help", "List the commands");
        offer(words[0], "--", "version", "Name the Unicorn and Capstone in use");
    }
}
