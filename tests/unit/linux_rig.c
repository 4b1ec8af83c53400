#include "tests/unit/linux_rig.h"

#include "base/bytes.h"
#include "tests/unit/unit.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LAST_CALL = 500 };

static int make_program(const struct gp_arch *arch)
{
    bool wide = arch->word_size == 8;
    unsigned word = arch->word_size, header_size = wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
    const uint64_t fields[][2] = {{2, ET_EXEC},
                                  {2, arch->elf_machine},
                                  {4, EV_CURRENT},
                                  {word, LINUX_BASE},
                                  {word, header_size},
                                  {word, 0},
                                  {4, arch->elf_machine == EM_ARM ? EF_ARM_EABI_VER5 : 0},
                                  {2, header_size},
                                  {2, wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)},
                                  {2, 1},
                                  {6, 0},
                                  {4, PT_LOAD},
                                  {wide ? 4 : 0, PF_R | PF_W},
                                  {word, 0},
                                  {word, LINUX_BASE},
                                  {word, LINUX_BASE},
                                  {word, header_size},
                                  {word, LINUX_SIZE},
                                  {wide ? 0 : 4, PF_R | PF_W},
                                  {word, GP_PAGE_SIZE}};
    uint8_t bytes[256] = {ELFMAG0,
                          'E',
                          'L',
                          'F',
                          wide ? ELFCLASS64 : ELFCLASS32,
                          arch->big_endian ? ELFDATA2MSB : ELFDATA2LSB,
                          EV_CURRENT};
    for (size_t i = 0, offset = EI_NIDENT; i < GP_COUNT(fields); offset += fields[i++][0])
        if (fields[i][0])
            gp_put_integer(bytes + offset, fields[i][0], arch->big_endian, fields[i][1]);
    int file = memfd_create("program", MFD_CLOEXEC);
    assert_int_equal(write(file, bytes, sizeof bytes), sizeof bytes);
    return file;
}

gp_machine *linux_try_to_load(const struct gp_arch *arch, gp_program program, gp_error *error)
{
    char path[GP_DESCRIPTOR_LINK_SIZE];
    int file = make_program(arch);
    gp_machine *machine = gp_machine_create(
        &(gp_machine_options){.engine = GP_ENGINE_UNICORN, .deterministic = true}, error);
    program.path = gp_descriptor_link(file, path);
    if (machine && !gp_machine_load_program(machine, &program, error)) {
        gp_machine_destroy(machine);
        machine = nullptr;
    }
    close(file);
    return machine;
}

gp_machine *linux_load(const struct gp_arch *arch, gp_program program)
{
    gp_error error;
    gp_machine *machine = linux_try_to_load(arch, program, &error);
    if (!machine)
        fail_msg("%s", error.message);
    return machine;
}

uint32_t linux_number_of(const struct gp_arch *arch, const char *name)
{
    char found[32];
    for (uint32_t number = arch->linux_abi->call_base;
         number < arch->linux_abi->call_base + LAST_CALL; number++)
        if (gp_call_name(arch, number, found, sizeof found) && strcmp(found, name) == 0)
            return number;
    return 0;
}

int64_t linux_call(gp_machine *machine, uint32_t number, const uint64_t arguments[6])
{
    const struct gp_arch *arch = machine->arch;
    const struct gp_linux_abi *abi = arch->linux_abi;
    struct gp_process *process = gp_process_of(machine);
    uint64_t stack = gp_engine_register(machine->engine, arch->sp) + abi->stack_arguments;
    gp_engine_set_register(machine->engine, abi->number_register, number);
    for (unsigned i = 0; i < 6; i++) {
        uint64_t word = gp_bits(arguments[i], 0, 8 * arch->word_size);
        if (i < abi->argument_count)
            gp_engine_set_register(machine->engine, abi->arguments[i], word);
        else
            gp_memory_put(machine->memory, stack + 4 * (i - abi->argument_count), 4, word);
    }
    process->ended = false; /* as a timer that an earlier call set may have made it */
    bool paused = gp_machine_pause(machine);
    gp_syscall_enter(process);
    gp_machine_resume(machine, paused);
    gp_task_wake(process, process->scheduler.current);
    process->scheduler.current->wait.again = false;
    return (int64_t)gp_engine_register(machine->engine, abi->result_register);
}

uint64_t linux_text(gp_machine *machine, const char *string)
{
    assert_true(gp_memory_write(machine->memory, LINUX_DATA, string, strlen(string) + 1));
    return LINUX_DATA;
}
