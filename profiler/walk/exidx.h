/* ARM's exception index (EHABI, sections 6 to 10). It describes a function's body, and so holds at
 * calls but not in prologues and epilogues. */
#pragma once

#include "profiler/walk/contents.h"
#include "profiler/walk/rule.h"

struct gp_exidx {
    struct gp_contents *contents;
    uint64_t address;
    size_t count;
};

enum { GP_EXIDX_ENTRY_SIZE = 8 };

/* Where the code of an entry starts. Neighbours that unwind alike may share one. */
uint64_t gp_exidx_start(const struct gp_exidx *index, size_t entry);
/* False if the code at this address cannot be unwound by the index. */
bool gp_exidx_rule(const struct gp_exidx *index, uint64_t address, struct gp_rule *rule);
