#include "profiler/spot.h"

#include "arch/lifter.h"
#include "emu/code_events.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_TARGET = 100 };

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

    struct gp_source_lines lines = {};
    const char *file = point.code ? point.code->source : nullptr;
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

static void name_target(gp_machine *machine, uint64_t target, char *text)
{
    struct gp_description description;
    gp_describe(gp_machine_walker(machine), gp_machine_code_at(machine, target), &description);
    char name[LONGEST_TARGET];
    gp_escape(name, sizeof name, description.name);
    size_t used = strlen(text);
    uint64_t offset = description.address - description.start;
    if (used + sizeof name + sizeof " <+0x0123456789abcdef>" <= GP_DISASSEMBLY_SIZE)
        snprintf(text + used, GP_DISASSEMBLY_SIZE - used, offset ? " <%s+0x%" PRIx64 ">" : " <%s>",
                 name, offset);
}

unsigned gp_disassemble_live(gp_machine *machine, struct gp_decoder *decoder, uint64_t pc,
                             char *text)
{
    uint64_t address = gp_code_location(machine->arch, pc);
    uint64_t size = gp_memory_extent(machine->memory, address, GP_LONGEST_INSTRUCTION, GP_EXECUTE);
    const uint8_t *bytes =
        size ? gp_memory_at(machine->memory, address, size, GP_EXECUTE) : nullptr;
    *text = '\0';
    if (!bytes)
        return 0;
    unsigned length = gp_disassemble(decoder, pc, bytes, size, text);
    struct gp_instruction ir;
    gp_lift(decoder, pc, 0, bytes, size, &ir);
    if (ir.direct)
        name_target(machine, ir.target, text);
    return length;
}
