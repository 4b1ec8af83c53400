/* What a program finds on its stack when it starts. */
#include "emu/linux/program.h"

#include "base/bytes.h"
#include "loader/image.h"

#include <elf.h>
#include <unistd.h>

enum { STACK_ALIGNMENT = 16, RANDOM_BYTES = 16 };

uint64_t gp_most_command_bytes(const struct gp_process *process)
{
    return gp_stack_size(process) / 4;
}

static uint64_t text_bytes(const gp_strings *strings)
{
    uint64_t size = 0;
    GP_ARRAY_EACH (text, strings)
        size += strlen(*text) + 1;
    return size;
}

uint64_t gp_command_bytes(const struct gp_command *command)
{
    return text_bytes(&command->arguments) + text_bytes(&command->environment) +
           (command->arguments.count + command->environment.count) * sizeof(uint64_t);
}

static uint64_t push_text(struct gp_process *process, uint64_t top, const char *text)
{
    size_t size = strlen(text) + 1;
    gp_memory_write(process->memory, top - size, text, size);
    return top - size;
}

static void put_word(struct gp_process *process, uint64_t *address, uint64_t value)
{
    gp_memory_put(process->memory, *address, process->arch->word_size, value);
    *address += process->arch->word_size;
}

static void put_list(struct gp_process *process, uint64_t *pointers, uint64_t texts,
                     const gp_strings *strings)
{
    GP_ARRAY_EACH (text, strings) {
        put_word(process, pointers, texts);
        texts += strlen(*text) + 1;
        push_text(process, texts, *text);
    }
    put_word(process, pointers, 0);
}

void gp_build_stack(struct gp_process *process, const struct gp_command *command,
                    const struct gp_placement *placement)
{
    const struct gp_linux_abi *abi = process->abi;
    const struct gp_layout *layout = placement->layout;
    struct gp_address_space *space = &process->space;
    unsigned word = process->arch->word_size;

    uint64_t name = space->environment_end = push_text(process, abi->top - word, command->name);
    space->environment = space->environment_end - text_bytes(&command->environment);
    space->arguments = space->environment - text_bytes(&command->arguments);
    uint64_t platform = push_text(process, space->arguments, abi->platform ? abi->platform : "");
    uint64_t random = gp_align_down(platform, STACK_ALIGNMENT) - RANDOM_BYTES;
    gp_fill_random(process, gp_memory_at(process->memory, random, RANDOM_BYTES, GP_WRITE),
                   RANDOM_BYTES);

    const uint64_t auxv[][2] = {
        {AT_HWCAP, abi->hwcap},
        {AT_PAGESZ, GP_PAGE_SIZE},
        {AT_CLKTCK, GP_TICKS_PER_SECOND},
        {AT_PHDR, layout->header_address ? layout->header_address + placement->bias : 0},
        {AT_PHENT, layout->header_size},
        {AT_PHNUM, layout->header_address ? layout->header_count : 0},
        {AT_BASE, placement->interpreter_bias},
        {AT_FLAGS, 0},
        {AT_ENTRY, layout->entry + placement->bias},
        {AT_UID, getuid()},
        {AT_EUID, geteuid()},
        {AT_GID, getgid()},
        {AT_EGID, getegid()},
        {AT_SECURE, 0},
        {AT_RANDOM, random},
        {AT_HWCAP2, 0},
        {AT_EXECFN, name},
        {abi->platform ? AT_PLATFORM : AT_IGNORE, platform},
        {AT_NULL, 0},
    };
    size_t words =
        1 + command->arguments.count + 1 + command->environment.count + 1 + 2 * GP_COUNT(auxv);
    uint64_t next = space->stack_start = gp_align_down(random - words * word, STACK_ALIGNMENT);
    put_word(process, &next, command->arguments.count);
    put_list(process, &next, space->arguments, &command->arguments);
    put_list(process, &next, space->environment, &command->environment);
    space->auxv = next;
    for (size_t i = 0; i < GP_COUNT(auxv); i++) {
        put_word(process, &next, auxv[i][0]);
        put_word(process, &next, auxv[i][1]);
    }
    space->auxv_end = next;
}
