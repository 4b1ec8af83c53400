/* The contents of the files under /proc that describe the guest. */
#include "emu/linux/syscall.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

static void write_bytes(const struct gp_process *process, uint64_t start, uint64_t end, FILE *out)
{
    const void *bytes = gp_memory_at(process->memory, start, end - start, GP_READ);
    if (bytes)
        fwrite(bytes, 1, end - start, out);
}

static void write_cmdline(const struct gp_proc_file *file)
{
    write_bytes(file->process, file->process->space.arguments, file->process->space.environment,
                file->out);
}

static void write_environ(const struct gp_proc_file *file)
{
    write_bytes(file->process, file->process->space.environment,
                file->process->space.environment_end, file->out);
}

static void write_auxv(const struct gp_proc_file *file)
{
    write_bytes(file->process, file->process->space.auxv, file->process->space.auxv_end, file->out);
}

static void write_comm(const struct gp_proc_file *file)
{
    fprintf(file->out, "%s\n", file->task->thread.name);
}

/* The host's line for an address, from its device on. Lines are asked for in rising order. */
static const char *host_mapping(FILE *host, uintptr_t address, char **line, size_t *capacity)
{
    do {
        uintptr_t end = *line ? strtoull(*line + strcspn(*line, "-") + 1, nullptr, 16) : 0;
        if (address < end) {
            const char *field = *line;
            for (int skipped = 0; skipped < 3 && strchr(field, ' '); skipped++)
                field = strchr(field, ' ') + 1;
            return field;
        }
    } while (host && getline(line, capacity, host) > 0);
    return nullptr;
}

static void write_maps(const struct gp_proc_file *file)
{
    char *line = nullptr;
    size_t capacity = 0;
    for (const struct gp_region *region = gp_memory_region_from(file->process->memory, 0); region;
         region = gp_ranges_next(region)) {
        unsigned access = region->access;
        fprintf(file->out, "%08" PRIx64 "-%08" PRIx64 " %c%c%c%c %08" PRIx64 " ",
                region->range.start, region->range.end, access & GP_READ ? 'r' : '-',
                access & GP_WRITE ? 'w' : '-', access & GP_EXECUTE ? 'x' : '-',
                region->shared ? 's' : 'p',
                region->file || region->file_backed ? region->offset : 0);
        uintptr_t on_host = (uintptr_t)gp_memory_base(file->process->memory) + region->range.start;
        const char *source =
            region->file_backed ? host_mapping(file->host, on_host, &line, &capacity) : nullptr;
        const char *name = region->file ? gp_file_path(region->file) : region->label;
        if (source)
            fputs(source, file->out);
        else
            fprintf(file->out, "00:00 0 %*s%s\n", name ? 26 : 0, "", name ? name : "");
    }
    free(line);
}

static uint64_t mapped_size(const struct gp_process *process)
{
    uint64_t size = 0;
    for (const struct gp_region *region = gp_memory_region_from(process->memory, 0); region;
         region = gp_ranges_next(region))
        size += region->range.end - region->range.start;
    return size;
}

static void write_stat(const struct gp_proc_file *file)
{
    const struct gp_process *process = file->process;
    const struct gp_address_space *space = &process->space;
    fprintf(file->out, "%d (%s) R %d %d %d 0 -1 0 0 0 0 0 %" PRIu64 " 0 0 0 20 0 %zu 0 0 %" PRIu64,
            file->task->tid, file->task->thread.name, gp_pid_to_guest(process, getppid()),
            gp_pid_to_guest(process, getpgrp()), gp_pid_to_guest(process, getsid(0)),
            gp_cpu_time(process) / (GP_SECOND / GP_TICKS_PER_SECOND),
            gp_table_count(&process->scheduler.tasks), mapped_size(process));
    fprintf(file->out,
            " 0 0 0 0 %" PRIu64 " 0 0 0 0 0 0 0 0 0 17 0 0 0 0 0 0 0 0 %" PRIu64 " %" PRIu64
            " %" PRIu64 " %" PRIu64 " %" PRIu64 " 0\n",
            space->stack_start, space->break_start, space->arguments, space->environment,
            space->environment, space->environment_end);
}

static void write_statm(const struct gp_proc_file *file)
{
    char line[128];
    const char *rest =
        !file->process->deterministic && file->host && fgets(line, sizeof line, file->host)
            ? strchr(line, ' ')
            : nullptr;
    fprintf(file->out, "%" PRIu64 "%s", mapped_size(file->process) / GP_PAGE_SIZE,
            rest ? rest : " 0 0 0 0 0 0\n");
}

static void write_status(const struct gp_proc_file *file)
{
    const struct gp_process *process = file->process;
    char line[256];
    fprintf(file->out,
            "Name:\t%s\nUmask:\t%04o\nState:\tR (running)\nTgid:\t%d\nPid:\t%d\nPPid:\t%d\n"
            "TracerPid:\t0\nVmSize:\t%8" PRIu64 " kB\nThreads:\t%zu\n",
            file->task->thread.name, process->umask, process->family.pid, file->task->tid,
            gp_pid_to_guest(process, getppid()), mapped_size(process) / 1024,
            gp_table_count(&process->scheduler.tasks));
    while (file->host && fgets(line, sizeof line, file->host)) {
        bool fixed = strstr(line, "Uid:") == line || strstr(line, "Gid:") == line ||
                     strstr(line, "Cap") == line;
        bool varying = strstr(line, "VmRSS:") == line || strstr(line, "VmHWM:") == line ||
                       strstr(line, "Cpus_") == line;
        if (fixed || (varying && !process->deterministic))
            fputs(line, file->out);
    }
}

static void write_cpuinfo(const struct gp_proc_file *file)
{
    for (unsigned i = 0, count = gp_processor_count(file->process); i < count; i++)
        fprintf(file->out, "processor\t: %u\n%s\n", i, file->process->abi->cpuinfo);
}

static void write_processors(const struct gp_proc_file *file)
{
    fprintf(file->out, "0-%u\n", gp_processor_count(file->process) - 1);
}

gp_generator *gp_proc_generator(enum gp_proc_place place, const char *name)
{
    static const struct {
        enum gp_proc_place place;
        const char *name;
        gp_generator *generator;
    } files[] = {
        {GP_PROC_ROOT, "cpuinfo", write_cpuinfo},    {GP_PROC_PROCESS, "auxv", write_auxv},
        {GP_PROC_PROCESS, "cmdline", write_cmdline}, {GP_PROC_PROCESS, "comm", write_comm},
        {GP_PROC_PROCESS, "environ", write_environ}, {GP_PROC_PROCESS, "maps", write_maps},
        {GP_PROC_PROCESS, "smaps", write_maps},      {GP_PROC_PROCESS, "stat", write_stat},
        {GP_PROC_PROCESS, "statm", write_statm},     {GP_PROC_PROCESS, "status", write_status},
    };
    for (size_t i = 0; i < GP_COUNT(files); i++)
        if (files[i].place == place && *files[i].name == *name && strcmp(files[i].name, name) == 0)
            return files[i].generator;
    return nullptr;
}

gp_generator *gp_sysfs_generator(const struct gp_process *process, const char *path)
{
    return process->deterministic && (strcmp(path, "/sys/devices/system/cpu/online") == 0 ||
                                      strcmp(path, "/sys/devices/system/cpu/possible") == 0)
               ? write_processors
               : nullptr;
}

static FILE *as_stream(int descriptor, const char *mode)
{
    FILE *stream = descriptor < 0 ? nullptr : fdopen(descriptor, mode);
    if (!stream && descriptor >= 0)
        close(descriptor);
    return stream;
}

int gp_open_generated(struct gp_process *process, const struct gp_path *path)
{
    FILE *out = as_stream(memfd_create("proc", MFD_CLOEXEC), "w");
    if (!out)
        return -errno;
    FILE *host = as_stream(openat(path->directory, path->text, O_RDONLY | O_CLOEXEC), "r");
    const struct gp_task *task =
        path->task ? path->task : (struct gp_task *)process->scheduler.tasks.head;
    path->generator(&(struct gp_proc_file){process, task, host, out});
    char link[GP_DESCRIPTOR_LINK_SIZE];
    int result =
        (int)gp_or_errno(open(gp_descriptor_link(fileno(out), link), O_RDONLY | O_CLOEXEC));
    if (host)
        fclose(host);
    fclose(out);
    return result;
}
