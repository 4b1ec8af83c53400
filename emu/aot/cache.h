/* Units on disk: a folder for each module, named by its key, and in that a file for each unit,
 * named by its checksum. Files appear whole, by rename, so runs need no locks. */
#pragma once

#include "emu/aot/code.h"

#include <guestprof/guestprof.h>
#include <limits.h>

/* For the versions in keys, which the Makefile defines. */
#define GP_SPELLED(macro) GP_AS_WRITTEN(macro)
#define GP_AS_WRITTEN(words) #words

/* Covers the code, the ISA, the kind of translation and the translator itself. */
struct gp_aot_key {
    uint64_t low, high;
};
struct gp_aot_key gp_aot_key_of(const struct gp_aot_code *code);

/* The cache's path, which the caller frees; NULL if the user has no home. */
char *gp_aot_cache_path(void);

/* Hands over each sound unit of a module. One that is damaged, or that `take` has no use for, is
 * deleted. */
void gp_aot_cache_load(const char *cache, struct gp_aot_key key,
                       bool (*take)(void *context, const void *image, size_t size), void *context);

/* Makes the cache if need be, and a folder in it to work in. */
bool gp_aot_cache_begin_work(const char *cache, char folder[PATH_MAX], gp_error *error);
/* Moves the file "unit" from there to its place. */
bool gp_aot_cache_keep(const char *cache, struct gp_aot_key key, const char *folder,
                       const void *image, size_t size, gp_error *error);
/* Removes the folder, then what was used longest ago, until the cache is within its size. */
void gp_aot_cache_end_work(const char *cache, const char *folder);
