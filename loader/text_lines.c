#include "base/error.h"
#include "loader/raw.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

char *gp_read_raw_file(const struct gp_file *file, size_t *size, gp_error *error)
{
    struct stat status = {};
    fstat(gp_file_descriptor(file), &status);
    *size = status.st_size;
    char *bytes = nullptr;
    if (*size > GP_LARGEST_RAW_FILE)
        gp_set_error(error, GP_ERROR_LIMIT, "%s: larger than %d MiB", gp_file_path(file),
                     GP_LARGEST_RAW_FILE >> 20);
    else if (!(bytes = calloc(*size + 1, 1)))
        gp_out_of_memory(error);
    else if (gp_file_read(file, 0, bytes, *size))
        return bytes;
    else
        gp_set_error(error, GP_ERROR_BAD_FILE, "%s: the file cannot be read", gp_file_path(file));
    free(bytes);
    return nullptr;
}

struct gp_text_lines gp_text_lines_of(char *text, size_t size)
{
    /* Windows tools start with a byte-order mark, and PowerShell writes ASCII as UTF-16. */
    size_t mark = strspn(text, "\xef\xbb\xbf\xfe\xff"), kept = 0;
    for (size_t i = mark; i < size; i++)
        if (text[i] || !mark)
            text[kept++] = text[i];
    text[kept] = '\0';
    return (struct gp_text_lines){text, text + kept, 0};
}

static bool is_blank(char character)
{
    enum { DOS_END_OF_FILE = 0x1a };
    return isspace((unsigned char)character) || character == DOS_END_OF_FILE;
}

char *gp_next_text_line(struct gp_text_lines *lines)
{
    while (lines->next < lines->end) {
        char *start = lines->next, *end = start + strcspn(start, "\r\n");
        lines->next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
        lines->number++;
        while (end > start && is_blank(end[-1]))
            end--;
        *end = '\0';
        while (is_blank(*start))
            start++;
        if (*start)
            return start;
    }
    return nullptr;
}
