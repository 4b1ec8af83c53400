#include "cli/destination.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { USUAL_WIDTH = 80, WIDEST = 10000 };

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : nullptr;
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
    gp_text_style style = {.color = variable("FORCE_COLOR") != nullptr};
    if (isatty(fileno(stream))) {
        struct winsize size = {};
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

static bool holds_profile(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    gp_profile *profile = gp_profile_load(path, nullptr);
    gp_profile_destroy(profile);
    return profile != nullptr;
}

static void spare_profile(const char *path)
{
    if (holds_profile(path))
        fail("%s is a profile, which would be lost; name another file to write", path);
}

void check_profile_path(const char *path, const char *program)
{
    gp_error error;
    struct stat output, input;
    if (!gp_output_check(path, &error))
        fail("%s", error.message);
    if (stat(path, &output) == 0 && stat(program, &input) == 0 && output.st_dev == input.st_dev &&
        output.st_ino == input.st_ino)
        fail("%s is the program itself; name another file to write", path);
}

void check_output_path(const char *path, const char *program)
{
    if (!path)
        return;
    check_profile_path(path, program);
    spare_profile(path);
}

void open_destination(struct destination *destination)
{
    if (!destination->path || strcmp(destination->path, "-") == 0) {
        destination->stream = stdout;
        destination->style = style_of(stdout);
        return;
    }
    spare_profile(destination->path);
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
