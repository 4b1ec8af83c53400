/* Arm's semihosting: the guest's console, files, clock, command line, heap and exit. */
#pragma once

#include "emu/bare/bare.h"

enum { GP_SEMIHOST_FILES = 256, GP_STANDARD_STREAMS = 3, GP_SEMIHOST_FIELDS = 4 };

struct gp_semihost {
    int standard[GP_STANDARD_STREAMS];
    struct gp_semihost_file {
        bool is_open, is_console;
        int descriptor;
    } files[GP_SEMIHOST_FILES]; /* by handle; 0 is none */
    int last_error;
    char *command_line;
    uint64_t started; /* in the host's nanoseconds */
    void (*before_output)(void *context, int descriptor, char last);
    void *output_context;
};

struct gp_semihost_call {
    struct gp_bare *bare;
    uint64_t argument;
    uint64_t fields[GP_SEMIHOST_FIELDS]; /* the words that it points to */
    bool is_stopped;                     /* it has to wait, and the machine is to stop first */
};

/* Returns the guest's result, or a negative errno. */
typedef int64_t gp_semihost_operation(struct gp_semihost_call *call);

/* semihost.c. NULL if memory or descriptors are short. */
struct gp_semihost *gp_semihost_create(const gp_program *program);
void gp_semihost_destroy(struct gp_semihost *semihost);
/* Serves the call that the registers ask for. False if it is still to be served. */
bool gp_semihost_serve(struct gp_bare *bare);

/* semihost_files.c */
void gp_semihost_print(struct gp_bare *bare, const uint8_t *bytes, size_t size);
gp_semihost_operation gp_sys_open, gp_sys_close, gp_sys_writec, gp_sys_write0, gp_sys_write,
    gp_sys_read, gp_sys_readc, gp_sys_istty, gp_sys_seek, gp_sys_flen, gp_sys_remove, gp_sys_rename;
