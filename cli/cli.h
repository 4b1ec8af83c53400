/* What all commands share: statuses, messages and the reading of arguments. */
#pragma once

#include <argp.h>
#include <guestprof/guestprof.h>

#define COUNT(fixed) (sizeof(fixed) / sizeof((fixed)[0]))

enum status {
    STATUS_OK,
    /* Commands that check or read something. */
    STATUS_CHECK_FAILED,
    STATUS_BAD_INPUT,
    /* Commands that pass on a guest's status. */
    STATUS_LIMIT = 124,
    STATUS_FAILED,
    STATUS_CANNOT_RUN,
    STATUS_NOT_FOUND,
    STATUS_SIGNAL_BASE,
};

struct command {
    const char *name, *summary;
    /* The man page and completions come from this too. An option whose help starts in lower case
     * lists its choices there, up to a semicolon. */
    const struct argp *argp;
    /* argv[0] is "guestprof NAME". Returns the status. */
    int (*main)(int argc, char **argv);
    enum status failure; /* of bad usage and of our own failures */
};

/* One to a file; commands.c lists them. */
extern const struct command run_command, record_command;
extern const struct command verify_command, trace_command, explain_command;
extern const struct command translate_command;
extern const struct command report_command, annotate_command, diff_command, merge_command;

/* Ends in NULL. */
extern const struct command *const commands[];
/* NULL if there is none. */
const struct command *find_command(const char *name);
/* The text as --help shows it under this key. The caller frees it. */
char *help_text(const struct argp *argp, int key, const char *text);
/* Prints what the last of the words after "guestprof" may become, as WORD or WORD:MEANING on each
 * line. Nothing leaves the shell to offer files. */
void complete(int count, char **words);
/* Prints the man page's sections on commands and options. */
void write_manual(void);

/* ---- Messages: one line on stderr, with any control characters in it escaped. ---- */

[[gnu::format(printf, 1, 2)]] void say(const char *format, ...);
/* Says it, and exits with the command's failure status. */
[[gnu::format(printf, 1, 2), noreturn]] void fail(const char *format, ...);
/* Returns the pointer, or fails if it is NULL. */
void *allocated(void *pointer);

/* ---- Arguments. A bad one fails, naming the option. ---- */

/* argp_parse(), in order, with -h and --help. */
void parse_arguments(const struct argp *argp, int argc, char **argv, void *input);

/* A whole number, written as 1000000, 1_000_000, 1e6, 1M or 0xf4240. False if it is not one. */
bool read_number(const char *text, uint64_t *value);
uint64_t parse_number(const char *option, const char *text);
/* The same, but not zero. */
uint64_t parse_count(const char *option, const char *text);
/* A finite number that is not negative, and may be followed by `unit`, such as "%". */
double parse_real(const char *option, const char *text, const char *unit);
/* Lists of choices end in NULL. */
enum { MOST_CHOICES = 32 };
/* "a, b or c", and "; remark" unless that is NULL. The caller frees it. */
char *describe_choices(const char *const *choices, const char *remark);
/* The index of the text among the choices. */
unsigned parse_choice(const char *option, const char *text, const char *const *choices);
#define WALKER_CHOICES "auto (default), fp, cfi, exidx or code"
gp_walker_choice parse_walker(const char *text);
