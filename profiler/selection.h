/* Where the code of a given name is, kept current as the guest maps and unmaps files. */
#pragma once

#include "base/array.h"
#include "emu/machine.h"

struct gp_selected {
    uint64_t start, end; /* guest addresses, without mode bits */
    bool is_label;       /* perhaps not a function's start */
};

struct gp_selection {
    gp_machine *machine;
    char *name;
    bool takes_modules;
    bool ever_found;
    GP_ARRAY(struct gp_selected) found;
    /* Optional: called when `found` has grown. */
    void (*grown)(void *context);
    void *context;
    struct gp_observer observer;
};

/* The name is a function's, mangled or not; `module+0xOFFSET`, as reports call one that has no
 * symbol; or a guest address. With `takes_modules` it may also be a file's path or name. Set
 * `takes_modules`, `grown` and `context` first, and leave the rest zero. Close the selection even
 * if this fails. */
bool gp_selection_open(struct gp_selection *selection, gp_machine *machine, const char *name,
                       gp_error *error);
void gp_selection_close(struct gp_selection *selection);

/* Each takes a code address, and returns NULL if there is none. */
const struct gp_selected *gp_selection_holding(const struct gp_selection *selection, uint64_t pc);
/* What starts `offset` bytes before pc. */
const struct gp_selected *gp_selection_at(const struct gp_selection *selection, uint64_t pc,
                                          uint64_t offset);

/* Fails, naming the function, unless the guest has ever mapped it. */
bool gp_selection_check_found(const struct gp_selection *selection, gp_error *error);

/* Splits NAME[+OFFSET], and returns the length of the name. */
size_t gp_split_offset(const char *text, size_t length, uint64_t *offset);
