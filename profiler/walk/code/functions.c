#include "base/search.h"
#include "profiler/walk/module.h"

/* What looked like a call may have been data, and then a span starts inside a function. */
enum { MOST_FALSE_STARTS = 3 };
enum { LONGEST_START = 1024 };

struct question {
    uint64_t pc, address; /* the address is of a byte of the instruction */
    bool after_call, any_mode;
};

static void free_span(void *item)
{
    struct gp_code_span *span = item;
    GP_ARRAY_EACH (part, &span->parts) {
        gp_array_free(&part->stretches);
        gp_array_free(&part->calls);
    }
    gp_array_free(&span->parts);
    gp_sweep_free(span->sweep);
    free(span);
}

void gp_functions_free(struct gp_functions *functions)
{
    gp_table_clear(&functions->spans, free_span);
    gp_array_free(&functions->boundaries);
}

static struct gp_code_span *span_at(struct gp_module *module, uint64_t address)
{
    struct gp_code_span found;
    if (!gp_find_span(module, address, &found))
        return nullptr;
    /* A symbol and a table's entry may start together and end apart, so both bounds are the key. */
    const size_t key_size = sizeof found.start + sizeof found.end;
    struct gp_code_span *span = gp_table_find(&module->functions.spans, &found.start, key_size);
    if (!span && (span = malloc(sizeof *span))) {
        *span = found;
        span->swept = span->start;
        if (!gp_table_add(&module->functions.spans, span, &span->start, key_size)) {
            free(span);
            return nullptr;
        }
    }
    return span;
}

static void give_rule(struct gp_code_answer *answer, const struct gp_rule *rule)
{
    answer->frame = rule;
    answer->rule = gp_has_link(rule) ? rule : nullptr;
}

static bool ask_part(const struct gp_part *part, const struct question *question,
                     struct gp_code_answer *answer)
{
    *answer = (struct gp_code_answer){
        .is_doubtful = part->is_doubtful, .is_stray = part->is_stray, .function = part->function};
    if (question->after_call) {
        size_t count = gp_array_count_up_to(&part->calls, question->pc);
        if (!count || part->calls.items[count - 1].return_address != question->pc)
            return false;
        give_rule(answer, part->calls.items[count - 1].rule);
        return true;
    }
    size_t count = gp_array_count_up_to(&part->stretches, question->address);
    const struct gp_stretch *stretch = count ? &part->stretches.items[count - 1] : nullptr;
    if (!stretch || question->address >= stretch->end)
        return false;
    give_rule(answer, stretch->rule);
    answer->if_taken = gp_has_link(stretch->if_taken) ? stretch->if_taken : nullptr;
    answer->taken_when = stretch->taken_when;
    answer->has_other_sp = stretch->has_other_sp;
    return question->any_mode ||
           (stretch->cover != GP_COVER_DATA && stretch->mode == question->pc - question->address);
}

static bool ask_span(struct gp_module *module, struct gp_code_span *span,
                     const struct question *question, struct gp_code_answer *answer)
{
    module->span = span;
    for (size_t asked = 0;;) {
        for (; asked < span->parts.count; asked++)
            if (ask_part(&span->parts.items[asked], question, answer))
                return true;
        if (span->swept == span->end ||
            (span->swept > question->address && question->address >= span->start))
            return false;
        if (!gp_sweep_on(module, span))
            return false;
    }
}

/* gcc moves unlikely code to "name.cold", which runs in the frame of "name". */
static bool ask_hot_part(struct gp_module *module, const struct question *question,
                         struct gp_code_answer *answer)
{
    const struct gp_symbol *cold = gp_symbols_find(module->symbols, question->address);
    const char *suffix = cold ? strstr(cold->linkage_name, ".cold") : nullptr;
    char *name = suffix ? strndup(cold->linkage_name, suffix - cold->linkage_name) : nullptr;
    bool found = false;
    for (const struct gp_symbol *hot = nullptr;
         name && !found && (hot = gp_symbols_named(module->symbols, name, hot));) {
        struct gp_code_span *span = span_at(module, hot->start);
        found = span && ask_span(module, span, question, answer);
    }
    free(name);
    return found;
}

static bool ask(struct gp_module *module, const struct question *question,
                struct gp_code_answer *answer)
{
    struct gp_code_span *span = span_at(module, question->address), *own = span;
    if (!span)
        return false;
    if (span->is_sized && ask_hot_part(module, question, answer))
        return true;
    bool found = ask_span(module, span, question, answer);
    if (found && !answer->is_doubtful && !span->parts.items[0].is_stray)
        return true;
    struct gp_code_answer earlier;
    for (unsigned count = 0; count < MOST_FALSE_STARTS && !own->is_sized; count++) {
        if (!span->start || !(span = span_at(module, span->start - 1)))
            break;
        if (ask_span(module, span, question, &earlier) &&
            (!earlier.is_doubtful || (earlier.rule && (!found || answer->is_stray)))) {
            *answer = earlier;
            return true;
        }
    }
    module->span = own;
    return found;
}

bool gp_functions_ask(struct gp_module *module, uint64_t pc, bool after_call,
                      struct gp_code_answer *answer)
{
    struct question question = {pc, gp_code_location(module->arch, pc) - after_call, after_call,
                                false};
    if (ask(module, &question, answer))
        return true;
    /* A function may start with what was taken for padding, such as a branch target's mark. */
    uint32_t number = after_call ? 0 : gp_step_at(module->steps, pc, 0);
    const struct gp_step *step = number ? &module->steps->all.items[number] : nullptr;
    if (!step || !step->is_padding)
        return false;
    question.pc += step->length;
    question.address += step->length;
    return ask(module, &question, answer);
}

bool gp_functions_start(struct gp_module *module, uint64_t address, uint64_t *start)
{
    struct gp_code_span span;
    struct gp_code_answer answer;
    if (!gp_find_span(module, address, &span))
        return false;
    *start = span.start;
    if (span.is_sized)
        return true;
    if (ask(module, &(struct question){address, address, .any_mode = true}, &answer) &&
        answer.function <= address) {
        *start = answer.function;
    } else if (module->span) {
        GP_ARRAY_EACH (part, &module->span->parts)
            if (part->function <= address)
                *start = part->function;
    }
    return true;
}

bool gp_functions_at_entry(struct gp_module *module, uint64_t address)
{
    uint64_t entry = gp_code_location(module->arch, module->sections.layout->entry);
    struct gp_code_span *span = address - entry < LONGEST_START ? span_at(module, entry) : nullptr;
    struct gp_code_answer answer;
    return span && span->start == entry &&
           ask_span(module, span, &(struct question){entry, entry, .any_mode = true}, &answer) &&
           !span->parts.items[0].returns &&
           ask_part(span->parts.items, &(struct question){address, address, .any_mode = true},
                    &answer);
}

/* Finds all parts of the function that starts in a span, and returns where it ends. */
static uint64_t sweep_function(struct gp_module *module, struct gp_code_span *span, uint64_t start)
{
    module->span = span;
    for (size_t looked = 0;;) {
        for (; looked < span->parts.count; looked++)
            if (span->parts.items[looked].function > start)
                return span->parts.items[looked].function;
        if (span->swept == span->end || !gp_sweep_on(module, span))
            return span->end;
    }
}

uint64_t gp_functions_end(struct gp_module *module, uint64_t start)
{
    struct gp_code_span *span = span_at(module, start);
    return !span ? start : span->is_sized ? span->end : sweep_function(module, span, start);
}

uint64_t gp_functions_next_call(struct gp_module *module, uint64_t address, uint64_t pc)
{
    uint64_t start, next = 0;
    struct gp_code_span *span =
        gp_functions_start(module, address, &start) ? span_at(module, start) : nullptr;
    if (!span)
        return 0;
    sweep_function(module, span, start);
    GP_ARRAY_EACH (part, &span->parts) {
        size_t count = gp_array_count_up_to(&part->calls, pc);
        if (part->function == start && count < part->calls.count &&
            (!next || part->calls.items[count].return_address < next))
            next = part->calls.items[count].return_address;
    }
    return next;
}
