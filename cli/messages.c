#include "cli/cli.h"

#include <stdarg.h>
#include <stdlib.h>

enum { LONGEST_MESSAGE = 4096 };

[[gnu::format(printf, 1, 0)]] static void say_list(const char *format, va_list arguments)
{
    char text[LONGEST_MESSAGE], escaped[LONGEST_MESSAGE];
    vsnprintf(text, sizeof text, format, arguments);
    gp_escape(escaped, sizeof escaped, text);
    fprintf(stderr, "guestprof: %s\n", escaped);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    exit(argp_err_exit_status);
}

void *allocated(void *pointer)
{
    if (!pointer)
        fail("out of memory");
    return pointer;
}
