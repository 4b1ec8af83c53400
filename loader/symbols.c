#include "loader/symbols.h"

#include "base/error.h"
#include "base/search.h"
#include "loader/demangle.h"
#include "loader/lines.h"
#include "loader/prototypes.h"
#include "loader/symbol_table.h"

#include <elfutils/libdwelf.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>

struct gp_symbols {
    struct gp_sections sections;
    struct gp_symbol_table table;
    GP_ARRAY(struct gp_symbol) functions; /* they do not overlap */
    char build_id[GP_BUILD_ID_TEXT_SIZE];

    pthread_mutex_t lock; /* for what is made when it is first asked for: */
    char **demangled;     /* by function */
    struct gp_lines *lines;
};

static int binding_rank(const struct gp_alias *alias)
{
    return alias->binding == STB_GLOBAL ? 0 : alias->binding == STB_WEAK ? 1 : 2;
}

/* By address, and then the name that a programmer would have written comes first. */
static int compare_aliases(const void *left_item, const void *right_item)
{
    const struct gp_alias *left = left_item, *right = right_item;
    int order = gp_compare_keys(left, right);
    if (order)
        return order;
    const char *left_name = left->symbol.linkage_name, *right_name = right->symbol.linkage_name;
    const long differences[] = {
        left->symbol.is_label - right->symbol.is_label,
        left->symbol.is_resolver - right->symbol.is_resolver,
        (long)strspn(left_name, "_") - (long)strspn(right_name, "_"),
        binding_rank(left) - binding_rank(right),
        (long)strlen(left_name) - (long)strlen(right_name),
    };
    for (size_t i = 0; i < GP_COUNT(differences); i++)
        if (differences[i])
            return differences[i] < 0 ? -1 : 1;
    return strcmp(left_name, right_name);
}

/* Takes the best alias at each address. One without a size reaches to the next. */
static bool choose_functions(struct gp_symbols *symbols)
{
    gp_array_sort(&symbols->table.aliases, compare_aliases);
    const struct gp_alias *aliases = symbols->table.aliases.items;
    size_t count = symbols->table.aliases.count;
    uint64_t sized_end = 0;
    for (size_t i = 0; i < count;) {
        struct gp_symbol best = aliases[i].symbol;
        uint64_t reach = best.start;
        for (; i < count && aliases[i].symbol.start == best.start; i++) {
            best.size = aliases[i].symbol.size > best.size ? aliases[i].symbol.size : best.size;
            reach = aliases[i].reach > reach ? aliases[i].reach : reach;
            best.is_resolver |= aliases[i].symbol.is_resolver;
        }
        bool inside = best.start < sized_end;
        if (inside && best.is_label)
            continue;
        if (inside && best.start + best.size < sized_end)
            best.size = sized_end - best.start; /* a second entry takes the rest */
        if (best.size)
            sized_end = best.start + best.size;
        else
            best.size = reach - best.start;

        if (symbols->functions.count) {
            struct gp_symbol *last = &symbols->functions.items[symbols->functions.count - 1];
            last->size = MIN(last->size, best.start - last->start);
        }
        if (!gp_array_push(&symbols->functions, best))
            return false;
    }
    symbols->demangled = calloc(symbols->functions.count + 1, sizeof(char *));
    return symbols->demangled != nullptr;
}

struct gp_symbols *gp_symbols_create(struct gp_file *file, gp_error *error)
{
    struct gp_symbols *symbols = calloc(1, sizeof *symbols);
    if (!symbols) {
        (void)gp_out_of_memory(error);
        return nullptr;
    }
    pthread_mutex_init(&symbols->lock, nullptr);
    symbols->table.sections = &symbols->sections;
    if (!gp_sections_open(&symbols->sections, file, error) ||
        !((gp_symbol_table_read(&symbols->table) && choose_functions(symbols)) ||
          gp_out_of_memory(error))) {
        gp_symbols_destroy(symbols);
        return nullptr;
    }
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(symbols->sections.program.elf, &id);
    if (size > 0)
        gp_format_build_id(id, size, symbols->build_id);
    return symbols;
}

void gp_symbols_destroy(struct gp_symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; symbols->demangled && i < symbols->functions.count; i++)
        free(symbols->demangled[i]);
    free(symbols->demangled);
    gp_lines_destroy(symbols->lines);
    gp_array_free(&symbols->functions);
    gp_symbol_table_free(&symbols->table);
    gp_sections_close(&symbols->sections);
    pthread_mutex_destroy(&symbols->lock);
    free(symbols);
}

const struct gp_symbol *gp_symbols_find(const struct gp_symbols *symbols, uint64_t address)
{
    size_t count = gp_array_count_up_to(&symbols->functions, address);
    const struct gp_symbol *symbol = count ? &symbols->functions.items[count - 1] : nullptr;
    return symbol && (address - symbol->start < symbol->size || address == symbol->start) ? symbol
                                                                                          : nullptr;
}

const struct gp_symbol *gp_symbols_all(const struct gp_symbols *symbols, size_t *count)
{
    *count = symbols->functions.count;
    return symbols->functions.items;
}

bool gp_symbols_discarded(const struct gp_symbols *symbols, uint64_t start, uint64_t size)
{
    if (gp_code_location(symbols->sections.layout->arch, start) != 0)
        return false;
    const struct gp_symbol *symbol = gp_symbols_find(symbols, 0);
    return !symbol || symbol->is_label || symbol->size != size;
}

const struct gp_symbol *gp_symbols_named(struct gp_symbols *symbols, const char *name,
                                         const struct gp_symbol *previous)
{
    size_t first = previous ? gp_array_count_up_to(&symbols->table.aliases, previous->start) : 0;
    char text[GP_NAME_SIZE];
    bool is_mangled = gp_demangle(name, text);
    for (size_t i = first; i < symbols->table.aliases.count; i++) {
        const struct gp_symbol *alias = &symbols->table.aliases.items[i].symbol;
        if (strcmp(alias->linkage_name, name) != 0 &&
            (is_mangled || !gp_demangle(alias->linkage_name, text) || strcmp(text, name) != 0))
            continue;
        const struct gp_symbol *symbol = gp_symbols_find(symbols, alias->start);
        if (symbol && symbol->start == alias->start)
            return symbol;
    }
    return nullptr;
}

const char *gp_symbols_name(struct gp_symbols *symbols, const struct gp_symbol *symbol)
{
    char **demangled = &symbols->demangled[symbol - symbols->functions.items];
    char text[GP_NAME_SIZE];
    pthread_mutex_lock(&symbols->lock);
    if (!*demangled && gp_demangle(symbol->linkage_name, text))
        *demangled = strdup(text);
    const char *name = *demangled ? *demangled : symbol->linkage_name;
    pthread_mutex_unlock(&symbols->lock);
    return name;
}

static struct gp_lines *get_lines(struct gp_symbols *symbols)
{
    if (!symbols->lines)
        symbols->lines = gp_lines_create(&symbols->sections, symbols);
    return symbols->lines;
}

uint64_t gp_symbols_next_row(struct gp_symbols *symbols, uint64_t address)
{
    pthread_mutex_lock(&symbols->lock);
    uint64_t next = get_lines(symbols) ? gp_lines_next_row(symbols->lines, address) : UINT64_MAX;
    pthread_mutex_unlock(&symbols->lock);
    return next;
}

bool gp_symbols_lines(struct gp_symbols *symbols, uint64_t address, struct gp_source_lines *lines)
{
    lines->calls.count = 0;
    pthread_mutex_lock(&symbols->lock);
    bool enough = get_lines(symbols) && gp_lines_find(symbols->lines, address, lines);
    pthread_mutex_unlock(&symbols->lock);
    return enough;
}

void gp_symbols_describe(struct gp_symbols *symbols, uint64_t address, gp_callee *callee)
{
    pthread_mutex_lock(&symbols->lock);
    Dwarf_Die *function = get_lines(symbols) ? gp_lines_function(symbols->lines, address) : nullptr;
    if (function)
        gp_read_prototype(function, callee);
    pthread_mutex_unlock(&symbols->lock);
}

const char *gp_symbols_build_id(const struct gp_symbols *symbols)
{
    return symbols->build_id;
}
