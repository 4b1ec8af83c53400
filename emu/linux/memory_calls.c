/* mmap and its kin. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"
#include "emu/linux/program.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct mapped_file {
    struct gp_table_entry entry;
    struct {
        dev_t device;
        ino_t inode;
        off_t size;
        struct timespec modified;
    } identity;
    struct gp_file *file;
};

static void release_file(void *item)
{
    gp_file_release(((struct mapped_file *)item)->file);
    free(item);
}

void gp_address_space_free(struct gp_address_space *space)
{
    gp_table_clear(&space->files, release_file);
    if (space->program)
        gp_file_release(space->program);
    *space = (struct gp_address_space){};
}

/* The ELF file behind a host descriptor, the same one each time; NULL if it is something else. */
static struct gp_file *elf_file(struct gp_process *process, int host)
{
    struct stat status;
    char magic[SELFMAG], path[PATH_MAX];
    if (fstat(host, &status) != 0 || !S_ISREG(status.st_mode))
        return nullptr;
    struct mapped_file wanted = {
        .identity = {status.st_dev, status.st_ino, status.st_size, status.st_mtim}};
    struct mapped_file *known =
        gp_table_find(&process->space.files, &wanted.identity, sizeof wanted.identity);
    if (known)
        return known->file;
    if (pread(host, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0 ||
        gp_descriptor_path(host, path) < 0 || !(known = malloc(sizeof *known)))
        return nullptr;
    *known = wanted;
    if (!(known->file = gp_file_create(host, path, process->sysroot)))
        free(known);
    else if (!gp_table_add(&process->space.files, known, &known->identity, sizeof known->identity))
        release_file(known);
    else
        return known->file;
    return nullptr;
}

static bool in_user_space(const struct gp_process *process, uint64_t address, uint64_t size)
{
    return address <= process->abi->top && size <= process->abi->top - address;
}

/* 0 if it is too large. */
static uint64_t whole_pages(uint64_t size)
{
    return gp_align_up(size, GP_PAGE_SIZE);
}

/* No CPU of ours has pages that can be written or run but not read. */
static unsigned access_of(int64_t protection)
{
    unsigned access = protection & (GP_READ | GP_WRITE | GP_EXECUTE);
    return access ? access | GP_READ : 0;
}

static int64_t find_room(struct gp_process *process, uint64_t hint, uint64_t size)
{
    uint64_t address = gp_align_down(hint, GP_PAGE_SIZE);
    if ((address >= GP_LOWEST_MAPPING && in_user_space(process, address, size) &&
         gp_memory_is_free(process->memory, address, size)) ||
        gp_memory_find_free(process->memory, size, GP_LOWEST_MAPPING, process->space.map_top,
                            &address))
        return (int64_t)address;
    return -ENOMEM;
}

int64_t gp_place_mapping(struct gp_process *process, uint64_t address, uint64_t size, int flags)
{
    if (!size || !in_user_space(process, 0, size))
        return -ENOMEM;
    if (!(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)))
        return find_room(process, address, size);
    if (address % GP_PAGE_SIZE)
        return -EINVAL;
    if (!in_user_space(process, address, size))
        return -ENOMEM;
    if (address < GP_PAGE_SIZE)
        return -EPERM;
    return flags & MAP_FIXED_NOREPLACE && !gp_memory_is_free(process->memory, address, size)
               ? -EEXIST
               : (int64_t)address;
}

/* `detail` is the unit of the offset. */
static int64_t serve_mmap(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    const int64_t *argument = call->argument;
    int flags = gp_to_host(process, GP_MAP_FLAGS, argument[3]), type = flags & MAP_TYPE;
    struct gp_mapping mapping = {.size = whole_pages(argument[1]),
                                 .access = access_of(argument[2]),
                                 .shared = type != MAP_PRIVATE,
                                 .descriptor = -1,
                                 .offset = (uint64_t)argument[5] * call->row->detail};
    if (!argument[1] || mapping.offset % GP_PAGE_SIZE || !type || type > MAP_SHARED_VALIDATE)
        return -EINVAL;
    if (flags & MAP_HUGETLB)
        return -ENOMEM;
    if (flags & MAP_ANONYMOUS) {
        mapping.offset = 0;
    } else {
        const struct gp_descriptor *descriptor = gp_descriptor_find(process, argument[4]);
        if (!descriptor)
            return -EBADF;
        mapping.descriptor = descriptor->host;
        mapping.file = mapping.shared && !(mapping.access & GP_EXECUTE)
                           ? nullptr
                           : elf_file(process, descriptor->host);
    }
    int64_t address = gp_place_mapping(process, argument[0], mapping.size, flags);
    if (address < 0)
        return address;
    mapping.address = address;
    int result = gp_memory_map(process->memory, &mapping);
    return result ? result : address;
}

static int64_t serve_old_mmap(struct gp_syscall *call)
{
    uint64_t words[GP_CALL_WORDS];
    if (!gp_load_struct(call->process, call->argument[0], "wwwwww", words))
        return -EFAULT;
    return gp_serve_as(call, "mmap", words);
}

static int64_t serve_munmap(struct gp_syscall *call)
{
    uint64_t address = call->argument[0], size = whole_pages(call->argument[1]);
    if (address % GP_PAGE_SIZE || !size || !in_user_space(call->process, address, size))
        return -EINVAL;
    return gp_memory_unmap(call->process->memory, address, size);
}

/* For calls that begin with a range, all of which must be mapped. */
static int check_range(const struct gp_syscall *call, uint64_t *size)
{
    uint64_t address = call->argument[0];
    *size = whole_pages(call->argument[1]);
    if (address % GP_PAGE_SIZE)
        return -EINVAL;
    if ((call->argument[1] && !*size) || !in_user_space(call->process, address, *size))
        return -ENOMEM;
    for (uint64_t end = address + *size; address < end;) {
        const struct gp_region *region = gp_memory_region(call->process->memory, address);
        if (!region)
            return -ENOMEM;
        address = region->range.end;
    }
    return 0;
}

static int64_t serve_mprotect(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    uint64_t address = call->argument[0], size;
    int result = check_range(call, &size);
    if (result || !size)
        return result;
    uint64_t start = address;
    if (call->argument[2] & PROT_GROWSDOWN)
        start = gp_memory_region(process->memory, address)->range.start;
    return gp_memory_protect(process->memory, start, address + size - start,
                             access_of(call->argument[2]));
}

static int64_t serve_mremap(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    uint64_t address = call->argument[0], size = whole_pages(call->argument[1]),
             new_size = whole_pages(call->argument[2]);
    int64_t flags = call->argument[3], target = (int64_t)address;
    if (address % GP_PAGE_SIZE || !size || !new_size || flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED) ||
        flags == MREMAP_FIXED || !in_user_space(process, address, size))
        return -EINVAL;
    const struct gp_region *region = gp_memory_region(process->memory, address);
    if (!region || region->range.end - address < (size < new_size ? size : new_size))
        return -EFAULT;
    if (flags & MREMAP_FIXED) {
        target = gp_place_mapping(process, call->argument[4], new_size, MAP_FIXED);
        if (target < 0 || ((uint64_t)target < address + size && address < target + new_size))
            return -EINVAL;
    } else if (new_size > size &&
               (!in_user_space(process, address, new_size) ||
                !gp_memory_is_free(process->memory, address + size, new_size - size))) {
        target = flags & MREMAP_MAYMOVE ? gp_place_mapping(process, 0, new_size, 0) : -ENOMEM;
    }
    int result = target < 0 ? (int)target : 0;
    if (!result && new_size < size) {
        result = gp_memory_unmap(process->memory, address + new_size, size - new_size);
        size = new_size;
    }
    if (!result && ((uint64_t)target != address || new_size != size))
        result = gp_memory_remap(process->memory, address, size, target, new_size);
    return result ? result : target;
}

static int64_t serve_brk(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    struct gp_address_space *space = &process->space;
    uint64_t wanted = call->argument[0], end = whole_pages(space->break_end),
             new_end = whole_pages(wanted);
    if (wanted < space->break_start || wanted >= space->map_top)
        return space->break_end;
    if (new_end < end)
        gp_memory_unmap(process->memory, new_end, end - new_end);
    if (new_end > end &&
        (!gp_memory_is_free(process->memory, end, new_end - end + GP_PAGE_SIZE) ||
         gp_memory_map(process->memory, &(struct gp_mapping){.address = end,
                                                             .size = new_end - end,
                                                             .access = GP_READ | GP_WRITE,
                                                             .descriptor = -1,
                                                             .label = "[heap]"}) != 0))
        return space->break_end;
    return space->break_end = wanted;
}

static int64_t host_address(const struct gp_syscall *call)
{
    return (intptr_t)gp_memory_base(call->process->memory) + call->argument[0];
}

static int64_t serve_madvise(struct gp_syscall *call)
{
    uint64_t size, last_page = gp_low_bits(8 * call->process->arch->word_size) - (GP_PAGE_SIZE - 1);
    if ((uint64_t)call->argument[1] > last_page - call->argument[0])
        return -EINVAL;
    int advice = (int)call->argument[2], result = check_range(call, &size);
    if (result || !size)
        return result;
    if (advice == MADV_DONTNEED || advice == MADV_REMOVE)
        return gp_memory_discard(call->process->memory, call->argument[0], size, advice);
    if (advice == MADV_WIPEONFORK || advice == MADV_KEEPONFORK)
        return GP_HOST(call, SYS_madvise, host_address(call), (int64_t)size, advice);
    /* Programs must be told if newer advice, which is more than advice, was not taken. */
    return advice >= MADV_NORMAL && advice <= MADV_PAGEOUT ? 0 : -EINVAL;
}

static int64_t serve_msync(struct gp_syscall *call)
{
    uint64_t size;
    int result = check_range(call, &size);
    return result ? result
                  : GP_HOST(call, SYS_msync, host_address(call), (int64_t)size, call->argument[2]);
}

static int64_t serve_mincore(struct gp_syscall *call)
{
    uint64_t size;
    int result = check_range(call, &size);
    if (result)
        return result;
    void *pages = gp_call_buffer(call, call->argument[2], size / GP_PAGE_SIZE, GP_WRITE);
    if (pages && call->process->deterministic)
        memset(pages, 1, size / GP_PAGE_SIZE);
    else if (pages)
        return GP_HOST(call, SYS_mincore, host_address(call), (int64_t)size, (intptr_t)pages);
    return gp_unless_fault(pages, 0);
}

const struct gp_syscall_row gp_memory_calls[] = {
    {"mmap", "xzxxix", serve_mmap, 1},
    {"mmap2", "xzxxix", serve_mmap, GP_PAGE_SIZE},
    {"old_mmap", "x", serve_old_mmap, 0},
    {"munmap", "xz", serve_munmap, 0},
    {"mprotect", "xzx", serve_mprotect, 0},
    {"mremap", "xzzix", serve_mremap, 0},
    {"brk", "x", serve_brk, 0},
    {"madvise", "xzi", serve_madvise, 0},
    {"msync", "xzi", serve_msync, 0},
    {"mincore", "xzx", serve_mincore, 0},
    /* The engine notices changed code by itself, and there is one processor to order memory for. */
    {"cacheflush", "xxi", gp_serve_constant, 0},
    {"membarrier", "iui", gp_serve_constant, 0},
    {"mlock", "xz", gp_serve_constant, 0},
    {"mlock2", "xzi", gp_serve_constant, 0},
    {"munlock", "xz", gp_serve_constant, 0},
    {"mlockall", "i", gp_serve_constant, 0},
    {"munlockall", "", gp_serve_constant, 0},
    /* As on a kernel without NUMA. */
    {"get_mempolicy", "xxzxx", gp_serve_constant, -ENOSYS},
    {"set_mempolicy", "ixz", gp_serve_constant, -ENOSYS},
    {"mbind", "xzixzu", gp_serve_constant, -ENOSYS},
    {},
};
