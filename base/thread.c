#include "base/thread.h"

#include "base/error.h"

#include <signal.h>
#include <string.h>

bool gp_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                     gp_error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* a fault that is blocked kills without calling its handler */
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, nullptr, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (cause)
        return gp_fail(error, GP_ERROR_SYSTEM, "cannot start a thread: %s", strerror(cause));
    pthread_setname_np(*thread, name);
    return true;
}
