/* Opening a FIFO waits for its other end, and nothing can be polled for that. So a host thread
 * makes the call while the guest's other threads run on. */
#include "emu/linux/syscall.h"

#include "base/thread.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct gp_opening {
    pthread_t thread;
    pid_t owner; /* the host process in which the thread is running, or 0 */
    int fifo;    /* an O_PATH descriptor */
    char link[GP_DESCRIPTOR_LINK_SIZE];
    int flags;
    int done; /* an eventfd */
    atomic_int result;
};

static void *open_fifo(void *context)
{
    struct gp_opening *opening = context;
    opening->result =
        (int)gp_or_errno(open(gp_descriptor_link(opening->fifo, opening->link), opening->flags));
    eventfd_write(opening->done, 1);
    return nullptr;
}

/* Returns the host descriptor or the errno, if the thread has got that far; else GP_RESTARTABLE. */
static int conclude(struct gp_opening *opening)
{
    if (opening->owner == getpid()) {
        if (opening->result == GP_RESTARTABLE)
            pthread_cancel(opening->thread);
        pthread_join(opening->thread, nullptr);
    }
    int result = opening->result;
    if (opening->fifo >= 0)
        close(opening->fifo);
    if (opening->done >= 0)
        close(opening->done);
    free(opening);
    return result;
}

void gp_opening_destroy(struct gp_opening *opening)
{
    int host = opening ? conclude(opening) : -1;
    if (host >= 0)
        close(host);
}

static struct gp_opening *begin(const struct gp_path *path, int flags)
{
    struct gp_opening *opening = malloc(sizeof *opening);
    if (!opening)
        return nullptr;
    *opening = (struct gp_opening){.fifo = openat(path->directory, path->text, O_PATH | O_CLOEXEC),
                                   .flags = (flags & ~O_NOFOLLOW & ~O_CREAT) | O_CLOEXEC,
                                   .done = eventfd(0, EFD_CLOEXEC),
                                   .result = GP_RESTARTABLE};
    if (opening->fifo < 0 || opening->done < 0 ||
        !gp_thread_start(&opening->thread, "gp-fifo", open_fifo, opening, nullptr)) {
        conclude(opening);
        return nullptr;
    }
    opening->owner = getpid();
    return opening;
}

int64_t gp_open_fifo(struct gp_syscall *call, int flags)
{
    struct gp_opening **opening = &call->wait->opening;
    if (!*opening && !(*opening = begin(call->paths, flags)))
        return -ENFILE;
    if ((*opening)->result == GP_RESTARTABLE) {
        gp_call_watch(call, (*opening)->done, POLLIN);
        if (gp_call_park(call, GP_RESTARTABLE) == GP_PARKED)
            return GP_PARKED;
    }
    int result = conclude(*opening);
    *opening = nullptr;
    return result;
}
