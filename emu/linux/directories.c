/* The working directory, and reading directories.
 *
 * A host's d_off is often a 64-bit hash, which makes readdir() fail in a 32-bit guest, so guests
 * get the count of entries instead. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_SIZE = 32768 };

static int64_t serve_chdir(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    int64_t directory = GP_HOST(call, SYS_openat, call->argument[0],
                                call->descriptor ? (intptr_t)"." : call->argument[1],
                                O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return directory;
    int64_t result = gp_or_errno(faccessat((int)directory, ".", X_OK, AT_EACCESS));
    close(result ? (int)directory : process->directory);
    if (!result)
        process->directory = (int)directory;
    return result;
}

static int64_t serve_getcwd(struct gp_syscall *call)
{
    char path[PATH_MAX];
    struct stat status;
    int length = gp_descriptor_path(call->process->directory, path);
    if (length < 0 || fstat(call->process->directory, &status) != 0 || !status.st_nlink)
        return -ENOENT;
    if ((uint64_t)call->argument[1] <= (size_t)length)
        return -ERANGE;
    return gp_unless_fault(
        gp_memory_write(call->process->memory, call->argument[0], path, length + 1), length + 1);
}

/* The guest's buffer, while it is filled. */
struct listing {
    struct gp_syscall *call;
    uint64_t address, room, used;
    int error; /* why the last entry was not added */
};

static bool add_entry(struct listing *listing, uint64_t inode, uint8_t type, const char *name)
{
    struct gp_process *process = listing->call->process;
    /* The old form has words, and the type in its last byte. */
    bool wide = listing->call->row->detail;
    unsigned unit = wide ? 8 : process->arch->word_size;
    size_t length = strlen(name), size = gp_align_up(2 * unit + 2 + length + 2, unit);
    uint64_t address = listing->address + listing->used;
    bool fits = size <= listing->room - listing->used;
    uint8_t *bytes = fits ? gp_call_buffer(listing->call, address, size, GP_WRITE) : nullptr;
    if (!bytes) {
        listing->error = fits ? -EFAULT : -EINVAL;
        return false;
    }
    memset(bytes, 0, size);
    gp_store_struct(process, address, wide ? "qqh" : "wwh",
                    GP_VALUES(inode, ++listing->call->descriptor->position, size));
    memcpy(bytes + 2 * unit + 2 + wide, name, length + 1);
    bytes[wide ? 2 * unit + 2 : size - 1] = type;
    listing->used += size;
    return true;
}

/* Counts entries off in `index`, and adds those from the descriptor's position on. */
static bool add_number(struct listing *listing, uint64_t *index, int number, uint8_t type)
{
    char name[16];
    if ((*index)++ < listing->call->descriptor->position)
        return true;
    snprintf(name, sizeof name, "%d", number);
    return add_entry(listing, *index, type, name);
}

static void list_own(struct listing *listing, enum gp_proc_place place)
{
    const struct gp_process *process = listing->call->process;
    uint64_t index = 0;
    if (place == GP_PROC_TASKS) {
        GP_TABLE_EACH (struct gp_task, task, &process->scheduler.tasks)
            if (!add_number(listing, &index, task->tid, DT_DIR))
                return;
        return;
    }
    /* The position is the descriptor's number, so that closing each as it is read skips none. */
    for (int number = 0; (size_t)number < process->descriptors.table.count; number++) {
        index = number;
        if (!gp_descriptor_find(process, number) || index < listing->call->descriptor->position)
            continue;
        listing->call->descriptor->position = index;
        if (!add_number(listing, &index, number, DT_LNK))
            return;
    }
}

/* Takes entries from the host, for the listing or else to skip up to `skip_to`. */
static int64_t read_host(struct gp_syscall *call, struct listing *listing, uint64_t skip_to)
{
    alignas(struct dirent64) char chunk[CHUNK_SIZE];
    struct gp_descriptor *descriptor = call->descriptor;
    off_t resume = lseek(descriptor->host, 0, SEEK_CUR);
    int64_t size = GP_HOST(call, SYS_getdents64, descriptor->host, (intptr_t)chunk, sizeof chunk);
    for (int64_t offset = 0; offset < size;) {
        const struct dirent64 *entry = (const struct dirent64 *)(chunk + offset);
        if (listing ? !add_entry(listing, entry->d_ino, entry->d_type, entry->d_name)
                    : descriptor->position == skip_to) {
            lseek(descriptor->host, resume, SEEK_SET);
            break;
        }
        descriptor->position += !listing;
        resume = entry->d_off;
        offset += entry->d_reclen;
    }
    return size;
}

static int64_t serve_getdents(struct gp_syscall *call)
{
    struct listing listing = {call, .address = call->argument[1], .room = call->argument[2]};
    enum gp_proc_place place = gp_proc_place(call->descriptor->host);
    int64_t result = 0;
    if (place == GP_PROC_DESCRIPTORS || place == GP_PROC_TASKS)
        list_own(&listing, place);
    else
        result = read_host(call, &listing, 0);
    return result < 0 ? result : listing.used ? (int64_t)listing.used : listing.error;
}

int64_t gp_seek_directory(struct gp_syscall *call, int64_t position)
{
    struct gp_descriptor *descriptor = call->descriptor;
    if (position < 0 || lseek(descriptor->host, 0, SEEK_SET) < 0)
        return -EINVAL;
    descriptor->position = 0;
    while (descriptor->position < (uint64_t)position && read_host(call, nullptr, position) > 0)
        continue;
    return descriptor->position = position;
}

const struct gp_syscall_row gp_directory_calls[] = {
    {"chdir", "P", serve_chdir, 0},
    {"fchdir", "d", serve_chdir, 0},
    {"getcwd", "xz", serve_getcwd, 0},
    {"getdents", "dxu", serve_getdents, false},
    {"getdents64", "dxu", serve_getdents, true},
    {},
};
