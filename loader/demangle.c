#include "loader/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

struct writer {
    char *text;
    size_t length;
    jmp_buf full;
};

/* A short mangled name can stand for an exponentially long one, so this leaves the demangler, which
 * holds nothing but its stack, as soon as there is enough. */
static void append(const char *piece, size_t size, void *context)
{
    struct writer *writer = context;
    size_t room = GP_NAME_SIZE - 1 - writer->length, taken = size < room ? size : room;
    memcpy(writer->text + writer->length, piece, taken);
    writer->length += taken;
    writer->text[writer->length] = '\0';
    if (taken < size)
        longjmp(writer->full, 1);
}

bool gp_demangle(const char *name, char text[GP_NAME_SIZE])
{
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
        return false;
    char mangled[GP_NAME_SIZE];
    const char *suffix = strchrnul(name, '@');
    snprintf(mangled, sizeof mangled, "%.*s", (int)(suffix - name), name);

    struct writer writer = {.text = text};
    if (setjmp(writer.full))
        return true;
    /* Rust's older names are valid C++ ones too, so Rust goes first. */
    if (!rust_demangle_callback(mangled, DMGL_NO_OPTS, append, &writer)) {
        writer.length = 0;
        if (!cplus_demangle_v3_callback(mangled, DMGL_NO_OPTS, append, &writer))
            return false;
    }
    append(suffix, strlen(suffix), &writer);
    return true;
}
