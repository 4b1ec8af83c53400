/* Lays out a new address space. Nothing is random: the same program lands at the same addresses. */
#include "emu/linux/program.h"

#include "base/bytes.h"
#include "base/error.h"
#include "emu/linux/syscall.h"
#include "loader/image.h"

#include <sys/param.h>

enum { LEAST_STACK_ROOM = 128 << 20, LARGEST_STACK = 256 << 20, STACK_GUARD = 1 << 20 };
enum { SMALLEST_STACK = 512 << 10, LARGEST_ALIGNMENT = 1 << 21, TRAMPOLINE_SPACING = 16 };

static uint64_t page_down(uint64_t address)
{
    return gp_align_down(address, GP_PAGE_SIZE);
}

static uint64_t page_up(uint64_t address)
{
    return gp_align_up(address, GP_PAGE_SIZE);
}

static int map_zeros(struct gp_process *process, uint64_t start, uint64_t end, unsigned access,
                     const char *label)
{
    return start >= end ? 0
                        : gp_memory_map(process->memory, &(struct gp_mapping){.address = start,
                                                                              .size = end - start,
                                                                              .access = access,
                                                                              .descriptor = -1,
                                                                              .label = label});
}

static int map_segment(struct gp_process *process, struct gp_file *file,
                       const struct gp_segment *segment, uint64_t bias)
{
    static const uint8_t zeros[GP_PAGE_SIZE];
    uint64_t start = segment->address + bias, file_end = start + segment->file_size;
    uint64_t mapped_end = segment->file_size ? page_up(file_end) : page_down(start);
    unsigned access = segment->access ? segment->access | GP_READ : 0;
    if (start >= process->abi->top || segment->memory_size > process->abi->top - start ||
        segment->file_size > segment->memory_size)
        return -ERANGE;
    if (segment->file_size) {
        if ((start - segment->offset) % GP_PAGE_SIZE)
            return -EINVAL;
        int result = gp_memory_map(process->memory,
                                   &(struct gp_mapping){.address = page_down(start),
                                                        .size = mapped_end - page_down(start),
                                                        .access = access,
                                                        .descriptor = gp_file_descriptor(file),
                                                        .file = file,
                                                        .offset = page_down(segment->offset)});
        if (result)
            return result;
        if (segment->memory_size > segment->file_size && mapped_end > file_end)
            gp_memory_patch(process->memory, file_end, zeros, mapped_end - file_end);
    }
    return map_zeros(process, mapped_end,
                     segment->memory_size ? page_up(start + segment->memory_size) : 0, access,
                     nullptr);
}

/* A position-independent file goes at `base`, or with the other mappings if that is 0. */
static bool map_file(struct gp_process *process, struct gp_file *file,
                     const struct gp_layout *layout, uint64_t base, uint64_t *bias, uint64_t *end,
                     gp_error *error)
{
    uint64_t low = UINT64_MAX, high = 0, alignment = GP_PAGE_SIZE;
    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct gp_segment *segment = &layout->segments[i];
        low = MIN(low, segment->address);
        high = MAX(high, segment->address + segment->memory_size);
        if (powerof2(segment->alignment) && segment->alignment <= LARGEST_ALIGNMENT)
            alignment = MAX(alignment, segment->alignment);
    }
    low = gp_align_down(low, alignment);
    int result = 0;
    if (layout->relocatable && !base &&
        !gp_memory_find_free(process->memory, page_up(high - low) + alignment - GP_PAGE_SIZE,
                             GP_LOWEST_MAPPING, process->space.map_top, &base))
        result = -ERANGE;
    *bias = layout->relocatable ? gp_align_up(base, alignment) - low : 0;
    *end = page_up(high + *bias);
    for (size_t i = 0; !result && i < layout->segment_count; i++)
        result = map_segment(process, file, &layout->segments[i], *bias);
    return !result ||
           gp_fail(error, result == -ENOMEM ? GP_ERROR_MEMORY : GP_ERROR_BAD_FILE,
                   "%s: cannot map a segment: %s", gp_file_path(file),
                   result == -ERANGE   ? "it lies outside the memory of a Linux process"
                   : result == -EINVAL ? "its address and file offset are not aligned alike"
                                       : strerror(-result));
}

uint64_t gp_stack_size(const struct gp_process *process)
{
    return page_up(MAX(MIN(process->limits[RLIMIT_STACK].rlim_cur, LARGEST_STACK), SMALLEST_STACK));
}

void gp_grow_stack(struct gp_process *process)
{
    struct gp_address_space *space = &process->space;
    const struct gp_region *stack = gp_memory_region(process->memory, space->stack_bottom);
    uint64_t bottom = MAX(process->abi->top - gp_stack_size(process), space->map_top + STACK_GUARD);
    if (stack && bottom < space->stack_bottom &&
        gp_memory_is_free(process->memory, bottom, space->stack_bottom - bottom) &&
        map_zeros(process, bottom, space->stack_bottom, stack->access, stack->label) == 0)
        space->stack_bottom = bottom;
}

/* The stack, and the code that the kernel lends to every process. */
static int map_kernel_pages(struct gp_process *process, bool executable_stack)
{
    const struct gp_linux_abi *abi = process->abi;
    struct gp_address_space *space = &process->space;
    uint8_t code[GP_PAGE_SIZE] = {};
    space->stack_bottom = abi->top - gp_stack_size(process);
    space->map_top = MIN(space->stack_bottom, abi->top - LEAST_STACK_ROOM) - STACK_GUARD;
    uint64_t page = space->map_top - GP_PAGE_SIZE;
    int result = map_zeros(process, space->stack_bottom, abi->top,
                           GP_READ | GP_WRITE | (executable_stack ? GP_EXECUTE : 0), "[stack]");
    if (result ||
        (result = map_zeros(process, page, space->map_top, GP_READ | GP_EXECUTE, "[sigpage]")))
        return result;
    for (const struct gp_trampoline *trampoline = abi->signals->trampolines; trampoline->count;
         trampoline++) {
        uint64_t *address = &space->trampolines[trampoline->with_info];
        if (*address)
            continue;
        /* Unwinders look at the byte before a return address. */
        *address = page + TRAMPOLINE_SPACING * (1 + trampoline->with_info);
        gp_memory_patch(process->memory, *address, code,
                        gp_trampoline_bytes(process->arch, trampoline, code));
    }
    if (!abi->helper_page ||
        (result = map_zeros(process, abi->helper_page, abi->helper_page + GP_PAGE_SIZE,
                            GP_READ | GP_EXECUTE, "[vectors]")))
        return result;
    abi->write_helpers(memset(code, 0, sizeof code));
    gp_memory_patch(process->memory, abi->helper_page, code, sizeof code);
    return 0;
}

static bool start_main_thread(struct gp_process *process, const char *name, uint64_t entry,
                              gp_error *error)
{
    const struct gp_linux_abi *abi = process->abi;
    struct gp_cpu cpu = *gp_engine_cpu(process->machine->engine, GP_CPU_ALL);
    uint8_t flags[8];
    if (abi->apply_flags && gp_image_read_segment(gp_file_image(process->space.program, nullptr),
                                                  abi->flags_segment, flags, sizeof flags))
        abi->apply_flags(&cpu, flags);
    cpu.pc = gp_bits(entry, 0, 8 * process->arch->word_size);
    cpu.reg[process->arch->sp] = process->space.stack_start;
    return gp_task_create(process, process->family.pid, &cpu, basename(name)) ||
           gp_out_of_memory(error);
}

bool gp_executable_start(struct gp_process *process, struct gp_executable *executable,
                         const struct gp_command *command, gp_error *error)
{
    const struct gp_layout *layout = executable->layout,
                           *interpreter = executable->interpreter_layout;
    struct gp_address_space *space = &process->space;
    gp_tasks_destroy(process, false);
    gp_address_space_free(space);
    if (!gp_machine_reset(process->machine, layout->arch, error))
        return false;
    process->arch = layout->arch;
    process->abi = layout->arch->linux_abi;
    process->memory = process->machine->memory;
    free(process->sysroot);
    process->sysroot = executable->sysroot;
    executable->sysroot = nullptr;
    space->program = gp_file_retain(executable->program);

    int result = map_kernel_pages(process, layout->executable_stack);
    if (result)
        return gp_fail(error, GP_ERROR_MEMORY, "%s: cannot map its stack: %s", command->name,
                       strerror(-result));
    struct gp_placement placement = {.layout = layout};
    uint64_t end;
    /* A loader that is run by itself must leave room for the program that it will load. */
    if (!map_file(process, executable->program, layout, interpreter ? process->abi->pie_base : 0,
                  &placement.bias, &end, error))
        return false;
    space->data_start = layout->segments[layout->segment_count - 1].address + placement.bias;
    space->data_end = end;
    space->break_start = space->break_end =
        layout->relocatable && !interpreter ? process->abi->top / 3 / GP_PAGE_SIZE * GP_PAGE_SIZE
                                            : end;
    if (interpreter && !map_file(process, executable->interpreter, interpreter, 0,
                                 &placement.interpreter_bias, &end, error))
        return false;
    gp_build_stack(process, command, &placement);
    return start_main_thread(process, command->name,
                             interpreter ? interpreter->entry + placement.interpreter_bias
                                         : layout->entry + placement.bias,
                             error);
}
