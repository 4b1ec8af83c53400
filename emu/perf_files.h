/* The two kinds of file in which runtimes name their generated code for Linux's perf: perf-PID.map,
 * with a line for each function, and jit-PID.dump, with binary records. What a guest writes to one
 * becomes code events at once, however it is cut into writes. */
#pragma once

#include "emu/machine.h"

enum gp_perf_kind { GP_PERF_UNKNOWN, GP_PERF_NEITHER, GP_PERF_MAP, GP_PERF_DUMP };

/* A process has one file of each kind. Zero is none yet. */
struct gp_perf_files {
    struct gp_perf_file *map, *dump;
};

enum gp_perf_kind gp_perf_kind_of(const char *path);
void gp_perf_files_write(struct gp_perf_files *files, gp_machine *machine, enum gp_perf_kind kind,
                         const void *bytes, size_t size);
void gp_perf_files_free(struct gp_perf_files *files);
