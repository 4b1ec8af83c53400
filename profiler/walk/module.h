/* All that the walker knows of one ELF file, wherever and however often it is mapped. Addresses are
 * as linked. The walker's lock guards it. */
#pragma once

#include "profiler/walk/cfi.h"
#include "profiler/walk/code/functions.h"
#include "profiler/walk/code/memo.h"
#include "profiler/walk/exidx.h"

struct gp_module {
    struct gp_table_entry entry;
    struct gp_file_identity {
        uint64_t device, inode, size, seconds, nanoseconds;
    } identity;
    struct gp_file *file;
    const struct gp_arch *arch;
    struct gp_symbols *symbols;
    struct gp_sections sections;
    struct gp_contents contents;
    struct gp_cfi cfi;
    struct gp_exidx exidx;
    struct gp_functions functions;
    struct gp_memo memo;

    /* For the question at hand. */
    struct gp_table *rules;
    struct gp_steps *steps;
    const struct gp_code_span *span; /* that is being analysed */
};

/* The module for a file, added to the table if it is new; NULL if the file is not one of ours or
 * memory is short. `cache` is for its memo, or NULL. */
struct gp_module *gp_module_find(struct gp_table *modules, struct gp_file *file, const char *cache);
void gp_module_destroy(void *item);

/* Lends the module what it needs to read its code, until the steps are next restarted. False if
 * memory is short. */
bool gp_module_ready(struct gp_module *module, struct gp_steps *steps, struct gp_table *rules);

/* ---- lost_link.c ---------------------------------------------------------------------------- */

struct gp_answer;

/* Answers GP_ASK_CALLEE. For a PLT stub, the address is that of its slot in the GOT. */
void gp_find_callee(struct gp_module *module, uint64_t return_address, uint64_t bias,
                    struct gp_answer *answer);

/* ---- throw_frame.c -------------------------------------------------------------------------- */

/* The function at an address, if it is one that throws exceptions. */
const struct gp_symbol *gp_find_thrower(const struct gp_module *module, uint64_t address);
/* Whether its return address is to be found at GP_BASE_RECORDED by now. */
bool gp_has_recorded_start(struct gp_steps *steps, const struct gp_symbol *thrower, uint64_t pc,
                           bool after_call);
