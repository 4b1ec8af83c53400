/* Finds a program's files: itself, its sysroot and its dynamic loader. */
#include "emu/linux/program.h"

#include "base/error.h"
#include "loader/image.h"

#include <fcntl.h>
#include <unistd.h>

static const struct gp_layout *layout_of(struct gp_file *file, gp_error *error)
{
    const struct gp_image *image = file ? gp_file_image(file, error) : nullptr;
    return image ? gp_image_layout(image) : nullptr;
}

static bool has_file(const char *root, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", root, name) < PATH_MAX &&
           faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* A cross toolchain's, or else the root file system that the program is in. Empty if neither. */
static void find_sysroot(const struct gp_executable *executable, char root[PATH_MAX])
{
    const struct gp_arch *arch = executable->layout->arch;
    const char *interpreter = executable->layout->interpreter;
    const char *triplets[] = {arch->triplet, arch->linux_abi->other_triplet};
    for (size_t i = 0; i < GP_COUNT(triplets) && triplets[i]; i++) {
        snprintf(root, PATH_MAX, "/usr/%s", triplets[i]);
        if (has_file(root, interpreter ? interpreter : "lib"))
            return;
    }
    snprintf(root, PATH_MAX, "%s", interpreter ? gp_file_path(executable->program) : "");
    for (char *slash; (slash = strrchr(root, '/'));) {
        *slash = '\0';
        if (has_file(root, interpreter))
            return;
    }
}

static bool open_interpreter(struct gp_process *process, const struct gp_command *command,
                             struct gp_executable *executable, gp_error *error)
{
    const char *name = executable->layout->interpreter;
    struct gp_path path;
    char *old_sysroot = process->sysroot;
    process->sysroot = executable->sysroot;
    int result = gp_path_resolve(process, AT_FDCWD, name, true, &path);
    process->sysroot = old_sysroot;
    if (result || !path.mode || gp_path_make_absolute(&path)) {
        if (process->sysroot_given)
            return gp_fail(error, GP_ERROR_NOT_FOUND, "%s: its loader %s is not in the sysroot %s",
                           command->name, name, executable->sysroot);
        return gp_fail(
            error, GP_ERROR_NOT_FOUND,
            "%s: cannot find its loader %s; name the directory that has it with --sysroot",
            command->name, name);
    }
    executable->interpreter = gp_file_open(path.text, name, executable->sysroot, error);
    if (!(executable->interpreter_layout = layout_of(executable->interpreter, error)))
        return false;
    return executable->interpreter_layout->arch == executable->layout->arch ||
           gp_fail(error, GP_ERROR_BAD_FILE, "%s: it is for %s, but its loader %s is for %s",
                   command->name, executable->layout->arch->name,
                   gp_file_path(executable->interpreter),
                   executable->interpreter_layout->arch->name);
}

static bool open_all(struct gp_process *process, const struct gp_command *command,
                     struct gp_executable *executable, gp_error *error)
{
    executable->program = gp_file_open(command->host_path, command->name, process->sysroot, error);
    if (!(executable->layout = layout_of(executable->program, error)))
        return false;
    char root[PATH_MAX];
    if (process->sysroot_given)
        snprintf(root, sizeof root, "%s", process->sysroot);
    else
        find_sysroot(executable, root);
    if (*root && !(executable->sysroot = strdup(root)))
        return gp_out_of_memory(error);
    return !executable->layout->interpreter ||
           open_interpreter(process, command, executable, error);
}

bool gp_executable_open(struct gp_process *process, const struct gp_command *command,
                        struct gp_executable *executable, gp_error *error)
{
    *executable = (struct gp_executable){};
    if (open_all(process, command, executable, error))
        return true;
    gp_executable_close(executable);
    return false;
}

void gp_executable_close(struct gp_executable *executable)
{
    if (executable->program)
        gp_file_release(executable->program);
    if (executable->interpreter)
        gp_file_release(executable->interpreter);
    free(executable->sysroot);
}
