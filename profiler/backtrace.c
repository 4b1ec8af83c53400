/* Where a guest stands, for people to read after a crash. */
#include "arch/decoder.h"
#include "emu/code_events.h"
#include "profiler/simulator.h"
#include "profiler/spot.h"

#include <inttypes.h>
#include <string.h>

/* Of a very deep stack, both ends are shown. */
enum { INNER_RUNS = 40, OUTER_RUNS = 10 };

/* Frames at one address, one after the other. */
struct run {
    struct gp_frame frame;
    size_t depth, count;
};

/* Returns how far on its delay slot is, or 0. A fault at such a branch is that of the slot. */
static unsigned write_instruction(gp_machine *machine, FILE *stream)
{
    const struct gp_arch *arch = machine->arch;
    uint64_t pc = gp_simulator_pc(machine), address = gp_code_location(arch, pc);
    struct gp_decoder *decoder = gp_decoder_create(arch, true);
    if (!decoder)
        return 0;
    char text[GP_DISASSEMBLY_SIZE];
    unsigned length = gp_disassemble_live(machine, decoder, pc, text);
    bool has_slot = length && arch->has_delay_slot &&
                    arch->has_delay_slot(arch, gp_memory_base(machine->memory) + address);
    if (length) {
        fprintf(stream, "  at 0x%" PRIx64 ": %s", address, text);
        if (has_slot && gp_disassemble_live(machine, decoder, pc + length, text))
            fprintf(stream, ", with %s in its delay slot", text);
        fputc('\n', stream);
    }
    gp_decoder_destroy(decoder);
    return has_slot ? length : 0;
}

static void write_source(FILE *stream, const char *file, unsigned line)
{
    if (file && *file) {
        fputs(" at ", stream);
        gp_write_escaped(stream, file);
        if (line)
            fprintf(stream, ":%u", line);
    }
}

static void write_run(gp_machine *machine, const struct run *run, FILE *stream)
{
    const struct gp_arch *arch = machine->arch;
    struct gp_code_point point = gp_machine_code_at(machine, gp_frame_address(arch, &run->frame));
    struct gp_description description;
    gp_describe(gp_machine_walker(machine), point, &description);
    struct gp_source_lines lines = {};
    if (description.symbols && !gp_symbols_lines(description.symbols, description.address, &lines))
        lines.calls.count = 0;

    for (size_t i = 0; i == 0 || i < lines.calls.count; i++) {
        const struct gp_source_line *source = lines.calls.count ? &lines.calls.items[i] : nullptr;
        bool inlined = i + 1 < lines.calls.count;
        fprintf(stream, "  #%-3zu 0x%0*" PRIx64 " ", run->depth, 2 * arch->word_size,
                gp_code_location(arch, run->frame.pc));
        gp_write_escaped(stream, inlined && source->function ? source->function : description.name);
        if (source) {
            fputs(inlined ? " (inlined)" : "", stream);
            write_source(stream, source->file, source->line);
        } else if (point.code && point.code->source) {
            write_source(stream, point.code->source, point.code->line);
        } else if (description.symbol) {
            fputs(" in ", stream);
            gp_write_escaped(stream, basename(description.module));
        }
        fputc('\n', stream);
    }
    if (run->count > 1)
        fprintf(stream, "       (%zu frames like this one)\n", run->count);
    gp_array_free(&lines.calls);
}

static void write_frames(gp_machine *machine, unsigned slot, FILE *stream)
{
    struct gp_stack_walk stack;
    if (!gp_stack_walk_begin(&stack, machine, GP_WALKER_AUTO))
        return;
    struct run outer[OUTER_RUNS];
    size_t runs = 0, depth = 0, inner_depth = 0;
    for (bool more = true; more; runs++) {
        struct run run = {stack.walk.frame, depth, 0};
        do
            run.count++;
        while ((more = gp_stack_walk_next(&stack)) && stack.walk.frame.pc == run.frame.pc);
        run.frame.pc += runs == 0 ? slot : 0;
        depth += run.count;
        outer[runs % OUTER_RUNS] = run;
        if (runs < INNER_RUNS) {
            write_run(machine, &run, stream);
            inner_depth = depth;
        }
    }
    size_t first = runs > INNER_RUNS + OUTER_RUNS ? runs - OUTER_RUNS : INNER_RUNS;
    if (first > INNER_RUNS)
        fprintf(stream, "       (%zu frames left out)\n",
                outer[first % OUTER_RUNS].depth - inner_depth);
    for (size_t i = first; i < runs; i++)
        write_run(machine, &outer[i % OUTER_RUNS], stream);
    if (stack.walk.end != GP_WALK_ROOT)
        fputs("       (the stack cannot be walked any further)\n", stream);
}

void gp_machine_write_stack(gp_machine *machine, FILE *stream)
{
    bool paused = gp_machine_pause(machine);
    if (machine->engine && machine->thread)
        write_frames(machine, write_instruction(machine, stream), stream);
    gp_machine_resume(machine, paused);
}

void gp_machine_name_code(gp_machine *machine, uint64_t address, char *name, size_t capacity)
{
    bool paused = gp_machine_pause(machine);
    struct gp_walker *walker = gp_simulator_walker(machine);
    struct gp_description description;
    gp_describe(walker, walker ? gp_machine_code_at(machine, address) : (struct gp_code_point){},
                &description);
    snprintf(name, capacity, "%s", description.name);
    gp_machine_resume(machine, paused);
}
