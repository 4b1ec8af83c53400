#include "arch/call_abi.h"

#include "base/bytes.h"

static unsigned size_of(const struct gp_arch *arch, enum gp_scalar_type type)
{
    if (type == GP_SCALAR_WORD)
        return arch->word_size;
    return type == GP_SCALAR_INT32 || type == GP_SCALAR_FLOAT ? 4 : 8;
}

static bool is_hard_float(const struct gp_call_layout *layout, enum gp_scalar_type type)
{
    return (type == GP_SCALAR_FLOAT || type == GP_SCALAR_DOUBLE) && !layout->soft_float;
}

static struct gp_place place_on_stack(struct gp_call_layout *layout, unsigned size)
{
    const struct gp_arch *arch = layout->arch;
    unsigned slot = gp_align_up(size, arch->word_size);
    unsigned offset = gp_align_up(layout->stack_used, arch->call_abi->aligned_pairs ? slot : 1);
    layout->stack_used = offset + slot;
    offset += gp_call_push_size(arch) + arch->call_abi->home_area;
    return (struct gp_place){.kind = GP_ON_STACK, .size = size, .offset = offset};
}

static struct gp_place place_integer(struct gp_call_layout *layout, unsigned size)
{
    const struct gp_call_abi *abi = layout->arch->call_abi;
    unsigned words = size > layout->arch->word_size ? 2 : 1;
    unsigned index = gp_align_up(layout->registers_used, abi->aligned_pairs ? words : 1);
    layout->registers_used = index + words;
    if (layout->registers_used > abi->argument_count)
        return place_on_stack(layout, size);
    unsigned first = abi->first_argument + index;
    return (struct gp_place){
        .kind = GP_IN_REGISTERS, .size = size, .registers = {first, first + 1}};
}

struct gp_place gp_place_argument(struct gp_call_layout *layout, enum gp_scalar_type type)
{
    const struct gp_call_abi *abi = layout->arch->call_abi;
    struct gp_place place = {.kind = GP_IN_BANK, .size = size_of(layout->arch, type)};
    bool hard_float = is_hard_float(layout, type) && abi->place_float &&
                      !(layout->is_variadic && abi->variadic_arguments_soft);
    if (hard_float && abi->place_float(layout, place.size, &place.offset)) {
        layout->float_count++;
        if (abi->floats_shadow_integers)
            place_integer(layout, place.size);
    } else if (hard_float && abi->floats_spill_to_stack) {
        place = place_on_stack(layout, place.size);
    } else {
        place = place_integer(layout, place.size);
    }
    layout->count++;
    return place;
}

struct gp_place gp_place_result(const struct gp_call_layout *layout, enum gp_scalar_type type)
{
    const struct gp_call_abi *abi = layout->arch->call_abi;
    struct gp_place place = {.kind = GP_IN_REGISTERS,
                             .size = size_of(layout->arch, type),
                             .registers = {abi->results[0], abi->results[1]}};
    if (is_hard_float(layout, type) && !(layout->is_variadic && abi->variadic_result_soft))
        place.kind = abi->x87_result ? GP_ON_X87_STACK : GP_IN_BANK;
    return place;
}
