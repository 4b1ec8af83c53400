#include "arch/arch.h"

#include <string.h>

extern const struct gp_arch gp_ia32, gp_arm, gp_arm64, gp_mips, gp_mipsel;

const struct gp_arch *const gp_arches[] = {&gp_ia32, &gp_arm,    &gp_arm64,
                                           &gp_mips, &gp_mipsel, nullptr};

const struct gp_arch *gp_arch_by_name(const char *name)
{
    const struct gp_arch *const *arch = gp_arches;
    while (*arch && strcmp((*arch)->name, name) != 0)
        arch++;
    return *arch;
}

const struct gp_arch *gp_arch_by_elf(unsigned machine, unsigned word_size, bool big_endian)
{
    const struct gp_arch *const *arch = gp_arches;
    while (*arch && ((*arch)->elf_machine != machine || (*arch)->word_size != word_size ||
                     (*arch)->big_endian != big_endian))
        arch++;
    return *arch;
}

unsigned gp_register_by_name(const struct gp_arch *arch, const char *name)
{
    for (unsigned reg = 0; reg < arch->general_count; reg++)
        if (strcasecmp(name, arch->register_names[reg]) == 0)
            return reg;
    if (strcasecmp(name, "sp") == 0)
        return arch->sp;
    return strcasecmp(name, "lr") == 0 ? arch->lr : GP_NO_REGISTER;
}
