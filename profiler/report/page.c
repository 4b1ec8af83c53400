#include "profiler/report/page.h"

#include "base/text.h"

static const char head[] = {
#embed "page/head.html" suffix(, )
    0};
static const char style[] = {
#embed "page/page.css" suffix(, )
    0};
static const char body[] = {
#embed "page/body.html" suffix(, )
    0};
static const char script[] = {
#embed "page/common.js" suffix(, )
#embed "page/model.js" suffix(, )
#embed "page/list.js" suffix(, )
#embed "page/flame.js" suffix(, )
#embed "page/timeline.js" suffix(, )
#embed "page/tables.js" suffix(, )
#embed "page/code.js" suffix(, )
#embed "page/main.js" suffix(, )
    0};

struct gp_json gp_begin_page(FILE *stream, const char *title)
{
    fprintf(stream, "%s<title>", head);
    gp_write_markup(stream, title);
    fprintf(stream, " · guestprof</title>\n<style>\n%s</style>\n%s", style, body);
    fputs("<script type=\"application/json\" id=\"data\">", stream);
    struct gp_json json = {.stream = stream, .in_script = true};
    gp_json_open(&json, nullptr, '{');
    gp_json_string(&json, "title", title);
    return json;
}

void gp_end_page(struct gp_json *json)
{
    gp_json_close(json, '}');
    fprintf(json->stream, "</script>\n<script>\n%s</script>\n", script);
}
