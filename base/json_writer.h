/* Writes JSON as it goes. A library that builds the document first is too slow for millions of
 * values, and refuses the invalid UTF-8 that a guest's names may hold.
 *
 * Each call takes the value's key, or NULL inside an array. */
#pragma once

#include <guestprof/guestprof.h>

struct gp_json {
    FILE *stream;
    bool in_script; /* of an HTML page, where no string may hold a "<" */
    bool needs_comma;
};

/* The bracket is '{' or '[', and then '}' or ']'. */
void gp_json_open(struct gp_json *json, const char *key, char bracket);
/* An object that starts a new line of an array. */
void gp_json_open_line(struct gp_json *json);
void gp_json_close(struct gp_json *json, char bracket);

/* A byte that is not part of valid UTF-8 becomes the text \xNN. NULL is the empty string. */
void gp_json_string(struct gp_json *json, const char *key, const char *text);
void gp_json_number(struct gp_json *json, const char *key, uint64_t value);
void gp_json_signed(struct gp_json *json, const char *key, int64_t value);
/* What is not finite becomes null. */
void gp_json_real(struct gp_json *json, const char *key, double value);
void gp_json_bool(struct gp_json *json, const char *key, bool value);
/* A value that is JSON already, or with a NULL key some members of an object. */
void gp_json_raw(struct gp_json *json, const char *key, const char *text);
