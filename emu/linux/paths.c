/* Paths are walked a name at a time, so that no symbolic link leads into /proc unseen. */
#include "emu/linux/paths.h"

#include "emu/linux/process.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

struct walk {
    const struct gp_process *process;
    struct gp_path *path;
    bool follow;
    unsigned links;
};

static int from_root(struct walk *walk, const char *name);

static int append(struct gp_path *path, const char *name)
{
    size_t used = *name == '/' ? 0 : strlen(path->text), size = strlen(name) + 1;
    bool slash = used && path->text[used - 1] != '/';
    if (used + slash + size > sizeof path->text)
        return -ENAMETOOLONG;
    path->text[used] = '/';
    memcpy(path->text + used + slash, name, size);
    return 0;
}

static int descend(struct walk *walk, const char *rest);

/* path->text ends in a link, which was added at `parent_length`. */
static int follow_link(struct walk *walk, size_t parent_length, const char *rest)
{
    struct gp_path *path = walk->path;
    char target[PATH_MAX];
    ssize_t length = readlinkat(path->directory, path->text, target, sizeof target);
    if (length < 0)
        return -errno;
    if (++walk->links > MOST_LINKS)
        return -ELOOP;
    if (length + strlen(rest) >= sizeof target)
        return -ENAMETOOLONG;
    memcpy(target + length, rest, strlen(rest) + 1);
    path->text[parent_length] = '\0';
    return *target == '/' ? from_root(walk, target) : descend(walk, target);
}

/* The links of /proc lead to things, not to the names that they show, so the host follows them. */
static bool is_magic_link(const struct stat *status)
{
    return !status->st_size || (status->st_mode & ACCESSPERMS) != ACCESSPERMS;
}

/* Takes all the names at once if the host finds no link among them, and none is one of /proc's. */
static bool leap(struct gp_path *path, const char *rest)
{
    size_t parent_length = strlen(path->text);
    if (!strchr(rest, '/') || gp_proc_has_name(rest) || append(path, rest) != 0) {
        path->text[parent_length] = '\0';
        return false;
    }
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS};
    int found =
        (int)gp_or_errno(syscall(SYS_openat2, path->directory, path->text, &how, sizeof how));
    if (found >= 0) {
        close(found);
    } else if (found != -ENOTDIR && found != -ENOENT) {
        path->text[parent_length] = '\0';
        return false;
    }
    path->mode = found >= 0 ? S_IFDIR : found == -ENOTDIR ? GP_NO_DIRECTORY : 0;
    path->generator = nullptr;
    return true;
}

static int descend(struct walk *walk, const char *rest)
{
    struct gp_path *path = walk->path;
    if (leap(path, rest + strspn(rest, "/")))
        return 0;
    while (*(rest += strspn(rest, "/"))) {
        char name[NAME_MAX + 1];
        size_t length = strcspn(rest, "/"), parent_length = strlen(path->text);
        if (length > NAME_MAX)
            return -ENAMETOOLONG;
        memcpy(name, rest, length);
        name[length] = '\0';
        rest += length;
        path->generator = nullptr;
        int result = gp_proc_step(walk->process, path, name);
        if (result || (result = append(path, name)))
            return result;

        struct stat status;
        bool exists = fstatat(path->directory, path->text, &status, AT_SYMLINK_NOFOLLOW) == 0;
        if (exists && S_ISLNK(status.st_mode) && (*rest || walk->follow)) {
            if (!is_magic_link(&status))
                return follow_link(walk, parent_length, rest);
            exists = fstatat(path->directory, path->text, &status, 0) == 0;
        }
        path->mode = exists ? status.st_mode : 0;
        if (!exists && rest[strspn(rest, "/")])
            return -errno;
        if (*rest && !rest[strspn(rest, "/")])
            return append(path, "");
    }
    return 0;
}

static bool is_under(const char *name, const char *directory)
{
    size_t length = strlen(directory);
    return strncmp(name, directory, length) == 0 && (!name[length] || name[length] == '/');
}

static int from_root(struct walk *walk, const char *name)
{
    struct gp_path *path = walk->path;
    const char *sysroot = walk->process->sysroot;
    path->directory = AT_FDCWD;
    if (sysroot && name[strspn(name, "/")] && !is_under(name, "/proc") && !is_under(name, "/dev") &&
        !is_under(name, "/sys")) {
        if (append(path, sysroot) == 0 && descend(walk, name) == 0 && path->mode)
            return 0;
        /* These would hand the guest's loader the host's libraries. */
        if (strcmp(name, "/etc/ld.so.cache") == 0 || strcmp(name, "/etc/ld.so.preload") == 0)
            return -ENOENT;
    }
    append(path, "/");
    path->mode = S_IFDIR;
    return descend(walk, name);
}

int gp_path_resolve(const struct gp_process *process, int directory, const char *name, bool follow,
                    struct gp_path *path)
{
    struct walk walk = {process, path, follow, 0};
    path->mode = 0;
    path->generator = nullptr;
    path->task = nullptr;
    path->text[0] = '\0';
    if (*name == '/') {
        int result = from_root(&walk, name);
        if (!path->generator)
            path->generator = gp_sysfs_generator(process, path->text);
        return result;
    }
    const struct gp_descriptor *descriptor = gp_descriptor_find(process, directory);
    if (directory != AT_FDCWD && !descriptor)
        return -EBADF;
    path->directory = descriptor ? descriptor->host : process->directory;
    return descend(&walk, name);
}

int gp_path_make_absolute(struct gp_path *path)
{
    char relative[PATH_MAX];
    if (*path->text == '/' || !*path->text)
        return 0;
    memcpy(relative, path->text, strlen(path->text) + 1);
    gp_descriptor_link(path->directory, path->text);
    return append(path, relative);
}
