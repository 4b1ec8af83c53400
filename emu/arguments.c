#include "emu/arguments.h"

#include "base/bytes.h"
#include "loader/image.h"

struct gp_call_layout gp_call_layout_for(const struct gp_memory *memory, uint64_t function,
                                         uint64_t cpu_state)
{
    const struct gp_arch *arch = gp_memory_arch(memory);
    const struct gp_call_abi *abi = arch->call_abi;
    struct gp_call_layout layout = {.arch = arch, .cpu_state = cpu_state};
    const struct gp_region *region = gp_memory_region(memory, gp_code_location(arch, function));
    struct gp_image *image =
        region && region->file ? gp_file_image(region->file, nullptr) : nullptr;
    if (image && abi->is_soft_float) {
        uint8_t segment[GP_FLOAT_ABI_BYTES] = {};
        if (abi->float_segment)
            gp_image_read_segment(image, abi->float_segment, segment, sizeof segment);
        layout.soft_float = abi->is_soft_float(gp_image_layout(image)->flags, segment);
    }
    return layout;
}

uint64_t gp_bits_of_real(double value, unsigned size)
{
    float narrow = (float)value;
    return gp_get_integer(size == sizeof narrow ? (void *)&narrow : &value, size, false);
}

double gp_real_of_bits(uint64_t bits, unsigned size)
{
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } value = {bits};
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

bool gp_read_place(const struct gp_memory *memory, const struct gp_cpu *cpu, struct gp_place place,
                   uint64_t *bits)
{
    const struct gp_arch *arch = gp_memory_arch(memory);
    switch (place.kind) {
    case GP_IN_REGISTERS:
        *bits = cpu->reg[place.registers[0]] & gp_low_bits(8 * place.size);
        if (place.size > arch->word_size)
            *bits = cpu->reg[place.registers[!arch->big_endian]] << 32 |
                    cpu->reg[place.registers[arch->big_endian]];
        return true;
    case GP_IN_BANK:
        *bits = gp_get_integer(&cpu->bank[place.offset], place.size, false);
        return true;
    case GP_ON_X87_STACK:
        *bits = gp_bits_of_real(arch->call_abi->x87_result(cpu), place.size);
        return true;
    default:
        return gp_memory_get(memory, cpu->reg[arch->sp] + place.offset, place.size, bits);
    }
}

static bool write_argument(struct gp_memory *memory, struct gp_cpu *cpu, struct gp_place place,
                           uint64_t bits)
{
    const struct gp_arch *arch = gp_memory_arch(memory);
    if (place.kind == GP_ON_STACK)
        return gp_memory_put(memory, cpu->reg[arch->sp] + place.offset, place.size, bits);
    if (place.kind == GP_IN_BANK) {
        gp_put_integer(&cpu->bank[place.offset], place.size, false, bits);
    } else if (place.size > arch->word_size) {
        cpu->reg[place.registers[!arch->big_endian]] = bits >> 32;
        cpu->reg[place.registers[arch->big_endian]] = (uint32_t)bits;
    } else {
        cpu->reg[place.registers[0]] = bits & gp_low_bits(8 * place.size);
    }
    return true;
}

bool gp_set_up_call(struct gp_memory *memory, struct gp_cpu *cpu, uint64_t function,
                    uint64_t return_address, const struct gp_scalar *arguments, size_t count)
{
    const struct gp_arch *arch = gp_memory_arch(memory);
    const struct gp_call_abi *abi = arch->call_abi;
    struct gp_call_layout layout = gp_call_layout_for(memory, function, cpu->state);
    struct gp_call_layout trial = layout;
    for (size_t i = 0; i < count; i++)
        gp_place_argument(&trial, arguments[i].type);

    uint64_t *sp = &cpu->reg[arch->sp];
    *sp = gp_align_down(*sp - trial.stack_used - abi->home_area, abi->stack_alignment) -
          gp_call_push_size(arch);
    cpu->pc = function;
    if (abi->callee_register != GP_NO_REGISTER)
        cpu->reg[abi->callee_register] = function;
    if (arch->lr != GP_NO_REGISTER)
        cpu->reg[arch->lr] = return_address;
    else if (!gp_memory_put(memory, *sp, arch->word_size, return_address))
        return false;

    for (size_t i = 0; i < count; i++) {
        struct gp_place place = gp_place_argument(&layout, arguments[i].type);
        if (!write_argument(memory, cpu, place, arguments[i].bits))
            return false;
    }
    return true;
}

bool gp_return_from_call(struct gp_memory *memory, struct gp_cpu *cpu, struct gp_place result,
                         uint64_t bits)
{
    const struct gp_arch *arch = gp_memory_arch(memory);
    if (arch->lr != GP_NO_REGISTER)
        cpu->pc = cpu->reg[arch->lr];
    else if (!gp_memory_get(memory, cpu->reg[arch->sp], arch->word_size, &cpu->pc))
        return false;
    cpu->reg[arch->sp] += gp_call_push_size(arch);
    if (result.kind != GP_ON_X87_STACK)
        return write_argument(memory, cpu, result, bits);
    arch->call_abi->push_x87_result(cpu, gp_real_of_bits(bits, result.size));
    return true;
}
