/* A comparison's data for the HTML page: one tree that holds the stacks of both sides. */
#include "profiler/report/diff.h"
#include "profiler/report/page.h"

struct frame {
    gp_id parent, row;
    uint64_t self[GP_SIDES];
};

typedef GP_SET(struct frame) joint_tree;

static bool add_stacks(joint_tree *tree, const struct gp_diff *diff, enum gp_side side)
{
    const struct gp_view *view = &diff->views[side];
    gp_id *joint = calloc(view->frames.count, sizeof *joint);
    bool good = joint != nullptr;
    for (gp_id id = 1; good && id < view->frames.count; id++) {
        const struct gp_view_frame *frame = &view->frames.items[id];
        struct frame key = {.parent = joint[frame->parent],
                            .row = diff->row_of[side][frame->symbol]};
        good = (joint[id] = gp_set_add(tree, &key, row)) != 0;
        tree->items[joint[id]].self[side] += frame->self;
    }
    free(joint);
    return good;
}

static bool build(joint_tree *tree, const struct gp_diff *diff)
{
    if (!gp_array_push(tree, (struct frame){}))
        return false;
    if (diff->options->metric == GP_METRIC_INSTRUCTIONS)
        return add_stacks(tree, diff, GP_OLD) && add_stacks(tree, diff, GP_NEW);
    for (gp_id id = 1; id < diff->rows.count; id++) {
        const uint64_t *self = diff->rows.items[id].self;
        if (!gp_array_push(tree, (struct frame){0, id, {self[GP_OLD], self[GP_NEW]}}))
            return false;
    }
    return true;
}

bool gp_write_diff_html(const struct gp_diff *diff, FILE *stream)
{
    joint_tree tree = {};
    if (!build(&tree, diff)) {
        gp_set_free(&tree);
        return false;
    }
    char title[512];
    snprintf(title, sizeof title, "%.250s → %.250s", diff->names[GP_OLD], diff->names[GP_NEW]);
    struct gp_json page = gp_begin_page(stream, title), *json = &page;
    gp_json_string(json, "unit", diff->unit);
    gp_json_open(json, "diff", '{');
    GP_PAGE_COLUMN(json, "totals", gp_json_number, 0, GP_SIDES, diff->totals[i]);
    GP_PAGE_COLUMN(json, "notes", gp_json_string, 0, diff->notes.count, diff->notes.items[i]);
    GP_PAGE_COLUMN(json, "failures", gp_json_string, 0, diff->failures.count,
                   diff->failures.items[i].name ?: "the total");
    GP_PAGE_COLUMN(json, "old", gp_json_number, 0, tree.count, tree.items[i].self[GP_OLD]);
    GP_PAGE_COLUMN(json, "new", gp_json_number, 0, tree.count, tree.items[i].self[GP_NEW]);
    gp_json_close(json, '}');
    const struct gp_diff_row *rows = diff->rows.items;
    size_t count = diff->rows.count ?: 1;
    gp_json_open(json, "symbols", '{');
    GP_PAGE_COLUMN(json, "name", gp_json_string, 0, count, i ? rows[i].name : "all");
    GP_PAGE_COLUMN(json, "module", gp_json_string, 0, count, i ? rows[i].module : "");
    gp_json_close(json, '}');
    gp_json_open(json, "frames", '{');
    GP_PAGE_COLUMN(json, "up", gp_json_number, 0, tree.count, i - tree.items[i].parent);
    GP_PAGE_COLUMN(json, "symbol", gp_json_number, 0, tree.count, tree.items[i].row);
    gp_json_close(json, '}');
    gp_end_page(json);
    gp_set_free(&tree);
    return true;
}
