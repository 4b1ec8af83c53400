#include "loader/symbol_table.h"

#include <string.h>

const char *gp_symbol_string(const Elf_Data *names, const GElf_Sym *symbol)
{
    if (!names || !names->d_buf || symbol->st_name >= names->d_size)
        return "";
    const char *name = (const char *)names->d_buf + symbol->st_name;
    return memchr(name, '\0', names->d_size - symbol->st_name) ? name : "";
}

/* The name without its version, and then the suffix. NULL if memory is short. */
static const char *make_name(struct gp_symbol_table *table, const char *name, const char *suffix)
{
    char *made;
    if (asprintf(&made, "%.*s%s", (int)strcspn(name, "@"), name, suffix) < 0)
        return nullptr;
    if (gp_array_push(&table->made_names, made))
        return made;
    free(made);
    return nullptr;
}

bool gp_add_stub(struct gp_symbol_table *table, const char *name, uint64_t start, uint64_t reach)
{
    uint64_t location = gp_code_location(table->sections->layout->arch, start);
    struct gp_alias stub = {
        .symbol = {.start = location,
                   .mode = start - location,
                   .linkage_name = make_name(table, name, "@plt")},
        .reach = reach,
        .binding = STB_GLOBAL,
    };
    return stub.symbol.linkage_name && gp_array_push(&table->aliases, stub);
}

/* The end of the executable section that holds the address, or 0. */
static uint64_t code_end(Elf *elf, size_t index, uint64_t address)
{
    GElf_Shdr header;
    bool holds = gelf_getshdr(elf_getscn(elf, index), &header) && header.sh_flags & SHF_EXECINSTR &&
                 address - header.sh_addr < header.sh_size;
    return holds ? header.sh_addr + header.sh_size : 0;
}

/* An import has an address when it has a stub that stands for it. */
static bool add_import(struct gp_symbol_table *table, const char *name, uint64_t start)
{
    Elf *elf = table->sections->program.elf;
    uint64_t reach = 0;
    for (Elf_Scn *section = nullptr; !reach && (section = elf_nextscn(elf, section));)
        reach = code_end(elf, elf_ndxscn(section), start);
    return gp_add_stub(table, name, start, reach ? reach : start);
}

/* `complete` is the file whose full table this is, or NULL for the dynamic symbols. */
static bool add_symbol(struct gp_symbol_table *table, Elf *complete, const GElf_Sym *entry,
                       const char *name)
{
    const struct gp_arch *arch = table->sections->layout->arch;
    unsigned type = GELF_ST_TYPE(entry->st_info);
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    uint64_t start = gp_code_location(arch, entry->st_value);
    if (!*name || (!is_function && type != STT_NOTYPE))
        return true;
    if (entry->st_shndx == SHN_UNDEF)
        return complete || !start || add_import(table, name, start);

    uint64_t reach = complete ? code_end(complete, entry->st_shndx, start) : 0;
    /* Assemblers leave local labels, and marks such as $t between code and data. */
    if (!is_function && (!reach || name[0] == '$' || strncmp(name, ".L", 2) == 0))
        return true;
    struct gp_alias alias = {
        .symbol = {.start = start,
                   .size = entry->st_size < UINT64_MAX - start ? entry->st_size : 0,
                   .linkage_name = strchr(name, '@') ? make_name(table, name, "") : name,
                   .mode = entry->st_value - start,
                   .is_label = !is_function,
                   .is_resolver = type == STT_GNU_IFUNC},
        .reach = reach ? reach : start,
        .binding = GELF_ST_BIND(entry->st_info),
    };
    return alias.symbol.linkage_name && gp_array_push(&table->aliases, alias);
}

static bool add_symbols(struct gp_symbol_table *table, Elf *complete, Elf_Data *entries,
                        const Elf_Data *names)
{
    GElf_Sym entry;
    for (int i = 1; gelf_getsym(entries, i, &entry); i++)
        if (!add_symbol(table, complete, &entry, gp_symbol_string(names, &entry)))
            return false;
    return true;
}

static Elf_Data *find_table(Elf *elf, uint32_t type, Elf_Data **names)
{
    GElf_Shdr header;
    for (Elf_Scn *section = nullptr; (section = gp_next_section(elf, section, &header));) {
        if (header.sh_type == type) {
            *names = elf_getdata(elf_getscn(elf, header.sh_link), nullptr);
            return elf_getdata(section, nullptr);
        }
    }
    return nullptr;
}

/* Without section headers, as sstrip leaves a file, the table ends where the next one starts. */
static Elf_Data *find_table_by_tags(const struct gp_sections *sections, Elf_Data **names)
{
    static const int64_t neighbours[] = {DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM};
    uint64_t start = gp_dynamic_value(sections, DT_SYMTAB), size = UINT64_MAX;
    if (!start)
        return nullptr;
    for (size_t i = 0; i < GP_COUNT(neighbours); i++) {
        uint64_t next = gp_dynamic_value(sections, neighbours[i]);
        if (next > start && next - start < size)
            size = next - start;
    }
    *names = gp_linked_data(sections, gp_dynamic_value(sections, DT_STRTAB),
                            gp_dynamic_value(sections, DT_STRSZ), ELF_T_BYTE);
    return size == UINT64_MAX ? nullptr : gp_linked_data(sections, start, size, ELF_T_SYM);
}

bool gp_symbol_table_read(struct gp_symbol_table *table)
{
    const struct gp_sections *sections = table->sections;
    Elf_Data *names = nullptr;
    Elf *complete = sections->debug.elf;
    Elf_Data *entries = find_table(complete, SHT_SYMTAB, &names);
    if (!entries) {
        complete = sections->program.elf;
        entries = find_table(complete, SHT_SYMTAB, &names);
    }
    table->dynamic_symbols = find_table(sections->program.elf, SHT_DYNSYM, &table->dynamic_names);
    if (!table->dynamic_symbols)
        table->dynamic_symbols = find_table_by_tags(sections, &table->dynamic_names);
    return add_symbols(table, complete, entries, names) &&
           add_symbols(table, nullptr, table->dynamic_symbols, table->dynamic_names) &&
           gp_add_plt_stubs(table);
}

void gp_symbol_table_free(struct gp_symbol_table *table)
{
    GP_ARRAY_EACH (name, &table->made_names)
        free(*name);
    gp_array_free(&table->made_names);
    gp_array_free(&table->aliases);
}
