/* The two kinds of file in which runtimes name their generated code for Linux's perf: perf-PID.map,
 * with a line for each function, and jit-PID.dump, with binary records. What a guest writes to one
 * becomes code events at once, however it is cut into writes. */
#pragma once

#include "emu/machine.h"

struct gp_perf_file;

/* NULL if the path is not that of such a file, or memory is short. */
struct gp_perf_file *gp_perf_file_open(gp_machine *machine, const char *path);
void gp_perf_file_write(struct gp_perf_file *file, const void *bytes, size_t size);
/* Takes NULL. */
void gp_perf_file_close(struct gp_perf_file *file);
