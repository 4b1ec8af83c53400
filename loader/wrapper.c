/* Writes raw code and its names as an ELF file. */
#include "base/bytes.h"
#include "base/error.h"
#include "loader/raw.h"

#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, MOST_RUNS = 1024 };

/* Chunks that are near each other, from the start of the first one's page. */
struct run {
    uint64_t start, end;
    uint8_t *bytes;
    Elf_Scn *section;
};

struct writer {
    const struct gp_wrapping *wrapping;
    Elf *elf;
    GP_ARRAY(struct run) runs;
    void *symbols;
    char *names;
};

static bool gather_runs(struct writer *writer)
{
    const struct gp_chunk *chunks = writer->wrapping->code->chunks.items;
    size_t count = writer->wrapping->code->chunks.count;
    for (size_t first = 0, next; first < count && writer->runs.count <= MOST_RUNS; first = next) {
        struct run run = {.start = gp_align_down(chunks[first].address, PAGE)};
        next = first;
        do
            run.end = chunks[next].address + chunks[next].size;
        while (++next < count && chunks[next].address < gp_align_up(run.end, PAGE) + PAGE);
        if (!(run.bytes = calloc(run.end - run.start, 1)) || !gp_array_push(&writer->runs, run)) {
            free(run.bytes);
            return false;
        }
        for (size_t i = first; i < next; i++)
            memcpy(run.bytes + (chunks[i].address - run.start), chunks[i].bytes, chunks[i].size);
    }
    return true;
}

static Elf_Scn *add_section(struct writer *writer, GElf_Shdr header, void *bytes, Elf_Type type)
{
    Elf_Scn *section = elf_newscn(writer->elf);
    Elf_Data *data = section ? elf_newdata(section) : nullptr;
    if (!data || !gelf_update_shdr(section, &header))
        return nullptr;
    *data = (Elf_Data){bytes, type, EV_CURRENT, header.sh_size, 0, header.sh_addralign};
    return section;
}

static bool add_code(struct writer *writer)
{
    GP_ARRAY_EACH (run, &writer->runs) {
        GElf_Shdr header = {.sh_type = SHT_PROGBITS,
                            .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                            .sh_addr = run->start,
                            .sh_size = run->end - run->start,
                            .sh_addralign = PAGE};
        if (!(run->section = add_section(writer, header, run->bytes, ELF_T_BYTE)))
            return false;
    }
    return true;
}

/* In assembly, a local name without a size is as likely a loop's as a function's. */
static GElf_Sym symbol_for(const struct writer *writer, const struct gp_listed_name *listed)
{
    GElf_Sym symbol = {.st_size = listed->size};
    GP_ARRAY_EACH (run, &writer->runs) {
        if (listed->address < run->start || listed->address >= run->end)
            continue;
        symbol.st_value = listed->address | writer->wrapping->mode;
        symbol.st_shndx = elf_ndxscn(run->section);
        symbol.st_info = GELF_ST_INFO(listed->is_global ? STB_GLOBAL : STB_LOCAL,
                                      listed->is_global || listed->size ? STT_FUNC : STT_NOTYPE);
    }
    return symbol;
}

static bool add_names(struct writer *writer)
{
    const struct gp_listing *listing = writer->wrapping->listing;
    GElf_Shdr strings = {.sh_type = SHT_STRTAB, .sh_size = 1, .sh_addralign = 1};
    GElf_Shdr table = {.sh_type = SHT_SYMTAB, .sh_addralign = sizeof(uint64_t)};
    table.sh_size = gelf_fsize(writer->elf, ELF_T_SYM, listing->names.count + 1, EV_CURRENT);
    GP_ARRAY_EACH (listed, &listing->names)
        strings.sh_size += strlen(listed->name) + 1;
    Elf_Scn *section;
    if (!(writer->names = calloc(strings.sh_size, 1)) ||
        !(writer->symbols = calloc(table.sh_size, 1)) ||
        !(section = add_section(writer, strings, writer->names, ELF_T_BYTE)))
        return false;
    table.sh_link = elf_ndxscn(section);
    if (!(section = add_section(writer, table, writer->symbols, ELF_T_SYM)))
        return false;
    char *name = writer->names + 1;
    for (size_t i = 0; i < listing->names.count; i++) {
        GElf_Sym symbol = symbol_for(writer, &listing->names.items[i]);
        symbol.st_name = name - writer->names;
        name = stpcpy(name, listing->names.items[i].name) + 1;
        gelf_update_sym(elf_getdata(section, nullptr), (int)i + 1, &symbol);
    }
    return true;
}

static bool add_header(struct writer *writer)
{
    const struct gp_wrapping *wrapping = writer->wrapping;
    const struct gp_arch *arch = wrapping->arch;
    GElf_Ehdr header;
    if (!gelf_newehdr(writer->elf, arch->word_size == 8 ? ELFCLASS64 : ELFCLASS32) ||
        !gelf_getehdr(writer->elf, &header))
        return false;
    header.e_ident[EI_DATA] = arch->big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    header.e_type = ET_EXEC;
    header.e_machine = arch->elf_machine;
    header.e_version = EV_CURRENT;
    header.e_entry = wrapping->code->entry;
    header.e_flags = wrapping->flags;
    return gelf_update_ehdr(writer->elf, &header) && gelf_newphdr(writer->elf, writer->runs.count);
}

/* Once libelf has laid the sections out. */
static bool add_segments(struct writer *writer)
{
    for (size_t i = 0; i < writer->runs.count; i++) {
        GElf_Shdr section;
        if (!gelf_getshdr(writer->runs.items[i].section, &section))
            return false;
        GElf_Phdr segment = {
            PT_LOAD,         PF_R | PF_W | PF_X, section.sh_offset, section.sh_addr,
            section.sh_addr, section.sh_size,    section.sh_size,   PAGE};
        if (!gelf_update_phdr(writer->elf, (int)i, &segment))
            return false;
    }
    return true;
}

static struct gp_file *write_file(struct writer *writer, gp_error *error)
{
    int descriptor = memfd_create("raw code", MFD_CLOEXEC);
    elf_version(EV_CURRENT);
    writer->elf = descriptor >= 0 ? elf_begin(descriptor, ELF_C_WRITE, nullptr) : nullptr;
    bool written = writer->elf && add_header(writer) && add_code(writer) && add_names(writer) &&
                   elf_update(writer->elf, ELF_C_NULL) >= 0 && add_segments(writer) &&
                   elf_update(writer->elf, ELF_C_WRITE) >= 0;
    struct gp_file *file =
        written ? gp_file_create(descriptor, writer->wrapping->path, nullptr) : nullptr;
    if (!file)
        gp_out_of_memory(error);
    elf_end(writer->elf);
    if (descriptor >= 0)
        close(descriptor);
    return file;
}

struct gp_file *gp_wrap_in_elf(const struct gp_wrapping *wrapping, gp_error *error)
{
    struct writer writer = {.wrapping = wrapping};
    struct gp_file *file = nullptr;
    if (!gather_runs(&writer))
        gp_out_of_memory(error);
    else if (writer.runs.count > MOST_RUNS)
        gp_set_error(error, GP_ERROR_LIMIT, "%s: its data lies in more than %d separate places",
                     wrapping->path, MOST_RUNS);
    else
        file = write_file(&writer, error);
    GP_ARRAY_EACH (run, &writer.runs)
        free(run->bytes);
    gp_array_free(&writer.runs);
    free(writer.symbols);
    free(writer.names);
    return file;
}
