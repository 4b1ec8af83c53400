#include "loader/file.h"

#include "base/descriptor_path.h"
#include "base/error.h"
#include "loader/image.h"
#include "loader/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct gp_file {
    atomic_uint references;
    int descriptor;
    struct stat status;
    char *path, *sysroot;
    struct gp_image *_Atomic image;
    struct gp_symbols *_Atomic symbols;
};

struct gp_file *gp_file_create(int descriptor, const char *path, const char *sysroot)
{
    struct gp_file *file = calloc(1, sizeof *file);
    if (!file)
        return nullptr;
    atomic_init(&file->references, 1);
    file->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    file->path = strdup(path);
    file->sysroot = sysroot ? strdup(sysroot) : nullptr;
    if (file->descriptor < 0 || fstat(descriptor, &file->status) != 0 || !file->path ||
        (sysroot && !file->sysroot)) {
        gp_file_release(file);
        return nullptr;
    }
    return file;
}

struct gp_file *gp_file_open(const char *host_path, const char *name, const char *sysroot,
                             gp_error *error)
{
    char real_path[PATH_MAX];
    struct stat status;
    struct gp_file *file = nullptr;
    int host = open(host_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (host < 0 || fstat(host, &status) != 0 || gp_descriptor_path(host, real_path) < 0)
        gp_set_error(error,
                     errno == ENOENT || errno == ENOTDIR ? GP_ERROR_NOT_FOUND : GP_ERROR_BAD_FILE,
                     "%s: %s", name, strerror(errno));
    else if (!S_ISREG(status.st_mode))
        gp_set_error(error, GP_ERROR_BAD_FILE, "%s: %s", name,
                     S_ISDIR(status.st_mode) ? strerror(EISDIR) : "not a regular file");
    else if (!(file = gp_file_create(host, real_path, sysroot)))
        gp_out_of_memory(error);
    if (host >= 0)
        close(host);
    return file;
}

struct gp_file *gp_file_retain(struct gp_file *file)
{
    if (file)
        file->references++;
    return file;
}

void gp_file_release(struct gp_file *file)
{
    if (!file || --file->references > 0)
        return;
    gp_symbols_destroy(file->symbols);
    gp_image_destroy(file->image);
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->path);
    free(file->sysroot);
    free(file);
}

const char *gp_file_path(const struct gp_file *file)
{
    return file->path;
}

const char *gp_file_sysroot(const struct gp_file *file)
{
    return file->sysroot;
}

int gp_file_descriptor(const struct gp_file *file)
{
    return file->descriptor;
}

const struct stat *gp_file_status(const struct gp_file *file)
{
    return &file->status;
}

bool gp_file_read(const struct gp_file *file, uint64_t offset, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(file->descriptor, (char *)bytes + done, size - done, offset + done));
        if (count <= 0)
            return false;
        done += count;
    }
    return true;
}

struct gp_image *gp_file_image(struct gp_file *file, gp_error *error)
{
    struct gp_image *image = file->image;
    if (image)
        return image;
    struct gp_image *created = gp_image_create(file, error);
    if (!created || atomic_compare_exchange_strong(&file->image, &image, created))
        return created;
    gp_image_destroy(created); /* another thread was quicker */
    return image;
}

struct gp_symbols *gp_file_symbols(struct gp_file *file, gp_error *error)
{
    struct gp_symbols *symbols = file->symbols;
    if (symbols)
        return symbols;
    struct gp_symbols *created = gp_symbols_create(file, error);
    if (!created || atomic_compare_exchange_strong(&file->symbols, &symbols, created))
        return created;
    gp_symbols_destroy(created);
    return symbols;
}
