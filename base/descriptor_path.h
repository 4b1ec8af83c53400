/* The paths that /proc has for this process's descriptors. */
#pragma once

enum { GP_DESCRIPTOR_LINK_SIZE = 32 };

/* The path that leads to a descriptor. Returns `link`. */
char *gp_descriptor_link(int descriptor, char link[GP_DESCRIPTOR_LINK_SIZE]);
/* The path that it was opened by, which a deleted file has too, into PATH_MAX bytes. Returns the
 * length, or -errno. */
int gp_descriptor_path(int descriptor, char *path);
