/* A process from its first program to its end. */
#include "emu/linux/program.h"

#include "base/error.h"
#include "emu/linux/syscall.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct gp_process *gp_process_of(const gp_machine *machine)
{
    return machine->system && machine->system->run == gp_scheduler_run
               ? (struct gp_process *)machine->system
               : nullptr;
}

bool gp_strings_add(gp_strings *strings, const char *text)
{
    char *copy = strdup(text);
    if (copy && gp_array_push(strings, copy))
        return true;
    free(copy);
    return false;
}

static void free_strings(gp_strings *strings)
{
    GP_ARRAY_EACH (text, strings)
        free(*text);
    gp_array_free(strings);
}

void gp_command_free(struct gp_command *command)
{
    free(command->name);
    free(command->host_path);
    free_strings(&command->arguments);
    free_strings(&command->environment);
}

static void destroy(struct gp_system *system)
{
    struct gp_process *process = (struct gp_process *)system;
    gp_descriptors_close(process, false);
    gp_array_free(&process->descriptors.table);
    gp_perf_files_free(&process->perf_files);
    gp_tasks_destroy(process, false);
    gp_scheduler_stop_polling(&process->scheduler);
    gp_array_free(&process->clocks.timers);
    gp_signal_queue_clear(&process->signals.pending);
    gp_address_space_free(&process->space);
    gp_family_free(process);
    gp_dispatcher_destroy(process->dispatcher);
    if (process->successor) {
        gp_command_free(process->successor);
        close(process->successor_file);
    }
    if (process->directory >= 0)
        close(process->directory);
    free(process->successor);
    free(process->sysroot);
    free(process);
}

/* umask() cannot read it without changing it under the feet of other threads. */
static mode_t read_host_umask(void)
{
    char line[64];
    mode_t mask = S_IWGRP | S_IWOTH;
    FILE *status = fopen("/proc/self/status", "re");
    while (status && fgets(line, sizeof line, status))
        if (strstr(line, "Umask:") == line)
            mask = strtoul(strchr(line, ':') + 1, nullptr, 8);
    if (status)
        fclose(status);
    return mask;
}

/* What exec would have passed on. */
static void inherit_from_host(struct gp_process *process)
{
    enum { USUAL_STACK = 8 << 20, USUAL_DESCRIPTORS = 1024 };
    process->umask = process->host_umask = read_host_umask();
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        getrlimit(resource, &process->limits[resource]);
    if (process->deterministic) {
        process->limits[RLIMIT_STACK] = (struct rlimit){USUAL_STACK, RLIM_INFINITY};
        process->limits[RLIMIT_NOFILE].rlim_cur = USUAL_DESCRIPTORS;
    }
    struct sigaction action;
    for (int signal = 1; signal < NSIG && !process->deterministic; signal++)
        if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
            process->signals.actions[signal].handler = GP_IGNORE;
}

static bool set_up(struct gp_process *process, const gp_program *program, gp_error *error)
{
    process->allow_fork = program->allow_fork;
    process->allow_exec = program->allow_exec;
    process->trace = program->trace;
    process->trace_context = program->trace_context;
    process->before_output = program->before_output;
    process->output_context = program->output_context;
    gp_scheduler_start(&process->scheduler);
    inherit_from_host(process);
    if (!gp_descriptors_inherit(process, program->standard_descriptors,
                                program->inherit_descriptors))
        return gp_fail(error, errno == ENOMEM ? GP_ERROR_MEMORY : GP_ERROR_SYSTEM,
                       "cannot give the guest its descriptors: %s", strerror(errno));
    if ((process->directory = open(".", O_PATH | O_CLOEXEC)) < 0)
        return gp_fail(error, GP_ERROR_SYSTEM, "cannot open the working directory: %s",
                       strerror(errno));
    process->sysroot_given = program->sysroot;
    if (program->sysroot && !(process->sysroot = realpath(program->sysroot, nullptr)))
        return gp_fail(error, errno == ENOMEM ? GP_ERROR_MEMORY : GP_ERROR_USAGE,
                       "the sysroot %s: %s", program->sysroot, strerror(errno));
    return ((process->dispatcher = gp_dispatcher_create()) && gp_family_start(process)) ||
           gp_out_of_memory(error);
}

static bool add_all(gp_strings *strings, char *const *list)
{
    for (; list && *list; list++)
        if (!gp_strings_add(strings, *list))
            return false;
    return true;
}

static bool make_command(const struct gp_process *process, const gp_program *program,
                         struct gp_command *command, gp_error *error)
{
    struct gp_path path;
    bool resolved = *program->path == '/' &&
                    gp_path_resolve(process, AT_FDCWD, program->path, true, &path) == 0;
    if (!(command->name = strdup(program->path)) ||
        !(command->host_path = strdup(resolved && process->sysroot ? path.text : program->path)) ||
        !add_all(&command->arguments, program->arguments) ||
        (!command->arguments.count && !gp_strings_add(&command->arguments, program->path)) ||
        !add_all(&command->environment, program->environment))
        return gp_out_of_memory(error);
    return gp_command_bytes(command) <= gp_most_command_bytes(process) ||
           gp_fail(error, GP_ERROR_LIMIT, "%s: %s", program->path, strerror(E2BIG));
}

bool gp_machine_load_program(gp_machine *machine, const gp_program *program, gp_error *error)
{
    if (machine->thread || machine->system || !program->path)
        return gp_fail(error, GP_ERROR_USAGE,
                       program->path ? "the machine already has a guest" : "no program given");
    struct gp_process *process = calloc(1, sizeof *process);
    if (!process)
        return gp_out_of_memory(error);
    process->system = (struct gp_system){.run = gp_scheduler_run, .destroy = destroy};
    process->machine = machine;
    process->deterministic = machine->options.deterministic;
    process->directory = -1;

    struct gp_command command = {};
    struct gp_executable executable;
    gp_error cause;
    bool loaded = set_up(process, program, &cause) &&
                  make_command(process, program, &command, &cause) &&
                  gp_executable_open(process, &command, &executable, &cause);
    if (loaded) {
        loaded = gp_executable_start(process, &executable, &command, &cause);
        gp_executable_close(&executable);
    }
    gp_command_free(&command);
    if (!loaded) {
        destroy(&process->system);
        return gp_fail(error, cause.code, "%s", cause.message);
    }
    machine->system = &process->system;
    return true;
}
