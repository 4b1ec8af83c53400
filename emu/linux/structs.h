/* Structures in guest memory, as lists of integers. Calls that return bool fail on a bad address.
 *
 * A format has a letter for each member, which is aligned as the ABI says: b, h, i and q are 1, 2,
 * 4 and 8 bytes, w is a word, and p is 8 bytes that are aligned as a word. Capitals are signed. */
#pragma once

#include "arch/linux_abi.h"

struct gp_process;

#define GP_VALUES(...) ((const uint64_t[]){__VA_ARGS__})

bool gp_load_struct(const struct gp_process *process, uint64_t address, const char *format,
                    uint64_t *values);
bool gp_store_struct(struct gp_process *process, uint64_t address, const char *format,
                     const uint64_t *values);
/* Copies a host structure whose layout is the guest's too, but for the byte order. It may be
 * longer than the format; the rest is plain bytes. */
bool gp_copy_to_guest(struct gp_process *process, uint64_t address, const char *format,
                      const void *host, size_t size);
bool gp_copy_from_guest(const struct gp_process *process, uint64_t address, const char *format,
                        void *host, size_t size);
/* The same in place, either way. */
void gp_swap_struct(const struct gp_process *process, const char *format, void *bytes, size_t size);

/* Both take GP_MOST_FIELDS values. Storing clears the bytes between fields. */
bool gp_load_record(const struct gp_process *process, uint64_t address,
                    const struct gp_record *record, uint64_t *values);
bool gp_store_record(struct gp_process *process, uint64_t address, const struct gp_record *record,
                     const uint64_t *values);

/* A timespec, or with a unit of 1000 a timeval, whose members have this size. Loading returns 0,
 * -EFAULT or -EINVAL, and makes times beyond the year 2262 that year. */
int gp_load_time(const struct gp_process *process, uint64_t address, unsigned size, unsigned unit,
                 uint64_t *nanoseconds);
bool gp_store_time(struct gp_process *process, uint64_t address, unsigned size, unsigned unit,
                   uint64_t nanoseconds);
