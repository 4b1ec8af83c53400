/* Where the code of a given name is, kept current as the guest maps and unmaps files. */
#pragma once

#include "profiler/shadow/shadow.h"

struct gp_selected {
    uint64_t start, end; /* guest addresses, without mode bits */
    bool is_label;       /* perhaps not a function's start, so that control can fall into it */
};

typedef GP_ARRAY(struct gp_selected) gp_selected_list;

struct gp_selection {
    /* Set these first, if they are wanted, and leave the rest zero. */
    bool takes_modules;
    void (*grown)(void *context, const struct gp_selected *latest);
    void *context;

    struct gp_shadow *shadow;
    char *name;
    bool ever_found;
    gp_selected_list found;
    gp_selected_list resolvers; /* of ifuncs, whose results are what the name stands for */
    struct gp_observer observer;
    struct gp_shadow_listener listener;
};

/* The name is a function's, mangled or not, or `module+0xOFFSET` as reports call one that has no
 * symbol; either may be followed by +OFFSET. Or it is a guest address. With `takes_modules` it may
 * also be a file's path or name. Close the selection even if this fails. */
bool gp_selection_open(struct gp_selection *selection, struct gp_shadow *shadow, const char *name,
                       gp_error *error);
void gp_selection_close(struct gp_selection *selection);

/* What holds, and what starts at, a code address; NULL if nothing does. */
const struct gp_selected *gp_selection_holding(const struct gp_selection *selection, uint64_t pc);
const struct gp_selected *gp_selection_at(const struct gp_selection *selection, uint64_t pc);

/* Fails, naming the function, unless the guest has ever mapped it. */
bool gp_selection_check_found(const struct gp_selection *selection, gp_error *error);
