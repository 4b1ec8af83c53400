/* Accounts for a span's bytes in order. What no analysis has reached is padding, another function,
 * or more of the last one: a landing pad, or the target of a jump that could not be followed. */
#include "arch/frame_abi.h"
#include "profiler/walk/module.h"

#include <sys/param.h>

/* Data or hostile code must not take long: these are counts of steps. */
enum { SPAN_BUDGET = 20000, BYTE_BUDGET = 50, ATTEMPT_COST = 20 };
enum { MODE_SAMPLE = 16 };

struct gp_sweep {
    uint64_t budget;
    /* The last function: its start and mode, the end of what it reaches, and where else it may go.
     */
    uint64_t function, reach;
    uint8_t mode;
    struct gp_flow_result leads;
    uint8_t cover[];
};

void gp_sweep_free(struct gp_sweep *sweep)
{
    if (sweep)
        gp_flow_result_free(&sweep->leads);
    free(sweep);
}

static bool is_sound(const struct gp_flow_result *result)
{
    return !result->is_unbalanced && !result->is_stray && !result->is_garbled;
}

static void analyse(struct gp_module *module, const struct gp_code_span *span, uint64_t pc,
                    const struct gp_facts *facts, struct gp_flow_result *result)
{
    struct gp_facts at_entry;
    if (!facts)
        gp_facts_at_entry(&at_entry, module->arch, pc);
    struct gp_flow_request request = {pc,
                                      facts ? facts : &at_entry,
                                      span->start,
                                      span->end,
                                      span->is_sized,
                                      span->sweep->cover,
                                      &span->sweep->budget};
    memset(result, 0, sizeof *result);
    span->sweep->budget -= MIN(span->sweep->budget, ATTEMPT_COST);
    gp_memo_follow_flow(&module->memo, module->steps, module->rules, &request, result);
}

/* Takes the result's stretches and calls. */
static bool add_part(struct gp_code_span *span, struct gp_flow_result *result, bool is_doubtful)
{
    struct gp_sweep *sweep = span->sweep;
    struct gp_part part = {.function = sweep->function,
                           .is_doubtful = is_doubtful,
                           .returns = result->returns,
                           .is_stray = !is_sound(result)};
    if (!gp_array_reserve(&span->parts, span->parts.count + 1))
        return false;
    GP_ARRAY_EACH (stretch, &result->stretches) {
        uint64_t start = MAX(stretch->start, span->start), end = MIN(stretch->end, span->end);
        if (start >= end)
            continue;
        memset(sweep->cover + (start - span->start), stretch->cover, end - start);
        if (stretch->cover != GP_COVER_DATA)
            sweep->reach = MAX(sweep->reach, end);
    }
    gp_array_move(&part.stretches, &result->stretches);
    gp_array_move(&part.calls, &result->calls);
    return gp_array_push(&span->parts, part);
}

static bool add_function(struct gp_code_span *span, uint64_t address, unsigned mode,
                         struct gp_flow_result *result)
{
    struct gp_sweep *sweep = span->sweep;
    sweep->function = span->is_sized ? span->start : address;
    sweep->mode = mode;
    sweep->reach = 0;
    bool added = add_part(span, result, result->is_unbalanced);
    if (span->is_sized && span->parts.count > 1)
        return added;
    gp_flow_result_free(&sweep->leads);
    sweep->leads = *result;
    memset(result, 0, sizeof *result);
    return added;
}

/* The facts at the nearest jump before that could not be followed, else at some call. */
static const struct gp_facts *facts_for_rest(const struct gp_sweep *sweep, uint64_t address)
{
    const struct gp_open_end *best = nullptr;
    GP_ARRAY_EACH (end, &sweep->leads.open_ends)
        if (!best || (end->pc < address && (best->pc > address || end->pc > best->pc)))
            best = end;
    return best ? &best->facts : sweep->leads.body.pc ? &sweep->leads.body.facts : nullptr;
}

/* Tries the code as more of the last function. */
static bool continues_function(struct gp_module *module, struct gp_code_span *span,
                               uint64_t address)
{
    const struct gp_facts *facts = facts_for_rest(span->sweep, address);
    if (!facts)
        return false;
    struct gp_flow_result result;
    analyse(module, span, address | span->sweep->mode, facts, &result);
    /* A landing pad has the frame of some call, but perhaps not of this one. */
    bool is_landing_pad = !span->sweep->leads.open_ends.count;
    bool continues = !result.is_unbalanced && !result.is_garbled && result.stretches.count &&
                     !(is_landing_pad && result.open_ends.count);
    if (continues)
        module->steps->out_of_memory |= !add_part(span, &result, is_landing_pad);
    gp_flow_result_free(&result);
    return continues;
}

static unsigned guess_mode(struct gp_module *module, uint64_t address, unsigned otherwise)
{
    struct gp_code_bytes code = {.arch = module->arch, .address = address};
    code.size = gp_contents_at(&module->contents, address, MODE_SAMPLE, &code.bytes);
    return module->arch->mode_mask ? module->arch->frame_abi->guess_mode(&code, otherwise) : 0;
}

/* Tries the code as a function's entry, and returns its mode. Neighbours mostly share one. */
static unsigned analyse_entry(struct gp_module *module, struct gp_code_span *span, uint64_t address,
                              struct gp_flow_result *result)
{
    bool is_known = address == span->start && span->knows_mode;
    unsigned mode = is_known ? span->mode : guess_mode(module, address, span->sweep->mode);
    unsigned other_mode = mode ^ module->arch->mode_mask;
    analyse(module, span, address | mode, nullptr, result);
    if (is_sound(result) || is_known || other_mode == mode ||
        (other_mode != span->sweep->mode && guess_mode(module, address, other_mode) == mode))
        return mode;
    struct gp_flow_result other;
    analyse(module, span, address | other_mode, nullptr, &other);
    bool is_better = is_sound(&other) && (other.returns || other_mode == span->sweep->mode);
    gp_flow_result_free(is_better ? result : &other);
    if (is_better)
        *result = other;
    return is_better ? other_mode : mode;
}

static void account_for(struct gp_module *module, struct gp_code_span *span, uint64_t address)
{
    const struct gp_sweep *sweep = span->sweep;
    bool is_first = address == span->start;
    bool is_inside = !is_first && (span->is_sized || address < sweep->reach);
    bool expects_more = is_inside && sweep->leads.open_ends.count;
    if (expects_more && continues_function(module, span, address))
        return;

    struct gp_flow_result result;
    unsigned mode = analyse_entry(module, span, address, &result);
    /* Where calls push, a landing pad that never returns looks sound from any sp. */
    result.is_stray |= is_inside && !result.returns && module->arch->lr == GP_NO_REGISTER;
    if (is_sound(&result) || is_first ||
        ((expects_more || !continues_function(module, span, address)) && !result.is_garbled)) {
        result.is_unbalanced |= !is_sound(&result) && !is_first;
        module->steps->out_of_memory |= !add_function(span, address, mode, &result);
    }
    gp_flow_result_free(&result);
}

/* How many bytes of padding are at the address. */
static unsigned measure_padding(struct gp_module *module, uint64_t address, unsigned mode)
{
    unsigned unit = module->arch->frame_abi->alignment;
    uint32_t number = gp_step_at(module->steps, address | mode, 0);
    const struct gp_step *step = number ? &module->steps->all.items[number] : nullptr;
    uint64_t value;
    if (!step || !gp_steps_get(module->steps, address, unit == 1 ? 1 : step->length, &value))
        return unit;
    return step->is_padding || value == 0 ? (value == 0 && unit == 1 ? 1 : step->length) : 0;
}

bool gp_sweep_on(struct gp_module *module, struct gp_code_span *span)
{
    if (!span->sweep && !(span->sweep = calloc(1, sizeof *span->sweep + (span->end - span->start))))
        return false;
    struct gp_sweep *sweep = span->sweep;
    uint64_t address = span->swept;
    if (address == span->start) {
        sweep->mode =
            span->knows_mode ? span->mode : guess_mode(module, address, module->arch->mode_mask);
        sweep->budget = SPAN_BUDGET + BYTE_BUDGET * (span->end - span->start);
    }
    bool is_entry = address == span->start && (span->is_sized || span->knows_mode);
    unsigned padding = is_entry ? 0 : measure_padding(module, address, sweep->mode);
    if (!padding)
        account_for(module, span, address);

    unsigned unit = module->arch->frame_abi->alignment;
    /* Data is passed over by whole instructions of the mode that it lies in. */
    if (!padding && !sweep->cover[address - span->start] && module->arch->mode_mask && !sweep->mode)
        padding = module->arch->word_size;
    span->swept += padding ? padding : unit;
    while (span->swept < span->end && sweep->cover[span->swept - span->start])
        span->swept += unit;
    if (span->swept >= span->end || !sweep->budget) {
        span->swept = span->end;
        gp_sweep_free(sweep);
        span->sweep = nullptr;
    }
    return !module->steps->out_of_memory;
}
