/* libc's strings: formats a web server's log, then splits, searches, sorts and copies it. */
#include <string.h>

#include "workload.h"

enum { LINES = 500, LINE_SIZE = 200 };

static const char *const words[] = {
    "api",   "users",   "static", "images", "checkout",   "search",
    "index", "archive", "v2",     "admin",  "thumbnails", "documentation",
};
static const char *const agents[] = {
    "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/115.0",
    "curl/7.88.1",
    "Mozilla/5.0 (compatible; ExampleBot/2.1; crawls politely and rarely)",
};

static char log_text[LINES * LINE_SIZE], scratch[LINES * LINE_SIZE];

static void write_log(uint32_t *seed)
{
    char *end = log_text;
    for (int line = 0; line < LINES; line++) {
        for (int depth = 1 + next_random(seed) % 5; depth > 0; depth--)
            end = stpcpy(stpcpy(end, "/"), words[next_random(seed) % COUNT_OF(words)]);
        unsigned detail = next_random(seed);
        end += snprintf(end, LINE_SIZE / 2, " size=%u id=%08x \"%s\"\n", detail % 100000, detail,
                        agents[detail % COUNT_OF(agents)]);
    }
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static uint32_t inspect(const char *line)
{
    uint32_t checksum = strlen(line);
    const char *size = strstr(line, "size=");
    if (size)
        checksum = mix(checksum, strtoul(size + strlen("size="), NULL, 10));
    checksum = mix(checksum, strrchr(line, '/') - line);
    checksum = mix(checksum, strcspn(line, " ?"));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        checksum += strncmp(line + 1, words[i], strlen(words[i])) == 0 ? i : 0;
    return checksum + (strstr(line, "Bot") != NULL);
}

static uint32_t analyse_log(void)
{
    size_t size = strlen(log_text);
    memcpy(scratch, log_text, size + 1);
    uint32_t checksum = memcmp(scratch, log_text, size) == 0;

    char *lines[LINES];
    char *next = scratch;
    for (int i = 0; i < LINES; i++) {
        char *end = memchr(next, '\n', scratch + size - next);
        *end = '\0';
        lines[i] = strdup(next);
        next = end + 1;
    }
    qsort(lines, LINES, sizeof lines[0], compare_lines);
    for (int i = 0; i < LINES; i++) {
        checksum = mix(checksum, inspect(lines[i]));
        free(lines[i]);
    }
    memset(scratch, 0, size);
    return checksum;
}

int main(int argc, char **argv)
{
    uint32_t seed = 6;
    uint32_t checksum = 0;
    for (int round = scaled(argc, argv, 250); round > 0; round--) {
        write_log(&seed);
        checksum = mix(checksum, analyse_log());
    }
    return finish(checksum);
}
