/* DWARF expressions, as far as call frame information may use them. */
#pragma once

#include "profiler/walk/rule.h"

/* A word of the guest's, or fewer bytes; false if it cannot be read. In walk.c. */
bool gp_walk_read(struct gp_walk *walk, uint64_t address, unsigned size, uint64_t *value);

/* Evaluates a place's expression in the current frame, with the CFA on the stack at first. */
bool gp_evaluate_expression(struct gp_walk *walk, const struct gp_rule_place *place, uint64_t cfa,
                            uint64_t *result);
/* The address that GP_BASE_RECORDED stands for. In throw_frame.c. */
bool gp_find_recorded_start(struct gp_walk *walk, uint64_t cfa, int64_t slot, uint64_t *address);
/* The value that GP_BASE_INFERRED stands for; false unless just one fits. In lost_link.c. */
bool gp_infer_link(struct gp_walk *walk, uint64_t cfa, uint64_t *link);
