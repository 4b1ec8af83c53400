#include "base/json_writer.h"
#include "profiler/report/diff.h"

enum { SCHEMA = 1 };

static void write_pair(struct gp_json *json, const uint64_t values[GP_SIDES])
{
    gp_json_number(json, "old", values[GP_OLD]);
    gp_json_number(json, "new", values[GP_NEW]);
    gp_json_signed(json, "change", (int64_t)(values[GP_NEW] - values[GP_OLD]));
    gp_json_real(json, "percent", gp_growth(values));
}

static void write_named_pair(struct gp_json *json, const char *key, const uint64_t values[GP_SIDES])
{
    gp_json_open(json, key, '{');
    write_pair(json, values);
    gp_json_close(json, '}');
}

bool gp_write_diff_json(const struct gp_diff *diff, FILE *stream)
{
    struct gp_json json = {.stream = stream};
    gp_metric metric = diff->options->metric;
    bool has_calls = metric == GP_METRIC_INSTRUCTIONS && diff->views[GP_OLD].profile->run.exact &&
                     diff->views[GP_NEW].profile->run.exact;
    gp_json_open(&json, nullptr, '{');
    gp_json_number(&json, "schema", SCHEMA);
    gp_json_string(&json, "unit", diff->unit);
    write_pair(&json, diff->totals);
    gp_json_bool(&json, "passed", !diff->failures.count);
    gp_json_open(&json, "failures", '[');
    GP_ARRAY_EACH (failure, &diff->failures) {
        gp_json_open(&json, nullptr, '{');
        if (failure->name)
            gp_json_string(&json, "name", failure->name);
        write_pair(&json, failure->values);
        gp_json_real(&json, "limit", failure->allowed);
        gp_json_close(&json, '}');
    }
    gp_json_close(&json, ']');
    gp_json_open(&json, "notes", '[');
    GP_ARRAY_EACH (note, &diff->notes)
        gp_json_string(&json, nullptr, *note);
    gp_json_close(&json, ']');
    gp_json_open(&json, metric == GP_METRIC_STACK ? "threads" : "functions", '[');
    GP_ARRAY_EACH (id, &diff->changed) {
        const struct gp_diff_row *row = &diff->rows.items[*id];
        gp_json_open(&json, nullptr, '{');
        gp_json_string(&json, "name", row->name);
        gp_json_string(&json, "module", row->module);
        write_pair(&json, row->self);
        write_named_pair(&json, "total", row->total);
        if (has_calls)
            write_named_pair(&json, "calls", row->calls);
        gp_json_close(&json, '}');
    }
    gp_json_close(&json, ']');
    gp_json_close(&json, '}');
    putc('\n', stream);
    return true;
}
