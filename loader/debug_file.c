/* Finding the separate debug file of a program or library. */
#include "loader/sections.h"

#include "base/array.h"
#include "base/error.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEBUG_FOLDER "/usr/lib/debug"

/* What the right file has: this build id, or without one this checksum. */
struct wanted {
    const void *id;
    ssize_t id_size;
    GElf_Word checksum;
    struct stat original; /* a link may name the file that holds it */
};

static bool has_checksum(int descriptor, GElf_Word checksum)
{
    uint8_t buffer[16384];
    uint32_t sum = 0;
    ssize_t count;
    for (off_t offset = 0; (count = pread(descriptor, buffer, sizeof buffer, offset)) > 0;
         offset += count)
        sum = libdeflate_crc32(sum, buffer, count);
    return sum == checksum;
}

static bool is_wanted(const struct gp_elf *candidate, const struct wanted *wanted)
{
    const struct stat *status = gp_file_status(candidate->file);
    if (status->st_dev == wanted->original.st_dev && status->st_ino == wanted->original.st_ino)
        return false;
    const void *id;
    if (wanted->id_size <= 0)
        return has_checksum(gp_file_descriptor(candidate->file), wanted->checksum);
    return dwelf_elf_gnu_build_id(candidate->elf, &id) == wanted->id_size &&
           memcmp(id, wanted->id, wanted->id_size) == 0;
}

[[gnu::format(printf, 3, 4)]] static void
try_path(struct gp_elf *found, const struct wanted *wanted, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    if (found->elf || !(found->file = gp_file_open(path, path, nullptr, nullptr)))
        return;
    found->elf = elf_begin(gp_file_descriptor(found->file), ELF_C_READ, nullptr);
    if (!found->elf || !is_wanted(found, wanted))
        gp_elf_close(found);
}

void gp_format_build_id(const void *id, size_t size, char text[GP_BUILD_ID_TEXT_SIZE])
{
    text[0] = '\0';
    for (size_t i = 0; i < size && 2 * i + 2 < GP_BUILD_ID_TEXT_SIZE; i++)
        snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
}

struct gp_elf gp_open_by_build_id(const struct gp_file *beside, const char *path, const void *id,
                                  size_t size)
{
    struct gp_elf found = {};
    struct wanted wanted = {.id = id, .id_size = size};
    char text[GP_BUILD_ID_TEXT_SIZE];
    gp_format_build_id(id, size, text);
    const char *roots[] = {gp_file_sysroot(beside), ""};
    for (size_t i = 0; i < GP_COUNT(roots); i++) {
        if (roots[i] && path)
            try_path(&found, &wanted, "%s%s", roots[i], path);
        if (roots[i])
            try_path(&found, &wanted, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", roots[i], text,
                     text + 2);
    }
    return found;
}

static void follow_link(struct gp_sections *sections, struct wanted *wanted)
{
    const char *name = dwelf_elf_gnu_debuglink(sections->program.elf, &wanted->checksum);
    const struct gp_file *file = sections->program.file;
    const char *sysroot = gp_file_sysroot(file);
    wanted->original = *gp_file_status(file);
    char folder[PATH_MAX], root[PATH_MAX];
    if (!name || !realpath(gp_file_path(file), folder))
        return;
    *strrchr(folder, '/') = '\0';
    try_path(&sections->debug, wanted, "%s/%s", folder, name);
    try_path(&sections->debug, wanted, "%s/.debug/%s", folder, name);
    if (sysroot && realpath(sysroot, root) && strncmp(folder, root, strlen(root)) == 0)
        try_path(&sections->debug, wanted, "%s" DEBUG_FOLDER "%s/%s", root, folder + strlen(root),
                 name);
    try_path(&sections->debug, wanted, DEBUG_FOLDER "%s/%s", folder, name);
}

bool gp_sections_open(struct gp_sections *sections, struct gp_file *file, gp_error *error)
{
    *sections = (struct gp_sections){.program.file = file};
    const struct gp_image *image = gp_file_image(file, error);
    if (!image)
        return false;
    sections->layout = gp_image_layout(image);
    sections->program.elf = elf_begin(gp_file_descriptor(file), ELF_C_READ, nullptr);
    if (!sections->program.elf)
        return gp_fail(error, GP_ERROR_BAD_FILE, "%s: %s", gp_file_path(file), elf_errmsg(-1));

    struct wanted wanted = {};
    wanted.id_size = dwelf_elf_gnu_build_id(sections->program.elf, &wanted.id);
    if (wanted.id_size > 0)
        sections->debug = gp_open_by_build_id(file, nullptr, wanted.id, wanted.id_size);
    if (!sections->debug.elf)
        follow_link(sections, &wanted);
    return true;
}

void gp_elf_close(struct gp_elf *elf)
{
    elf_end(elf->elf);
    GP_ARRAY_EACH (bytes, &elf->unpacked)
        free(*bytes);
    gp_array_free(&elf->unpacked);
    gp_file_release(elf->file);
    *elf = (struct gp_elf){};
}

void gp_sections_close(struct gp_sections *sections)
{
    gp_elf_close(&sections->debug);
    sections->program.file = nullptr;
    gp_elf_close(&sections->program);
}
