/* Walks through code and its unwind table, in an ELF file that is sound in all else.
 * Input: the ISA, a seed for the registers and the stack, the size of the code, the code, and then
 * the table, which follows the code in memory. */
#include "arch/frame_abi.h"
#include "base/array.h"
#include "base/bytes.h"
#include "base/random.h"
#include "profiler/walk/walker.h"
#include "tests/fuzz/fuzz.h"

#include <gelf.h>
#include <unistd.h>

enum { CODE = 0x10000, STACK = 0x70000000, STACK_SIZE = 512, WALKS = 12, MOST_FRAMES = 100000 };

struct guest {
    const struct gp_arch *arch;
    uint64_t seed;
    struct fuzz_input code, table;
    struct gp_file *file;
    uint8_t stack[STACK_SIZE];
    uint64_t registers[GP_WALK_REGISTERS];
};

/* ---- The file ---- */

enum { CODE_SECTION = 1, NAMES_SECTION = 3 };

static GElf_Shdr add_section(Elf *elf, GElf_Shdr header, const void *bytes)
{
    Elf_Scn *section = elf_newscn(elf);
    *elf_newdata(section) = (Elf_Data){(void *)bytes, ELF_T_BYTE, EV_CURRENT, header.sh_size, 0, 1};
    REQUIRE(gelf_update_shdr(section, &header) && elf_update(elf, ELF_C_NULL) >= 0 &&
            gelf_getshdr(section, &header));
    return header;
}

static void add_segment(Elf *elf, int index, uint32_t type, const GElf_Shdr *first, size_t size)
{
    GElf_Phdr header = {
        type, PF_R | PF_X, first->sh_offset, first->sh_addr, first->sh_addr, size, size, 1};
    REQUIRE(gelf_update_phdr(elf, index, &header));
}

/* One name for all the code spares the walker a search for functions, which would take most of the
 * time. `symbols` has room for it and for the null symbol. */
static void add_function(Elf *elf, size_t size, Elf64_Sym symbols[2])
{
    GElf_Shdr header = {.sh_type = SHT_SYMTAB,
                        .sh_size = gelf_fsize(elf, ELF_T_SYM, 2, EV_CURRENT),
                        .sh_link = NAMES_SECTION};
    add_section(elf, header, symbols);
    Elf_Data *data = elf_getdata(elf_getscn(elf, NAMES_SECTION + 1), nullptr);
    data->d_type = ELF_T_SYM;
    GElf_Sym symbol = {1, GELF_ST_INFO(STB_GLOBAL, STT_FUNC), 0, CODE_SECTION, CODE, size};
    REQUIRE(gelf_update_sym(data, 1, &symbol));
}

static struct gp_file *make_file(const struct guest *guest, const char *table_name,
                                 gp_walker_choice choice)
{
    enum { TABLE_NAME = sizeof "\0.text" };
    const struct gp_arch *arch = guest->arch;
    char names[64] = "\0.text";
    snprintf(names + TABLE_NAME, sizeof names - TABLE_NAME, "%s", table_name);
    struct fuzz_file bytes = fuzz_file_of((struct fuzz_input){guest->stack, 0});
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(bytes.descriptor, ELF_C_WRITE, nullptr);
    GElf_Ehdr header;
    REQUIRE(gelf_newehdr(elf, arch->word_size == 8 ? ELFCLASS64 : ELFCLASS32) &&
            gelf_getehdr(elf, &header));
    header.e_ident[EI_DATA] = arch->big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    header.e_type = ET_EXEC;
    header.e_machine = arch->elf_machine;
    header.e_version = EV_CURRENT;
    header.e_shstrndx = NAMES_SECTION;
    REQUIRE(gelf_update_ehdr(elf, &header) && gelf_newphdr(elf, 2));

    GElf_Shdr code = {1, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, CODE,
                      .sh_size = guest->code.size};
    GElf_Shdr table = {TABLE_NAME, SHT_PROGBITS, SHF_ALLOC, CODE + code.sh_size,
                       .sh_size = guest->table.size};
    code = add_section(elf, code, guest->code.bytes);
    table = add_section(elf, table, guest->table.bytes);
    add_section(elf, (GElf_Shdr){.sh_type = SHT_STRTAB, .sh_size = sizeof names}, names);
    add_segment(elf, 0, PT_LOAD, &code, code.sh_size + table.sh_size);
    add_segment(elf, 1, choice == GP_WALKER_EXIDX ? arch->frame_abi->exception_index : PT_NULL,
                &table, table.sh_size);
    Elf64_Sym symbols[2] = {};
    if (choice != GP_WALKER_AUTO)
        add_function(elf, code.sh_size, symbols);
    REQUIRE(elf_update(elf, ELF_C_WRITE) >= 0);
    elf_end(elf);
    struct gp_file *file = gp_file_create(bytes.descriptor, "input", nullptr);
    close(bytes.descriptor);
    REQUIRE(file && gp_file_image(file, nullptr));
    return file;
}

/* ---- The guest, as the walker sees it ---- */

static uint64_t read_register(void *context, unsigned reg)
{
    REQUIRE(reg < GP_WALK_REGISTERS);
    return ((struct guest *)context)->registers[reg];
}

static bool find_bytes(void *context, uint64_t address, struct gp_span *span)
{
    const struct guest *guest = context;
    *span = address >= STACK ? (struct gp_span){STACK, STACK + STACK_SIZE, guest->stack}
                             : (struct gp_span){CODE, CODE + guest->code.size, guest->code.bytes};
    return address >= span->start && address < span->end;
}

static bool find_code(void *context, uint64_t address, struct gp_code_mapping *mapping)
{
    const struct guest *guest = context;
    *mapping = (struct gp_code_mapping){CODE, CODE + guest->code.size, .file = guest->file};
    return address >= mapping->start && address < mapping->end;
}

static uint64_t code_address(struct guest *guest)
{
    uint64_t number = gp_random(&guest->seed);
    return CODE + gp_align_down(number % guest->code.size, guest->arch->frame_abi->alignment) +
           (number >> 63 & guest->arch->mode_mask);
}

static uint64_t stack_address(struct guest *guest)
{
    return STACK + gp_align_down(gp_random(&guest->seed) % STACK_SIZE, sizeof(uint64_t));
}

static uint64_t likely_word(struct guest *guest)
{
    return gp_random(&guest->seed) % 3 ? code_address(guest) : stack_address(guest);
}

/* ---- Walking ---- */

static void walk(struct guest *guest, struct gp_walker *walker, gp_walker_choice choice)
{
    struct gp_walk_request request = {.arch = guest->arch,
                                      .pc = code_address(guest),
                                      .entry_sp = STACK + STACK_SIZE,
                                      .choice = choice};
    request.sp = stack_address(guest);
    uint64_t start, end, value;
    if (choice == GP_WALKER_AUTO)
        gp_walker_function_bounds(walker, guest->file, request.pc, &start, &end);

    struct gp_walk state;
    gp_walk_begin(&state, walker, &request);
    for (unsigned depth = 0; gp_walk_next(&state); depth++)
        REQUIRE(depth < MOST_FRAMES);
    for (unsigned reg = 0; reg < guest->arch->general_count; reg++)
        gp_walk_register(&state, reg, &value);
    char text[GP_RULE_TEXT_SIZE];
    gp_rule_describe(state.rule, guest->arch, text);
}

static void walk_all(struct fuzz_input input, const char *table_name, gp_walker_choice choice)
{
    struct guest guest = {.arch = fuzz_take_arch(&input)};
    const struct gp_arch *arch = guest.arch;
    guest.seed = fuzz_take_number(&input, sizeof(uint8_t));
    guest.code = fuzz_take(&input, fuzz_take_number(&input, sizeof(uint16_t)));
    guest.table = input;
    if (!guest.code.size)
        return;
    guest.file = make_file(&guest, table_name, choice);
    for (size_t at = 0; at < STACK_SIZE; at += arch->word_size)
        gp_put_integer(guest.stack + at, arch->word_size, arch->big_endian, likely_word(&guest));
    for (unsigned reg = 0; reg < GP_WALK_REGISTERS; reg++)
        guest.registers[reg] = likely_word(&guest);

    struct gp_walker *walker = gp_walker_create(
        &(struct gp_guest_view){&guest, read_register, find_bytes, find_code, nullptr});
    for (unsigned count = 0; count < WALKS; count++)
        walk(&guest, walker, choice);
    gp_walker_release(walker);
    gp_file_release(guest.file);
}

/* One more byte comes first, and chooses the section. */
void fuzz_cfi(struct fuzz_input input)
{
    const char *name = fuzz_take_number(&input, 1) % 2 ? ".debug_frame" : ".eh_frame";
    walk_all(input, name, GP_WALKER_CFI);
}

void fuzz_exidx(struct fuzz_input input)
{
    walk_all(input, ".ARM.exidx", GP_WALKER_EXIDX);
}

/* Frames are recovered from the code itself, and the table is only data. */
void fuzz_code(struct fuzz_input input)
{
    walk_all(input, ".rodata", GP_WALKER_AUTO);
}
