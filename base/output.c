/* Files that appear whole or not at all. */
#include "base/descriptor_path.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MOST_LINKS = 40, NEW_FILE_MODE = 0666 };

struct gp_output {
    FILE *stream;
    char path[PATH_MAX];      /* as given */
    char target[PATH_MAX];    /* past any symbolic links */
    char temporary[PATH_MAX]; /* empty when the target is written in place */
    bool exists, in_place;
    bool is_linked; /* the temporary file has its name */
    mode_t mode;
};

static bool cannot_write(const char *path, gp_error *error)
{
    return gp_fail(error, GP_ERROR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
}

/* Replaces the last part of a path, or all of it if the name is absolute. */
static bool set_last_part(char path[PATH_MAX], const char *name)
{
    char *last = name[0] == '/' ? path : basename(path);
    if (last - path + strlen(name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(last, name, strlen(name) + 1);
    return true;
}

/* Links such as /dev/stdout stand for a descriptor, whose holder would not see a new file. */
static bool is_descriptor_link(const char *path)
{
    char folder[PATH_MAX];
    struct statfs system;
    snprintf(folder, sizeof folder, "%s", path);
    return set_last_part(folder, ".") && statfs(folder, &system) == 0 &&
           system.f_type == PROC_SUPER_MAGIC;
}

static bool find_target(struct gp_output *output, const char *path)
{
    snprintf(output->path, sizeof output->path, "%s", path);
    struct stat status;
    output->exists = stat(path, &status) == 0;
    if ((!output->exists && (errno != ENOENT || !*path)) || !set_last_part(output->target, path))
        return false;
    if (output->exists) {
        errno = EISDIR;
        if (S_ISDIR(status.st_mode) || faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
            return false;
        output->in_place = !S_ISREG(status.st_mode);
        output->mode = status.st_mode & ACCESSPERMS;
    }
    for (int links = 0; links < MOST_LINKS && !output->in_place; links++) {
        char link[PATH_MAX] = "";
        if (readlink(output->target, link, sizeof link - 1) < 0)
            break;
        output->in_place = is_descriptor_link(output->target);
        if (!set_last_part(output->target, link))
            return false;
    }
    return true;
}

static bool name_temporary(struct gp_output *output)
{
    unsigned long long unique;
    char name[sizeof ".guestprof-0123456789abcdef"];
    if (getrandom(&unique, sizeof unique, 0) < 0)
        return false;
    snprintf(name, sizeof name, ".guestprof-%016llx", unique);
    memcpy(output->temporary, output->target, PATH_MAX);
    return set_last_part(output->temporary, name);
}

static void remove_temporary(const struct gp_output *output)
{
    if (output->is_linked)
        unlink(output->temporary);
}

/* A file without a name leaves nothing behind a kill, but NFS and FAT cannot make one. */
static int create_temporary(struct gp_output *output)
{
    mode_t mode = output->exists ? output->mode : NEW_FILE_MODE;
    char folder[PATH_MAX];
    memcpy(folder, output->target, PATH_MAX);
    if (!name_temporary(output) || !set_last_part(folder, "."))
        return -1;
    int descriptor = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    if (descriptor >= 0 || errno != EOPNOTSUPP)
        return descriptor;
    output->is_linked = true;
    return open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

static bool open_temporary(struct gp_output *output)
{
    int descriptor = create_temporary(output);
    if (descriptor < 0)
        return false;
    if (output->exists)
        fchmod(descriptor, output->mode); /* undoes the umask, where the file system has modes */
    output->stream = fdopen(descriptor, "w");
    if (!output->stream) {
        close(descriptor);
        remove_temporary(output);
    }
    return output->stream != nullptr;
}

static bool link_temporary(struct gp_output *output)
{
    char link[GP_DESCRIPTOR_LINK_SIZE];
    gp_descriptor_link(fileno(output->stream), link);
    output->is_linked = output->is_linked ||
                        linkat(AT_FDCWD, link, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW) == 0;
    return output->is_linked;
}

bool gp_output_check(const char *path, gp_error *error)
{
    /* A pipe is not opened: its reader would take the closing for the end. */
    struct gp_output output = {};
    if (!find_target(&output, path) || (!output.in_place && !open_temporary(&output)))
        return cannot_write(path, error);
    if (output.stream) {
        fclose(output.stream);
        remove_temporary(&output);
    }
    return true;
}

gp_output *gp_output_open(const char *path, gp_error *error)
{
    gp_output *output = calloc(1, sizeof *output);
    if (!output) {
        gp_out_of_memory(error);
        return nullptr;
    }
    if (find_target(output, path) &&
        (output->in_place ? (output->stream = fopen(path, "ae")) != nullptr
                          : open_temporary(output)))
        return output;
    cannot_write(path, error);
    free(output);
    return nullptr;
}

FILE *gp_output_stream(gp_output *output)
{
    return output->stream;
}

bool gp_output_close(gp_output *output, bool keep, gp_error *error)
{
    bool written = keep && fflush(output->stream) == 0 && !ferror(output->stream);
    /* Only a file that takes another's place has anything to lose to a power cut. */
    if (written && output->exists && !output->in_place)
        written = fdatasync(fileno(output->stream)) == 0;
    written = written && (output->in_place || link_temporary(output));
    int cause = errno;
    if (fclose(output->stream) != 0 ||
        (written && !output->in_place && rename(output->temporary, output->target) != 0)) {
        cause = written ? errno : cause;
        written = false;
    }
    if (!written)
        remove_temporary(output);
    errno = cause;
    if (keep && !written)
        cannot_write(output->path, error);
    free(output);
    return written;
}
