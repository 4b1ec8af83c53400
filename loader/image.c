#include "loader/image.h"

#include "arch/trap.h"
#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"

#include <gelf.h>
#include <limits.h>
#include <sys/stat.h>

enum { SMALLEST_PAGE = 4096 };

struct gp_image {
    const struct gp_file *file;
    struct gp_layout layout;
    GP_ARRAY(GElf_Phdr) headers;
    GP_ARRAY(struct gp_segment) segments;
    char *interpreter;
};

struct parser {
    struct gp_image *image;
    uint64_t file_size;
    gp_error *error;
};

#define refuse(parser, format, ...)                                                                \
    gp_fail((parser)->error, GP_ERROR_BAD_FILE, "%s: " format,                                     \
            gp_file_path((parser)->image->file), ##__VA_ARGS__)

static bool require_bytes(const struct parser *parser, uint64_t offset, uint64_t size,
                          const char *what)
{
    if (offset <= parser->file_size && size <= parser->file_size - offset)
        return true;
    return refuse(parser, "the file is cut short: its %ju bytes end before %s",
                  (uintmax_t)parser->file_size, what);
}

static const char *other_format(const uint8_t *start, size_t size)
{
    static const struct {
        const char *magic, *description;
    } formats[] = {
        {"#!", " (it is a script)"},
        {"!<arch>\n", " (it is an archive)"},
        {"MZ", " (it is a Windows program)"},
        {"\xcf\xfa\xed\xfe", " (it is a Mach-O file)"},
        {"\xce\xfa\xed\xfe", " (it is a Mach-O file)"},
        {"\x1f\x8b", " (it is compressed with gzip)"},
    };
    for (size_t i = 0; i < GP_COUNT(formats); i++) {
        size_t length = strlen(formats[i].magic);
        if (size >= length && memcmp(start, formats[i].magic, length) == 0)
            return formats[i].description;
    }
    return size ? "" : " (it is empty)";
}

/* libelf takes a short ELF header for some other kind of file, so the first bytes are ours. */
static bool check_identity(struct parser *parser)
{
    const struct gp_file *file = parser->image->file;
    struct stat status;
    if (fstat(gp_file_descriptor(file), &status) != 0 || !S_ISREG(status.st_mode))
        return refuse(parser, "not a regular file");
    parser->file_size = status.st_size;

    uint8_t identity[EI_NIDENT] = {};
    size_t size = parser->file_size < EI_NIDENT ? parser->file_size : EI_NIDENT;
    if (!gp_file_read(file, 0, identity, size))
        return refuse(parser, "the file cannot be read");
    if (memcmp(identity, ELFMAG, SELFMAG) != 0)
        return refuse(parser, "not an ELF file%s", other_format(identity, size));
    size_t header_size = identity[EI_CLASS] == ELFCLASS64 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
    return require_bytes(parser, 0, header_size, "the ELF header does");
}

static bool refuse_machine(const struct parser *parser, unsigned machine, unsigned word_size,
                           bool big_endian)
{
    static const struct {
        unsigned machine;
        const char *name;
    } names[] = {
        {EM_X86_64, "x86-64"}, {EM_RISCV, "RISC-V"},  {EM_PPC, "PowerPC"},
        {EM_PPC64, "PowerPC"}, {EM_S390, "s390"},     {EM_SPARCV9, "SPARC"},
        {EM_68K, "m68k"},      {EM_XTENSA, "Xtensa"}, {EM_AVR, "AVR"},
    };
    char name[32];
    snprintf(name, sizeof name, "machine %u", machine);
    for (size_t i = 0; i < GP_COUNT(names); i++)
        if (names[i].machine == machine)
            snprintf(name, sizeof name, "%s", names[i].name);
    char targets[128] = "";
    bool named = false;
    for (const struct gp_arch *const *arch = gp_arches; *arch; arch++) {
        size_t used = strlen(targets);
        snprintf(targets + used, sizeof targets - used, "%s%s", used ? ", " : "", (*arch)->name);
        if ((*arch)->elf_machine == machine && !named) {
            snprintf(name, sizeof name, "%s", (*arch)->name);
            named = true;
        }
    }
    return refuse(parser, "built for another machine (%u-bit %s-endian %s); the targets are %s",
                  8 * word_size, big_endian ? "big" : "little", name, targets);
}

static bool read_header(const struct parser *parser, const GElf_Ehdr *header)
{
    struct gp_layout *layout = &parser->image->layout;
    unsigned word_size = header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    bool big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;
    layout->arch = gp_arch_by_elf(header->e_machine, word_size, big_endian);
    if (!layout->arch)
        return refuse_machine(parser, header->e_machine, word_size, big_endian);
    if (header->e_type == ET_REL)
        return refuse(parser, "an object file, not a program: link it first");
    if (header->e_type == ET_CORE)
        return refuse(parser, "a core dump, not a program");
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return refuse(parser, "not a program (its ELF type is %u)", header->e_type);
    if (header->e_phnum &&
        header->e_phentsize != (word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)))
        return refuse(parser, "damaged: its program headers have the wrong size");
    layout->relocatable = header->e_type == ET_DYN;
    layout->flags = header->e_flags;
    layout->entry = header->e_entry;
    layout->header_size = header->e_phentsize;
    layout->header_count = header->e_phnum;
    layout->executable_stack = true;
    return require_bytes(parser, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize,
                         "the program headers do");
}

static bool add_segment(const struct parser *parser, const GElf_Ehdr *file_header,
                        const GElf_Phdr *header)
{
    struct gp_image *image = parser->image;
    uint64_t highest = gp_low_bits(8 * image->layout.arch->word_size);
    if (header->p_memsz == 0)
        return true;
    if (header->p_filesz > header->p_memsz || header->p_memsz - 1 > highest - header->p_vaddr)
        return refuse(parser, "damaged: a segment has an impossible size");
    if (header->p_filesz &&
        !require_bytes(parser, header->p_offset, header->p_filesz, "a segment does"))
        return false;
    uint64_t entry_offset = file_header->e_entry - header->p_vaddr;
    if (file_header->e_entry && entry_offset >= header->p_filesz && entry_offset < header->p_memsz)
        return refuse(parser, "it has no code at its entry point: is it a separate debug file?");
    if (file_header->e_phoff - header->p_offset < header->p_filesz && !image->layout.header_address)
        image->layout.header_address = header->p_vaddr + file_header->e_phoff - header->p_offset;

    struct gp_segment segment = {
        .address = header->p_vaddr,
        .memory_size = header->p_memsz,
        .offset = header->p_offset,
        .file_size = header->p_filesz,
        .physical_address = header->p_paddr,
        .alignment = header->p_align,
        .access = (header->p_flags & PF_R ? GP_READ : 0) | (header->p_flags & PF_W ? GP_WRITE : 0) |
                  (header->p_flags & PF_X ? GP_EXECUTE : 0),
    };
    return gp_array_push(&image->segments, segment) || gp_out_of_memory(parser->error);
}

static bool read_interpreter(const struct parser *parser, const GElf_Phdr *header)
{
    struct gp_image *image = parser->image;
    if (image->interpreter || header->p_filesz == 0)
        return true;
    if (header->p_filesz > PATH_MAX)
        return refuse(parser, "damaged: the name of its interpreter is too long");
    if (!require_bytes(parser, header->p_offset, header->p_filesz, "its interpreter's name does"))
        return false;
    image->layout.interpreter = image->interpreter = calloc(1, header->p_filesz + 1);
    if (!image->interpreter)
        return gp_out_of_memory(parser->error);
    return gp_file_read(image->file, header->p_offset, image->interpreter, header->p_filesz) ||
           refuse(parser, "the file cannot be read");
}

static bool read_program_headers(const struct parser *parser, Elf *elf,
                                 const GElf_Ehdr *file_header)
{
    struct gp_image *image = parser->image;
    for (unsigned i = 0; i < file_header->e_phnum; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(elf, i, &header))
            return refuse(parser, "damaged: %s", elf_errmsg(-1));
        if (!gp_array_push(&image->headers, header))
            return gp_out_of_memory(parser->error);
        if (header.p_type == PT_GNU_STACK)
            image->layout.executable_stack = header.p_flags & PF_X;
        if ((header.p_type == PT_LOAD && !add_segment(parser, file_header, &header)) ||
            (header.p_type == PT_INTERP && !read_interpreter(parser, &header)))
            return false;
    }
    image->layout.segments = image->segments.items;
    image->layout.segment_count = image->segments.count;
    return image->segments.count > 0 || refuse(parser, "it has no segment to load");
}

static bool parse(struct parser *parser)
{
    if (!check_identity(parser))
        return false;
    elf_version(EV_CURRENT);
    /* Read, not mapped: a file that shrinks meanwhile must not fault. */
    Elf *elf = elf_begin(gp_file_descriptor(parser->image->file), ELF_C_READ, nullptr);
    GElf_Ehdr header;
    bool parsed = elf && gelf_getehdr(elf, &header)
                      ? read_header(parser, &header) && read_program_headers(parser, elf, &header)
                      : refuse(parser, "damaged: its ELF header is not valid");
    elf_end(elf);
    return parsed;
}

struct gp_image *gp_image_create(const struct gp_file *file, gp_error *error)
{
    struct gp_image *image = calloc(1, sizeof *image);
    if (!image) {
        (void)gp_out_of_memory(error);
        return nullptr;
    }
    image->file = file;
    if (parse(&(struct parser){.image = image, .error = error}))
        return image;
    gp_image_destroy(image);
    return nullptr;
}

void gp_image_destroy(struct gp_image *image)
{
    if (!image)
        return;
    gp_array_free(&image->headers);
    gp_array_free(&image->segments);
    free(image->interpreter);
    free(image);
}

const struct gp_layout *gp_image_layout(const struct gp_image *image)
{
    return &image->layout;
}

const struct gp_segment *gp_layout_segment(const struct gp_layout *layout, uint64_t address)
{
    for (size_t i = 0; i < layout->segment_count; i++)
        if (address - layout->segments[i].address < layout->segments[i].file_size)
            return &layout->segments[i];
    return nullptr;
}

bool gp_image_read_segment(struct gp_image *image, uint32_t type, void *bytes, size_t size)
{
    GP_ARRAY_EACH (header, &image->headers)
        if (header->p_type == type)
            return header->p_filesz >= size &&
                   gp_file_read(image->file, header->p_offset, bytes, size);
    return false;
}

bool gp_image_bias(const struct gp_image *image, uint64_t offset, uint64_t address, uint64_t *bias)
{
    /* Segments may share a page of the file, and then it is the executable one that is meant. */
    const struct gp_segment *found = nullptr;
    GP_ARRAY_EACH (segment, &image->segments) {
        /* In firmware, the start of a segment's first page may even lie before the file's. */
        uint64_t lead = segment->address % SMALLEST_PAGE;
        bool is_inside = offset - segment->offset < segment->file_size;
        if (offset - (segment->offset - lead) < lead + segment->file_size &&
            (!found || segment->access & (is_inside ? GP_EXECUTE : ~found->access & GP_EXECUTE)))
            found = segment;
    }
    if (found)
        *bias = address - (found->address + offset - found->offset);
    return found != nullptr;
}
