/* All that `explain` shows of a guest at one instruction. Texts are escaped. */
#pragma once

#include "profiler/shadow/shadow.h"
#include "profiler/spot.h"

enum { GP_SCENE_FRAMES = 16, GP_SHORT_TEXT_SIZE = 256 };

struct gp_scene_line {
    uint64_t address, offset; /* in the guest, and in the function */
    char text[GP_DISASSEMBLY_SIZE];
};

struct gp_scene_frame {
    char label[GP_SHORT_TEXT_SIZE], source[GP_SHORT_TEXT_SIZE];
    const char *origin; /* of the rule, in words */
    char rule[GP_RULE_TEXT_SIZE];
    char outcome[GP_SHORT_TEXT_SIZE]; /* the rule with this frame's numbers in it */
};

enum gp_slot_role { GP_SLOT_PLAIN, GP_SLOT_SAVED, GP_SLOT_RETURN, GP_SLOT_GAP };

/* A word on the stack, or a gap that stands for `value` bytes of plain ones. */
struct gp_scene_slot {
    uint64_t address, value;
    unsigned frame;
    enum gp_slot_role role;
    char pointers[sizeof "sp, x29, r11"]; /* the stack and frame pointers that point at it */
    char label[GP_SHORT_TEXT_SIZE];
};

/* A walk's answer, beside the true stack. */
struct gp_scene_chain {
    enum { GP_CHAIN_RIGHT, GP_CHAIN_INCOMPLETE, GP_CHAIN_WRONG } verdict;
    size_t count, agreeing; /* frames in all, and those from the leaf that are right */
    char names[GP_SCENE_FRAMES][GP_SHORT_TEXT_SIZE];
};

struct gp_scene {
    const struct gp_arch *arch;
    uint64_t address, instructions;
    char module[NAME_MAX + 1];
    uint64_t registers[GP_WALK_REGISTERS];
    GP_ARRAY(struct gp_scene_line) code; /* the instruction, and a few on either side */
    size_t current;                      /* its index */
    GP_ARRAY(struct gp_scene_frame) frames;
    GP_ARRAY(struct gp_scene_slot) slots; /* from sp upwards */
    struct gp_scene_chain walked, by_frame_pointer, truth;
};

typedef GP_ARRAY(struct gp_scene) gp_scene_list;

/* False if memory is short; free the scene either way. */
bool gp_scene_capture(struct gp_scene *scene, struct gp_shadow *shadow, uint64_t pc,
                      gp_walker_choice choice);
void gp_scene_free(struct gp_scene *scene);

/* "right", "incomplete" or "wrong", as `verify` has it. */
const char *gp_chain_verdict(const struct gp_scene_chain *chain);

void gp_explain_as_text(const gp_scene_list *scenes, FILE *stream);
void gp_explain_as_html(const gp_scene_list *scenes, FILE *stream);
