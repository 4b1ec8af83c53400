/* `explain` for a terminal. */
#include "profiler/explain/scene.h"

#include <inttypes.h>
#include <string.h>

enum { LINE_WIDTH = 80, POINTER_WIDTH = 12 };

static int digits(const struct gp_scene *scene)
{
    return 2 * scene->arch->word_size;
}

static void write_code(const struct gp_scene *scene, FILE *stream)
{
    fputs("\nCode\n", stream);
    for (size_t i = 0; i < scene->code.count; i++)
        fprintf(stream, "  %s +0x%-4" PRIx64 " %s\n", i == scene->current ? ">" : " ",
                scene->code.items[i].offset, scene->code.items[i].text);
}

static void write_registers(const struct gp_scene *scene, FILE *stream)
{
    unsigned columns = LINE_WIDTH / (digits(scene) + strlen("  zero 0x"));
    fputs("\nRegisters\n", stream);
    for (unsigned reg = 0, count = scene->arch->general_count; reg < count; reg++)
        fprintf(stream, "  %4s 0x%0*" PRIx64 "%s", scene->arch->register_names[reg], digits(scene),
                scene->registers[reg], (reg + 1) % columns && reg + 1 < count ? "" : "\n");
}

static void write_walk(const struct gp_scene *scene, FILE *stream)
{
    fputs("\nThe walk. A frame's CFA is the sp that its caller had before the call.\n", stream);
    for (size_t i = 0; i < scene->frames.count; i++) {
        const struct gp_scene_frame *frame = &scene->frames.items[i];
        fprintf(stream, "  #%-2zu %s  %s\n", i, frame->label, frame->source);
        if (frame->origin)
            fprintf(stream, "      rule, %s:\n        %s\n", frame->origin, frame->rule);
        fprintf(stream, "      %s%s\n", frame->origin ? "so " : "", frame->outcome);
    }
    if (scene->walked.count > scene->frames.count)
        fprintf(stream, "  ... and %zu more frames\n", scene->walked.count - scene->frames.count);
}

static void write_border(const struct gp_scene *scene, FILE *stream)
{
    fprintf(stream, "%*s+%.*s+", POINTER_WIDTH + digits(scene) + (int)strlen("0x "), "",
            digits(scene) + (int)strlen(" 0x "), "------------------------");
}

static void write_slot(const struct gp_scene *scene, const struct gp_scene_slot *slot, FILE *stream)
{
    int width = digits(scene);
    if (slot->role == GP_SLOT_GAP) {
        fprintf(stream, "%*s: %*s : %" PRIu64 " bytes\n",
                POINTER_WIDTH + width + (int)strlen("0x "), "", width + (int)strlen("0x"), "",
                slot->value);
        return;
    }
    fprintf(stream, "%*s%s0x%0*" PRIx64 " | 0x%0*" PRIx64 " |%s%s\n",
            POINTER_WIDTH - (int)strlen(" -> "), slot->pointers, *slot->pointers ? " -> " : "    ",
            width, slot->address, width, slot->value, *slot->label ? " " : "", slot->label);
}

static void write_memory(const struct gp_scene *scene, size_t frames, FILE *stream)
{
    const struct gp_scene_slot *slot = scene->slots.items, *end = slot + scene->slots.count;
    bool is_open = false;
    for (size_t i = 0; i < frames; i++) {
        is_open = slot < end && slot->frame == i;
        write_border(scene, stream);
        bool takes_none = !is_open && i + 1 < scene->walked.count;
        fprintf(stream, " #%zu %s%s\n", i, scene->frames.items[i].label,
                takes_none ? " has nothing on the stack" : "");
        for (; slot < end && slot->frame == i; slot++)
            write_slot(scene, slot, stream);
    }
    if (is_open) {
        write_border(scene, stream);
        fputc('\n', stream);
    }
}

static void write_chain(const char *title, const char *verdict, const struct gp_scene_chain *chain,
                        FILE *stream)
{
    fprintf(stream, "  %-15s %-11s", title, verdict);
    for (size_t i = 0; i < chain->count && i < GP_SCENE_FRAMES; i++)
        fprintf(stream, "%s%s", i ? " < " : "", chain->names[i]);
    fputs(chain->count > GP_SCENE_FRAMES ? " < ...\n" : "\n", stream);
}

static void write_whole(const struct gp_scene *scene, FILE *stream)
{
    const struct gp_scene_frame *leaf = scene->frames.items;
    fprintf(stream, "Before %s (%s), after %" PRIu64 " instructions of %s code\n", leaf->label,
            leaf->source, scene->instructions, scene->arch->name);
    write_code(scene, stream);
    write_registers(scene, stream);
    write_walk(scene, stream);
    fputs("\nThe stack, from sp upwards\n", stream);
    write_memory(scene, scene->frames.count, stream);
    fputs("\nCompared with the calls that were executed\n", stream);
    write_chain("true stack", "", &scene->truth, stream);
    write_chain("this walk", gp_chain_verdict(&scene->walked), &scene->walked, stream);
    write_chain("frame pointers", gp_chain_verdict(&scene->by_frame_pointer),
                &scene->by_frame_pointer, stream);
}

/* The frame is drawn again only when its shape, or its rule, has changed. */
static void write_steps(const gp_scene_list *scenes, FILE *stream)
{
    fputs("\nStep by step. Each picture is the frame before the instruction under it.\n", stream);
    const struct gp_scene *drawn = nullptr;
    GP_ARRAY_EACH (scene, scenes) {
        const struct gp_scene_frame *leaf = scene->frames.items;
        unsigned sp = scene->arch->sp;
        if (!drawn || drawn->registers[sp] != scene->registers[sp] ||
            strcmp(drawn->frames.items->rule, leaf->rule) != 0) {
            fprintf(stream, "\n  rule: %s\n", leaf->origin ? leaf->rule : "none");
            write_memory(drawn = scene, 1, stream);
        }
        fprintf(stream, "  %-20s %-40s frame pointers: %s", leaf->label,
                scene->code.items[scene->current].text, gp_chain_verdict(&scene->by_frame_pointer));
        if (scene->walked.verdict != GP_CHAIN_RIGHT)
            fprintf(stream, "; this walk: %s", gp_chain_verdict(&scene->walked));
        fputc('\n', stream);
    }
}

void gp_explain_as_text(const gp_scene_list *scenes, FILE *stream)
{
    write_whole(scenes->items, stream);
    if (scenes->count > 1)
        write_steps(scenes, stream);
}
