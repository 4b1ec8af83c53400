#include "loader/sections.h"

#include <string.h>

Elf_Scn *gp_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    do
        section = elf_nextscn(elf, section);
    while (section && !gelf_getshdr(section, header));
    return section;
}

const char *gp_section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name =
        elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : nullptr;
    return name ? name : "";
}

/* GNU's older way to compress a section renames .debug_x to .zdebug_x. */
static bool is_renamed(const char *name)
{
    return strncmp(name, ".z", 2) == 0;
}

Elf_Scn *gp_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = nullptr; (section = gp_next_section(elf, section, header));) {
        const char *found = gp_section_name(elf, header);
        if (header->sh_type != SHT_NOBITS &&
            (is_renamed(found) ? strcmp(found + 2, name + 1) : strcmp(found, name)) == 0)
            return section;
    }
    return nullptr;
}

Elf_Data *gp_section_data(struct gp_elf *elf, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = gp_find_section(elf->elf, name, header);
    if (!section ||
        (is_renamed(gp_section_name(elf->elf, header)) && elf_compress_gnu(section, 0, 0) < 0))
        return nullptr;
    gp_unpack_section(elf, section, header);
    return elf_getdata(section, nullptr);
}

Elf_Data *gp_linked_data(const struct gp_sections *sections, uint64_t address, uint64_t size,
                         Elf_Type type)
{
    const struct gp_segment *segment = gp_layout_segment(sections->layout, address);
    if (!segment)
        return nullptr;
    uint64_t offset = address - segment->address, left = segment->file_size - offset;
    return elf_getdata_rawchunk(sections->program.elf, segment->offset + offset,
                                size < left ? size : left, type);
}

bool gp_find_segment(const struct gp_sections *sections, uint32_t type, GElf_Phdr *header)
{
    for (int i = 0; gelf_getphdr(sections->program.elf, i, header); i++)
        if (header->p_type == type)
            return true;
    return false;
}

uint64_t gp_dynamic_value(const struct gp_sections *sections, int64_t tag)
{
    GElf_Phdr header;
    if (!gp_find_segment(sections, PT_DYNAMIC, &header))
        return 0;
    Elf_Data *data = gp_linked_data(sections, header.p_vaddr, header.p_filesz, ELF_T_DYN);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}
