#include "loader/firmware.h"

#include "base/error.h"
#include "loader/symbol_table.h"

#include <string.h>
#include <sys/param.h>

uint64_t gp_load_address(const struct gp_layout *layout, const struct gp_segment *segment)
{
    /* Some linkers leave the field 0 throughout. */
    for (size_t i = 0; i < layout->segment_count; i++)
        if (layout->segments[i].physical_address)
            return segment->physical_address;
    return segment->address;
}

static bool has_bare_layout(const struct gp_layout *layout)
{
    const struct gp_bare_abi *abi = layout->arch->bare_abi;
    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct gp_segment *segment = &layout->segments[i];
        if (!segment->address || gp_load_address(layout, segment) != segment->address ||
            segment->address - abi->mirror_start < 2 * abi->mirror_size)
            return true;
    }
    return false;
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names;
}

static void read_symbols(Elf *elf, Elf_Data *entries, size_t names_index,
                         struct gp_firmware_facts *facts)
{
    /* newlib's and picolibc's, and those of the usual linker scripts. */
    static const char *const of_semihosting[] = {"initialise_monitor_handles", "sys_semihost",
                                                 nullptr};
    static const char *const of_stack[] = {"__stack",    "__StackTop", "_estack", "__stack_top",
                                           "_stack_top", "stack_top",  "_stack",  nullptr};
    const Elf_Data *names = elf_getdata(elf_getscn(elf, names_index), nullptr);
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(entries, i, &symbol); i++) {
        const char *name = gp_symbol_string(names, &symbol);
        facts->is_bare |= is_among(name, of_semihosting);
        if (GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE && is_among(name, of_stack))
            facts->stack_top = MAX(facts->stack_top, symbol.st_value);
    }
}

static void read_sections(Elf *elf, const struct gp_bare_abi *abi, struct gp_firmware_facts *facts)
{
    GElf_Shdr header;
    for (Elf_Scn *section = nullptr; (section = gp_next_section(elf, section, &header));) {
        Elf_Data *data;
        if (header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_ALLOC && header.sh_size)
            facts->first_address = MIN(facts->first_address, header.sh_addr);
        else if (header.sh_type == SHT_SYMTAB)
            read_symbols(elf, elf_getdata(section, nullptr), header.sh_link, facts);
        else if (abi->model_for && header.sh_type == abi->attributes_type &&
                 (data = elf_rawdata(section, nullptr)))
            facts->model = abi->model_for(data->d_buf, data->d_size);
    }
}

/* The C libraries of Linux leave a note that says so. */
static bool is_for_linux(Elf *elf, const struct gp_layout *layout)
{
    GElf_Shdr header;
    return layout->relocatable || layout->interpreter ||
           gp_find_section(elf, ".note.ABI-tag", &header);
}

bool gp_read_firmware_facts(struct gp_file *file, struct gp_firmware_facts *facts, gp_error *error)
{
    const struct gp_layout *layout = gp_image_layout(gp_file_image(file, nullptr));
    Elf *elf = elf_begin(gp_file_descriptor(file), ELF_C_READ, nullptr);
    if (!elf)
        return gp_out_of_memory(error);
    *facts = (struct gp_firmware_facts){.first_address = UINT64_MAX};
    if (!is_for_linux(elf, layout)) {
        read_sections(elf, layout->arch->bare_abi, facts);
        facts->is_bare |= facts->model || has_bare_layout(layout);
    }
    elf_end(elf);
    return true;
}
