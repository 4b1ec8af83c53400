#include "loader/lines.h"

#include "base/search.h"
#include "base/table.h"
#include "loader/demangle.h"
#include "loader/dwarf_sections.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <string.h>

enum { DEEPEST_NESTING = 500 };

/* A range of code, and the unit or the scope that it belongs to. */
struct piece {
    uint64_t start, end;
    uint32_t owner;
};
typedef GP_ARRAY(struct piece) pieces;

/* A function, or a call that was inlined into another scope. */
struct scope {
    Dwarf_Die die;
    pieces inlined;
    bool expanded;                    /* the rest is filled in: */
    struct gp_source_line definition; /* without file and line */
    const char *call_file;
    unsigned call_line;
};

struct unit {
    Dwarf_Die skeleton, die; /* they differ when the unit is in a .dwo file */
    bool expanded;
    pieces functions;
};

struct text {
    struct gp_table_entry entry;
    char characters[];
};

struct gp_lines {
    const struct gp_symbols *symbols;
    const struct gp_arch *arch;
    Dwarf *dwarf, *shared; /* dwz moves what files have in common to a shared one */
    struct gp_elf shared_file;
    GP_ARRAY(struct unit) units;
    pieces unit_pieces;
    GP_ARRAY(struct scope) scopes;
    struct gp_table texts;
    bool out_of_memory;
};

static const char *keep_text(struct gp_lines *lines, const char *characters)
{
    size_t size = strlen(characters) + 1;
    struct text *text = gp_table_find(&lines->texts, characters, size);
    if (text)
        return text->characters;
    text = malloc(sizeof *text + size);
    if (text && gp_table_add(&lines->texts, text, memcpy(text->characters, characters, size), size))
        return text->characters;
    free(text);
    lines->out_of_memory = true;
    return nullptr;
}

static unsigned number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number : 0;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *whole_path(struct gp_lines *lines, Dwarf_Die *unit, const char *path)
{
    const char *folder = path && path[0] != '/' ? string_of(unit, DW_AT_comp_dir) : nullptr;
    if (!folder || (folder[0] != '/' && strncmp(path, folder, strlen(folder)) == 0))
        return path;
    char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "%s/%s", folder, strncmp(path, "./", 2) == 0 ? path + 2 : path);
    return keep_text(lines, whole);
}

/* dwarf_decl_file() refuses file 0, which DWARF 5 allows. */
static const char *file_of(struct gp_lines *lines, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    Dwarf_Half version;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, nullptr, nullptr, nullptr, nullptr, nullptr) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, nullptr) != 0)
        return nullptr;
    return whole_path(lines, &unit, dwarf_filesrc(files, index, nullptr, nullptr));
}

static const char *name_of(struct gp_lines *lines, Dwarf_Die *die)
{
    const char *mangled = string_of(die, DW_AT_linkage_name);
    char text[GP_NAME_SIZE];
    if (!mangled)
        mangled = string_of(die, DW_AT_MIPS_linkage_name);
    return mangled && gp_demangle(mangled, text) ? keep_text(lines, text)
                                                 : string_of(die, DW_AT_name);
}

/* Whether the entry has any code. */
static bool add_pieces(struct gp_lines *lines, pieces *list, Dwarf_Die *die, uint32_t owner)
{
    size_t before = list->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        struct piece piece = {gp_code_location(lines->arch, start), end, owner};
        bool is_unit = list == &lines->unit_pieces && gp_symbols_find(lines->symbols, piece.start);
        if (start < end && (is_unit || !gp_symbols_discarded(lines->symbols, start, end - start)))
            lines->out_of_memory |= !gp_array_push(list, piece);
    }
    return list->count > before;
}

static const struct piece *find_piece(const pieces *list, uint64_t address)
{
    size_t count = gp_array_count_up_to(list, address);
    return count && address < list->items[count - 1].end ? &list->items[count - 1] : nullptr;
}

/* Makes a scope of each entry with this tag under a parent. Functions may be defined in anything,
 * even each other; inlined calls lie in blocks, and those inside them are their own business. */
static void collect(struct gp_lines *lines, pieces *list, Dwarf_Die *parent, int wanted,
                    unsigned depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == wanted && gp_array_reserve(&lines->scopes, lines->scopes.count + 1)) {
            if (add_pieces(lines, list, &die, lines->scopes.count))
                lines->scopes.items[lines->scopes.count++] = (struct scope){.die = die};
        } else if (tag == wanted) {
            lines->out_of_memory = true;
        }
        bool may_hold_functions =
            tag != DW_TAG_inlined_subroutine && !dwarf_hasattr(&die, DW_AT_declaration);
        if (wanted == DW_TAG_subprogram ? may_hold_functions : tag == DW_TAG_lexical_block)
            collect(lines, list, &die, wanted, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static const struct scope *expand_scope(struct gp_lines *lines, uint32_t index)
{
    struct scope scope = lines->scopes.items[index];
    if (!scope.expanded) {
        scope.expanded = true;
        scope.definition = (struct gp_source_line){
            .function = name_of(lines, &scope.die),
            .function_file = file_of(lines, &scope.die, DW_AT_decl_file),
            .function_line = number_of(&scope.die, DW_AT_decl_line),
        };
        scope.call_file = file_of(lines, &scope.die, DW_AT_call_file);
        scope.call_line = number_of(&scope.die, DW_AT_call_line);
        collect(lines, &scope.inlined, &scope.die, DW_TAG_inlined_subroutine, 0);
        gp_array_sort(&scope.inlined, gp_compare_keys);
        lines->scopes.items[index] = scope;
    }
    return &lines->scopes.items[index];
}

/* Appends the scopes from this one inwards, outermost last; each is at the call of the one before.
 */
static void add_scopes(struct gp_lines *lines, uint32_t index, uint64_t address,
                       struct gp_source_line *place, struct gp_source_lines *found, unsigned depth)
{
    const struct piece *inner = find_piece(&expand_scope(lines, index)->inlined, address);
    if (inner && depth < DEEPEST_NESTING)
        add_scopes(lines, inner->owner, address, place, found, depth + 1);
    const struct scope *scope = &lines->scopes.items[index];
    struct gp_source_line line = scope->definition;
    line.file = place->file;
    line.line = place->line;
    lines->out_of_memory |= !gp_array_push(&found->calls, line);
    place->file = scope->call_file;
    place->line = scope->call_line;
}

static struct unit *find_unit(struct gp_lines *lines, uint64_t address)
{
    const struct piece *piece = find_piece(&lines->unit_pieces, address);
    if (!piece)
        return nullptr;
    struct unit *unit = &lines->units.items[piece->owner];
    if (!unit->expanded) {
        unit->expanded = true;
        collect(lines, &unit->functions, &unit->die, DW_TAG_subprogram, 0);
        gp_array_sort(&unit->functions, gp_compare_keys);
    }
    return unit;
}

Dwarf_Die *gp_lines_function(struct gp_lines *lines, uint64_t address)
{
    const struct unit *unit = find_unit(lines, address);
    const struct piece *piece = unit ? find_piece(&unit->functions, address) : nullptr;
    return piece && piece->start == address ? &lines->scopes.items[piece->owner].die : nullptr;
}

bool gp_lines_find(struct gp_lines *lines, uint64_t address, struct gp_source_lines *found)
{
    struct unit *unit = find_unit(lines, address);
    if (!unit)
        return !lines->out_of_memory;

    struct gp_source_line place = {};
    Dwarf_Line *row = dwarf_getsrc_die(&unit->skeleton, address);
    int number;
    if (row && dwarf_lineno(row, &number) == 0) {
        place.file = whole_path(lines, &unit->skeleton, dwarf_linesrc(row, nullptr, nullptr));
        place.line = number;
    }
    const struct piece *piece = find_piece(&unit->functions, address);
    if (piece)
        add_scopes(lines, piece->owner, address, &place, found, 0);
    else if (row)
        lines->out_of_memory |= !gp_array_push(&found->calls, place);
    return !lines->out_of_memory;
}

uint64_t gp_lines_next_row(struct gp_lines *lines, uint64_t address)
{
    const struct piece *piece = find_piece(&lines->unit_pieces, address);
    Dwarf_Lines *rows;
    size_t low = 0, high;
    if (!piece || dwarf_getsrclines(&lines->units.items[piece->owner].skeleton, &rows, &high) != 0)
        return UINT64_MAX;
    uint64_t next = UINT64_MAX;
    while (low < high) {
        size_t middle = (low + high) / 2;
        Dwarf_Addr start = 0;
        dwarf_lineaddr(dwarf_onesrcline(rows, middle), &start);
        if (start <= address) {
            low = middle + 1;
        } else {
            high = middle;
            next = start;
        }
    }
    return next;
}

static void open_shared(struct gp_lines *lines, const struct gp_file *file)
{
    const char *path;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(lines->dwarf, &path, &id);
    if (size > 0)
        lines->shared_file = gp_open_by_build_id(file, path, id, size);
    if (lines->shared_file.elf)
        lines->shared = gp_open_dwarf(&lines->shared_file);
    if (lines->shared)
        dwarf_setalt(lines->dwarf, lines->shared);
}

/* .debug_aranges would say the same, but clang does not write it. */
static void index_units(struct gp_lines *lines)
{
    Dwarf_CU *handle = nullptr;
    struct unit unit = {};
    uint8_t type;
    while (dwarf_get_units(lines->dwarf, handle, &handle, nullptr, &type, &unit.skeleton,
                           &unit.die) == 0) {
        if (type != DW_UT_skeleton || !unit.die.addr)
            unit.die = unit.skeleton;
        else
            gp_trim_dwarf_strings(dwarf_cu_getdwarf(unit.die.cu));
        if (unit.skeleton.addr &&
            add_pieces(lines, &lines->unit_pieces, &unit.skeleton, lines->units.count))
            lines->out_of_memory |= !gp_array_push(&lines->units, unit);
    }
    gp_array_sort(&lines->unit_pieces, gp_compare_keys);
}

struct gp_lines *gp_lines_create(struct gp_sections *sections, const struct gp_symbols *symbols)
{
    struct gp_lines *lines = calloc(1, sizeof *lines);
    if (!lines)
        return nullptr;
    lines->symbols = symbols;
    lines->arch = sections->layout->arch;
    if (sections->debug.elf)
        lines->dwarf = gp_open_dwarf(&sections->debug);
    if (!lines->dwarf)
        lines->dwarf = gp_open_dwarf(&sections->program);
    if (lines->dwarf) {
        open_shared(lines, sections->program.file);
        index_units(lines);
    }
    if (!lines->out_of_memory)
        return lines;
    gp_lines_destroy(lines);
    return nullptr;
}

void gp_lines_destroy(struct gp_lines *lines)
{
    if (!lines)
        return;
    GP_ARRAY_EACH (scope, &lines->scopes)
        gp_array_free(&scope->inlined);
    GP_ARRAY_EACH (unit, &lines->units)
        gp_array_free(&unit->functions);
    gp_array_free(&lines->scopes);
    gp_array_free(&lines->units);
    gp_array_free(&lines->unit_pieces);
    gp_table_clear(&lines->texts, free);
    dwarf_end(lines->dwarf);
    dwarf_end(lines->shared);
    gp_elf_close(&lines->shared_file);
    free(lines);
}
