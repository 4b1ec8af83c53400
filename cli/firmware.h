/* The options for a guest that has no operating system. */
#pragma once

#include "cli/cli.h"

/* Starts as zeros. */
struct firmware {
    bool is_wanted; /* one of the options was given */
    gp_firmware options;
    gp_area *memory, *constants;
    gp_register_value *registers;
    const char *shown; /* registers, with commas between */
};

/* Its input is a struct firmware. */
extern const struct argp firmware_argp;

/* After a run: what --show asks for, or how to map the memory that the guest missed. */
void report_firmware(const struct firmware *firmware, gp_machine *machine,
                     const gp_outcome *outcome);
/* After loading: fails if --show names no register. */
void check_firmware(const struct firmware *firmware, gp_machine *machine);
void free_firmware(struct firmware *firmware);
