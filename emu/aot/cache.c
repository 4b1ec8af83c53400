#include "emu/aot/cache.h"

#include "base/array.h"
#include "base/error.h"
#include "base/search.h"
#include "base/whole_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unicorn/unicorn.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MOST_BYTES = 512 << 20, NAME_SIZE = 33 };
/* A run that was killed leaves its work folder, and none takes this long. */
enum { ABANDONED_AFTER_SECONDS = 3600 };
static const char work_prefix[] = "work-";

struct gp_aot_key gp_aot_key_of(const struct gp_aot_code *code)
{
    char kind[128];
    int length =
        snprintf(kind, sizeof kind, "%s %s %u %u %u", GP_SPELLED(GP_TRANSLATOR_VERSION),
                 code->arch->variant ? code->arch->variant : code->arch->name, code->variant,
                 cs_version(nullptr, nullptr), uc_version(nullptr, nullptr));
    XXH128_hash_t hash = XXH3_128bits_withSeed(code->bytes, code->size, XXH3_64bits(kind, length));
    return (struct gp_aot_key){hash.low64, hash.high64};
}

static void spell(char name[NAME_SIZE], uint64_t high, uint64_t low)
{
    snprintf(name, NAME_SIZE, "%016" PRIx64 "%016" PRIx64, high, low);
}

/* Seeded, so that a unit is only sound in its own module's folder. */
static void name_unit(char name[NAME_SIZE], struct gp_aot_key key, const void *image, size_t size)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(image, size, key.low);
    spell(name, hash.high64, hash.low64);
}

static bool join(char path[PATH_MAX], const char *folder, const char *name)
{
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool module_folder(char path[PATH_MAX], const char *cache, struct gp_aot_key key)
{
    char name[NAME_SIZE];
    spell(name, key.high, key.low);
    return join(path, cache, name);
}

char *gp_aot_cache_path(void)
{
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool is_set = caches && caches[0] == '/';
    char *path;
    if (!is_set && (!home || home[0] != '/'))
        return nullptr;
    return asprintf(&path, "%s%s/guestprof", is_set ? caches : home, is_set ? "" : "/.cache") < 0
               ? nullptr
               : path;
}

/* We run what is in it, so nobody else may be able to put things there. */
static bool is_private(const char *cache)
{
    struct stat status;
    return stat(cache, &status) == 0 && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static const char *next_name(DIR *listing)
{
    const struct dirent *entry;
    while (listing && (entry = readdir(listing)))
        if (entry->d_name[0] != '.')
            return entry->d_name;
    if (listing)
        closedir(listing);
    return nullptr;
}

void gp_aot_cache_load(const char *cache, struct gp_aot_key key,
                       bool (*take)(void *context, const void *image, size_t size), void *context)
{
    char folder[PATH_MAX], expected[NAME_SIZE];
    /* The folder's time says when it was last used. */
    if (!module_folder(folder, cache, key) || !is_private(cache))
        return;
    utimensat(AT_FDCWD, folder, nullptr, 0);
    DIR *listing = opendir(folder);
    for (const char *name; (name = next_name(listing));) {
        size_t size;
        void *image = gp_read_whole_file(folder, name, &size);
        if (!image)
            continue;
        name_unit(expected, key, image, size);
        if (strcmp(name, expected) != 0 || !take(context, image, size))
            unlinkat(dirfd(listing), name, 0);
        free(image);
    }
}

static void make_folders(const char *path)
{
    char parent[PATH_MAX];
    for (const char *end = path; (end = strchr(end + 1, '/'));) {
        snprintf(parent, sizeof parent, "%.*s", (int)(end - path), path);
        mkdir(parent, 0700);
    }
}

bool gp_aot_cache_begin_work(const char *cache, char folder[PATH_MAX], gp_error *error)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%sXXXXXX", work_prefix);
    bool named = join(folder, cache, name);
    if (named)
        make_folders(folder);
    if (named && access(cache, F_OK) == 0 && !is_private(cache))
        return gp_fail(error, GP_ERROR_SYSTEM,
                       "%s: others can write to it, so it cannot be the cache", cache);
    if (!named || !mkdtemp(folder))
        return gp_fail(error, GP_ERROR_SYSTEM, "%s: cannot write the cache: %s", cache,
                       strerror(errno));
    return true;
}

bool gp_aot_cache_keep(const char *cache, struct gp_aot_key key, const char *folder,
                       const void *image, size_t size, gp_error *error)
{
    char name[NAME_SIZE], from[PATH_MAX], module[PATH_MAX], to[PATH_MAX];
    name_unit(name, key, image, size);
    if (join(from, folder, "unit") && module_folder(module, cache, key) && join(to, module, name) &&
        (mkdir(module, 0700) == 0 || errno == EEXIST) && chmod(from, 0600) == 0 &&
        rename(from, to) == 0)
        return true;
    return gp_fail(error, GP_ERROR_SYSTEM, "%s: cannot write the cache: %s", cache,
                   strerror(errno));
}

static void remove_folder(const char *folder)
{
    DIR *listing = opendir(folder);
    for (const char *name; listing && (name = next_name(listing));)
        unlinkat(dirfd(listing), name, 0);
    rmdir(folder);
}

static uint64_t folder_size(const char *folder)
{
    uint64_t size = 0;
    struct stat status;
    DIR *listing = opendir(folder);
    for (const char *name; listing && (name = next_name(listing));)
        if (fstatat(dirfd(listing), name, &status, 0) == 0)
            size += status.st_size;
    return size;
}

void gp_aot_cache_end_work(const char *cache, const char *folder)
{
    struct use {
        uint64_t when, size;
        char name[NAME_SIZE];
    };
    GP_ARRAY(struct use) uses = {};
    uint64_t total = 0;
    char path[PATH_MAX];
    struct stat status;
    remove_folder(folder);
    DIR *listing = opendir(cache);
    for (const char *name; (name = next_name(listing));) {
        if (!join(path, cache, name) || lstat(path, &status) || !S_ISDIR(status.st_mode))
            continue;
        if (strncmp(name, work_prefix, strlen(work_prefix)) == 0) {
            if (time(nullptr) - status.st_mtime > ABANDONED_AFTER_SECONDS)
                remove_folder(path);
            continue;
        }
        struct use use = {.when = status.st_mtime, .size = folder_size(path)};
        if (snprintf(use.name, sizeof use.name, "%s", name) == NAME_SIZE - 1 &&
            gp_array_push(&uses, use))
            total += use.size;
    }
    gp_array_sort(&uses, gp_compare_keys);
    GP_ARRAY_EACH (use, &uses) {
        if (total > MOST_BYTES && join(path, cache, use->name))
            remove_folder(path);
        total -= use->size;
    }
    gp_array_free(&uses);
}
