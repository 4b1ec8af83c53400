/* The stretches of guest code that can be translated, and the units that are loaded for them. */
#pragma once

#include "base/array.h"
#include "emu/aot/dispatch.h"
#include "emu/aot/job.h"
#include "emu/host_fault.h"
#include "emu/memory.h"

struct gp_aot_unit {
    struct gp_aot_header *header;
    size_t size;
};

/* A region that is executable and cannot be written, as it was when first run. */
struct gp_aot_module {
    struct gp_range range;
    unsigned variant;
    struct gp_aot_key key;
    GP_ARRAY(struct gp_aot_unit) units;
    uint8_t *copy; /* of its bytes, or NULL */
};

struct gp_aot_modules {
    const struct gp_memory *memory;
    struct gp_aot_dispatcher *dispatcher;
    char *cache;
    unsigned variant;  /* that new modules get */
    bool keeps_copies; /* so that a module can be translated when its memory has gone */
    struct gp_ranges all;
    unsigned changes; /* to the entries */
};

/* False, with nothing to close, if this host or user can have no translations. */
bool gp_aot_modules_open(struct gp_aot_modules *modules, const struct gp_memory *memory);
void gp_aot_modules_close(struct gp_aot_modules *modules);

/* The module at an address; a new one gets its units from the cache. NULL if there can be none. */
struct gp_aot_module *gp_aot_module_for(struct gp_aot_modules *modules, uint64_t address);
/* Drops the modules that overlap a range, whole. */
void gp_aot_modules_forget(struct gp_aot_modules *modules, uint64_t start, uint64_t end);
/* Replaces a module's units with those of a variant, from the cache. */
void gp_aot_module_load(struct gp_aot_modules *modules, struct gp_aot_module *module,
                        unsigned variant);
/* The gp_aot_signature() of all from which loaded code gets to an address without leaving. */
uint64_t gp_aot_covered_sources(const struct gp_aot_module *module, uint64_t pc);

/* All of a request but its seeds. */
struct gp_aot_request gp_aot_request_for(const struct gp_aot_modules *modules,
                                         const struct gp_aot_module *module);
/* gp_aot_job_finish(), loading the units if their module is still there. */
bool gp_aot_modules_finish_job(struct gp_aot_modules *modules, struct gp_aot_job *job,
                               gp_error *error);

/* If translated code has faulted on guest memory, makes it leave that instruction to Unicorn. */
bool gp_aot_modules_recover(const struct gp_aot_modules *modules, ucontext_t *host);
