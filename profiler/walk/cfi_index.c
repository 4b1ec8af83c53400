#include "base/search.h"
#include "profiler/walk/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct section {
    Elf *elf;
    Elf_Data *data;
    uint64_t address;
    bool is_eh_frame;
};

enum { FORMAT = 0x0f, RELATIVE_TO = 0x70 };

/* `here` is the address of the cursor, as linked. */
static uint64_t read_pointer(struct gp_cursor *cursor, const struct gp_arch *arch, uint8_t encoding,
                             uint64_t here)
{
    static const uint8_t sizes[] = {
        [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8, [7] = 0};
    unsigned format = encoding & FORMAT & ~DW_EH_PE_signed;
    unsigned size = format == DW_EH_PE_absptr ? arch->word_size : sizes[format];
    bool is_signed = encoding & DW_EH_PE_signed;
    uint64_t value = size ? gp_cursor_integer(cursor, size) : gp_cursor_leb128(cursor, is_signed);
    if (size && is_signed)
        value = gp_sign_extend(value, 8 * size);
    if ((encoding & RELATIVE_TO) == DW_EH_PE_pcrel)
        value += here;
    return value & gp_low_bits(8 * arch->word_size);
}

static void read_augmentation(const struct gp_arch *arch, const Dwarf_CIE *entry,
                              struct gp_cie *cie)
{
    cie->has_augmentation_data = entry->augmentation[0] == 'z';
    cie->is_usable = cie->has_augmentation_data || entry->augmentation[0] == '\0';
    if (!cie->has_augmentation_data || !entry->augmentation_data)
        return;
    struct gp_cursor data = {.at = entry->augmentation_data,
                             .end = entry->augmentation_data + entry->augmentation_data_size};
    for (const char *letter = entry->augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            cie->encoding = gp_cursor_byte(&data);
        else if (*letter == 'L')
            gp_cursor_byte(&data);
        else if (*letter == 'P')
            read_pointer(&data, arch, gp_cursor_byte(&data), 0);
        else if (*letter == 'S')
            cie->is_signal_frame = true;
    }
}

static int next_entry(const struct section *section, Dwarf_Off offset, Dwarf_Off *next,
                      Dwarf_CFI_Entry *entry)
{
    return dwarf_next_cfi((const unsigned char *)elf_getident(section->elf, nullptr), section->data,
                          section->is_eh_frame, offset, next, entry);
}

/* The number of the CIE at an offset, which may be unusable; 0 if memory is short. */
static uint32_t find_cie(struct gp_cfi *cfi, const struct section *section, Dwarf_Off offset)
{
    size_t count = cfi->cies.count;
    offset = offset < section->data->d_size ? offset : section->data->d_size;
    struct gp_cie key = {.place = (const uint8_t *)section->data->d_buf + offset};
    uint32_t number = gp_set_add(&cfi->cies, &key, place);
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    if (number && number >= count && next_entry(section, offset, &next, &entry) == 0 &&
        dwarf_cfi_cie_p(&entry)) {
        struct gp_cie *cie = &cfi->cies.items[number];
        cie->instructions = entry.cie.initial_instructions;
        cie->instructions_end = entry.cie.initial_instructions_end;
        cie->code_unit = entry.cie.code_alignment_factor;
        cie->data_unit = entry.cie.data_alignment_factor;
        cie->return_column = entry.cie.return_address_register;
        read_augmentation(cfi->arch, &entry.cie, cie);
        cie->is_usable &= cie->instructions <= cie->instructions_end;
    }
    return number;
}

static bool add_fde(struct gp_cfi *cfi, const struct section *section, const Dwarf_FDE *entry,
                    const struct gp_symbols *symbols)
{
    struct gp_fde fde = {.cie = find_cie(cfi, section, entry->CIE_pointer)};
    if (!fde.cie)
        return false;
    const struct gp_cie *cie = &cfi->cies.items[fde.cie];
    struct gp_cursor cursor = {entry->start, entry->end, cfi->arch->big_endian,
                               .failed = entry->start > entry->end};
    if (cursor.failed || !cie->is_usable)
        return true;
    uint64_t here = section->address + (entry->start - (const uint8_t *)section->data->d_buf);
    fde.start = gp_code_location(cfi->arch, read_pointer(&cursor, cfi->arch, cie->encoding, here));
    fde.end = fde.start + read_pointer(&cursor, cfi->arch, cie->encoding & FORMAT, 0);
    if (cie->has_augmentation_data)
        gp_cursor_take(&cursor, gp_cursor_leb128(&cursor, false));
    fde.instructions = cursor.at;
    fde.size = cursor.end - cursor.at;
    return cursor.failed || fde.end <= fde.start ||
           gp_symbols_discarded(symbols, fde.start, fde.end - fde.start) ||
           gp_array_push(&cfi->fdes, fde);
}

static bool add_section(struct gp_cfi *cfi, const struct section *section,
                        const struct gp_symbols *symbols)
{
    if (!section->data || !section->data->d_buf)
        return true;
    for (Dwarf_Off offset = 0, next = 0;; offset = next) {
        Dwarf_CFI_Entry entry;
        int result = next_entry(section, offset, &next, &entry);
        if (result > 0 || next <= offset)
            return true;
        if (result == 0 && !dwarf_cfi_cie_p(&entry) && !add_fde(cfi, section, &entry.fde, symbols))
            return false;
    }
}

static struct section find_eh_frame(struct gp_sections *sections)
{
    enum { HEADER_SIZE = 12, POINTER_OFFSET = 4 };
    const struct gp_arch *arch = sections->layout->arch;
    struct section section = {.elf = sections->program.elf, .is_eh_frame = true};
    GElf_Shdr header;
    GElf_Phdr segment;
    if ((section.data = gp_section_data(&sections->program, ".eh_frame", &header))) {
        section.address = header.sh_addr;
    } else if (gp_find_segment(sections, PT_GNU_EH_FRAME, &segment)) {
        const Elf_Data *data = gp_linked_data(sections, segment.p_vaddr, HEADER_SIZE, ELF_T_BYTE);
        if (!data || data->d_size < HEADER_SIZE)
            return section;
        const uint8_t *bytes = data->d_buf;
        struct gp_cursor cursor = {.at = bytes + POINTER_OFFSET,
                                   .end = bytes + HEADER_SIZE,
                                   .big_endian = arch->big_endian};
        section.address = read_pointer(&cursor, arch, bytes[1], segment.p_vaddr + POINTER_OFFSET);
        section.data = gp_linked_data(sections, section.address, UINT64_MAX, ELF_T_BYTE);
    }
    return section;
}

/* Of two entries for one function, the fuller comes last and so is found. */
static int compare_fdes(const void *left_item, const void *right_item)
{
    const struct gp_fde *left = left_item, *right = right_item;
    int order = gp_compare_keys(left, right);
    return order ? order : (left->size > right->size) - (left->size < right->size);
}

bool gp_cfi_read(struct gp_cfi *cfi, struct gp_sections *sections, const struct gp_symbols *symbols)
{
    cfi->arch = sections->layout->arch;
    GElf_Shdr header;
    struct section eh_frame = find_eh_frame(sections), debug_frame = {.elf = sections->program.elf};
    debug_frame.data = gp_section_data(&sections->program, ".debug_frame", &header);
    if (!debug_frame.data) {
        debug_frame.elf = sections->debug.elf;
        debug_frame.data = gp_section_data(&sections->debug, ".debug_frame", &header);
    }
    if (!add_section(cfi, &eh_frame, symbols) || !add_section(cfi, &debug_frame, symbols))
        return false;
    gp_array_sort(&cfi->fdes, compare_fdes);
    return true;
}

void gp_cfi_free(struct gp_cfi *cfi)
{
    gp_set_free(&cfi->cies);
    gp_array_free(&cfi->fdes);
}

const struct gp_fde *gp_cfi_find(const struct gp_cfi *cfi, uint64_t address)
{
    size_t count = gp_array_count_up_to(&cfi->fdes, address);
    return count && address < cfi->fdes.items[count - 1].end ? &cfi->fdes.items[count - 1]
                                                             : nullptr;
}
