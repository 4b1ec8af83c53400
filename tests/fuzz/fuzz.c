#include "tests/fuzz/fuzz.h"

#include "base/array.h"
#include "base/bytes.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *name;
        void (*run)(struct fuzz_input input);
    } targets[] = {
        {"cfi", fuzz_cfi},         {"code", fuzz_code},         {"elf", fuzz_elf},
        {"exidx", fuzz_exidx},     {"guest", fuzz_guest},       {"jitdump", fuzz_jitdump},
        {"lifters", fuzz_lifters}, {"perf_map", fuzz_perf_map}, {"profile", fuzz_profile},
        {"records", fuzz_records},
    };
    const char *name = getenv("FUZZ_TARGET");
    for (size_t i = 0; name && i < GP_COUNT(targets); i++) {
        if (strcmp(targets[i].name, name) == 0) {
            targets[i].run((struct fuzz_input){bytes, size});
            return 0;
        }
    }
    fuzz_fail(__FILE__, __LINE__, "FUZZ_TARGET names a target");
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

struct fuzz_input fuzz_take(struct fuzz_input *input, size_t size)
{
    struct fuzz_input front = {input->bytes, MIN(size, input->size)};
    input->bytes += front.size;
    input->size -= front.size;
    return front;
}

uint64_t fuzz_take_number(struct fuzz_input *input, unsigned size)
{
    struct fuzz_input front = fuzz_take(input, size);
    return front.size == size ? gp_get_integer(front.bytes, size, false) : 0;
}

const struct gp_arch *fuzz_take_arch(struct fuzz_input *input)
{
    size_t count = 1;
    while (gp_arches[count])
        count++;
    return gp_arches[fuzz_take_number(input, 1) % count];
}

struct fuzz_file fuzz_file_of(struct fuzz_input input)
{
    struct fuzz_file file = {.descriptor = memfd_create("input", MFD_CLOEXEC)};
    REQUIRE(write(file.descriptor, input.bytes, input.size) == (ssize_t)input.size);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

gp_machine *fuzz_machine(void)
{
    gp_machine *machine = gp_machine_create(
        &(gp_machine_options){.engine = GP_ENGINE_UNICORN, .deterministic = true}, nullptr);
    REQUIRE(machine);
    return machine;
}

void fuzz_check_result(bool succeeded, const gp_error *error)
{
    REQUIRE(succeeded || (error->code != GP_ERROR_NONE && error->message[0]));
}
