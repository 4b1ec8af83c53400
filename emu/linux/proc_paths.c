/* The parts of /proc that are about this host process must show the guest, or nothing. A directory
 * is known by asking the host what it is, so it does not matter how the guest got there. */
#include "emu/linux/paths.h"

#include "emu/linux/process.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static bool is_number(const char *name)
{
    return *name && !name[strspn(name, "0123456789")];
}

bool gp_runs_our_executable(pid_t pid)
{
    char link[NAME_MAX];
    struct stat ours, theirs;
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    return stat("/proc/self/exe", &ours) == 0 && stat(link, &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* Cuts the last name off a path, and returns it. */
static const char *pop(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash)
        return "";
    *slash = '\0';
    return slash + 1;
}

enum gp_proc_place gp_proc_place(int host_directory)
{
    enum { ROOT_INODE = 1 };
    struct statfs filesystem;
    struct stat status;
    char path[PATH_MAX];
    if (fstatfs(host_directory, &filesystem) != 0 || filesystem.f_type != PROC_SUPER_MAGIC ||
        gp_descriptor_path(host_directory, path) < 0)
        return GP_PROC_NOWHERE;
    if (fstat(host_directory, &status) == 0 && status.st_ino == ROOT_INODE)
        return GP_PROC_ROOT;

    const char *last = pop(path), *pid = is_number(last) ? last : pop(path);
    if (!is_number(pid))
        return GP_PROC_NOWHERE;
    bool descriptors = strcmp(last, "fd") == 0, tasks = strcmp(last, "task") == 0;
    pid_t owner = (pid_t)strtol(pid, nullptr, 10);
    if (tgkill(getpid(), owner, 0) == 0)
        return pid == last   ? GP_PROC_PROCESS
               : descriptors ? GP_PROC_DESCRIPTORS
               : tasks       ? GP_PROC_TASKS
                             : GP_PROC_NOWHERE;
    if (!gp_runs_our_executable(owner))
        return GP_PROC_NOWHERE;
    return pid == last   ? GP_PROC_SIBLING
           : descriptors ? GP_PROC_SIBLING_DESCRIPTORS
                         : GP_PROC_NOWHERE;
}

static enum gp_proc_place place_of(const struct gp_path *path)
{
    if (!*path->text)
        return gp_proc_place(path->directory);
    int directory = openat(path->directory, path->text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) /* if it is for want of descriptors, assume the worst */
        return errno == EMFILE || errno == ENFILE ? GP_PROC_SIBLING_DESCRIPTORS : GP_PROC_NOWHERE;
    enum gp_proc_place place = gp_proc_place(directory);
    close(directory);
    return place;
}

static int step_by_number(const struct gp_process *process, struct gp_path *path, char *name)
{
    int64_t number = strlen(name) < 10 ? strtol(name, nullptr, 10) : INT32_MAX;
    const struct gp_descriptor *descriptor = gp_descriptor_find(process, number);
    switch (place_of(path)) {
    case GP_PROC_ROOT:
        number = gp_pid_to_host(process, number);
        break;
    case GP_PROC_DESCRIPTORS:
        if (!descriptor)
            return -ENOENT;
        number = descriptor->host;
        break;
    case GP_PROC_TASKS:
        if (!(path->task = gp_task_find(process, number)))
            return -ENOENT;
        number = gettid();
        break;
    case GP_PROC_SIBLING_DESCRIPTORS:
        return -EACCES;
    default:
        return 0;
    }
    snprintf(name, NAME_MAX, "%d", (int)number);
    return 0;
}

static bool is_hidden(const char *name)
{
    static const char *const hidden[] = {"mem",       "map_files",    "fdinfo",     "pagemap",
                                         "numa_maps", "smaps_rollup", "clear_refs", "syscall"};
    for (size_t i = 0; i < GP_COUNT(hidden); i++)
        if (*name == *hidden[i] && strcmp(name, hidden[i]) == 0)
            return true;
    return false;
}

static bool is_special(const char *name)
{
    return is_number(name) || is_hidden(name) || strcmp(name, "exe") == 0 ||
           strcmp(name, "cwd") == 0 || gp_proc_generator(GP_PROC_PROCESS, name) ||
           gp_proc_generator(GP_PROC_ROOT, name);
}

bool gp_proc_has_name(const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        char name[16] = ""; /* no special name is longer, and of a number the start will do */
        length = strcspn(path, "/");
        if (is_special(memcpy(name, path, length < sizeof name ? length : sizeof name - 1)))
            return true;
    }
    return false;
}

int gp_proc_step(const struct gp_process *process, struct gp_path *path, char *name)
{
    if (!is_special(name))
        return 0;
    if (is_number(name))
        return step_by_number(process, path, name);
    enum gp_proc_place place = place_of(path);
    if (is_hidden(name))
        return place >= GP_PROC_PROCESS ? -EACCES : 0;
    if (place == GP_PROC_PROCESS && strcmp(name, "cwd") == 0)
        gp_descriptor_link(process->directory, name);
    else if (place == GP_PROC_PROCESS && strcmp(name, "exe") == 0 && process->space.program)
        gp_descriptor_link(gp_file_descriptor(process->space.program), name);
    else
        path->generator = gp_proc_generator(place, name);
    return 0;
}
