/* The fuzz targets. Each takes any bytes, and aborts if the library breaks a promise over them. */
#pragma once

#include "arch/arch.h"
#include "loader/file.h"

#include <stdlib.h>

struct fuzz_input {
    const uint8_t *bytes;
    size_t size;
};

/* One program holds all the targets: the variable FUZZ_TARGET names the one to run. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

void fuzz_cfi(struct fuzz_input input);
void fuzz_code(struct fuzz_input input);
void fuzz_elf(struct fuzz_input input);
void fuzz_exidx(struct fuzz_input input);
void fuzz_guest(struct fuzz_input input);
void fuzz_jitdump(struct fuzz_input input);
void fuzz_lifters(struct fuzz_input input);
void fuzz_perf_map(struct fuzz_input input);
void fuzz_profile(struct fuzz_input input);
void fuzz_records(struct fuzz_input input);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
[[noreturn]] void fuzz_fail(const char *file, int line, const char *condition);

/* These take from the front of the input, and give less, or zeros, when it runs out. */
struct fuzz_input fuzz_take(struct fuzz_input *input, size_t size);
uint64_t fuzz_take_number(struct fuzz_input *input, unsigned size);
const struct gp_arch *fuzz_take_arch(struct fuzz_input *input);

/* A file in memory, for what opens a path. Close its descriptor. */
struct fuzz_file {
    int descriptor;
    char path[32];
};

struct fuzz_file fuzz_file_of(struct fuzz_input input);

/* An empty one, that never translates. */
gp_machine *fuzz_machine(void);
/* A refusal must give its cause. */
void fuzz_check_result(bool succeeded, const gp_error *error);
