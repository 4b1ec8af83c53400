/* A trace's events, and the two formats that they are written in. */
#pragma once

#include <guestprof/guestprof.h>

enum gp_event_kind {
    GP_EVENT_ENTRY,
    GP_EVENT_EXIT,
    GP_EVENT_PROBE,
    GP_EVENT_RESULT,
    GP_EVENT_TRANSITION
};

/* Texts are escaped, and so are valid UTF-8. */
struct gp_event {
    enum gp_event_kind kind;
    const gp_call *call;
    size_t level; /* of nesting, among the calls that are shown */
    const char *name;
    const char *values;  /* of a probe or a result; of a transition, its stack */
    const char *remark;  /* of an entry or an exit that is not a plain call or return, or NULL */
    uint64_t entered_at; /* of an exit */
};

struct gp_trace_writer {
    FILE *stream;
    bool started;
    /* Text: a line is left open in case the next event ends what it began. */
    bool line_is_open;
    struct gp_event open;
    uint32_t open_stack;
    size_t open_depth;
};

struct gp_trace_syntax {
    /* Comes before a stack's first event. */
    void (*stack)(struct gp_trace_writer *writer, const gp_call *call, const char *thread_name);
    void (*event)(struct gp_trace_writer *writer, const struct gp_event *event);
    /* Ends the output for now, or with `last`, for good. */
    void (*pause)(struct gp_trace_writer *writer, bool last);
};

extern const struct gp_trace_syntax gp_text_trace, gp_chrome_trace;
