#include "emu/perf_files.h"

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "emu/code_events.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/param.h>

/* Of a longer line or record only this much is read, which leaves out no more than code bytes. */
enum { KEPT_SIZE = 8192 };

/* From the jitdump specification in Linux's tools/perf/Documentation. All offsets are from the
 * start of the header or record, and both have their length at a fixed one. */
enum { JITDUMP_MAGIC = 0x4a695444, HEADER_LENGTH = 8, RECORD_LENGTH = 4, PREFIX_SIZE = 16 };
enum { CODE_LOAD, CODE_MOVE, CODE_DEBUG_INFO };
enum { LOAD_ADDRESS = 32, LOAD_SIZE = 40, LOAD_NAME = 56 };
enum { MOVE_FROM = 32, MOVE_TO = 40, MOVE_END = 48 };
enum { DEBUG_ADDRESS = 16, DEBUG_FIRST_LINE = 40, DEBUG_FIRST_FILE = 48 };

struct gp_perf_file {
    gp_machine *machine;
    bool damaged;
    uint64_t seen; /* bytes of the current line or record */
    char kept[KEPT_SIZE + 1];

    /* The source of the code at this address, whose record is still to come. */
    uint64_t source_address;
    uint32_t line;
    char source[KEPT_SIZE];
};

static void keep(struct gp_perf_file *file, const char *bytes, size_t size)
{
    size_t used = MIN(file->seen, KEPT_SIZE);
    *(char *)mempcpy(file->kept + used, bytes, MIN(size, KEPT_SIZE - used)) = '\0';
    file->seen += size;
}

/* "START SIZE NAME", with the numbers in hexadecimal. */
static void take_line(struct gp_perf_file *file)
{
    char *after_start, *name;
    gp_code_event event = {.type = GP_CODE_CREATED};
    event.address = strtoull(file->kept, &after_start, 16);
    event.size = strtoull(after_start, &name, 16);
    if (!isblank((unsigned char)*after_start) || !isblank((unsigned char)*name))
        return;
    name[strcspn(name, "\r\n")] = '\0';
    event.name = name + strspn(name, " \t");
    gp_apply_code_event(file->machine, &event);
}

static size_t write_map(struct gp_perf_file *file, const char *bytes, size_t size)
{
    const char *end = memchr(bytes, '\n', size);
    size = end ? (size_t)(end + 1 - bytes) : size;
    keep(file, bytes, size);
    if (end) {
        take_line(file);
        file->seen = 0;
    }
    return size;
}

static uint64_t field(const struct gp_perf_file *file, unsigned offset, unsigned size)
{
    return gp_get_integer(file->kept + offset, size, file->machine->arch->big_endian);
}

static void take_record(struct gp_perf_file *file)
{
    uint32_t type = field(file, 0, 4);
    if (type == CODE_LOAD && file->seen > LOAD_NAME) {
        gp_code_event event = {.type = GP_CODE_CREATED,
                               .address = field(file, LOAD_ADDRESS, 8),
                               .size = field(file, LOAD_SIZE, 8),
                               .name = file->kept + LOAD_NAME};
        if (event.address == file->source_address) {
            event.source = file->source;
            event.line = file->line;
        }
        file->source_address = 0;
        gp_apply_code_event(file->machine, &event);
    } else if (type == CODE_MOVE && file->seen >= MOVE_END) {
        gp_apply_code_event(file->machine, &(gp_code_event){.type = GP_CODE_MOVED,
                                                            .address = field(file, MOVE_FROM, 8),
                                                            .target = field(file, MOVE_TO, 8)});
    } else if (type == CODE_DEBUG_INFO && file->seen > DEBUG_FIRST_FILE) {
        file->source_address = field(file, DEBUG_ADDRESS, 8);
        file->line = field(file, DEBUG_FIRST_LINE, 4);
        snprintf(file->source, sizeof file->source, "%s", file->kept + DEBUG_FIRST_FILE);
    }
}

static uint64_t expected_length(const struct gp_perf_file *file)
{
    if (file->seen < PREFIX_SIZE)
        return PREFIX_SIZE;
    return field(file, field(file, 0, 4) == JITDUMP_MAGIC ? HEADER_LENGTH : RECORD_LENGTH, 4);
}

static size_t write_dump(struct gp_perf_file *file, const char *bytes, size_t size)
{
    size = MIN(size, expected_length(file) - file->seen);
    keep(file, bytes, size);
    if (file->seen < expected_length(file))
        return size;
    /* Without a record's true length, there is no finding the next. */
    file->damaged = file->seen > expected_length(file);
    take_record(file);
    file->seen = 0;
    return size;
}

enum gp_perf_kind gp_perf_kind_of(const char *path)
{
    if (fnmatch("perf-[0-9]*.map", basename(path), 0) == 0)
        return GP_PERF_MAP;
    return fnmatch("jit-[0-9]*.dump", basename(path), 0) == 0 ? GP_PERF_DUMP : GP_PERF_NEITHER;
}

void gp_perf_files_write(struct gp_perf_files *files, gp_machine *machine, enum gp_perf_kind kind,
                         const void *bytes, size_t size)
{
    struct gp_perf_file **file = kind == GP_PERF_DUMP ? &files->dump : &files->map;
    if (!*file && !(*file = calloc(1, sizeof **file))) {
        gp_out_of_memory(&machine->failure);
        return;
    }
    (*file)->machine = machine;
    for (size_t done = 0; done < size && !(*file)->damaged;)
        done += (kind == GP_PERF_DUMP ? write_dump : write_map)(*file, (const char *)bytes + done,
                                                                size - done);
}

void gp_perf_files_free(struct gp_perf_files *files)
{
    free(files->map);
    free(files->dump);
    *files = (struct gp_perf_files){};
}
