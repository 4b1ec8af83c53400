#include "profiler/report/page.h"

#include "base/array.h"
#include "base/embed.h"
#include "base/text.h"

GP_EMBED(page_head, "profiler/report/page/head.html");
GP_EMBED(page_style, "profiler/report/page/page.css");
GP_EMBED(page_body, "profiler/report/page/body.html");
GP_EMBED(page_common, "profiler/report/page/common.js");
GP_EMBED(page_model, "profiler/report/page/model.js");
GP_EMBED(page_list, "profiler/report/page/list.js");
GP_EMBED(page_flame, "profiler/report/page/flame.js");
GP_EMBED(page_timeline, "profiler/report/page/timeline.js");
GP_EMBED(page_tables, "profiler/report/page/tables.js");
GP_EMBED(page_code, "profiler/report/page/code.js");
GP_EMBED(page_main, "profiler/report/page/main.js");

struct gp_json gp_begin_page(FILE *stream, const char *title)
{
    fprintf(stream, "%s<title>", page_head);
    gp_write_markup(stream, title);
    fprintf(stream, " · guestprof</title>\n<style>\n%s</style>\n%s", page_style, page_body);
    fputs("<script type=\"application/json\" id=\"data\">", stream);
    struct gp_json json = {.stream = stream, .in_script = true};
    gp_json_open(&json, NULL, '{');
    gp_json_string(&json, "title", title);
    return json;
}

void gp_end_page(struct gp_json *json)
{
    static const char *const scripts[] = {page_common,   page_model,  page_list, page_flame,
                                          page_timeline, page_tables, page_code, page_main};
    gp_json_close(json, '}');
    fputs("</script>\n", json->stream);
    for (size_t i = 0; i < GP_COUNT(scripts); i++)
        fprintf(json->stream, "<script>\n%s</script>\n", scripts[i]);
}
