/* The guest's paths, made safe and right for the host: under the sysroot if they exist there,
 * from the guest's working directory, and with /proc showing the guest instead of us. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/types.h>

struct gp_process;
struct gp_task;

/* A file that describes the guest, while its contents are being written. */
struct gp_proc_file {
    const struct gp_process *process;
    const struct gp_task *task;
    FILE *host; /* the host's file of that name, or NULL */
    FILE *out;
};

typedef void gp_generator(const struct gp_proc_file *file);

/* The mode of a file of which no more is known. */
#define GP_NO_DIRECTORY S_IFMT

struct gp_path {
    int directory;           /* a host descriptor, or AT_FDCWD */
    mode_t mode;             /* of the file, or 0 if there is none */
    gp_generator *generator; /* if opening it must give other contents than the host's */
    struct gp_task *task;    /* whose directory under /proc it is in, if any */
    char text[PATH_MAX];
};

/* `directory` is the guest's, or AT_FDCWD. Returns 0 or a negative errno. A path that leads nowhere
 * is no error: the host will say so. */
int gp_path_resolve(const struct gp_process *process, int directory, const char *name, bool follow,
                    struct gp_path *path);
/* Makes `text` good by itself. */
int gp_path_make_absolute(struct gp_path *path);

/* ---- /proc --------------------------------------------------------------------------------- */

enum gp_proc_place {
    GP_PROC_NOWHERE,
    GP_PROC_ROOT,
    GP_PROC_PROCESS, /* these three are this host process's, or one of its threads' */
    GP_PROC_DESCRIPTORS,
    GP_PROC_TASKS,
    GP_PROC_SIBLING, /* the directory of another process that runs this executable */
    GP_PROC_SIBLING_DESCRIPTORS,
};

bool gp_runs_our_executable(pid_t pid);
enum gp_proc_place gp_proc_place(int host_directory);
/* Whether any name in a relative path is one that gp_proc_step() has to see. */
bool gp_proc_has_name(const char *path);
/* Called before a name is added to path->text, which is a directory. May rewrite the name, into
 * NAME_MAX bytes, and may make it absolute. Returns 0 or a negative errno. */
int gp_proc_step(const struct gp_process *process, struct gp_path *path, char *name);
/* The generator of a file in that place, or NULL. */
gp_generator *gp_proc_generator(enum gp_proc_place place, const char *name);
/* The same for the host's count of processors, which must not show under --deterministic. */
gp_generator *gp_sysfs_generator(const struct gp_process *process, const char *path);
/* A host descriptor for the generated contents, or a negative errno. */
int gp_open_generated(struct gp_process *process, const struct gp_path *path);
