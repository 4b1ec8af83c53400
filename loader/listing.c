/* What nm prints, with or without -S and -C: ADDRESS [SIZE] TYPE NAME. */
#include "base/error.h"
#include "loader/raw.h"

#include <ctype.h>
#include <string.h>

static bool take_number(char **text, uint64_t *value)
{
    char *end;
    uint64_t number = strtoull(*text, &end, 16);
    /* A single letter is a type. */
    if (!isxdigit((unsigned char)**text) || !isspace((unsigned char)*end) ||
        (end == *text + 1 && isalpha((unsigned char)**text)))
        return false;
    *value = number;
    *text = end + strspn(end, " \t");
    return true;
}

bool gp_read_listing(const char *path, char *text, size_t size, struct gp_listing *listing,
                     gp_error *error)
{
    struct gp_text_lines lines = gp_text_lines_of(text, size);
    for (char *line; (line = gp_next_text_line(&lines));) {
        struct gp_listed_name listed = {};
        if (line[0] == '#' || line[strlen(line) - 1] == ':') /* a comment, or a file's name */
            continue;
        bool is_defined = take_number(&line, &listed.address);
        take_number(&line, &listed.size);
        char type = line[0];
        if (!type || !isspace((unsigned char)line[1]))
            return gp_fail(error, GP_ERROR_BAD_FILE,
                           "%s: line %u: expected ADDRESS [SIZE] TYPE NAME, as nm prints", path,
                           lines.number);
        line += 1 + strspn(line + 1, " \t");
        line[strcspn(line, "\t")] = '\0'; /* nm -l adds the source line */
        listed.name = line;
        listed.is_global = isupper((unsigned char)type);
        if (is_defined && strchr("TtWw", type) && !gp_array_push(&listing->names, listed))
            return gp_out_of_memory(error);
    }
    return listing->names.count || gp_fail(error, GP_ERROR_BAD_FILE, "%s: it names no code", path);
}
