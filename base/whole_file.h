/* Small files of our own, by folder and name. On failure errno has the cause. */
#pragma once

#include <stddef.h>

/* The contents and a NUL, which the caller frees; or NULL. */
void *gp_read_whole_file(const char *folder, const char *name, size_t *size);
/* Only the user can read the file. */
bool gp_write_whole_file(const char *folder, const char *name, const void *bytes, size_t size);
