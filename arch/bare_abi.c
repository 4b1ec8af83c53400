#include "arch/bare_abi.h"

#include <guestprof/guestprof.h>
#include <stdio.h>
#include <string.h>

static size_t find_kept(const struct gp_core *core, uint64_t key)
{
    size_t index = 0;
    while (index < core->kept_count && core->kept[index].key != key)
        index++;
    return index;
}

uint64_t gp_core_get(const struct gp_core *core, uint64_t key)
{
    size_t index = find_kept(core, key);
    return index < core->kept_count ? core->kept[index].value : 0;
}

void gp_core_set(struct gp_core *core, uint64_t key, uint64_t value)
{
    size_t index = find_kept(core, key);
    if (index == GP_KEPT_REGISTERS) {
        core->fault = "writes to more system registers than any CPU has";
        return;
    }
    core->kept_count += index == core->kept_count;
    core->kept[index].key = key;
    core->kept[index].value = value;
}

const struct gp_cpu_model *gp_cpu_model_by_name(const char *name)
{
    for (const struct gp_arch *const *arch = gp_arches; *arch; arch++)
        for (const struct gp_cpu_model *model = (*arch)->bare_abi->models; model->name; model++)
            if (strcasecmp(model->name, name) == 0)
                return model;
    return nullptr;
}

const char *gp_cpu_name(size_t index)
{
    for (const struct gp_arch *const *arch = gp_arches; *arch; arch++)
        for (const struct gp_cpu_model *model = (*arch)->bare_abi->models; model->name; model++)
            if (index-- == 0)
                return model->name;
    return nullptr;
}

void gp_list_cpu_models(char *text, size_t capacity)
{
    *text = '\0';
    for (size_t i = 0; gp_cpu_name(i); i++) {
        size_t used = strlen(text);
        snprintf(text + used, capacity - used, "%s%s", used ? ", " : "", gp_cpu_name(i));
    }
}
