#include "loader/dwarf_sections.h"

#include <fnmatch.h>
#include <string.h>

static bool is_named(Elf *elf, const GElf_Shdr *header, const char *pattern)
{
    return fnmatch(pattern, gp_section_name(elf, header), FNM_EXTMATCH) == 0;
}

void gp_trim_dwarf_strings(Dwarf *dwarf)
{
    Elf *elf = dwarf_getelf(dwarf);
    GElf_Shdr header;
    for (Elf_Scn *section = nullptr; (section = gp_next_section(elf, section, &header));) {
        Elf_Data *data = is_named(elf, &header, "*debug_?(line_)str?(.dwo)")
                             ? elf_getdata(section, nullptr)
                             : nullptr;
        if (data && data->d_buf) {
            const char *start = data->d_buf, *end = memrchr(start, '\0', data->d_size);
            data->d_size = end ? end + 1 - start : 0;
        }
    }
}

/* libdw reads every section that it knows at once, so those that we never ask about are hidden. */
Dwarf *gp_open_dwarf(struct gp_elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = nullptr; (section = gp_next_section(elf->elf, section, &header));) {
        if (is_named(elf->elf, &header, ".debug_@(loc|mac|pub|aranges|frame)*")) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        } else if (is_named(elf->elf, &header, ".debug_*")) {
            gp_unpack_section(elf, section, &header);
        }
    }
    Dwarf *dwarf = dwarf_begin_elf(elf->elf, DWARF_C_READ, nullptr);
    gp_trim_dwarf_strings(dwarf);
    return dwarf;
}
