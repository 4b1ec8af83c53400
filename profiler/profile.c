#include "profiler/profile.h"

#include <string.h>

enum { LONGEST_BUILD_ID = 64 };

struct text {
    struct gp_table_entry entry;
    size_t size;
    gp_id number;
    char bytes[];
};

static gp_id checked(gp_profile *profile, gp_id id)
{
    profile->out_of_memory |= !id;
    return id;
}

#define ADD_BLANK(set) gp_array_push(set, (typeof(*(set)->items)){})

gp_profile *gp_profile_create(const char *target, gp_clock clock, bool exact)
{
    gp_profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return nullptr;
    profile->run = (struct gp_profile_run){
        .target = gp_profile_text(profile, target), .clock = clock, .exact = exact, .runs = 1};
    if (!profile->out_of_memory && ADD_BLANK(&profile->modules) && ADD_BLANK(&profile->files) &&
        ADD_BLANK(&profile->functions) && ADD_BLANK(&profile->locations) &&
        ADD_BLANK(&profile->threads) && ADD_BLANK(&profile->roots) && ADD_BLANK(&profile->nodes))
        return profile;
    gp_profile_destroy(profile);
    return nullptr;
}

void gp_profile_destroy(gp_profile *profile)
{
    if (!profile)
        return;
    gp_set_free(&profile->modules);
    gp_set_free(&profile->files);
    gp_set_free(&profile->functions);
    gp_set_free(&profile->locations);
    gp_set_free(&profile->threads);
    gp_set_free(&profile->roots);
    gp_set_free(&profile->nodes);
    gp_array_free(&profile->timeline);
    gp_table_clear(&profile->texts, free);
    free(profile);
}

gp_text gp_profile_bytes(gp_profile *profile, const void *bytes, size_t size)
{
    if (!bytes || !size)
        return nullptr;
    struct text *text = gp_table_find(&profile->texts, bytes, size);
    if (text)
        return text->bytes;
    text = malloc(sizeof *text + size + 1);
    if (text) {
        *text = (struct text){.size = size, .number = gp_table_count(&profile->texts) + 1};
        *(char *)mempcpy(text->bytes, bytes, size) = '\0';
        if (gp_table_add(&profile->texts, text, text->bytes, size))
            return text->bytes;
    }
    free(text);
    profile->out_of_memory = true;
    return nullptr;
}

gp_text gp_profile_text(gp_profile *profile, const char *string)
{
    return string ? gp_profile_bytes(profile, string, strlen(string)) : nullptr;
}

static const struct text *header_of(gp_text text)
{
    return (const struct text *)(text - offsetof(struct text, bytes));
}

size_t gp_text_size(gp_text text)
{
    return text ? header_of(text)->size : 0;
}

gp_id gp_text_number(gp_text text)
{
    return text ? header_of(text)->number : 0;
}

gp_text gp_profile_next_text(const gp_profile *profile, gp_text previous)
{
    const struct text *next = previous ? gp_table_next(header_of(previous)) : profile->texts.head;
    return next ? next->bytes : nullptr;
}

static char *quote(char *end, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789+,-./:=@_%";
    if (*word && !word[strspn(word, plain)])
        return stpcpy(end, word);
    *end++ = '\'';
    for (; *word; word++)
        end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
    return stpcpy(end, "'");
}

void gp_profile_set_command(gp_profile *profile, char *const *arguments)
{
    size_t size = 1;
    for (char *const *word = arguments; *word; word++)
        size += strlen(*word) * strlen("'\\''") + strlen(" ''");
    char *command = malloc(size), *end = command;
    if (!command) {
        profile->out_of_memory = true;
        return;
    }
    for (char *const *word = arguments; *word; word++)
        end = quote(word == arguments ? end : stpcpy(end, " "), *word);
    profile->run.command = gp_profile_bytes(profile, command, end - command);
    free(command);
}

void gp_profile_set_outcome(gp_profile *profile, const gp_outcome *outcome)
{
    profile->run.end = outcome->end;
    profile->run.status = outcome->status;
    profile->run.signal = outcome->signal;
    profile->run.fault = gp_profile_text(profile, outcome->fault);
}

void gp_profile_set_run(gp_profile *profile, char *const *arguments, const gp_outcome *outcome)
{
    if (arguments)
        gp_profile_set_command(profile, arguments);
    if (outcome)
        gp_profile_set_outcome(profile, outcome);
}

gp_id gp_profile_add_module(gp_profile *profile, const char *path, const void *build_id,
                            size_t build_id_size)
{
    char hexadecimal[2 * LONGEST_BUILD_ID + 1] = "";
    for (size_t i = 0; i < build_id_size && i < LONGEST_BUILD_ID; i++)
        sprintf(hexadecimal + 2 * i, "%02x", ((const uint8_t *)build_id)[i]);
    struct gp_profile_module module = {};
    module.name = gp_profile_text(profile, path ? basename(path) : nullptr);
    module.path = gp_profile_text(profile, path);
    module.build_id = gp_profile_text(profile, hexadecimal);
    return checked(profile, gp_set_add(&profile->modules, &module, build_id));
}

gp_id gp_profile_add_file(gp_profile *profile, const char *path)
{
    struct gp_profile_file file = {.path = gp_profile_text(profile, path)};
    return file.path ? checked(profile, gp_set_add(&profile->files, &file, path)) : 0;
}

gp_id gp_profile_add_function(gp_profile *profile, const struct gp_profile_function *function)
{
    struct gp_profile_function own = *function;
    own.name = gp_profile_text(profile, function->name);
    own.linkage = gp_profile_text(profile, function->linkage);
    own.kind = gp_profile_text(profile, function->kind);
    own.code = gp_profile_bytes(profile, function->code, function->size);
    if (own.linkage == own.name)
        own.linkage = nullptr;
    return checked(profile, gp_set_add(&profile->functions, &own, mode));
}

gp_id gp_profile_add_location(gp_profile *profile, const struct gp_profile_location *location)
{
    return checked(profile, gp_set_add(&profile->locations, location, inlined_into));
}

gp_id gp_profile_add_thread(gp_profile *profile, uint32_t number, const char *name)
{
    struct gp_profile_thread thread = {.number = number};
    gp_id id = checked(profile, gp_set_add(&profile->threads, &thread, number));
    if (id && name)
        profile->threads.items[id].name = gp_profile_text(profile, name);
    return id;
}

static gp_id add_node(gp_profile *profile, struct gp_profile_node node)
{
    return node.root ? checked(profile, gp_set_add(&profile->nodes, &node, followers)) : 0;
}

gp_id gp_profile_add_root(gp_profile *profile, gp_id thread, gp_vm_state state, bool truncated)
{
    struct gp_profile_root root = {.thread = thread, .state = state, .truncated = truncated};
    gp_id id = checked(profile, gp_set_add(&profile->roots, &root, truncated));
    return add_node(profile, (struct gp_profile_node){.root = id});
}

gp_id gp_profile_add_stretch(gp_profile *profile, gp_id parent, gp_id location, uint32_t followers)
{
    struct gp_profile_node node = {.parent = parent,
                                   .location = location,
                                   .root = profile->nodes.items[parent].root,
                                   .followers = followers};
    return location ? add_node(profile, node) : 0;
}

gp_id gp_profile_add_child(gp_profile *profile, gp_id parent, gp_id location)
{
    return gp_profile_add_stretch(profile, parent, location, 0);
}

void gp_profile_thin_timeline(gp_profile *profile)
{
    profile->timeline.count /= 2;
    for (size_t i = 0; i < profile->timeline.count; i++)
        profile->timeline.items[i] = profile->timeline.items[2 * i];
    profile->run.timeline_shift++;
}

void gp_profile_add_sample(gp_profile *profile, gp_id node, uint64_t time, uint64_t weight)
{
    if (!node)
        return;
    profile->nodes.items[node].weight += weight;
    profile->nodes.items[node].samples++;
    if (profile->timeline.count == GP_MOST_TIMELINE_SAMPLES)
        gp_profile_thin_timeline(profile);
    if (profile->run.samples++ % (UINT64_C(1) << profile->run.timeline_shift) == 0 &&
        !gp_array_push(&profile->timeline, (struct gp_profile_sample){time, weight, node}))
        profile->out_of_memory = true;
}

void gp_profile_add_counts(gp_profile *profile, gp_id node, uint64_t instructions, uint64_t calls)
{
    if (!node)
        return;
    profile->nodes.items[node].weight += instructions;
    profile->nodes.items[node].calls += calls;
}

void gp_profile_add_stack_peak(gp_profile *profile, gp_id node, uint64_t bytes)
{
    gp_id id = profile->roots.items[profile->nodes.items[node].root].thread;
    struct gp_profile_thread *thread = &profile->threads.items[id];
    if (id && bytes > thread->peak_stack) {
        thread->peak_stack = bytes;
        thread->peak_node = node;
    }
}
