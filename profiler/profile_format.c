#include "profiler/profile_format.h"

#include <string.h>

#define FIELD(type, field)                                                                         \
    .offset = offsetof(struct gp_profile_##type, field),                                           \
    .size = sizeof(((struct gp_profile_##type *)0)->field)
#define ROWS(type, array)                                                                          \
    .offset = offsetof(gp_profile, array), .row_size = sizeof(struct gp_profile_##type)

/* Columns may be added at the end of a table, and tables at the end, within a version. */
// clang-format off
const struct gp_format_table gp_format_tables[GP_TABLE_END] = {
    [GP_TABLE_RUN] = {"RUN ", ROWS(run, run), .columns = {
        {FIELD(run, target), .text = true},
        {FIELD(run, command), .text = true},
        {FIELD(run, region), .text = true},
        {FIELD(run, clock), .greatest = GP_CLOCK_TIME},
        {FIELD(run, exact), .greatest = true},
        {FIELD(run, period)},
        {FIELD(run, instructions)},
        {FIELD(run, samples)},
        {FIELD(run, dropped)},
        {FIELD(run, runs)},
        {FIELD(run, end)},
        {FIELD(run, status)},
        {FIELD(run, signal)},
        {FIELD(run, fault), .text = true},
        {FIELD(run, timeline_shift), .greatest = 62},
    }},
    [GP_TABLE_MODULES] = {"MODS", ROWS(module, modules), .has_blank = true, .columns = {
        {FIELD(module, name), .text = true},
        {FIELD(module, path), .text = true},
        {FIELD(module, build_id), .text = true},
    }},
    [GP_TABLE_FILES] = {"FILE", ROWS(file, files), .has_blank = true, .columns = {
        {FIELD(file, path), .text = true},
        {FIELD(file, source), .text = true},
    }},
    [GP_TABLE_FUNCTIONS] = {"FUNC", ROWS(function, functions), .has_blank = true, .columns = {
        {FIELD(function, name), .text = true, .delta = true},
        {FIELD(function, linkage), .text = true},
        {FIELD(function, kind), .text = true},
        {FIELD(function, code), .text = true},
        {FIELD(function, start)},
        {FIELD(function, size)},
        {FIELD(function, module), .refers_to = GP_TABLE_MODULES},
        {FIELD(function, file), .refers_to = GP_TABLE_FILES},
        {FIELD(function, line)},
        {FIELD(function, mode)},
    }},
    [GP_TABLE_LOCATIONS] = {"LOCS", ROWS(location, locations), .has_blank = true, .columns = {
        {FIELD(location, address), .delta = true},
        {FIELD(location, function), .delta = true, .refers_to = GP_TABLE_FUNCTIONS},
        {FIELD(location, file), .refers_to = GP_TABLE_FILES},
        {FIELD(location, line), .delta = true},
        {FIELD(location, inlined_into), .refers_to = GP_TABLE_LOCATIONS},
    }},
    [GP_TABLE_THREADS] = {"THRD", ROWS(thread, threads), .has_blank = true, .columns = {
        {FIELD(thread, number)},
        {FIELD(thread, name), .text = true},
        {FIELD(thread, peak_stack)},
        {FIELD(thread, peak_node), .refers_to = GP_TABLE_NODES},
    }},
    [GP_TABLE_ROOTS] = {"ROOT", ROWS(root, roots), .has_blank = true, .columns = {
        {FIELD(root, thread), .refers_to = GP_TABLE_THREADS},
        {FIELD(root, state), .greatest = GP_STATE_COUNT - 1},
        {FIELD(root, truncated), .greatest = true},
    }},
    [GP_TABLE_NODES] = {"NODE", ROWS(node, nodes), .has_blank = true, .columns = {
        {FIELD(node, parent), .delta = true, .refers_to = GP_TABLE_NODES},
        {FIELD(node, location), .delta = true, .refers_to = GP_TABLE_LOCATIONS},
        {FIELD(node, root), .refers_to = GP_TABLE_ROOTS},
        {FIELD(node, weight)},
        {FIELD(node, samples)},
        {FIELD(node, calls)},
        {FIELD(node, followers), .greatest = GP_MOST_FOLLOWERS},
    }},
    [GP_TABLE_TIMELINE] = {"TIME", ROWS(sample, timeline), .columns = {
        {FIELD(sample, time), .delta = true},
        {FIELD(sample, weight)},
        {FIELD(sample, node), .refers_to = GP_TABLE_NODES},
    }},
};
// clang-format on

struct gp_format_rows gp_format_rows(const gp_profile *profile, enum gp_format_table_id table)
{
    struct gp_format_rows rows = {.items = (char *)profile + gp_format_tables[table].offset, 1, 1};
    if (table != GP_TABLE_RUN)
        memcpy(&rows, (const char *)profile + gp_format_tables[table].offset, sizeof rows);
    return rows;
}
