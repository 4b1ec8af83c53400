/* A profile in memory, and the calls that fill one.
 *
 * Tables refer to each other by gp_id. Item 0 of each is blank, and 0 means "none". Adding an item
 * that is already there gives its id again, and an item refers only to items added before it.
 *
 * The adding calls do not fail one by one: when memory is short they return 0, which every call
 * accepts, and gp_profile_finish() reports it.
 *
 * Nothing here may differ between two repeatable runs, so it holds no dates and no host ids. */
#pragma once

#include "base/set.h"
#include "base/table.h"

#include <guestprof/guestprof.h>

typedef uint32_t gp_id;

enum { GP_MOST_TIMELINE_SAMPLES = 1 << 21, GP_MOST_FOLLOWERS = 255 };

/* Bytes that the profile owns, stored once, so that equal texts are equal pointers. They end in a
 * NUL that gp_text_size() does not count. NULL is the empty text. */
typedef const char *gp_text;

struct gp_profile_module {
    gp_text name; /* as shown: "libc.so.6", "[jit]" */
    gp_text path;
    gp_text build_id; /* in hexadecimal */
};

struct gp_profile_file {
    gp_text path;
    gp_text source; /* read by gp_profile_finish() */
};

/* Addresses are those of the module's file, as objdump shows them, and have no mode bits. A
 * function that is only seen inlined has no start, size or code. */
struct gp_profile_function {
    gp_text name;    /* demangled; "module+0xOFFSET" where there is no symbol */
    gp_text linkage; /* the mangled name, if it differs */
    gp_text kind;    /* of generated code, in the guest's words; "host" for a bound function */
    gp_text code;    /* the bytes from start on */
    uint64_t start, size;
    gp_id module, file;
    uint32_t line;
    uint32_t mode; /* the mode bits of its code addresses */
};

/* An instruction. Inlined code is a chain of locations at one address, from the innermost
 * function's out to that of the function whose code it is. In a caller's frame the address is any
 * byte of the call: the return address less one will do.
 *
 * A location that no node uses gives the source line of the instructions from there on. */
struct gp_profile_location {
    uint64_t address;
    gp_id function, file;
    uint32_t line;
    gp_id inlined_into;
};

struct gp_profile_thread {
    uint32_t number; /* from 1, in the order the guest made them */
    gp_id peak_node; /* the call chain that reached peak_stack */
    gp_text name;
    uint64_t peak_stack; /* in bytes; exact profiles only */
};

/* The calling-context tree has a root for each thread, VM state and kind of stack. */
struct gp_profile_root {
    gp_id thread;
    uint16_t state;     /* a gp_vm_state */
    uint16_t truncated; /* the walk did not reach the thread's first frame */
};

/* A frame at one location in one context. Costs are the node's own, without its children's.
 *
 * Exact profiles would have millions, so one node stands for instructions that ran equally often
 * and are in one function, inlined the same way: its location and the `followers` after it in the
 * table. */
struct gp_profile_node {
    gp_id parent, location; /* both 0 for a root's node, whose cost is that of empty stacks */
    gp_id root;
    uint32_t followers;
    uint64_t weight, samples;
    uint64_t calls; /* how often the parent's location entered this location's function */
};

/* The part of a node's weight that each of its locations has. */
static inline uint64_t gp_weight_each(const struct gp_profile_node *node)
{
    return node->weight / (node->followers + 1);
}

struct gp_profile_sample {
    uint64_t time; /* on the profile's clock, from the start of the run */
    uint64_t weight;
    gp_id node;
};

/* The recorder fills these in directly. */
struct gp_profile_run {
    gp_text target; /* gp_arch.name */
    gp_text command;
    gp_text region; /* the function to which counting was limited */
    gp_clock clock;
    bool exact;
    uint64_t period;       /* the last in use; 0 if exact */
    uint64_t instructions; /* executed, within the region if there is one */
    uint64_t samples;      /* counted by gp_profile_add_sample() */
    uint64_t dropped;
    uint64_t runs; /* 1, or more once merged */
    gp_end end;
    int status, signal;
    gp_text fault;
    unsigned timeline_shift; /* a long run's timeline keeps one sample in 2^timeline_shift */
};

struct gp_profile {
    struct gp_profile_run run;
    GP_SET(struct gp_profile_module) modules;
    GP_SET(struct gp_profile_file) files;
    GP_SET(struct gp_profile_function) functions;
    GP_SET(struct gp_profile_location) locations;
    GP_SET(struct gp_profile_thread) threads;
    GP_SET(struct gp_profile_root) roots;
    GP_SET(struct gp_profile_node) nodes;
    GP_ARRAY(struct gp_profile_sample) timeline; /* in time order, from item 0 */

    struct gp_table texts;
    bool out_of_memory;
};

/* NULL if memory is short. gp_profile_destroy() is in guestprof.h. */
gp_profile *gp_profile_create(const char *target, gp_clock clock, bool exact);

/* Each copies its argument, which may be NULL. */
gp_text gp_profile_text(gp_profile *profile, const char *string);
gp_text gp_profile_bytes(gp_profile *profile, const void *bytes, size_t size);
size_t gp_text_size(gp_text text);
/* From 1, in the order they were added; 0 for the empty text. */
gp_id gp_text_number(gp_text text);

/* The first of all texts, and the one after; NULL at the end. */
gp_text gp_profile_next_text(const gp_profile *profile, gp_text previous);

/* Sets run.command from an argv that ends in NULL, quoted for a shell. */
void gp_profile_set_command(gp_profile *profile, char *const *arguments);
void gp_profile_set_outcome(gp_profile *profile, const gp_outcome *outcome);

/* The module's name is the last part of its path. */
gp_id gp_profile_add_module(gp_profile *profile, const char *path, const void *build_id,
                            size_t build_id_size);
/* 0 for a NULL path. */
gp_id gp_profile_add_file(gp_profile *profile, const char *path);
/* Texts may be any strings, and `code` any `size` bytes or NULL: all are copied. */
gp_id gp_profile_add_function(gp_profile *profile, const struct gp_profile_function *function);
gp_id gp_profile_add_location(gp_profile *profile, const struct gp_profile_location *location);
/* A name that is not NULL replaces the thread's last. */
gp_id gp_profile_add_thread(gp_profile *profile, uint32_t number, const char *name);

/* Both return a node. A stack is a root and then one child a frame, outermost first. */
gp_id gp_profile_add_root(gp_profile *profile, gp_id thread, gp_vm_state state, bool truncated);
gp_id gp_profile_add_child(gp_profile *profile, gp_id parent, gp_id location);
gp_id gp_profile_add_stretch(gp_profile *profile, gp_id parent, gp_id location, uint32_t followers);

/* Adds to the node's weight and to the timeline. */
void gp_profile_add_sample(gp_profile *profile, gp_id node, uint64_t time, uint64_t weight);
/* Drops every other sample from the timeline. */
void gp_profile_thin_timeline(gp_profile *profile);

/* Exact counts. Calls go on the node of the callee's first instruction, under the node of the call.
 * A tail call, or a recursive call whose cost is kept in an outer context, gets such a node too,
 * with calls and no weight. A function's invocations are the calls on all its nodes. */
void gp_profile_add_counts(gp_profile *profile, gp_id node, uint64_t instructions, uint64_t calls);
/* Keeps the greatest for the node's thread. */
void gp_profile_add_stack_peak(gp_profile *profile, gp_id node, uint64_t bytes);

/* Reads in the source files that have cost. False if memory was short at any time. */
bool gp_profile_finish(gp_profile *profile, gp_error *error);
