/* The guest's file descriptors. Each stands for a close-on-exec host descriptor of its own, so the
 * guest cannot name any other. Calls that return int give a negative errno on failure. */
#pragma once

#include "base/array.h"
#include "base/descriptor_path.h"
#include "emu/linux/signals.h"
#include "emu/perf_files.h"

enum gp_descriptor_kind {
    GP_KIND_UNKNOWN, /* until gp_descriptor_kind() looks */
    GP_KIND_FILE,    /* never makes a thread wait */
    GP_KIND_STREAM,  /* takes RWF_NOWAIT, as far as we know */
    GP_KIND_POLLED,  /* has to be polled first */
    GP_KIND_RANDOM,  /* /dev/random or /dev/urandom, under --deterministic */
    GP_KIND_COUNTER, /* eventfd */
    GP_KIND_TIMER,
    GP_KIND_SIGNALS,
    GP_KIND_INOTIFY,
    GP_KIND_PROCESS,     /* pidfd */
    GP_KIND_THREAD_NAME, /* a comm file under /proc, opened for writing */
};

struct gp_descriptor {
    int host; /* -1 if the number is free */
    bool close_on_exec;
    enum gp_descriptor_kind kind;
    int32_t id;                  /* of its timer, thread or host process */
    enum gp_perf_kind perf_kind; /* known from the first write on */
    uint64_t position;           /* how many entries of a directory have been read */
    gp_sigset signals;
    bool has_idle_reader; /* see await_reader() in io.c */
};

struct gp_descriptors {
    GP_ARRAY(struct gp_descriptor) table;
    size_t lowest_free; /* none below it is */
};

/* NULL if it is not open. Good until a descriptor is added. */
struct gp_descriptor *gp_descriptor_find(const struct gp_process *process, int64_t number);
enum gp_descriptor_kind gp_descriptor_kind(const struct gp_process *process,
                                           struct gp_descriptor *descriptor);

/* Gives a host descriptor the lowest free number, or closes it. A negative errno passes through. */
int gp_descriptor_add(struct gp_process *process, int64_t host, bool close_on_exec,
                      enum gp_descriptor_kind kind);
#define GP_NOWHERE UINT64_MAX
/* Adds both ends of a pipe and writes their numbers to an address, unless that is GP_NOWHERE; or
 * closes both. */
int gp_descriptor_add_pair(struct gp_process *process, const int host[2], bool close_on_exec,
                           uint64_t address, int numbers[2]);
int gp_descriptor_duplicate(struct gp_process *process, int64_t number, size_t lowest,
                            bool close_on_exec);
int gp_descriptor_close(struct gp_process *process, int64_t number);

/* The descriptors that a first program starts with. */
bool gp_descriptors_inherit(struct gp_process *process, const int standard[3], bool others);
void gp_descriptors_close(struct gp_process *process, bool only_close_on_exec);
