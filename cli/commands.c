#include "cli/cli.h"

#include <string.h>

const struct command *const commands[] = {
    &run_command,     &record_command,    &report_command, &annotate_command,
    &diff_command,    &merge_command,     &verify_command, &trace_command,
    &explain_command, &translate_command, nullptr,
};

const struct command *find_command(const char *name)
{
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

char *help_text(const struct argp *argp, int key, const char *text)
{
    char *filtered = argp->help_filter ? argp->help_filter(key, text, nullptr) : (char *)text;
    return filtered == text ? allocated(strdup(text)) : filtered;
}
