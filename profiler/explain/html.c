/* `explain` as one HTML page, with a section for each step. */
#include "base/text.h"
#include "profiler/explain/scene.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

static const char head[] = {
#embed "../report/page/head.html" suffix(, )
    0};
static const char style[] = {
#embed "../report/page/page.css" suffix(, )
#embed "explain.css" suffix(, )
    0};
static const char script[] = {
#embed "explain.js" suffix(, )
    0};

/* Outer frames do not change from step to step. */
enum { FRAME_COLOURS = 4, FRAMES_IN_A_STEP = 3 };

/* As printf, but %s is always text rather than markup; %d takes a size_t, %x a uint64_t, and %w a
 * uint64_t that is shown as a whole word. */
static void put(FILE *stream, const struct gp_scene *scene, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    for (; *format; format++) {
        if (*format != '%')
            fputc(*format, stream);
        else if (*++format == 's')
            gp_write_markup(stream, va_arg(list, const char *));
        else if (*format == 'd')
            fprintf(stream, "%zu", va_arg(list, size_t));
        else
            fprintf(stream, "0x%0*" PRIx64, *format == 'w' ? 2 * scene->arch->word_size : 0,
                    va_arg(list, uint64_t));
    }
    va_end(list);
}

static void write_code(FILE *stream, const struct gp_scene *scene)
{
    fputs("<div class=panel><h2>Code</h2><table class=code>", stream);
    for (size_t i = 0; i < scene->code.count; i++)
        put(stream, scene, "<tr class='%s'><th>+%x<td>%s", i == scene->current ? "current" : "",
            scene->code.items[i].offset, scene->code.items[i].text);
    fputs("</table></div>\n", stream);
}

static void write_registers(FILE *stream, const struct gp_scene *scene,
                            const struct gp_scene *before)
{
    fputs("<div class=panel><h2>Registers</h2><dl class=registers>", stream);
    for (unsigned reg = 0; reg < scene->arch->general_count; reg++)
        put(stream, scene, "<div class='%s'><dt>%s<dd>%x</div>",
            before->registers[reg] != scene->registers[reg] ? "changed" : "",
            scene->arch->register_names[reg], scene->registers[reg]);
    fputs("</dl></div>\n", stream);
}

static void write_slot(FILE *stream, const struct gp_scene *scene, const struct gp_scene_slot *slot)
{
    static const char *const roles[] = {
        [GP_SLOT_PLAIN] = "plain", [GP_SLOT_SAVED] = "saved", [GP_SLOT_RETURN] = "return"};
    if (slot->role == GP_SLOT_GAP)
        put(stream, scene, "<tr class=gap><td><td><td class=word>⋮<td>%d bytes",
            (size_t)slot->value);
    else
        put(stream, scene,
            "<tr class=%s><td class=pointer>%s%s<td class=address>%x<td class=word>%w<td>%s",
            roles[slot->role], slot->pointers, *slot->pointers ? " →" : "", slot->address,
            slot->value, slot->label);
}

/* Each frame's memory stands beside the rule that leads out of it. */
static void write_frames(FILE *stream, const struct gp_scene *scene, size_t count)
{
    fputs(
        "<div class=panel><h2>The walk</h2><p class=hint>From sp upwards. A frame's CFA is the sp "
        "that its caller had before the call.</p>",
        stream);
    const struct gp_scene_slot *slot = scene->slots.items, *end = slot + scene->slots.count;
    for (size_t i = 0; i < count; i++) {
        const struct gp_scene_frame *frame = &scene->frames.items[i];
        put(stream, scene, "<article class='frame colour%d'><div><h3>#%d %s <small>%s</small></h3>",
            i % FRAME_COLOURS, i, frame->label, frame->source);
        if (frame->origin)
            put(stream, scene, "<p class=hint>Rule, %s<p class=rule>%s", frame->origin,
                frame->rule);
        put(stream, scene, "<p>%s%s.</div><div class=memory>", frame->origin ? "So " : "",
            frame->outcome);
        if (slot < end && slot->frame == i) {
            fputs("<table>", stream);
            for (; slot < end && slot->frame == i; slot++)
                write_slot(stream, scene, slot);
            fputs("</table>", stream);
        } else if (i + 1 < scene->walked.count) {
            fputs("<p class=hint>It has nothing on the stack.</p>", stream);
        }
        fputs("</div></article>\n", stream);
    }
    if (scene->walked.count > count)
        put(stream, scene, "<p class=hint>… and %d more frames</p>", scene->walked.count - count);
    fputs("</div>\n", stream);
}

static void write_chain(FILE *stream, const struct gp_scene *scene, const char *title,
                        const struct gp_scene_chain *chain)
{
    const char *verdict = chain == &scene->truth ? "" : gp_chain_verdict(chain);
    put(stream, scene, "<tr><th>%s<td><span class='verdict %s'>%s</span><td><ol class=chain>",
        title, verdict, verdict);
    for (size_t i = 0; i < MIN(chain->count, (size_t)GP_SCENE_FRAMES); i++)
        put(stream, scene, "<li class='%s'>%s", i < chain->agreeing ? "" : "astray",
            chain->names[i]);
    fputs(chain->count > GP_SCENE_FRAMES ? "<li>…</ol>" : "</ol>", stream);
}

static void write_scene(FILE *stream, const struct gp_scene *scene, bool is_first)
{
    put(stream, scene, "<section class=scene %s><div class='panel chains'><table>",
        is_first ? "" : "hidden");
    write_chain(stream, scene, "True stack", &scene->truth);
    write_chain(stream, scene, "This walk", &scene->walked);
    write_chain(stream, scene, "Frame pointers", &scene->by_frame_pointer);
    fputs("</table></div>\n", stream);
    size_t frames = scene->frames.count;
    write_frames(stream, scene, is_first ? frames : MIN(frames, (size_t)FRAMES_IN_A_STEP));
    fputs("<div>\n", stream);
    write_code(stream, scene);
    write_registers(stream, scene, is_first ? scene : scene - 1);
    fputs("</div></section>\n", stream);
}

static void write_steps(FILE *stream, const gp_scene_list *scenes)
{
    fputs(
        "<nav class='panel steps' aria-label=Steps><h2>Steps</h2><p class=hint>Use the arrow keys."
        " A mark shows where frame pointers mislead.</p><div>",
        stream);
    GP_ARRAY_EACH (scene, scenes) {
        const struct gp_scene_line *line = &scene->code.items[scene->current];
        const char *verdict = gp_chain_verdict(&scene->by_frame_pointer);
        put(stream, scene,
            "<button class=%s title='Frame pointers: %s'><span>+%x</span>%s</button>\n", verdict,
            verdict, line->offset, line->text);
    }
    fputs("</div></nav>\n", stream);
}

void gp_explain_as_html(const gp_scene_list *scenes, FILE *stream)
{
    const struct gp_scene *first = scenes->items;
    const struct gp_scene_frame *leaf = first->frames.items;
    fputs(head, stream);
    put(stream, first, "<title>%s · guestprof explain</title>\n", leaf->label);
    fprintf(stream, "<style>\n%s</style>\n", style);
    put(stream, first,
        "<header><div class=heading><h1>The stack before %s</h1><ul id=facts><li>%s<li>%s<li>%s"
        "<li>after <b>%d</b> instructions</ul></div>"
        "<button id=theme title='Switch between light and dark'>◐</button></header><main>\n",
        leaf->label, first->module, leaf->source, first->arch->name, (size_t)first->instructions);
    if (scenes->count > 1)
        write_steps(stream, scenes);
    GP_ARRAY_EACH (scene, scenes)
        write_scene(stream, scene, scene == first);
    fprintf(stream, "</main><script>\n%s</script></html>\n", script);
}
