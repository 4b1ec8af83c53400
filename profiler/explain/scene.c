#include "profiler/explain/scene.h"

#include "arch/frame_abi.h"
#include "profiler/walk/rule.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
    LINES_AROUND = 5,
    PLAIN_SLOTS = 4, /* a longer run of unlabelled words is drawn as a gap */
    LONGEST_CHAIN = 1 << 20,
    LONGEST_FUNCTION = 1 << 20,
    LARGEST_FRAME = 1 << 26,
};

static const char *const origins[] = {
    [GP_SOURCE_CFI] = "from DWARF call frame information",
    [GP_SOURCE_EXIDX] = "from ARM's exception index",
    [GP_SOURCE_CODE] = "worked out from the machine code",
    [GP_SOURCE_FP] = "assumed by the frame-pointer convention",
    [GP_SOURCE_SIGNAL] = "from the layout of a signal frame",
};

static const char *const endings[] = {
    [GP_WALK_GOING] = "the CPU entered a handler here, and knows what that interrupted",
    [GP_WALK_ROOT] = "this is the outermost frame",
    [GP_WALK_NO_RULE] = "no source has a rule here, so the stack is truncated",
    [GP_WALK_UNREADABLE] = "what the rule needs cannot be read, so the stack is truncated",
    [GP_WALK_IMPOSSIBLE] = "the caller that this gives cannot be, so the stack is truncated",
};

/* A word of a frame that its rule mentions. */
struct landmark {
    uint64_t address;
    unsigned reg; /* GP_NO_REGISTER for the return address */
};

struct capture {
    struct gp_scene *scene;
    gp_machine *machine;
    struct gp_walk_request request;
    struct landmark landmarks[GP_WALK_REGISTERS + 1];
    size_t landmark_count;
};

/* Cuts between characters, and leaves text that is escaped already as it is. */
static void shorten(char text[GP_SHORT_TEXT_SIZE], const char *whole)
{
    gp_escape(text, GP_SHORT_TEXT_SIZE, whole);
}

static bool capture_code(struct capture *capture, struct gp_decoder *decoder, uint64_t offset)
{
    struct gp_scene *scene = capture->scene;
    uint64_t pc = capture->request.pc, start = pc - offset;
    for (uint64_t at = start; scene->code.count <= scene->current + LINES_AROUND;) {
        struct gp_scene_line line = {gp_code_location(scene->arch, at), at - start, ""};
        unsigned length = gp_disassemble_live(capture->machine, decoder, at, line.text);
        if (at < pc && (!length || at + length > pc)) { /* data among the code has misled us */
            scene->code.count = scene->current = 0;
            at = pc;
            continue;
        }
        if (!gp_array_push(&scene->code, line))
            return false;
        if (!length)
            break;
        if (at < pc && scene->current == LINES_AROUND)
            memmove(scene->code.items, scene->code.items + 1, --scene->code.count * sizeof line);
        else if (at < pc)
            scene->current++;
        at += length;
    }
    return true;
}

/* ---- Stack memory --------------------------------------------------------------------------- */

static void name_pointers(const struct gp_scene *scene, uint64_t pc, struct gp_scene_slot *slot)
{
    const struct gp_arch *arch = scene->arch;
    unsigned registers[] = {arch->sp, arch->frame_abi->records[pc & arch->mode_mask].fp};
    for (size_t i = 0, used = 0; i < GP_COUNT(registers); i++)
        if (registers[i] != GP_NO_REGISTER && scene->registers[registers[i]] == slot->address)
            used += snprintf(slot->pointers + used, sizeof slot->pointers - used, "%s%s",
                             used ? ", " : "", arch->register_names[registers[i]]);
}

static void label_slot(const struct capture *capture, const char *caller,
                       struct gp_scene_slot *slot)
{
    for (size_t i = 0; i < capture->landmark_count; i++) {
        unsigned reg = capture->landmarks[i].reg;
        if (capture->landmarks[i].address != slot->address || slot->role == GP_SLOT_RETURN)
            continue;
        char text[2 * GP_SPOT_TEXT_SIZE];
        slot->role = reg == GP_NO_REGISTER ? GP_SLOT_RETURN : GP_SLOT_SAVED;
        if (reg == GP_NO_REGISTER)
            snprintf(text, sizeof text, "return address: %s", caller);
        else
            snprintf(text, sizeof text, "saved %s", capture->scene->arch->register_names[reg]);
        shorten(slot->label, text);
    }
    name_pointers(capture->scene, capture->request.pc, slot);
}

/* Keeps both ends of a long run of plain words. */
static bool add_slot(struct gp_scene *scene, const struct gp_scene_slot *slot, size_t *plain_run)
{
    *plain_run = slot->role == GP_SLOT_PLAIN && !*slot->pointers ? *plain_run + 1 : 0;
    if (*plain_run <= PLAIN_SLOTS)
        return gp_array_push(&scene->slots, *slot);
    struct gp_scene_slot *last = &scene->slots.items[scene->slots.count - 1], *gap = last - 1;
    unsigned word = scene->arch->word_size;
    gap->value = (gap->role == GP_SLOT_GAP ? gap->value : word) + word;
    gap->role = GP_SLOT_GAP;
    *last = *slot;
    return true;
}

static bool capture_slots(struct capture *capture, uint64_t start, uint64_t end, const char *caller)
{
    struct gp_scene *scene = capture->scene;
    unsigned word = scene->arch->word_size;
    size_t plain_run = 0;
    struct gp_scene_slot slot;
    for (uint64_t address = start; address < end && end - start < LARGEST_FRAME; address += word) {
        slot = (struct gp_scene_slot){.address = address, .frame = scene->frames.count - 1};
        if (!gp_memory_get(capture->machine->memory, address, word, &slot.value))
            break;
        label_slot(capture, caller, &slot);
        if (!add_slot(scene, &slot, &plain_run))
            return false;
    }
    return true;
}

/* ---- The walk ------------------------------------------------------------------------------- */

static void add_landmark(struct capture *capture, struct gp_walk *walk, const struct gp_rule *rule,
                         const struct gp_rule_place *place, unsigned reg)
{
    struct landmark *landmark = &capture->landmarks[capture->landmark_count];
    landmark->reg = reg;
    capture->landmark_count += gp_walk_slot(walk, rule, place, &landmark->address);
}

/* `before` is the walk as it was in the frame that `after` has left. */
static void describe_step(struct capture *capture, struct gp_walk *before,
                          const struct gp_walk *after, struct gp_scene_frame *frame)
{
    const struct gp_rule *rule = after->rule;
    capture->landmark_count = 0;
    add_landmark(capture, before, rule, &rule->return_address, GP_NO_REGISTER);
    char where[sizeof "read from 0x0123456789abcdef"] = "computed";
    if (capture->landmark_count)
        snprintf(where, sizeof where, "read from 0x%" PRIx64, capture->landmarks[0].address);
    else if (rule->return_address.base < GP_WALK_REGISTERS)
        snprintf(where, sizeof where, "still in %s",
                 capture->scene->arch->register_names[rule->return_address.base]);
    snprintf(frame->outcome, sizeof frame->outcome,
             "the caller's sp is 0x%" PRIx64 ", and its pc is 0x%" PRIx64 ", %s", after->frame.sp,
             after->frame.pc, where);
    for (unsigned i = 0; i < rule->saved_count; i++)
        add_landmark(capture, before, rule, &rule->saved[i], rule->saved[i].reg);
}

static bool capture_frames(struct capture *capture)
{
    struct gp_scene *scene = capture->scene;
    struct gp_walk walk;
    struct gp_spot spot;
    gp_walk_begin(&walk, gp_machine_walker(capture->machine), &capture->request);
    gp_spot_at_frame(capture->machine, &walk.frame, &spot);
    for (bool more = true; more && scene->frames.count < GP_SCENE_FRAMES;) {
        struct gp_walk before = walk;
        more = gp_walk_next(&walk);
        bool has_rule = walk.rule && walk.end != GP_WALK_ROOT;
        struct gp_scene_frame frame = {.origin = has_rule ? origins[walk.rule->source] : nullptr};
        char source[sizeof spot.file + sizeof ":4294967295"];
        snprintf(source, sizeof source, "%s:%u", basename(spot.file), spot.line);
        shorten(frame.source, *spot.file ? source : spot.module);
        shorten(frame.label, spot.label);
        if (has_rule)
            gp_rule_describe(walk.rule, scene->arch, frame.rule);
        if (more && has_rule)
            describe_step(capture, &before, &walk, &frame);
        else
            shorten(frame.outcome, endings[walk.end]);
        gp_spot_at_frame(capture->machine, &walk.frame, &spot);
        if (!gp_array_push(&scene->frames, frame) ||
            !capture_slots(capture, before.frame.sp, walk.frame.sp, spot.label))
            return false;
    }
    return true;
}

/* ---- Chains --------------------------------------------------------------------------------- */

static void add_to_chain(gp_machine *machine, struct gp_scene_chain *chain, struct gp_frame frame)
{
    if (chain->count < GP_SCENE_FRAMES) {
        struct gp_spot spot;
        gp_spot_at_frame(machine, &frame, &spot);
        shorten(chain->names[chain->count], spot.function);
    }
    chain->count++;
}

static void capture_chain(const struct capture *capture, const struct gp_stack *stack,
                          gp_walker_choice choice, struct gp_scene_chain *chain)
{
    struct gp_walk_request request = capture->request;
    request.choice = choice;
    struct gp_walk walk;
    gp_walk_begin(&walk, gp_machine_walker(capture->machine), &request);
    do {
        chain->agreeing += chain->agreeing == chain->count && chain->count < stack->frames.count &&
                           gp_true_frame(stack, request.pc, chain->count).pc == walk.frame.pc;
        add_to_chain(capture->machine, chain, walk.frame);
    } while (chain->count < LONGEST_CHAIN && gp_walk_next(&walk));

    if (chain->agreeing == chain->count && walk.end != GP_WALK_ROOT)
        chain->verdict = GP_CHAIN_INCOMPLETE;
    else if (chain->agreeing < MAX(chain->count, stack->frames.count))
        chain->verdict = GP_CHAIN_WRONG;
}

const char *gp_chain_verdict(const struct gp_scene_chain *chain)
{
    static const char *const verdicts[] = {[GP_CHAIN_RIGHT] = "right",
                                           [GP_CHAIN_INCOMPLETE] = "incomplete",
                                           [GP_CHAIN_WRONG] = "wrong"};
    return verdicts[chain->verdict];
}

bool gp_scene_capture(struct gp_scene *scene, struct gp_shadow *shadow, uint64_t pc,
                      gp_walker_choice choice)
{
    gp_machine *machine = shadow->machine;
    *scene =
        (struct gp_scene){.arch = machine->arch, .address = gp_code_location(machine->arch, pc)};
    struct capture capture = {scene, machine, gp_machine_walk_request(machine, pc), {{}}, 0};
    capture.request.choice = choice;
    for (unsigned reg = 0; reg < machine->arch->general_count; reg++)
        scene->registers[reg] = gp_engine_register(machine->engine, reg);

    for (size_t depth = 0; depth < shadow->stack->frames.count; depth++)
        add_to_chain(machine, &scene->truth, gp_true_frame(shadow->stack, pc, depth));
    scene->truth.agreeing = scene->truth.count;
    capture_chain(&capture, shadow->stack, choice, &scene->walked);
    capture_chain(&capture, shadow->stack, GP_WALKER_FP, &scene->by_frame_pointer);

    struct gp_spot spot;
    gp_spot_at_frame(machine, &(struct gp_frame){.pc = pc}, &spot);
    memcpy(scene->module, spot.module, sizeof scene->module);
    uint64_t offset = spot.offset < LONGEST_FUNCTION ? spot.offset : 0;
    return capture_code(&capture, shadow->atlas.decoder, offset) && capture_frames(&capture);
}

void gp_scene_free(struct gp_scene *scene)
{
    gp_array_free(&scene->code);
    gp_array_free(&scene->frames);
    gp_array_free(&scene->slots);
}
