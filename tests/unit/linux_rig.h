/* A Linux program whose code is never run: its system calls are made by setting its registers. */
#pragma once

#include "emu/linux/syscall.h"

/* Its one segment, which is writable. */
enum { LINUX_BASE = 0x400000, LINUX_SIZE = 4 * GP_PAGE_SIZE };
enum { LINUX_DATA = LINUX_BASE + GP_PAGE_SIZE };

gp_machine *linux_try_to_load(const struct gp_arch *arch, gp_program program, gp_error *error);
gp_machine *linux_load(const struct gp_arch *arch, gp_program program);
/* 0 if the target has no such call. */
uint32_t linux_number_of(const struct gp_arch *arch, const char *name);
/* Gives the result register. A call that would wait is abandoned. */
int64_t linux_call(gp_machine *machine, uint32_t number, const uint64_t arguments[6]);
#define LINUX_CALL(machine, name, ...)                                                             \
    linux_call(machine, linux_number_of((machine)->arch, name), (const uint64_t[6]){__VA_ARGS__})
/* Puts a string at LINUX_DATA, and returns that. */
uint64_t linux_text(gp_machine *machine, const char *string);
