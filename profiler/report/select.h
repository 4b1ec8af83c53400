#pragma once

#include "profiler/report/view.h"

/* Fills view->nodes, but for their frames, and the view's totals. */
bool gp_select_nodes(struct gp_view *view, gp_error *error);

/* Patterns as gp_filter describes them. */
bool gp_function_matches(const struct gp_profile_function *function, const char *pattern);
bool gp_module_matches(const struct gp_profile_module *module, const char *pattern);

/* Fails, suggesting some names that hold the pattern. */
bool gp_no_such_function(const gp_profile *profile, const char *pattern, gp_error *error);
