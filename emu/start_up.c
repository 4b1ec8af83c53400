/* Gets a program, a shared library or firmware ready for calls of its functions. */
#include "arch/call_abi.h"
#include "arch/linux_abi.h"
#include "base/error.h"
#include "emu/calls.h"
#include "loader/sections.h"
#include "loader/symbols.h"

#include <glob.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

/* ---- Libraries ------------------------------------------------------------------------------ */

static bool is_library(struct gp_file *file)
{
    struct gp_sections sections = {};
    bool library = gp_sections_open(&sections, file, nullptr) && sections.layout->relocatable &&
                   !sections.layout->interpreter &&
                   !(gp_dynamic_value(&sections, DT_FLAGS_1) & DF_1_PIE);
    gp_sections_close(&sections);
    return library;
}

/* glibc's libc.so.6 is a program too, and the one that every sysroot has. */
static bool find_host(const struct gp_layout *layout, const char *sysroot, char path[PATH_MAX])
{
    const struct gp_arch *arch = layout->arch;
    const uint8_t no_segment[GP_FLOAT_ABI_BYTES] = {};
    bool is_soft = arch->linux_abi->other_triplet && arch->call_abi->is_soft_float &&
                   arch->call_abi->is_soft_float(layout->flags, no_segment);
    const char *triplet = is_soft ? arch->linux_abi->other_triplet : arch->triplet;
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s%s/{,usr/}lib{,/*-linux-*}/libc.so.6",
             sysroot ? "" : "/usr/", sysroot ? sysroot : triplet);
    glob_t found = {};
    *path = '\0';
    glob(pattern, GLOB_BRACE, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc && !*path; i++) {
        struct gp_file *file = gp_file_open(found.gl_pathv[i], "", nullptr, nullptr);
        const struct gp_image *image = file ? gp_file_image(file, nullptr) : nullptr;
        if (image && gp_image_layout(image)->arch == arch)
            snprintf(path, PATH_MAX, "%s", found.gl_pathv[i]);
        gp_file_release(file);
    }
    globfree(&found);
    return *path;
}

static bool load_library(gp_machine *machine, const gp_program *program, struct gp_file *library,
                         gp_error *error)
{
    char host[PATH_MAX], preload[sizeof "LD_PRELOAD=" + PATH_MAX];
    if (!find_host(gp_image_layout(gp_file_image(library, nullptr)), program->sysroot, host))
        return gp_fail(error, GP_ERROR_NOT_FOUND,
                       "%s: cannot find the libc.so.6 that would load it; name the directory that "
                       "has it with --sysroot",
                       program->path);
    if (strpbrk(gp_file_path(library), " :"))
        return gp_fail(error, GP_ERROR_USAGE,
                       "%s: the dynamic loader cannot preload a path with a space or a colon",
                       gp_file_path(library));
    snprintf(preload, sizeof preload, "LD_PRELOAD=%s", gp_file_path(library));
    size_t count = 0;
    while (program->environment && program->environment[count])
        count++;
    char **environment = calloc(count + 2, sizeof(char *));
    if (!environment)
        return gp_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        environment[i] = program->environment[i];
    environment[count] = preload; /* the last one counts */
    gp_program hosted = *program;
    hosted.path = host;
    hosted.environment = environment;
    bool loaded = gp_machine_load_program(machine, &hosted, error);
    free(environment);
    return loaded;
}

bool gp_machine_load_library(gp_machine *machine, const gp_program *program, gp_error *error)
{
    struct gp_file *file = gp_file_open(program->path, program->path, nullptr, error);
    bool loaded = file && (is_library(file) ? load_library(machine, program, file, error)
                                            : gp_machine_load_program(machine, program, error));
    gp_file_release(file);
    return loaded;
}

/* ---- Start-up code -------------------------------------------------------------------------- */

/* The entry point of the one mapped file that names a loader, or 0. */
static uint64_t find_dynamic_entry(const gp_machine *machine)
{
    for (const struct gp_region *region = gp_memory_region_from(machine->memory, 0); region;
         region = gp_ranges_next(region)) {
        uint64_t bias;
        const struct gp_image *image = gp_region_image(region, &bias);
        if (image && gp_image_layout(image)->interpreter)
            return gp_image_layout(image)->entry + bias;
    }
    return 0;
}

static gp_number arrive(void *context, gp_machine *machine, const gp_number *)
{
    *(bool *)context = true;
    gp_machine_stop(machine);
    return (gp_number){};
}

bool gp_machine_start_up(gp_machine *machine, gp_outcome *outcome, gp_error *error)
{
    if (!machine->thread)
        return gp_fail(error, GP_ERROR_USAGE, "nothing is loaded");
    uint64_t goal;
    *outcome = (gp_outcome){.end = GP_END_RETURNED};
    if (machine->system->lacks_start_up ||
        (!gp_machine_find_function(machine, "main", &goal, nullptr) &&
         !(goal = find_dynamic_entry(machine))))
        return true;
    bool arrived = false;
    gp_host_function stop = {.name = "main", .call = arrive, .context = &arrived};
    bool ran =
        gp_machine_bind(machine, goal, &stop, error) && gp_machine_run(machine, outcome, error);
    gp_machine_bind(machine, goal, nullptr, nullptr);
    if (!ran || !arrived)
        return ran;
    outcome->end = GP_END_RETURNED;
    if (machine->options.max_instructions)
        machine->options.max_instructions +=
            MIN(gp_machine_instructions(machine), UINT64_MAX - machine->options.max_instructions);
    return true;
}

/* ---- The function --------------------------------------------------------------------------- */

static const struct gp_region *find_region(const gp_machine *machine, const char *path,
                                           const char *name)
{
    const struct gp_region *found = nullptr;
    char real_path[PATH_MAX];
    bool has_path = path && realpath(path, real_path);
    for (const struct gp_region *region = gp_memory_region_from(machine->memory, 0); region;
         region = gp_ranges_next(region)) {
        bool is_preferred =
            has_path && region->file && strcmp(gp_file_path(region->file), real_path) == 0;
        if ((!found || is_preferred) && gp_region_function(region, name, &(uint64_t){}))
            found = region;
    }
    return found;
}

bool gp_machine_find_callee(gp_machine *machine, const char *path, const char *name,
                            gp_callee *callee, gp_error *error)
{
    if (!machine->thread)
        return gp_fail(error, GP_ERROR_USAGE, "nothing is loaded");
    /* Neither an address nor a label tells its instruction set, but raw code has only one. */
    uint64_t mode = machine->thread->entry_pc & machine->arch->mode_mask, bias = 0;
    char *end;
    *callee =
        (gp_callee){.function = strtoull(name, &end, 16) | mode, .prototype.result = GP_TYPE_INT32};
    if (strncmp(name, "0x", 2) == 0 && !*end)
        return true;
    const struct gp_region *region = find_region(machine, path, name);
    if (!region)
        return gp_fail(error, GP_ERROR_NOT_FOUND, "the guest has no function '%s'", name);
    const struct gp_symbol *symbol = gp_region_function(region, name, &bias);
    callee->function = (symbol->start + bias) | symbol->mode | (symbol->is_label ? mode : 0);
    if (!symbol->is_resolver) {
        gp_symbols_describe(gp_file_symbols(region->file, nullptr), symbol->start, callee);
        return true;
    }
    gp_number chosen, capabilities = {};
    gp_outcome outcome;
    if (!gp_machine_call(machine, callee->function, &(gp_prototype){.count = 1}, &capabilities,
                         &chosen, &outcome, error))
        return false;
    callee->function = chosen.word;
    return outcome.end == GP_END_RETURNED ||
           gp_fail(error, GP_ERROR_USAGE, "the resolver of '%s' did not return", name);
}
