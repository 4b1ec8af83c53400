#include "cli/processes.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *shared_by_processes(size_t size)
{
    void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return allocated(memory == MAP_FAILED ? nullptr : memory);
}

bool found_by_some_process(const struct guest *guest, atomic_bool *shared, bool found,
                           const gp_error *error)
{
    if (found)
        *shared = true;
    if (*shared || is_forked(guest))
        return true;
    say("%s", error->message);
    return false;
}

char *path_for_process(const struct guest *guest, const char *path)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    char *made;
    if (!is_forked(guest))
        return allocated(strdup(path));
    dot = dot && dot != name ? dot : strchr(name, '\0');
    return allocated(
        asprintf(&made, "%.*s.%d%s", (int)(dot - path), path, getpid(), dot) < 0 ? nullptr : made);
}
