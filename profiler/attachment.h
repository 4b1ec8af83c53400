/* A machine that only watches a Unicorn engine which its caller owns and runs. It has no engine or
 * memory of its own; the simulator helper asks these instead. */
#pragma once

#include "profiler/walk/walker.h"

struct gp_attachment;

struct gp_walker *gp_attachment_walker(const struct gp_attachment *attachment);
/* During a tick: the start of its block. */
uint64_t gp_attachment_pc(const struct gp_attachment *attachment);
uint64_t gp_attachment_register(struct gp_attachment *attachment, unsigned reg);
/* Call before each walk: the guest has run since the last. */
void gp_attachment_forget_memory(struct gp_attachment *attachment);
