/* An ELF file: its names, lines and prototypes are read, and it is loaded, but never run.
 * Loading takes most of the time, so it is left out if the last byte of e_ident is set. */
#include "loader/image.h"
#include "loader/symbols.h"
#include "tests/fuzz/fuzz.h"

#include <elf.h>
#include <unistd.h>

enum { MOST_FUNCTIONS = 32, MOST_ROWS = 8 };

/* Reads every byte of a text that may be NULL, for ASan to see. */
static void touch(const char *text)
{
    if (text)
        gp_escape(nullptr, 0, text);
}

static void read_lines(struct gp_symbols *symbols, uint64_t address)
{
    struct gp_source_lines lines = {};
    for (unsigned row = 0; row < MOST_ROWS && address != UINT64_MAX; row++) {
        gp_symbols_lines(symbols, address, &lines);
        GP_ARRAY_EACH (line, &lines.calls) {
            touch(line->function);
            touch(line->file);
            touch(line->function_file);
        }
        uint64_t next = gp_symbols_next_row(symbols, address);
        REQUIRE(next > address);
        address = next;
    }
    gp_array_free(&lines.calls);
}

static void read_functions(struct gp_symbols *symbols)
{
    size_t count;
    const struct gp_symbol *all = gp_symbols_all(symbols, &count);
    for (size_t i = 0; i < count && i < MOST_FUNCTIONS; i++) {
        REQUIRE(gp_symbols_find(symbols, all[i].start) == &all[i]);
        REQUIRE(gp_symbols_named(symbols, all[i].linkage_name, nullptr));
        touch(gp_symbols_name(symbols, &all[i]));
        read_lines(symbols, all[i].start);
        gp_callee callee = {};
        gp_symbols_describe(symbols, all[i].start, &callee);
        REQUIRE(callee.prototype.count <= GP_MOST_ARGUMENTS);
    }
    touch(gp_symbols_build_id(symbols));
}

static void load(const char *path, bool as_firmware)
{
    gp_error error = {};
    gp_machine *machine = fuzz_machine();
    gp_program program = {.path = path};
    bool loaded = as_firmware
                      ? gp_machine_load_firmware(machine, &program, &(gp_firmware){}, &error)
                      : gp_machine_load_program(machine, &program, &error);
    fuzz_check_result(loaded, &error);
    if (loaded) {
        FILE *sink = fopen("/dev/null", "we");
        gp_machine_write_stack(machine, sink);
        fclose(sink);
    }
    gp_machine_destroy(machine);
}

void fuzz_elf(struct fuzz_input input)
{
    gp_error error = {};
    struct fuzz_file bytes = fuzz_file_of(input);
    struct gp_file *file = gp_file_open(bytes.path, "input", nullptr, &error);
    struct gp_symbols *symbols = gp_file_symbols(file, &error);
    fuzz_check_result(symbols, &error);
    if (symbols) {
        read_functions(symbols);
        /* The interpreter's name could be that of anything on the host. */
        if (!gp_image_layout(gp_file_image(file, nullptr))->interpreter &&
            !input.bytes[EI_NIDENT - 1])
            load(bytes.path, gp_is_firmware(bytes.path));
    }
    gp_file_release(file);
    close(bytes.descriptor);
}
