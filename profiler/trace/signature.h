/* The text of a probe, SYMBOL[+OFFSET][(TYPE, ...)][->TYPE], and of the values that it reads. */
#pragma once

#include "emu/arguments.h"

enum { GP_MOST_PROBE_ARGUMENTS = 32 };

enum gp_value_style {
    GP_SHOW_NOTHING,
    GP_SHOW_SIGNED,
    GP_SHOW_UNSIGNED,
    GP_SHOW_HEX,
    GP_SHOW_CHARACTER,
    GP_SHOW_STRING,
    GP_SHOW_REAL,
};

struct gp_value_type {
    enum gp_scalar_type scalar;
    enum gp_value_style style;
    uint8_t size; /* if it is narrower than the scalar that carries it */
};

struct gp_signature {
    size_t place_length; /* of SYMBOL+OFFSET */
    struct gp_value_type arguments[GP_MOST_PROBE_ARGUMENTS], result;
    size_t count;
    bool is_variadic;
};

bool gp_parse_signature(const char *text, struct gp_signature *signature, gp_error *error);

/* Writes a value of `size` bytes as text that is safe for a terminal. */
void gp_write_value(FILE *stream, const struct gp_memory *memory, struct gp_value_type type,
                    unsigned size, uint64_t bits);
