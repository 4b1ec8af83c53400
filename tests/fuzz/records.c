/* Intel HEX, S-records or a flat binary, with a listing of names: loaded, but never run.
 * Input: the ISA, a byte of options, the file, and after a form feed the listing. */
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <unistd.h>

enum { MENDS_CHECKSUMS = 1, HAS_BASE = 2, IS_CORTEX_M = 4, BASE = 0x10000 };

/* Otherwise nearly every change would stop at the checksum. */
static void mend_checksum(char *line, size_t length)
{
    bool is_hex = line[0] == ':';
    unsigned sum = is_hex ? 0 : 1;
    char pair[3] = "", *at = line + (is_hex ? 1 : 2);
    for (; at + 4 <= line + length; at += 2)
        sum += strtoul(memcpy(pair, at, 2), nullptr, 16);
    snprintf(pair, sizeof pair, "%02X", (uint8_t)-sum);
    if (at + 2 == line + length)
        memcpy(at, pair, 2);
}

static struct fuzz_file file_of_records(struct fuzz_input records, bool mends)
{
    char *text = calloc(records.size + 2, 1);
    REQUIRE(text);
    memcpy(text, records.bytes, records.size);
    for (char *line = text; mends && line < text + records.size; line += strcspn(line, "\r\n") + 1)
        mend_checksum(line, strcspn(line, "\r\n"));
    struct fuzz_file file = fuzz_file_of((struct fuzz_input){(uint8_t *)text, records.size});
    free(text);
    return file;
}

void fuzz_records(struct fuzz_input input)
{
    const struct gp_arch *arch = fuzz_take_arch(&input);
    unsigned options = fuzz_take_number(&input, 1);
    const uint8_t *border = memchr(input.bytes, '\f', input.size);
    struct fuzz_file records =
        file_of_records(fuzz_take(&input, border ? (size_t)(border - input.bytes) : input.size),
                        options & MENDS_CHECKSUMS);
    struct fuzz_file listing = fuzz_file_of(input);
    gp_firmware firmware = {.target = arch->name,
                            .cpu = options & IS_CORTEX_M ? "cortex-m4" : nullptr,
                            .symbols = border ? listing.path : nullptr,
                            .has_base = options & HAS_BASE,
                            .base = BASE};
    gp_error error = {};
    gp_machine *machine = fuzz_machine();
    bool loaded =
        gp_machine_load_firmware(machine, &(gp_program){.path = records.path}, &firmware, &error);
    fuzz_check_result(loaded, &error);
    REQUIRE(loaded || error.code != GP_ERROR_MEMORY);
    if (loaded) {
        char name[64];
        gp_machine_name_code(machine, BASE, name, sizeof name);
    }
    gp_machine_destroy(machine);
    close(records.descriptor);
    close(listing.descriptor);
}
