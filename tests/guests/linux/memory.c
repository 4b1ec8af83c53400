#include "check.h"

#include <elf.h>
#include <setjmp.h>
#include <sys/auxv.h>
#include <sys/stat.h>

static sigjmp_buf recovery;
static siginfo_t fault;
static char text[1 << 16];

static void recover(int signal, siginfo_t *info, void *context)
{
    (void)context;
    fault = *info;
    siglongjmp(recovery, signal);
}

static int signal_from_store(char *address)
{
    int signal = sigsetjmp(recovery, 1);
    if (!signal)
        *(volatile char *)address = 1;
    CHECK(!signal || fault.si_addr == address);
    return signal;
}

static void protection_is_enforced(void)
{
    char *pages = map_pages(3, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    CHECK(signal_from_store(pages + PAGE) == 0 && mprotect(pages + PAGE, PAGE, PROT_READ) == 0);
    CHECK(signal_from_store(pages + PAGE + 7) == SIGSEGV && fault.si_code == SEGV_ACCERR);
    CHECK(munmap(pages + PAGE, PAGE) == 0);
    CHECK(signal_from_store(pages + PAGE) == SIGSEGV && fault.si_code == SEGV_MAPERR);
    FAILS(mprotect(pages, 3 * PAGE, PROT_READ | PROT_WRITE), ENOMEM);
    FAILS(mmap(pages, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0),
          EEXIST);
    FAILS(mmap(NULL, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), EINVAL);
    FAILS(mmap(NULL, SIZE_MAX - PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), ENOMEM);
}

static void files_are_mapped(void)
{
    write_file("mapped", "abc", 0600);
    int file = open("mapped", O_RDWR);
    char *shared = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    char *private = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    CHECK(shared != MAP_FAILED && private != MAP_FAILED);
    private[0] = 'p';
    shared[1] = 's';
    CHECK(msync(shared, PAGE, MS_SYNC) == 0 && read(file, text, 3) == 3 &&
          memcmp(text, "asc", 3) == 0);
    CHECK(signal_from_store(shared + PAGE) == SIGBUS);
    FAILS(pread(file, shared + PAGE, 1, 0), EFAULT);
    CHECK(madvise(private, PAGE, MADV_DONTNEED) == 0 && private[0] == 'a');
    read_file("/proc/self/maps", text, sizeof text);
    CHECK(strstr(text, "/mapped\n") && strstr(text, " rw-s "));
    CHECK(ftruncate(file, 0) == 0 && signal_from_store(shared) == SIGBUS);
    FAILS(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, open("mapped", O_RDONLY), 0), EACCES);
}

static void mappings_grow_move_and_empty(void)
{
    char *pages = map_pages(4, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    pages[PAGE] = 42;
    FAILS(mremap(pages, 2 * PAGE, 3 * PAGE, 0), ENOMEM);
    char *moved = mremap(pages, 2 * PAGE, 64 * PAGE, MREMAP_MAYMOVE);
    CHECK(moved != MAP_FAILED && moved[PAGE] == 42 && moved[63 * PAGE] == 0);
    CHECK(signal_from_store(pages) == SIGSEGV);
    CHECK(mremap(moved, 64 * PAGE, 2 * PAGE, 0) == moved &&
          signal_from_store(moved + 2 * PAGE) == SIGSEGV);
    CHECK(mremap(moved, 2 * PAGE, 3 * PAGE, 0) == moved &&
          signal_from_store(moved + 2 * PAGE) == 0);
    CHECK(mremap(moved, 3 * PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, pages) == pages &&
          pages[PAGE] == 42);
    CHECK(madvise(pages, 2 * PAGE, MADV_DONTNEED) == 0 && pages[PAGE] == 0);

    char *heap = sbrk(3 * PAGE);
    heap[2 * PAGE] = 1;
    CHECK(sbrk(-3 * PAGE) == heap + 3 * PAGE && sbrk(3 * PAGE) == heap && heap[2 * PAGE] == 0);
}

static void large_reservations_cost_nothing(void)
{
    size_t size = sizeof(size_t) == 8 ? (size_t)64 << 15 << 15 : 1 << 30;
    char *pages = map_pages(size / PAGE, PROT_NONE, MAP_PRIVATE | MAP_NORESERVE),
         *last = pages + size - PAGE;
    CHECK(signal_from_store(last) == SIGSEGV && mprotect(last, PAGE, PROT_READ | PROT_WRITE) == 0);
    CHECK(signal_from_store(last) == 0 && munmap(pages, size) == 0);
}

static void write_function(void *code, uint8_t result)
{
#if defined(__i386__) || defined(__x86_64__)
    const uint8_t body[] = {0xb8, result, 0, 0, 0, 0xc3};
#elif defined(__aarch64__)
    const uint32_t body[] = {0x52800000 | result << 5, 0xd65f03c0};
#elif defined(__arm__)
    const uint32_t body[] = {0xe3a00000 | result, 0xe12fff1e};
#else
    const uint32_t body[] = {0x03e00008, 0x24020000 | result};
#endif
    memcpy(code, body, sizeof body);
    __builtin___clear_cache(code, (char *)code + sizeof body);
}

static void code_can_be_rewritten(void)
{
    char *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE);
    for (int i = 0; i < 50; i++) {
        write_function(code, i);
        CHECK(((int (*)(void))code)() == i);
    }
    for (int i = 50; i < 60; i++) {
        CHECK(mprotect(code, PAGE, PROT_READ | PROT_WRITE) == 0);
        write_function(code, i);
        CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0 && ((int (*)(void))code)() == i);
    }
    int file = memfd_create("code", 0);
    CHECK(ftruncate(file, PAGE) == 0);
    char *writable = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    for (int i = 60; i < 70; i++) {
        write_function(writable, i);
        CHECK(((int (*)(void))code)() == i);
    }
}

static void proc_describes_the_guest(char **argv)
{
    char path[PAGE];
    unsigned long start, end, stack = (unsigned long)path;
    CHECK(realpath(argv[0], path));
    CHECK(readlink("/proc/self/exe", text, sizeof text) == (ssize_t)strlen(path) &&
          memcmp(text, path, strlen(path)) == 0);
    read_file("/proc/self/maps", text, sizeof text);
    CHECK(strstr(text, path) && !strstr(text, "libunicorn"));
    char *line = strstr(text, "[stack]");
    while (line[-1] != '\n')
        line--;
    start = strtoul(line, &line, 16);
    end = strtoul(line + 1, NULL, 16);
    CHECK(start < stack && stack < end);

    CHECK(read_file("/proc/self/cmdline", text, sizeof text) == strlen(argv[0]) + 1 &&
          strcmp(text, argv[0]) == 0);
    snprintf(path, sizeof path, "/proc/%d/task/%d/../../comm", getpid(), gettid());
    read_file(path, text, sizeof text);
    CHECK(strcmp(text, "memory\n") == 0);
    unsigned long auxv[128] = {0}, *entry = auxv;
    read_file("/proc/self/auxv", (char *)auxv, sizeof auxv);
    while (*entry != AT_ENTRY && *entry != AT_NULL)
        entry += 2;
    CHECK(entry[1] == getauxval(AT_ENTRY));

    int file = open("mapped", O_RDWR);
    snprintf(path, sizeof path, "/dev/fd/%d", file);
    write_file(path, "through", 0);
    CHECK(read(file, text, sizeof text) == 7);
    CHECK(mkdir("inner", 0700) == 0 && chdir("inner") == 0 &&
          access("/proc/self/cwd/../mapped", R_OK) == 0);
}

int main(int argc, char **argv)
{
    (void)argc;
    catch(SIGSEGV, recover, 0);
    catch(SIGBUS, recover, 0);
    RUN(protection_is_enforced);
    RUN(files_are_mapped);
    RUN(mappings_grow_move_and_empty);
    RUN(large_reservations_cost_nothing);
    RUN(code_can_be_rewritten);
    proc_describes_the_guest(argv);
    return 0;
}
