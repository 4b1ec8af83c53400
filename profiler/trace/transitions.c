#include "profiler/trace/transitions.h"

#include "emu/code_events.h"
#include "profiler/describe.h"
#include "profiler/report/view.h"

#include <inttypes.h>

enum { MOST_FRAMES = 64 };

bool gp_is_transition(const struct gp_guest_report *report)
{
    return report->verb == GP_GUEST_TRANSITION ||
           (report->verb == GP_GUEST_SET_STATE && report->old_state != report->new_state);
}

static void write_kind(FILE *stream, const char *kind, uint64_t storage)
{
    gp_write_escaped(stream, kind);
    fprintf(stream, " at 0x%" PRIx64, storage);
}

static void write_change(FILE *stream, const struct gp_guest_report *report)
{
    if (report->verb == GP_GUEST_SET_STATE) {
        fprintf(stream, "state %s -> %s", gp_state_name(report->old_state),
                gp_state_name(report->new_state));
        return;
    }
    fprintf(stream, "object 0x%" PRIx64 ": ", report->object);
    write_kind(stream, report->old_kind, report->old_storage);
    fputs(" -> ", stream);
    write_kind(stream, report->new_kind, report->new_storage);
}

static void write_stack(FILE *stream, const struct gp_shadow *shadow, size_t first)
{
    gp_machine *machine = shadow->machine;
    size_t depth = first, count = shadow->stack->frames.count;
    for (; depth < count && depth - first < MOST_FRAMES; depth++) {
        struct gp_frame frame = gp_true_frame(shadow->stack, gp_engine_pc(machine->engine), depth);
        struct gp_description description;
        gp_describe(gp_machine_walker(machine),
                    gp_machine_code_at(machine, gp_frame_address(machine->arch, &frame)),
                    &description);
        fputs(depth == first ? "" : " < ", stream);
        gp_write_escaped(stream, description.name);
    }
    fputs(depth < count ? " < ..." : "", stream);
}

char *gp_describe_transition(const struct gp_shadow *shadow, const struct gp_guest_report *report)
{
    char *text = nullptr;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return nullptr;
    write_change(stream, report);
    fputc('\0', stream);
    write_stack(stream, shadow, gp_stack_depth_of(shadow->stack, report->frame));
    bool failed = ferror(stream);
    if (fclose(stream) == 0 && !failed)
        return text;
    free(text);
    return nullptr;
}
