#include "profiler/report/select.h"

#include "base/error.h"

#include <fnmatch.h>
#include <string.h>

enum { MOST_SUGGESTIONS = 4, LONGEST_SUGGESTION = 120 };
enum mark { WANTED = 1, EXCLUDED = 2, IN_MODULE = 4 };

static bool matches(const char *name, const char *pattern)
{
    return name && (strcmp(name, pattern) == 0 || fnmatch(pattern, name, 0) == 0);
}

bool gp_function_matches(const struct gp_profile_function *function, const char *pattern)
{
    const char *name = gp_or_empty(function->name);
    size_t length = strlen(pattern);
    if (matches(function->name, pattern) || matches(function->linkage, pattern))
        return true;
    /* A C++ name may have a return type before it, and arguments of either kind after it. */
    for (const char *at = name; function->linkage && length && (at = strstr(at, pattern)); at++)
        if ((at == name || at[-1] == ' ') && (at[length] == '(' || at[length] == '<') &&
            !memchr(name, '(', at - name))
            return true;
    return false;
}

bool gp_module_matches(const struct gp_profile_module *module, const char *pattern)
{
    size_t length = strlen(pattern);
    return matches(module->name, pattern) || matches(module->path, pattern) ||
           (module->name && strncmp(module->name, pattern, length) == 0 &&
            strncmp(module->name + length, ".so", strlen(".so")) == 0);
}

bool gp_no_such_function(const gp_profile *profile, const char *pattern, gp_error *error)
{
    char hint[MOST_SUGGESTIONS * (LONGEST_SUGGESTION + 16) + 1] = "";
    gp_text seen[MOST_SUGGESTIONS];
    size_t count = 0, used = 0;
    GP_ARRAY_EACH (function, &profile->functions) {
        bool fresh = function->name && strcasestr(function->name, pattern);
        for (size_t i = 0; i < count; i++)
            fresh = fresh && seen[i] != function->name;
        if (!fresh || count == MOST_SUGGESTIONS)
            continue;
        used += sprintf(hint + used, "%s'%.*s'", count ? ", " : "; there is ", LONGEST_SUGGESTION,
                        function->name);
        seen[count++] = function->name;
    }
    return gp_fail(error, GP_ERROR_NOT_FOUND, "no function in the profile matches '%s'%s", pattern,
                   hint);
}

static bool mark_functions(const struct gp_view *view, uint8_t *marks, gp_error *error)
{
    const gp_profile *profile = view->profile;
    const gp_filter *filter = &view->filter;
    unsigned found = 0;
    for (gp_id id = 0; id < profile->functions.count; id++) {
        const struct gp_profile_function *function = &profile->functions.items[id];
        if (filter->function && gp_function_matches(function, filter->function))
            marks[id] |= WANTED;
        if (filter->exclude && gp_function_matches(function, filter->exclude))
            marks[id] |= EXCLUDED;
        if (filter->module &&
            gp_module_matches(&profile->modules.items[function->module], filter->module))
            marks[id] |= IN_MODULE;
        found |= marks[id];
    }
    if (filter->function && !(found & WANTED))
        return gp_no_such_function(profile, filter->function, error);
    if (filter->exclude && !(found & EXCLUDED))
        return gp_no_such_function(profile, filter->exclude, error);
    if (filter->module && !(found & IN_MODULE))
        return gp_fail(error, GP_ERROR_NOT_FOUND, "no module in the profile matches '%s'",
                       filter->module);
    return true;
}

static bool thread_matches(const struct gp_profile_thread *thread, const char *pattern)
{
    char number[sizeof "4294967295"];
    sprintf(number, "%u", thread->number);
    return !pattern || (thread->number && strcmp(number, pattern) == 0) ||
           matches(thread->name, pattern);
}

static bool check_roots(const struct gp_view *view, gp_error *error)
{
    const gp_filter *filter = &view->filter;
    bool has_thread = false, has_state = !filter->state;
    GP_ARRAY_EACH (thread, &view->profile->threads)
        has_thread = has_thread || thread_matches(thread, filter->thread);
    for (gp_vm_state state = 0; state < GP_STATE_COUNT; state++)
        has_state = has_state || strcasecmp(gp_state_name(state), filter->state) == 0;
    if (!has_thread)
        return gp_fail(error, GP_ERROR_NOT_FOUND,
                       "none of the profile's %zu threads has the number or name '%s'",
                       view->profile->threads.count - 1, filter->thread);
    return has_state ||
           gp_fail(error, GP_ERROR_USAGE,
                   "'%s' is not a state: there are guest, gc, compiler, external, idle and other",
                   filter->state);
}

static uint8_t mark_of_root(const struct gp_view *view, const struct gp_profile_root *root)
{
    const gp_filter *filter = &view->filter;
    if (!thread_matches(&view->profile->threads.items[root->thread], filter->thread) ||
        (filter->state && strcasecmp(gp_state_name(root->state), filter->state) != 0))
        return EXCLUDED;
    return filter->function ? 0 : WANTED;
}

static void mark_nodes(struct gp_view *view, const uint8_t *function_marks, uint8_t *marks)
{
    const gp_profile *profile = view->profile;
    const gp_filter *filter = &view->filter;
    const struct gp_profile_location *locations = profile->locations.items;
    bool by_function = filter->function || filter->exclude || filter->module;
    for (gp_id id = 1; id < profile->nodes.count; id++) {
        const struct gp_profile_node *node = &profile->nodes.items[id];
        marks[id] = node->parent ? marks[node->parent] & ~IN_MODULE
                                 : mark_of_root(view, &profile->roots.items[node->root]);
        for (gp_id at = node->location; at && by_function; at = locations[at].inlined_into)
            marks[id] |= function_marks[locations[at].function];
        view->nodes[id].selected = marks[id] == (filter->module ? WANTED | IN_MODULE : WANTED);
    }
}

static void add_up(struct gp_view *view)
{
    for (gp_id id = view->profile->nodes.count - 1; id > 0; id--) {
        const struct gp_profile_node *node = &view->profile->nodes.items[id];
        struct gp_view_node *own = &view->nodes[id];
        view->whole += node->weight;
        if (own->selected) {
            own->total += node->weight;
            own->live = own->live || node->weight || node->calls;
            view->samples += node->samples;
            view->thread_totals[gp_thread_of(view->profile, id)] += node->weight;
        }
        view->nodes[node->parent].total += own->total;
        view->nodes[node->parent].live |= own->live;
    }
    view->total = view->nodes[0].total;
}

bool gp_select_nodes(struct gp_view *view, gp_error *error)
{
    const gp_profile *profile = view->profile;
    uint8_t *marks = calloc(profile->functions.count + profile->nodes.count, 1);
    if (!marks)
        return gp_out_of_memory(error);
    bool good = check_roots(view, error) && mark_functions(view, marks, error);
    if (good) {
        mark_nodes(view, marks, marks + profile->functions.count);
        add_up(view);
    }
    free(marks);
    return good;
}
