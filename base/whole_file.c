#include "base/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_in(const char *folder, const char *name, int flags)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX)
        return open(path, flags | O_CLOEXEC | O_NONBLOCK, 0600);
    errno = ENAMETOOLONG;
    return -1;
}

void *gp_read_whole_file(const char *folder, const char *name, size_t *size)
{
    int file = open_in(folder, name, O_RDONLY);
    if (file < 0)
        return nullptr;
    struct stat status;
    char *bytes = fstat(file, &status) ? nullptr : malloc(status.st_size + 1);
    ssize_t count = bytes ? read(file, bytes, status.st_size) : -1;
    close(file);
    if (count < 0) {
        free(bytes);
        return nullptr;
    }
    bytes[count] = '\0';
    *size = count;
    return bytes;
}

bool gp_write_whole_file(const char *folder, const char *name, const void *bytes, size_t size)
{
    int file = open_in(folder, name, O_WRONLY | O_CREAT | O_TRUNC);
    if (file < 0)
        return false;
    errno = ENOSPC; /* what a short write means */
    bool written = write(file, bytes, size) == (ssize_t)size;
    return close(file) == 0 && written;
}
