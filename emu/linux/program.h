/* Putting an ELF program into a process. */
#pragma once

#include "emu/linux/paths.h"
#include "emu/linux/process.h"

enum { GP_LOWEST_MAPPING = 0x10000 };

typedef GP_ARRAY(char *) gp_strings;

/* What exec is given. It owns its strings; the lists do not end in NULL. */
struct gp_command {
    char *name; /* as the caller spelled it */
    char *host_path;
    gp_strings arguments, environment;
};

/* False if memory is short. */
bool gp_strings_add(gp_strings *strings, const char *text);
void gp_command_free(struct gp_command *command);

/* A program and its loader, checked as far as can be without giving up the old one. */
struct gp_executable {
    struct gp_file *program, *interpreter;
    const struct gp_layout *layout, *interpreter_layout;
    char *sysroot;
};

/* On failure there is nothing to close. */
bool gp_executable_open(struct gp_process *process, const struct gp_command *command,
                        struct gp_executable *executable, gp_error *error);
void gp_executable_close(struct gp_executable *executable);
/* Replaces the address space and the threads. On failure the process cannot go on. */
bool gp_executable_start(struct gp_process *process, struct gp_executable *executable,
                         const struct gp_command *command, gp_error *error);
void gp_address_space_free(struct gp_address_space *space);

/* Where the program was put, for the auxiliary vector. */
struct gp_placement {
    const struct gp_layout *layout;
    uint64_t bias, interpreter_bias;
};

/* The size of the main thread's stack, and how much of it a command may take. */
uint64_t gp_stack_size(const struct gp_process *process);
uint64_t gp_most_command_bytes(const struct gp_process *process);
uint64_t gp_command_bytes(const struct gp_command *command);
/* Writes arguments, environment and auxiliary vector, and sets space.stack_start. */
void gp_build_stack(struct gp_process *process, const struct gp_command *command,
                    const struct gp_placement *placement);
