#include "base/error.h"

#include <stdarg.h>

void gp_set_error(gp_error *error, gp_error_code code, const char *format, ...)
{
    if (!error)
        return;
    error->code = code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}
