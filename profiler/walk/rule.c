#include "profiler/walk/rule.h"

#include <inttypes.h>
#include <stdarg.h>

size_t gp_rule_size(const struct gp_rule *rule)
{
    return offsetof(struct gp_rule, saved) + rule->saved_count * sizeof(struct gp_rule_place);
}

bool gp_rule_equals(const struct gp_rule *left, const struct gp_rule *right)
{
    return left->saved_count == right->saved_count && memcmp(left, right, gp_rule_size(left)) == 0;
}

void gp_rule_copy(struct gp_rule *copy, const struct gp_rule *rule)
{
    memcpy(copy, rule, gp_rule_size(rule));
}

const struct gp_rule *gp_rule_keep(struct gp_table *rules, const struct gp_rule *rule)
{
    size_t size = gp_rule_size(rule);
    struct gp_table_entry *entry = gp_table_find(rules, rule, size);
    if (!entry) {
        entry = malloc(sizeof *entry + size);
        if (!entry || !gp_table_add(rules, entry, memcpy(entry + 1, rule, size), size)) {
            free(entry);
            return nullptr;
        }
    }
    return (const struct gp_rule *)(entry + 1);
}

const char *gp_rule_source_name(const struct gp_rule *rule)
{
    static const char *const names[] = {
        [GP_SOURCE_CFI] = "cfi", [GP_SOURCE_EXIDX] = "exidx",   [GP_SOURCE_CODE] = "code",
        [GP_SOURCE_FP] = "fp",   [GP_SOURCE_SIGNAL] = "signal",
    };
    return rule ? names[rule->source] : "none";
}

[[gnu::format(printf, 2, 3)]] static void append(char *text, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, GP_RULE_TEXT_SIZE - used, format, arguments);
    va_end(arguments);
}

static void append_offset(char *text, int64_t offset)
{
    if (offset)
        append(text, " %c %" PRIu64, offset < 0 ? '-' : '+',
               offset < 0 ? -(uint64_t)offset : (uint64_t)offset);
}

static void append_sum(char *text, const struct gp_arch *arch, const struct gp_rule_place *place)
{
    static const char *const descriptions[] = {
        [GP_BASE_EXPRESSION] = "a DWARF expression",
        [GP_BASE_RECORDED] = "the word after the frame's copy of the CFA",
        [GP_BASE_INFERRED] = "the one call that fits the frame above",
    };
    if (place->base > GP_BASE_CFA) {
        append(text, "%s", descriptions[place->base]);
        return;
    }
    append(text, "%s", place->base == GP_BASE_CFA ? "CFA" : arch->register_names[place->base]);
    append_offset(text, place->offset);
}

static void append_place(char *text, const struct gp_arch *arch, const char *what,
                         const struct gp_rule_place *place)
{
    bool in_register = place->base < GP_BASE_CFA && place->offset == 0;
    append(text, "; %s %s ", what, place->kind == GP_IN_MEMORY ? "at" : in_register ? "in" : "=");
    append_sum(text, arch, place);
}

void gp_rule_describe(const struct gp_rule *rule, const struct gp_arch *arch,
                      char text[GP_RULE_TEXT_SIZE])
{
    text[0] = '\0';
    if (!rule || rule->kind == GP_RULE_ROOT) {
        append(text, rule ? "the outermost frame: it has no caller" : "no rule is known");
        return;
    }
    bool loaded = rule->cfa.kind == GP_IN_MEMORY;
    append(text, "CFA = %s", loaded ? "[" : "");
    append_sum(text, arch, &rule->cfa);
    append(text, "%s", loaded ? "]" : "");
    append_offset(text, rule->cfa_addend);
    append_place(text, arch, rule->kind == GP_RULE_CALL ? "return address" : "interrupted pc",
                 &rule->return_address);
    if (rule->sp.kind != GP_NOWHERE)
        append_place(text, arch, arch->register_names[arch->sp], &rule->sp);
    for (const struct gp_rule_place *place = rule->saved; place < rule->saved + rule->saved_count;
         place++)
        append_place(text, arch, arch->register_names[place->reg], place);
    for (unsigned reg = 0; reg < arch->general_count; reg++)
        if (rule->lost >> reg & 1)
            append(text, "; %s lost", arch->register_names[reg]);
}
