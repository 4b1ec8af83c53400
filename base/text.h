/* A guest's text, which may be any bytes. gp_escape() and gp_write_escaped() are in guestprof.h. */
#pragma once

#include <guestprof/guestprof.h>

/* The length of the UTF-8 character that a string starts with, or 0 if it is not a valid one. */
unsigned gp_decode_utf8(const char *text, uint32_t *character);

/* Whether a character acts on a terminal, or reorders the text around it, instead of showing. */
bool gp_is_control(uint32_t character);

/* gp_write_escaped(), for the text or a quoted attribute of an HTML or XML element. */
void gp_write_markup(FILE *stream, const char *text);

/* In decimal, several times faster than fprintf(). */
void gp_write_number(FILE *stream, uint64_t value);
