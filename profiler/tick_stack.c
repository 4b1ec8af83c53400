#include "profiler/tick_stack.h"

#include "arch/frame_abi.h"
#include "profiler/describe.h"

#include <string.h>

enum { STRETCH_FRAMES = 256, LARGEST_COPY = 1 << 20 };

/* All that decides how a walk goes on from a caller's frame, but for the stack above it. */
struct start {
    uint64_t pc, sp;
    uint64_t registers[GP_WALK_REGISTERS]; /* those that calls keep; 0 if lost */
};

/* The frames from one start up to the next stretch's, or to the end of the walk. */
struct gp_stretch {
    struct start start;
    size_t index;  /* of its innermost frame */
    bool is_plain; /* it has only callers, so its walk reads nothing outside its own frames */
    uint8_t *copy; /* of the stack that those take up, or NULL */
};

static struct start start_of(struct gp_walk *walk)
{
    struct start start = {.pc = walk->frame.pc, .sp = walk->frame.sp};
    for (unsigned reg = 0; reg < GP_WALK_REGISTERS; reg++)
        if (!(walk->request.arch->frame_abi->preserved >> reg & 1) ||
            !gp_walk_register(walk, reg, &start.registers[reg]))
            start.registers[reg] = 0;
    return start;
}

static bool is_at(struct gp_walk *walk, const struct start *start)
{
    if (walk->frame.sp != start->sp || walk->frame.kind != GP_FRAME_CALLER)
        return false;
    struct start now = start_of(walk);
    return memcmp(&now, start, sizeof now) == 0;
}

/* The guest's bytes for a stretch, or NULL if it has to be walked each time. */
static const void *bytes_of(const struct gp_tick_stack *stack, const gp_machine *machine,
                            const struct gp_stretch *stretch, size_t *size)
{
    if (stretch == stack->stretches.items || !stretch->is_plain || !machine->memory)
        return nullptr;
    *size = stretch[-1].start.sp - stretch->start.sp;
    return *size <= LARGEST_COPY ? gp_memory_at(machine->memory, stretch->start.sp, *size, GP_READ)
                                 : nullptr;
}

static bool walks_the_same(const struct gp_tick_stack *stack, const struct gp_walk *model,
                           const struct gp_stretch *stretch)
{
    struct gp_cpu cpu;
    memcpy(cpu.reg, stretch->start.registers, sizeof stretch->start.registers);
    struct gp_walk_request request = model->request;
    request.pc = stretch->start.pc;
    request.sp = stretch->start.sp;
    request.saved = &cpu;
    request.after_call = true;
    struct gp_walk walk;
    gp_walk_begin(&walk, model->walker, &request);

    bool is_outermost = stretch == stack->stretches.items;
    for (size_t i = stretch->index, end = is_outermost ? 0 : stretch[-1].index; i > end; i--)
        if (!gp_walk_next(&walk) ||
            gp_frame_address(request.arch, &walk.frame) != stack->addresses.items[i - 1])
            return false;
    if (is_outermost)
        return !gp_walk_next(&walk) && (walk.end != GP_WALK_ROOT) == stack->truncated;
    return is_at(&walk, &stretch[-1].start);
}

static void drop_stretches(struct gp_tick_stack *stack, size_t kept)
{
    while (stack->stretches.count > kept)
        free(stack->stretches.items[--stack->stretches.count].copy);
}

/* Whether the walk has reached the last stack's innermost stretch, and all beyond is as it was. */
static bool rejoins(struct gp_tick_stack *stack, const gp_machine *machine, struct gp_walk *walk)
{
    size_t count = stack->stretches.count;
    while (count && stack->stretches.items[count - 1].start.sp < walk->frame.sp)
        count--;
    drop_stretches(stack, count);
    if (!count || !is_at(walk, &stack->stretches.items[count - 1].start))
        return false;
    while (count--) {
        struct gp_stretch *stretch = &stack->stretches.items[count];
        size_t size;
        const void *bytes = bytes_of(stack, machine, stretch, &size);
        if (bytes && stretch->copy && memcmp(bytes, stretch->copy, size) == 0)
            continue;
        if (!walks_the_same(stack, walk, stretch)) {
            drop_stretches(stack, count);
            return false;
        }
        if (bytes && (stretch->copy || (stretch->copy = malloc(size))))
            memcpy(stretch->copy, bytes, size);
    }
    return true;
}

static bool add_inner_frame(struct gp_tick_stack *stack, struct gp_walk *walk)
{
    size_t index = stack->inner.count;
    if ((walk->frame.kind != GP_FRAME_CALLER || walk->inferences) && stack->new_stretches.count)
        stack->new_stretches.items[stack->new_stretches.count - 1].is_plain = false;
    if (walk->frame.kind == GP_FRAME_CALLER && index % STRETCH_FRAMES == 0 &&
        !gp_array_push(&stack->new_stretches,
                       (struct gp_stretch){start_of(walk), index, true, nullptr}))
        return false;
    return gp_array_push(&stack->inner, gp_frame_address(walk->request.arch, &walk->frame));
}

/* Puts the frames just walked on top of the `kept` outer ones. */
static bool join(struct gp_tick_stack *stack, size_t kept)
{
    size_t count = kept + stack->inner.count;
    if (!gp_array_reserve(&stack->addresses, count))
        return false;
    for (size_t i = 0; i < stack->inner.count; i++)
        stack->addresses.items[count - 1 - i] = stack->inner.items[i];
    stack->addresses.count = count;
    for (size_t i = stack->new_stretches.count; i-- > 0;) {
        struct gp_stretch stretch = stack->new_stretches.items[i];
        stretch.index = count - 1 - stretch.index;
        if (!gp_array_push(&stack->stretches, stretch))
            return false;
    }
    return true;
}

static bool take(struct gp_tick_stack *stack, gp_machine *machine, gp_walker_choice choice)
{
    struct gp_stack_walk walk;
    stack->inner.count = stack->new_stretches.count = 0;
    if (!gp_stack_walk_begin(&walk, machine, choice))
        return false;
    /* A stack that goes through the host is not one walk. */
    if (walk.calls && (walk.calls->outer || walk.calls->thread_before.in_host_function))
        gp_tick_stack_forget(stack);
    do {
        if (stack->stretches.count && rejoins(stack, machine, &walk.walk))
            return join(stack, stack->stretches.items[stack->stretches.count - 1].index + 1);
        if (!add_inner_frame(stack, &walk.walk))
            return false;
    } while (gp_stack_walk_next(&walk));
    gp_tick_stack_forget(stack);
    stack->truncated = walk.walk.end != GP_WALK_ROOT;
    return join(stack, 0);
}

bool gp_tick_stack_take(struct gp_tick_stack *stack, gp_machine *machine, gp_walker_choice choice)
{
    bool has_stack = gp_simulator_has_stack(machine);
    if (has_stack && take(stack, machine, choice))
        return true;
    gp_tick_stack_forget(stack);
    stack->addresses.count = 0;
    stack->truncated = false;
    return !has_stack;
}

void gp_tick_stack_forget(struct gp_tick_stack *stack)
{
    drop_stretches(stack, 0);
}

void gp_tick_stack_free(struct gp_tick_stack *stack)
{
    gp_tick_stack_forget(stack);
    gp_array_free(&stack->addresses);
    gp_array_free(&stack->inner);
    gp_array_free(&stack->stretches);
    gp_array_free(&stack->new_stretches);
}
