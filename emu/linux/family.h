/* Process ids and children. A guest's child is a child of the host process. */
#pragma once

#include "base/array.h"

#include <stdatomic.h>
#include <stdint.h>
#include <sys/resource.h>

struct gp_process;

struct gp_child {
    pid_t host;
    int exit_descriptor; /* a pidfd, until it has shown that the child is dead; then -1 */
    int exit_signal;
};

struct gp_family {
    int32_t pid; /* the guest's */
    bool forked;
    uint32_t fork_count;
    GP_ARRAY(struct gp_child) children;
    uint64_t children_time; /* CPU time of those that have been waited for */
    /* Under --deterministic, the host's pid for each of the guest's; shared by all descendants. */
    _Atomic pid_t *host_pids;
    struct gp_vfork *vfork; /* the parent that waits for our exec or exit */
};

bool gp_family_start(struct gp_process *process);
void gp_family_free(struct gp_process *process);

/* Both keep 0, -1 and the sign that marks a process group. A pid that the guest cannot know of
 * becomes one that no process has, or 1. */
pid_t gp_pid_to_host(const struct gp_process *process, int64_t pid);
int32_t gp_pid_to_guest(const struct gp_process *process, pid_t pid);

/* The pid that the next child will have under --deterministic; 0 otherwise, or -EAGAIN. */
int32_t gp_reserve_pid(struct gp_process *process);
/* Ties a reserved pid to the host's, or frees it if that is 0. Returns the guest's pid. */
int32_t gp_assign_pid(struct gp_process *process, int32_t reserved, pid_t host);

/* Returns the guest's descriptor, or a negative errno. */
int gp_open_pidfd(struct gp_process *process, pid_t host, unsigned flags);
/* There must be room for it in `children`. */
void gp_add_child(struct gp_process *process, pid_t host, int exit_signal);
/* The child's exit_descriptor is readable. May remove it from `children`. */
void gp_child_died(struct gp_process *process, struct gp_child *child);
void gp_forget_children(struct gp_process *process);
/* Wakes the threads that wait for a child. */
void gp_wake_parents(struct gp_process *process);
/* Lets a parent that is in vfork go on. */
void gp_release_vfork_parent(struct gp_process *process);
/* Takes NULL too. */
void gp_vfork_destroy(struct gp_vfork *vfork);
