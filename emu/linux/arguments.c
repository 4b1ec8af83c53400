/* Turns the words of a system call into what its row's signature asks for. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

#include <fcntl.h>

int64_t gp_take_argument(const struct gp_process *process, char letter, const uint64_t *words,
                         unsigned *index)
{
    const struct gp_arch *arch = process->arch;
    if (letter == 'q' && arch->word_size == 4 && process->abi->wide_alignment == 8)
        *index += *index % 2;
    uint64_t word = words[(*index)++];
    switch (letter) {
    case 'q':
        if (arch->word_size == 8)
            return word;
        return arch->big_endian ? word << 32 | words[(*index)++] : word | words[(*index)++] << 32;
    case 'Q':
        return word | words[(*index)++] << 4 * arch->word_size << 4 * arch->word_size;
    case 'l':
        return gp_sign_extend(word, 8 * arch->word_size);
    case 'u':
    case 'o':
        return (uint32_t)word;
    case 'i':
    case 'a':
    case 'd':
    case 'f':
    case 'g':
    case 'n':
    case 'O':
    case 'S':
        return (int32_t)word;
    default:
        return word;
    }
}

static bool follows_last_link(const struct gp_syscall *call, char letter, const uint64_t *words)
{
    if (letter != 'F')
        return letter == 'P' || letter == 'T';
    size_t index = strcspn(call->row->signature, "fgO");
    if (call->row->signature[index] == 'f')
        return !(words[index] & AT_SYMLINK_NOFOLLOW);
    if (call->row->signature[index] == 'g')
        return words[index] & AT_SYMLINK_FOLLOW;
    int flags = gp_to_host(call->process, GP_OPEN_FLAGS, words[index]);
    return !(flags & O_NOFOLLOW) && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
}

/* Returns how many arguments the path has become. */
static int decode_path(const struct gp_process *process, int directory, uint64_t address,
                       bool follow, bool alone, struct gp_path *path, int64_t *arguments)
{
    char name[PATH_MAX] = "";
    long length = address ? gp_memory_read_string(process->memory, address, name, sizeof name) : 0;
    int result = length < 0 ? (int)length : gp_path_resolve(process, directory, name, follow, path);
    if (!result && alone)
        result = gp_path_make_absolute(path);
    if (result)
        return result;
    arguments[0] = path->directory;
    arguments[!alone] = address ? (intptr_t)path->text : 0;
    return alone ? 1 : 2;
}

int gp_decode_arguments(struct gp_syscall *call, const uint64_t *words)
{
    struct gp_process *process = call->process;
    struct gp_path *path = call->paths;
    int64_t *argument = memset(call->argument, 0, sizeof call->argument);
    int directory = AT_FDCWD;
    unsigned index = 0;
    call->descriptor = nullptr;
    for (const char *letter = call->row->signature; *letter; letter++) {
        int64_t value = gp_take_argument(process, *letter, words, &index);
        switch (*letter) {
        case 'a':
            directory = (int)value;
            continue;
        case 'P':
        case 'L':
        case 'F':
        case 'T':
        case 'U': {
            int count =
                decode_path(process, directory, value, follows_last_link(call, *letter, words),
                            *letter == 'T' || *letter == 'U', path++, argument);
            if (count < 0)
                return count;
            argument += count;
            continue;
        }
        case 's':
            value = gp_memory_read_string(process->memory, value, path->text, sizeof path->text);
            if (value < 0)
                return (int)value;
            value = (intptr_t)path++->text;
            break;
        case 'd': {
            struct gp_descriptor *descriptor = gp_descriptor_find(process, value);
            if (!descriptor)
                return -EBADF;
            if (!call->descriptor)
                call->descriptor = descriptor;
            value = descriptor->host;
            break;
        }
        case 'n':
            value = gp_pid_to_host(process, value);
            break;
        case 'O':
            value = gp_to_host(process, GP_OPEN_FLAGS, value);
            break;
        case 'S':
            if (value < 0 || value > process->abi->signals->signal_count)
                return -EINVAL;
            value = gp_to_host(process, GP_SIGNALS, value);
            break;
        default:
            break;
        }
        *argument++ = value;
    }
    return 0;
}
