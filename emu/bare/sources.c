#include "emu/bare/sources.h"

#include "base/bytes.h"
#include "base/error.h"
#include "loader/raw.h"

#include <elf.h>
#include <inttypes.h>

static bool is_elf(const struct gp_file *file)
{
    char magic[SELFMAG];
    return gp_file_read(file, 0, magic, sizeof magic) && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

bool gp_is_firmware(const char *path)
{
    struct gp_file *file = gp_file_open(path, path, nullptr, nullptr);
    struct gp_firmware_facts facts;
    bool is_firmware = file && (gp_file_image(file, nullptr)
                                    ? gp_read_firmware_facts(file, &facts, nullptr) && facts.is_bare
                                    : gp_has_records(file));
    gp_file_release(file);
    return is_firmware;
}

static bool narrow_model(const struct gp_cpu_model **model, const char *name, gp_error *error)
{
    const struct gp_cpu_model *named = name ? gp_cpu_model_by_name(name) : nullptr;
    char names[256];
    gp_list_cpu_models(names, sizeof names);
    if (name && !named)
        return gp_fail(error, GP_ERROR_USAGE, "there is no CPU '%s'; there are %s", name, names);
    if (named && *model && !gp_same_isa(named->arch, (*model)->arch))
        return gp_fail(error, GP_ERROR_USAGE, "the code is for %s, which %s does not run",
                       (*model)->arch->name, named->name);
    if (named)
        *model = named;
    return true;
}

/* `elf` may be NULL. */
static bool choose_model(struct gp_bare_sources *sources, struct gp_file *elf,
                         const gp_firmware *firmware, gp_error *error)
{
    const struct gp_image *image = elf ? gp_file_image(elf, error) : nullptr;
    if (elf && (!image || !gp_read_firmware_facts(elf, &sources->facts, error)))
        return false;
    if (image)
        sources->model = gp_image_layout(image)->arch->bare_abi->models;
    if (!narrow_model(&sources->model, firmware->target, error))
        return false;
    if (sources->facts.model)
        sources->model = sources->facts.model;
    if (!narrow_model(&sources->model, firmware->cpu, error))
        return false;
    return sources->model ||
           gp_fail(error, GP_ERROR_USAGE,
                   "%s does not say what it runs on; give --raw TARGET or --cpu NAME",
                   gp_file_path(sources->image));
}

static bool read_code(const struct gp_file *file, char *bytes, size_t size,
                      const gp_firmware *firmware, struct gp_raw_code *code, gp_error *error)
{
    const char *path = gp_file_path(file);
    if (gp_has_records(file)) {
        if (!gp_read_records(path, bytes, size, code, error))
            return false;
        if (firmware->has_base && code->chunks.count &&
            firmware->base != code->chunks.items->address)
            return gp_fail(error, GP_ERROR_USAGE,
                           "%s has its own addresses, from 0x%" PRIx64 "; leave --base out", path,
                           code->chunks.items->address);
    } else if (size && !firmware->has_base) {
        return gp_fail(error, GP_ERROR_USAGE, "%s is a flat binary; give its address with --base",
                       path);
    } else if (size && !gp_array_push(&code->chunks, (struct gp_chunk){firmware->base, size,
                                                                       (uint8_t *)bytes, 0})) {
        return gp_out_of_memory(error);
    }
    return code->chunks.count || gp_fail(error, GP_ERROR_BAD_FILE, "%s: it is empty", path);
}

static bool place_entry(struct gp_bare_sources *sources, const gp_firmware *firmware,
                        struct gp_raw_code *code, gp_error *error)
{
    const struct gp_arch *arch = sources->model->arch;
    const struct gp_chunk *first = code->chunks.items, *last = first + code->chunks.count - 1;
    sources->end = last->address + last->size;
    if (last->address >> arch->address_bits || sources->end >> arch->address_bits)
        return gp_fail(error, GP_ERROR_USAGE, "0x%" PRIx64 " is outside %s's memory", sources->end,
                       arch->name);
    sources->facts.first_address = first->address;
    sources->has_entry = code->has_entry || sources->names;
    if (firmware->has_entry)
        code->entry = firmware->entry;
    else if (!code->has_entry)
        code->entry = sources->names
                          ? gp_image_layout(gp_file_image(sources->names, nullptr))->entry
                          : first->address;
    sources->entry = code->entry |= sources->model->mode;
    return true;
}

static bool read_names(const struct gp_file *file, char **text, struct gp_listing *listing,
                       gp_error *error)
{
    size_t size;
    return !file || ((*text = gp_read_raw_file(file, &size, error)) &&
                     gp_read_listing(gp_file_path(file), *text, size, listing, error));
}

static bool wrap(struct gp_bare_sources *sources, const struct gp_file *listing_file,
                 const gp_firmware *firmware, gp_error *error)
{
    struct gp_file *raw = sources->image;
    struct gp_raw_code code = {};
    struct gp_listing listing = {};
    size_t size;
    char *bytes = gp_read_raw_file(raw, &size, error), *text = nullptr;
    sources->image = nullptr;
    if (bytes && read_code(raw, bytes, size, firmware, &code, error) &&
        place_entry(sources, firmware, &code, error) &&
        read_names(listing_file, &text, &listing, error)) {
        const struct gp_cpu_model *model = sources->model;
        struct gp_wrapping wrapping = {gp_file_path(raw),
                                       model->arch,
                                       model->elf_flags,
                                       code.entry & model->arch->mode_mask,
                                       &code,
                                       &listing};
        sources->image = gp_wrap_in_elf(&wrapping, error);
    }
    gp_array_free(&listing.names);
    gp_array_free(&code.chunks);
    free(text);
    free(bytes);
    gp_file_release(raw);
    return sources->image && gp_file_image(sources->image, error);
}

static bool open_raw(struct gp_bare_sources *sources, const gp_firmware *firmware, gp_error *error)
{
    struct gp_file *listing = nullptr;
    if (sources->names && !is_elf(sources->names)) {
        listing = sources->names;
        sources->names = nullptr;
    }
    sources->is_raw = true;
    bool opened = choose_model(sources, sources->names, firmware, error) &&
                  wrap(sources, listing, firmware, error);
    gp_file_release(listing);
    return opened;
}

bool gp_bare_sources_open(struct gp_bare_sources *sources, const char *path,
                          const gp_firmware *firmware, gp_error *error)
{
    const char *names = firmware->symbols;
    *sources = (struct gp_bare_sources){.image = gp_file_open(path, path, nullptr, error)};
    if (!sources->image ||
        (names && !(sources->names = gp_file_open(names, names, nullptr, error))))
        return false;
    if (!is_elf(sources->image))
        return open_raw(sources, firmware, error);
    if (firmware->has_base)
        return gp_fail(error, GP_ERROR_USAGE,
                       "%s is an ELF file, which has its own addresses; leave --base out", path);
    if (names && !is_elf(sources->names))
        return gp_fail(error, GP_ERROR_USAGE, "an ELF file takes names only from another ELF file");
    if (!gp_file_image(sources->image, error) ||
        !choose_model(sources, names ? sources->names : sources->image, firmware, error))
        return false;
    const struct gp_layout *layout = gp_image_layout(gp_file_image(sources->image, nullptr));
    if (layout->interpreter)
        return gp_fail(error, GP_ERROR_BAD_FILE, "%s needs Linux, and its loader %s", path,
                       layout->interpreter);
    sources->has_entry = true;
    sources->entry = (firmware->has_entry ? firmware->entry : layout->entry) | sources->model->mode;
    return true;
}

void gp_bare_sources_close(struct gp_bare_sources *sources)
{
    gp_file_release(sources->image);
    gp_file_release(sources->names);
}
