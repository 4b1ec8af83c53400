/* Copies source files into a profile, so that it can be annotated after they have changed. */
#include "base/error.h"
#include "profiler/profile.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SOURCE = 16 << 20, ALL_SOURCES = 32 << 20 };

struct candidate {
    gp_id file;
    uint64_t cost;
};

/* The guest's debug information chooses the paths, and profiles get passed around: only what is
 * named like source code goes in, never a key or a password file. */
static bool is_source_name(const char *path)
{
    static const char *const extensions[] = {
        "c",   "h",   "cc",  "cpp", "cxx", "c++", "hh", "hpp", "hxx", "h++", "inc", "inl", "ipp",
        "tcc", "def", "s",   "sx",  "asm", "rs",  "go", "zig", "d",   "nim", "m",   "mm",  "f",
        "f90", "f95", "adb", "ads", "pas", "ml",  "hs", "y",   "l",   "pyx", "ino", "cu",  "swift"};
    const char *name = basename(path), *dot = strrchr(name, '.');
    if (!dot)
        return strstr(path, "/include/c++/") != nullptr;
    for (size_t i = 0; i < GP_COUNT(extensions); i++)
        if (strcasecmp(dot + 1, extensions[i]) == 0)
            return true;
    return false;
}

static gp_text read_source(gp_profile *profile, const char *path, size_t room)
{
    char real[PATH_MAX];
    struct stat status;
    if (!realpath(path, real) || !is_source_name(real) || stat(real, &status) != 0 ||
        !S_ISREG(status.st_mode) || status.st_size > LARGEST_SOURCE ||
        (size_t)status.st_size > room)
        return nullptr;
    int descriptor = open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return nullptr;
    char *bytes = malloc(status.st_size + 1);
    profile->out_of_memory |= !bytes;
    ssize_t size = bytes ? read(descriptor, bytes, status.st_size) : 0;
    gp_text source =
        size > 0 && !memchr(bytes, 0, size) ? gp_profile_bytes(profile, bytes, size) : nullptr;
    free(bytes);
    close(descriptor);
    return source;
}

static int costliest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->cost != b->cost)
        return a->cost > b->cost ? -1 : 1;
    return (a->file > b->file) - (a->file < b->file);
}

/* False if memory is short. */
static bool add_up_files(const gp_profile *profile, struct candidate *candidates)
{
    const struct gp_profile_location *locations = profile->locations.items;
    struct use {
        uint64_t cost;
        bool is_in_stack;
    } *uses = calloc(profile->locations.count, sizeof *uses);
    if (!uses)
        return false;
    for (gp_id id = 1; profile->files.count > 1 && id < profile->nodes.count; id++) {
        const struct gp_profile_node *node = &profile->nodes.items[id];
        uint64_t each = gp_weight_each(node);
        for (gp_id at = node->location; at <= node->location + node->followers; at++)
            uses[at] = (struct use){uses[at].cost + each, true};
    }
    for (gp_id id = 1; id < profile->locations.count; id++) {
        for (gp_id at = id; at && uses[id].is_in_stack; at = locations[at].inlined_into) {
            candidates[locations[at].file].file = locations[at].file;
            candidates[locations[at].file].cost += uses[id].cost;
        }
    }
    free(uses);
    return true;
}

bool gp_profile_finish(gp_profile *profile, gp_error *error)
{
    struct candidate *candidates = calloc(profile->files.count, sizeof *candidates);
    if (!candidates || !add_up_files(profile, candidates)) {
        free(candidates);
        return gp_out_of_memory(error);
    }
    qsort(candidates, profile->files.count, sizeof *candidates, costliest_first);

    size_t room = ALL_SOURCES;
    for (size_t i = 0; i < profile->files.count; i++) {
        // NOLINTNEXTLINE(*ArrayBound): there is a candidate for each file
        struct gp_profile_file *file = &profile->files.items[candidates[i].file];
        if (file->path && !file->source) {
            file->source = read_source(profile, file->path, room);
            room -= gp_text_size(file->source);
        }
    }
    free(candidates);
    return !profile->out_of_memory || gp_out_of_memory(error);
}
