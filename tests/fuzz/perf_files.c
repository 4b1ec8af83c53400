/* A perf map or a jitdump file, as a guest writes it. Input: the ISA, the size of a write, then the
 * file. The code that it names must be the same as if it had been written at once. */
#include "emu/perf_files.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static gp_machine *write_file(const struct gp_arch *arch, enum gp_perf_kind kind,
                              struct fuzz_input file, size_t piece_size)
{
    gp_machine *machine = fuzz_machine();
    struct gp_perf_files files = {};
    machine->arch = arch; /* with no engine, which would take most of the time */
    while (file.size) {
        struct fuzz_input piece = fuzz_take(&file, piece_size);
        gp_perf_files_write(&files, machine, kind, piece.bytes, piece.size);
    }
    gp_perf_files_free(&files);
    REQUIRE(machine->failure.code == GP_ERROR_NONE);
    return machine;
}

static void compare_code(const struct gp_code_map *left, const struct gp_code_map *right)
{
    const struct gp_range *twin = gp_ranges_from(&right->named, 0);
    for (const struct gp_range *range = gp_ranges_from(&left->named, 0); range;
         range = gp_ranges_next(range)) {
        REQUIRE(twin && range->start < range->end);
        REQUIRE(twin->start == range->start && twin->end == range->end);
        twin = gp_ranges_next(twin);
        const struct gp_code *code = gp_code_map_find(left, range->start).code,
                             *same = gp_code_map_find(right, range->start).code;
        REQUIRE(code && same && code->line == same->line && strcmp(code->name, same->name) == 0);
    }
    REQUIRE(!twin);
}

static void write_both_ways(struct fuzz_input input, enum gp_perf_kind kind)
{
    const struct gp_arch *arch = fuzz_take_arch(&input);
    size_t piece_size = 1 + fuzz_take_number(&input, 1);
    gp_machine *whole = write_file(arch, kind, input, SIZE_MAX);
    gp_machine *pieces = write_file(arch, kind, input, piece_size);
    compare_code(&whole->code, &pieces->code);
    gp_machine_destroy(whole);
    gp_machine_destroy(pieces);
}

void fuzz_perf_map(struct fuzz_input input)
{
    write_both_ways(input, GP_PERF_MAP);
}

void fuzz_jitdump(struct fuzz_input input)
{
    write_both_ways(input, GP_PERF_DUMP);
}
