/* Names for PLT stubs: a stub jumps through a GOT slot, whose relocation names the function. */
#include "loader/symbol_table.h"

#include "arch/frame_abi.h"
#include "base/bytes.h"
#include "base/search.h"

#include <inttypes.h>

struct slot {
    uint64_t address;
    uint32_t symbol;   /* in the dynamic table, or 0 */
    uint64_t resolver; /* a slot without a symbol is filled by calling this */
};

struct slots {
    GP_ARRAY(struct slot) all;
    GP_ARRAY(struct gp_symbol) resolvers;
    uint64_t got;
};

static bool read_relocation(const struct gp_sections *sections, Elf_Data *data, int index,
                            struct slot *slot)
{
    const struct gp_arch *arch = sections->layout->arch;
    GElf_Rela full = {};
    GElf_Rel plain;
    if (data && data->d_type == ELF_T_REL && gelf_getrel(data, index, &plain))
        full = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    else if (!gelf_getrela(data, index, &full))
        return false;
    uint32_t type = GELF_R_TYPE(full.r_info);
    bool has_resolver = type && type == arch->frame_abi->resolver_relocation;
    *slot = (struct slot){full.r_offset, GELF_R_SYM(full.r_info), has_resolver ? full.r_addend : 0};
    if (has_resolver && !slot->resolver) {
        Elf_Data *word = gp_linked_data(sections, slot->address, arch->word_size, ELF_T_BYTE);
        if (word && word->d_size == arch->word_size)
            slot->resolver = gp_get_integer(word->d_buf, arch->word_size, arch->big_endian);
    }
    return true;
}

static bool read_slots(const struct gp_symbol_table *table, struct slots *slots)
{
    const struct gp_sections *sections = table->sections;
    GElf_Shdr header;
    for (Elf_Scn *section = nullptr;
         (section = gp_next_section(sections->program.elf, section, &header));) {
        if ((header.sh_type != SHT_REL && header.sh_type != SHT_RELA) ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, nullptr);
        struct slot slot;
        for (int i = 0; read_relocation(sections, data, i, &slot); i++)
            if ((slot.symbol || slot.resolver) && !gp_array_push(&slots->all, slot))
                return false;
    }
    GP_ARRAY_EACH (alias, &table->aliases)
        if (alias->symbol.is_resolver && !gp_array_push(&slots->resolvers, alias->symbol))
            return false;
    gp_array_sort(&slots->all, gp_compare_keys);
    gp_array_sort(&slots->resolvers, gp_compare_keys);
    slots->got = gp_dynamic_value(sections, DT_PLTGOT);
    return true;
}

/* Names the stub once for each alias of its target, so that the best is chosen as usual. */
static bool add_names(struct gp_symbol_table *table, const struct slots *slots, uint64_t address,
                      uint64_t start, uint64_t reach)
{
    size_t count = gp_array_count_up_to(&slots->all, address);
    const struct slot *slot = count ? &slots->all.items[count - 1] : nullptr;
    GElf_Sym entry;
    if (!slot || slot->address != address)
        return true;
    if (slot->symbol)
        return !gelf_getsym(table->dynamic_symbols, slot->symbol, &entry) ||
               gp_add_stub(table, gp_symbol_string(table->dynamic_names, &entry), start, reach);
    uint64_t resolver = gp_code_location(table->sections->layout->arch, slot->resolver);
    count = gp_array_count_up_to(&slots->resolvers, resolver);
    if (!count || slots->resolvers.items[count - 1].start != resolver) {
        char name[sizeof "*ABS*+0x" + 2 * sizeof resolver]; /* as objdump has it */
        snprintf(name, sizeof name, "*ABS*+%#" PRIx64, resolver);
        return gp_add_stub(table, name, start, reach);
    }
    for (; count && slots->resolvers.items[count - 1].start == resolver; count--)
        if (!gp_add_stub(table, slots->resolvers.items[count - 1].linkage_name, start, reach))
            return false;
    return true;
}

static bool add_section(struct gp_symbol_table *table, const struct slots *slots,
                        const GElf_Shdr *header, const Elf_Data *data)
{
    const struct gp_arch *arch = table->sections->layout->arch;
    size_t named = table->aliases.count;
    for (size_t offset = 0; data && data->d_buf && offset < data->d_size;) {
        struct gp_code_bytes code = {arch, header->sh_addr + offset,
                                     (const uint8_t *)data->d_buf + offset, data->d_size - offset};
        struct gp_plt_stub stub = arch->frame_abi->plt_stub(&code, slots->got);
        if (stub.length) {
            /* The stub before ends here even if this one has no name. */
            for (; named < table->aliases.count; named++)
                table->aliases.items[named].reach = code.address;
            if (!add_names(table, slots, stub.slot, code.address | stub.mode,
                           header->sh_addr + data->d_size))
                return false;
        }
        offset += stub.length ? stub.length : arch->frame_abi->alignment;
    }
    return true;
}

bool gp_add_plt_stubs(struct gp_symbol_table *table)
{
    Elf *elf = table->sections->program.elf;
    struct slots slots = {};
    bool enough = read_slots(table, &slots);
    GElf_Shdr header;
    for (Elf_Scn *section = nullptr;
         enough && (section = gp_next_section(elf, section, &header));) {
        const char *name = gp_section_name(elf, &header);
        if (header.sh_flags & SHF_EXECINSTR &&
            (strncmp(name, ".plt", strlen(".plt")) == 0 || strcmp(name, ".iplt") == 0))
            enough = add_section(table, &slots, &header, elf_getdata(section, nullptr));
    }
    gp_array_free(&slots.all);
    gp_array_free(&slots.resolvers);
    return enough;
}
