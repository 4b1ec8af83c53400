#include "emu/linux/structs.h"

#include "base/bytes.h"
#include "emu/linux/process.h"

#include <ctype.h>

/* The size of a member; also moves the offset up to where it starts. */
static unsigned place(const struct gp_process *process, char letter, size_t *offset)
{
    static const uint8_t sizes[] = {['b'] = 1, ['h'] = 2, ['i'] = 4,
                                    ['q'] = 8, ['p'] = 8, ['w'] = 0};
    unsigned size = sizes[letter | ('a' ^ 'A')],
             widest = letter == 'p' ? process->arch->word_size : process->abi->wide_alignment;
    if (!size)
        size = process->arch->word_size;
    *offset = gp_align_up(*offset, size < widest ? size : widest);
    return size;
}

static uint8_t *find(const struct gp_process *process, uint64_t address, const char *format,
                     unsigned access)
{
    size_t offset = 0;
    for (; *format; format++) {
        unsigned size = place(process, *format, &offset);
        offset += size;
    }
    return gp_memory_at(process->memory, address, offset, access);
}

bool gp_load_struct(const struct gp_process *process, uint64_t address, const char *format,
                    uint64_t *values)
{
    const uint8_t *bytes = find(process, address, format, GP_READ);
    for (size_t offset = 0; bytes && *format; format++) {
        unsigned size = place(process, *format, &offset);
        uint64_t value = gp_get_integer(bytes + offset, size, process->arch->big_endian);
        *values++ = isupper(*format) ? (uint64_t)gp_sign_extend(value, 8 * size) : value;
        offset += size;
    }
    return bytes;
}

bool gp_store_struct(struct gp_process *process, uint64_t address, const char *format,
                     const uint64_t *values)
{
    uint8_t *bytes = find(process, address, format, GP_WRITE);
    for (size_t offset = 0; bytes && *format; format++) {
        unsigned size = place(process, *format, &offset);
        gp_put_integer(bytes + offset, size, process->arch->big_endian, *values++);
        offset += size;
    }
    return bytes;
}

void gp_swap_struct(const struct gp_process *process, const char *format, void *bytes, size_t size)
{
    for (size_t offset = 0; process->arch->big_endian && *format; format++) {
        unsigned member_size = place(process, *format, &offset);
        if (offset + member_size > size)
            return;
        uint8_t *member = (uint8_t *)bytes + offset;
        gp_put_integer(member, member_size, true, gp_get_integer(member, member_size, false));
        offset += member_size;
    }
}

bool gp_copy_to_guest(struct gp_process *process, uint64_t address, const char *format,
                      const void *host, size_t size)
{
    if (!size)
        return true;
    void *bytes = gp_memory_at(process->memory, address, size, GP_WRITE);
    if (bytes)
        gp_swap_struct(process, format, memcpy(bytes, host, size), size);
    return bytes;
}

bool gp_copy_from_guest(const struct gp_process *process, uint64_t address, const char *format,
                        void *host, size_t size)
{
    if (size && !gp_memory_read(process->memory, address, host, size))
        return false;
    gp_swap_struct(process, format, host, size);
    return true;
}

bool gp_load_record(const struct gp_process *process, uint64_t address,
                    const struct gp_record *record, uint64_t *values)
{
    const uint8_t *bytes = gp_memory_at(process->memory, address, record->size, GP_READ);
    for (size_t i = 0; bytes && i < GP_MOST_FIELDS; i++) {
        struct gp_field field = record->fields[i];
        values[i] =
            field.size ? gp_get_integer(bytes + field.offset, field.size, process->arch->big_endian)
                       : 0;
    }
    return bytes;
}

bool gp_store_record(struct gp_process *process, uint64_t address, const struct gp_record *record,
                     const uint64_t *values)
{
    uint8_t *bytes = gp_memory_at(process->memory, address, record->size, GP_WRITE);
    if (!bytes)
        return false;
    memset(bytes, 0, record->size);
    for (size_t i = 0; i < GP_MOST_FIELDS; i++) {
        struct gp_field field = record->fields[i];
        if (field.size)
            gp_put_integer(bytes + field.offset, field.size, process->arch->big_endian, values[i]);
    }
    return true;
}

int gp_load_time(const struct gp_process *process, uint64_t address, unsigned size, unsigned unit,
                 uint64_t *nanoseconds)
{
    const uint64_t most_seconds = INT64_MAX / GP_SECOND - 1;
    uint64_t members[2];
    if (!gp_load_struct(process, address, size == 8 ? "QQ" : "II", members))
        return -EFAULT;
    /* The upper half is padding where a long has 32 bits. */
    uint64_t seconds = members[0], fraction = gp_bits(members[1], 0, 8 * process->arch->word_size);
    if ((int64_t)seconds < 0 || fraction >= GP_SECOND / unit)
        return -EINVAL;
    *nanoseconds = (seconds < most_seconds ? seconds : most_seconds) * GP_SECOND + fraction * unit;
    return 0;
}

bool gp_store_time(struct gp_process *process, uint64_t address, unsigned size, unsigned unit,
                   uint64_t nanoseconds)
{
    return gp_store_struct(process, address, size == 8 ? "qq" : "ii",
                           GP_VALUES(nanoseconds / GP_SECOND, nanoseconds % GP_SECOND / unit));
}
