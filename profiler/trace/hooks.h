#pragma once

#include "profiler/shadow/shadow.h"

/* The public view of the top activation, while it runs `function`. */
gp_call gp_describe_call(const struct gp_shadow *shadow, uint64_t function);
