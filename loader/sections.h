/* An ELF file and its separate debug file, open in libelf. For one thread at a time. */
#pragma once

#include "base/array.h"
#include "loader/image.h"

#include <gelf.h>

struct gp_elf {
    Elf *elf; /* NULL if there is no such file */
    struct gp_file *file;
    GP_ARRAY(void *) unpacked; /* the contents of compressed sections */
};

struct gp_sections {
    const struct gp_layout *layout;
    struct gp_elf program; /* its file is borrowed */
    struct gp_elf debug;
};

/* The debug file is looked for by build id and by .gnu_debuglink, as gdb does, on this machine. */
bool gp_sections_open(struct gp_sections *sections, struct gp_file *file, gp_error *error);
void gp_sections_close(struct gp_sections *sections);

/* Opens a debug file if its build id is this one; `path`, which may be NULL, is tried first. */
struct gp_elf gp_open_by_build_id(const struct gp_file *beside, const char *path, const void *id,
                                  size_t size);
void gp_elf_close(struct gp_elf *elf);

enum { GP_BUILD_ID_TEXT_SIZE = 129 };
void gp_format_build_id(const void *id, size_t size, char text[GP_BUILD_ID_TEXT_SIZE]);

/* The next section after `section` (NULL at first) that has a header; NULL at the end. */
Elf_Scn *gp_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header);
const char *gp_section_name(Elf *elf, const GElf_Shdr *header);
/* A section that has contents; NULL if there is none, or no file. */
Elf_Scn *gp_find_section(Elf *elf, const char *name, GElf_Shdr *header);
/* Its contents, decompressed. */
Elf_Data *gp_section_data(struct gp_elf *elf, const char *name, GElf_Shdr *header);
/* From now on libelf gives the section decompressed, or empty if that fails. */
void gp_unpack_section(struct gp_elf *elf, Elf_Scn *section, GElf_Shdr *header);

/* Bytes of the file at an address as linked, up to `size` of them; NULL if there are none. */
Elf_Data *gp_linked_data(const struct gp_sections *sections, uint64_t address, uint64_t size,
                         Elf_Type type);
bool gp_find_segment(const struct gp_sections *sections, uint32_t type, GElf_Phdr *header);
/* The value of a tag in the dynamic segment, or 0. */
uint64_t gp_dynamic_value(const struct gp_sections *sections, int64_t tag);
