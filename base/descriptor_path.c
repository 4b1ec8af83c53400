#include "base/descriptor_path.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

char *gp_descriptor_link(int descriptor, char link[GP_DESCRIPTOR_LINK_SIZE])
{
    snprintf(link, GP_DESCRIPTOR_LINK_SIZE, "/proc/self/fd/%d", descriptor);
    return link;
}

int gp_descriptor_path(int descriptor, char *path)
{
    char link[GP_DESCRIPTOR_LINK_SIZE];
    ssize_t length = readlink(gp_descriptor_link(descriptor, link), path, PATH_MAX - 1);
    // NOLINTNEXTLINE(*ArrayBound): readlink() gives no more than it is asked for
    path[length < 0 ? 0 : length] = '\0';
    return length < 0 ? -errno : (int)length;
}
