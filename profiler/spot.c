#include "profiler/spot.h"

#include "arch/decoder.h"
#include "emu/code_events.h"

#include <inttypes.h>
#include <string.h>

void gp_spot_at_point(struct gp_walker *walker, struct gp_code_point point, unsigned beyond,
                      struct gp_spot *spot)
{
    struct gp_description description;
    gp_describe(walker, point, &description);
    spot->address = description.address + beyond;
    spot->offset = spot->address - description.start;
    gp_escape(spot->function, sizeof spot->function, description.name);
    gp_escape(spot->module, sizeof spot->module, basename(description.module));
    if (point.code)
        snprintf(spot->label, sizeof spot->label, "%s+0x%" PRIx64, spot->function, spot->offset);
    else
        snprintf(spot->label, sizeof spot->label, "0x%" PRIx64, spot->address);

    struct gp_source_lines lines = {0};
    const char *file = point.code ? point.code->source : NULL;
    spot->line = file ? point.code->line : 0;
    if (description.symbols && gp_symbols_lines(description.symbols, description.address, &lines) &&
        lines.calls.count) {
        file = lines.calls.items[0].file;
        spot->line = lines.calls.items[0].line;
    }
    gp_escape(spot->file, sizeof spot->file, file ? file : "");
    gp_array_free(&lines.calls);
}

void gp_spot_at_frame(gp_machine *machine, const struct gp_frame *frame, struct gp_spot *spot)
{
    uint64_t address = gp_frame_address(machine->arch, frame);
    gp_spot_at_point(gp_machine_walker(machine), gp_machine_code_at(machine, address),
                     frame->pc - address, spot);
}

void gp_spot_write_source(const struct gp_spot *spot, FILE *stream)
{
    if (*spot->file)
        fprintf(stream, "  %s:%u", basename(spot->file), spot->line);
}

unsigned gp_disassemble_live(gp_machine *machine, struct gp_decoder *decoder, uint64_t pc,
                             char *text)
{
    uint64_t address = gp_code_location(machine->arch, pc);
    uint64_t size = gp_memory_extent(machine->memory, address, GP_LONGEST_INSTRUCTION, GP_EXECUTE);
    const uint8_t *bytes = size ? gp_memory_at(machine->memory, address, size, GP_EXECUTE) : NULL;
    *text = '\0';
    return bytes ? gp_disassemble(decoder, pc, bytes, size, text) : 0;
}
