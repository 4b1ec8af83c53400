/* execve. A guest ELF replaces the program in this machine; a host program replaces us, once
 * whoever runs the machine has saved its work. */
#include "emu/linux/program.h"

#include "emu/linux/syscall.h"

#include <elf.h>
#include <fcntl.h>
#include <stdckdint.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_SIZE = 256, MOST_SCRIPTS = 4, LONGEST_ARGUMENT = 32 * GP_PAGE_SIZE };

static int load_strings(const struct gp_process *process, uint64_t address, gp_strings *strings,
                        uint64_t *room)
{
    for (uint64_t pointer; address; address += process->arch->word_size) {
        if (!gp_load_struct(process, address, "w", &pointer))
            return -EFAULT;
        if (!pointer)
            break;
        uint64_t readable = gp_memory_extent(process->memory, pointer, LONGEST_ARGUMENT, GP_READ);
        const char *text =
            readable ? gp_memory_at(process->memory, pointer, readable, GP_READ) : nullptr;
        uint64_t length = text ? strnlen(text, readable) : 0;
        if (length == readable)
            return length == LONGEST_ARGUMENT ? -E2BIG : -EFAULT;
        if (ckd_sub(room, *room, length + 1 + sizeof pointer))
            return -E2BIG;
        if (!gp_strings_add(strings, text))
            return -ENOMEM;
    }
    return 0;
}

/* Notes the file in the command, and reads its first bytes. */
static int inspect(struct gp_path *path, struct gp_command *command, char head[HEAD_SIZE])
{
    struct stat status;
    int result = gp_path_make_absolute(path);
    if (result)
        return result;
    if (stat(path->text, &status) != 0 || faccessat(AT_FDCWD, path->text, X_OK, AT_EACCESS) != 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -EACCES;
    free(command->host_path);
    if (!(command->host_path = strdup(path->text)))
        return -ENOMEM;
    int host = open(path->text, O_RDONLY | O_CLOEXEC);
    if (host < 0)
        return -errno;
    ssize_t size = read(host, memset(head, 0, HEAD_SIZE), HEAD_SIZE - 1);
    close(host);
    return size < 0 ? -EIO : 0;
}

static bool prepend(gp_strings *strings, const char *text)
{
    if (!gp_strings_add(strings, text))
        return false;
    char *added = strings->items[strings->count - 1];
    memmove(strings->items + 1, strings->items, (strings->count - 1) * sizeof(char *));
    strings->items[0] = added;
    return true;
}

/* Makes the command that of the script's interpreter, whose name is then its first argument. */
static int interpret(struct gp_command *command, const char *script, char *line)
{
    char *end = line + strcspn(line, "\n");
    while (end > line && strchr(" \t", end[-1]))
        end--;
    *end = '\0';
    char *interpreter = line + strspn(line, " \t"),
         *option = interpreter + strcspn(interpreter, " \t");
    if (!*interpreter)
        return -ENOEXEC;
    if (*option)
        *option++ = '\0';
    option += strspn(option, " \t");
    char *name = strdup(script);
    if (!name)
        return -ENOMEM;
    free(command->arguments.items[0]);
    command->arguments.items[0] = name;
    return (!*option || prepend(&command->arguments, option)) &&
                   prepend(&command->arguments, interpreter)
               ? 0
               : -ENOMEM;
}

/* Follows #! lines to an ELF file, whose header it leaves in `head`. */
static int find_binary(const struct gp_process *process, struct gp_path *path,
                       struct gp_command *command, char head[HEAD_SIZE])
{
    for (int depth = 0; depth <= MOST_SCRIPTS; depth++) {
        int result = inspect(path, command, head);
        if (result || memcmp(head, ELFMAG, SELFMAG) == 0)
            return result;
        if (memcmp(head, "#!", 2) != 0)
            return -ENOEXEC;
        if ((result = interpret(command, depth ? command->arguments.items[0] : command->name,
                                head + 2)) ||
            (result = gp_path_resolve(process, AT_FDCWD, command->arguments.items[0], true, path)))
            return result;
    }
    return -ELOOP;
}

static void drop_what_exec_drops(struct gp_process *process)
{
    gp_release_vfork_parent(process);
    gp_descriptors_close(process, true);
    gp_drop_timers(process, true);
    for (int signal = 1; signal <= GP_LAST_SIGNAL; signal++) {
        struct gp_signal_action *action = &process->signals.actions[signal];
        *action = (struct gp_signal_action){.handler = action->handler == GP_IGNORE};
    }
}

static int64_t exec_guest(struct gp_syscall *call, const struct gp_command *command)
{
    struct gp_process *process = call->process;
    struct gp_executable executable;
    gp_error error;
    if (!gp_executable_open(process, command, &executable, &error))
        return error.code == GP_ERROR_NOT_FOUND ? -ENOENT
               : error.code == GP_ERROR_MEMORY  ? -ENOMEM
                                                : -ENOEXEC;
    drop_what_exec_drops(process);
    struct gp_task_signals signals = {.blocked = call->task->signals.blocked,
                                      .pending = call->task->signals.pending,
                                      .alerted = true};
    call->task->signals.pending = (struct gp_signal_queue){};
    if (gp_executable_start(process, &executable, command, &process->machine->failure))
        process->scheduler.current->signals = signals;
    else
        gp_signal_queue_clear(&signals.pending);
    gp_executable_close(&executable);
    return GP_NO_RESULT;
}

static int64_t exec_host(struct gp_process *process, struct gp_command *command)
{
    /* The path may lead through a descriptor that is about to be closed. */
    int file = open(command->host_path, O_PATH | O_CLOEXEC);
    if (file < 0)
        return -errno;
    if (!gp_array_push(&command->arguments, nullptr) ||
        !gp_array_push(&command->environment, nullptr) ||
        !(process->successor = malloc(sizeof *command))) {
        close(file);
        return -ENOMEM;
    }
    *process->successor = *command;
    *command = (struct gp_command){};
    process->successor_file = file;
    drop_what_exec_drops(process);
    process->ended = true;
    process->outcome = (gp_outcome){.end = GP_END_EXEC};
    return GP_NO_RESULT;
}

static int64_t exec_command(struct gp_syscall *call, struct gp_command *command)
{
    struct gp_process *process = call->process;
    bool relative = *call->row->signature == 'a';
    char name[PATH_MAX], head[HEAD_SIZE] = "";
    uint64_t room = gp_most_command_bytes(process);
    if (gp_memory_read_string(process->memory, call->wait->words[relative], name, sizeof name) < 0)
        return -EFAULT;
    if (!*name) {
        if (!(call->argument[4] & AT_EMPTY_PATH))
            return -ENOENT;
        snprintf(name, sizeof name, "/dev/fd/%d", (int)call->wait->words[0]);
        gp_descriptor_link(call->paths->directory, call->paths->text);
    }
    int result = load_strings(process, call->argument[2], &command->arguments, &room);
    if (result || (result = load_strings(process, call->argument[3], &command->environment, &room)))
        return result;
    if (!(command->name = strdup(name)) ||
        (!command->arguments.count && !gp_strings_add(&command->arguments, "")))
        return -ENOMEM;
    if ((result = find_binary(process, call->paths, command, head)))
        return result;
    bool for_host =
        head[EI_DATA] == ELFDATA2LSB && head[offsetof(Elf64_Ehdr, e_machine)] == EM_X86_64;
    return for_host ? exec_host(process, command) : exec_guest(call, command);
}

static int64_t serve_execve(struct gp_syscall *call)
{
    struct gp_command command = {};
    int64_t result = call->process->allow_exec ? exec_command(call, &command) : -EPERM;
    gp_command_free(&command);
    return result;
}

const struct gp_syscall_row gp_exec_calls[] = {
    {"execve", "Pxx", serve_execve, 0},
    {"execveat", "aFxxf", serve_execve, 0},
    {},
};
