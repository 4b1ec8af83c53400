/* The HTML page around its data. page/types.d.ts describes the data. */
#pragma once

#include "base/json_writer.h"

/* Writes up to the data's first member, and then all after its last. */
struct gp_json gp_begin_page(FILE *stream, const char *title);
void gp_end_page(struct gp_json *json);

/* An array of `value` for `i` from `first` up to `end`, through one of the gp_json calls. */
#define GP_PAGE_COLUMN(json, key, write, first, end, value)                                        \
    do {                                                                                           \
        gp_json_open(json, key, '[');                                                              \
        for (size_t i = (first); i < (end); i++)                                                   \
            write(json, nullptr, value);                                                           \
        gp_json_close(json, ']');                                                                  \
    } while (0)
