/* A file that a guest has mapped. It stays readable after it is deleted or replaced, and is parsed
 * only if somebody asks. References may be taken and dropped on any thread. */
#pragma once

#include <guestprof/guestprof.h>
#include <sys/stat.h>

struct gp_file;
struct gp_image;

/* Duplicates the descriptor. `path` is the host's; separate debug files are also looked for under
 * `sysroot`, which may be NULL. NULL if memory or descriptors are short. */
struct gp_file *gp_file_create(int descriptor, const char *path, const char *sysroot);
/* Opens a regular file; errors call it `name`. */
struct gp_file *gp_file_open(const char *host_path, const char *name, const char *sysroot,
                             gp_error *error);
struct gp_file *gp_file_retain(struct gp_file *file);
void gp_file_release(struct gp_file *file);

const char *gp_file_path(const struct gp_file *file);
const char *gp_file_sysroot(const struct gp_file *file); /* or NULL */
int gp_file_descriptor(const struct gp_file *file);
/* As it was when the file was opened. */
const struct stat *gp_file_status(const struct gp_file *file);

/* False unless all the bytes are there. Any thread. */
bool gp_file_read(const struct gp_file *file, uint64_t offset, void *bytes, size_t size);

/* The file as an ELF image, which it owns; NULL, with the cause, if it is not one of ours.
 * Any thread. */
struct gp_image *gp_file_image(struct gp_file *file, gp_error *error);
