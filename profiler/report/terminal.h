/* Text for people: numbers, names that fit, and colour. */
#pragma once

#include "profiler/report/view.h"

struct gp_terminal {
    FILE *stream;
    gp_text_style style;
};

enum gp_ink {
    GP_INK_PLAIN,
    GP_INK_BOLD,
    GP_INK_FAINT,
    GP_INK_RED,
    GP_INK_YELLOW,
    GP_INK_GREEN,
    GP_INK_CYAN
};

void gp_ink(const struct gp_terminal *terminal, enum gp_ink ink);
/* The ink for a share of the cost, in percent. */
enum gp_ink gp_heat(double percent);

/* A short string by value, so that several can be arguments of one call. */
struct gp_label {
    char text[40];
};

/* "1,234,567" */
struct gp_label gp_grouped(uint64_t value);
/* "12.3%", or "<0.1%" for what would round to nothing */
struct gp_label gp_percent_label(double percent);
/* Calls per invocation: "1,000", "2.50", "0.0031" */
struct gp_label gp_frequency_label(double frequency);

/* These take escaped text. */
size_t gp_columns(const char *text);
/* Writes at most `room` columns, or all if that is 0, and returns how many. */
size_t gp_write_cut(const struct gp_terminal *terminal, const char *text, size_t room);
/* The same, but first gives up what a C++ or Rust name has in brackets. */
size_t gp_write_name(const struct gp_terminal *terminal, const char *name, size_t room);
/* gp_write_cut() for a guest's raw text. Tabs become spaces, and a newline ends it. */
size_t gp_write_line_of(const struct gp_terminal *terminal, const char *text, size_t room);
void gp_pad(const struct gp_terminal *terminal, size_t used, size_t wanted);

/* What is left of a line for a name, never too little to read; 0 if there is no limit. */
size_t gp_room(const struct gp_terminal *terminal, size_t used);

/* What was run and counted, and all that a reader should know before trusting the figures. */
void gp_write_heading(const struct gp_terminal *terminal, const struct gp_view *view);
/* How the run ended, or empty if it exited with 0. */
void gp_describe_end(const struct gp_profile_run *run, char *text, size_t size);
