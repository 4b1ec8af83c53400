/* Prints what memory and file calls make of bad pointers and lengths, one fault at a time. With an
 * argument it instead takes away memory that it is running on. */
#include "check.h"

#include <sys/stat.h>
#include <sys/uio.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

struct named {
    const char *name;
    long value;
};

/* In a call's arguments, these stand for a good path, buffer or vector, or for a bad one. */
enum { PATH = -1001, IN = -1002, OUT = -1003, VECTOR = -1004, FILE_A = -1005, FOLDER = -1006 };

struct call {
    const char *name;
    long number, arguments[6];
};

#define CALL(name, ...)                                                                            \
    {                                                                                              \
        #name, SYS_##name,                                                                         \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

static const struct call calls[] = {
    CALL(read, FILE_A, OUT, 8),
    CALL(write, FILE_A, IN, 8),
    CALL(pread64, FILE_A, OUT, 8),
    CALL(pwrite64, FILE_A, IN, 8),
    CALL(readv, FILE_A, VECTOR, 1),
    CALL(writev, FILE_A, VECTOR, 1),
    CALL(preadv, FILE_A, VECTOR, 1),
    CALL(pwritev, FILE_A, VECTOR, 1),
    CALL(sendfile, FILE_A, FILE_A, IN, 1),
    CALL(copy_file_range, FILE_A, IN, FILE_A, IN, 1),
    CALL(getdents64, FOLDER, OUT, 1024),
    CALL(getcwd, OUT, PAGE),
    CALL(pipe2, OUT),
    CALL(fcntl, FILE_A, F_OFD_GETLK, IN),
    CALL(openat, AT_FDCWD, PATH, O_RDONLY),
    CALL(memfd_create, PATH),
    CALL(mkdirat, AT_FDCWD, PATH, S_IRWXU),
    CALL(mknodat, AT_FDCWD, PATH, S_IFREG),
    CALL(unlinkat, AT_FDCWD, PATH),
    CALL(renameat2, AT_FDCWD, PATH, AT_FDCWD, PATH),
    CALL(linkat, AT_FDCWD, PATH, AT_FDCWD, PATH),
    CALL(symlinkat, PATH, AT_FDCWD, PATH),
    CALL(readlinkat, AT_FDCWD, (long)"link", OUT, 8),
    CALL(faccessat, AT_FDCWD, PATH),
    CALL(fchmodat, AT_FDCWD, PATH, S_IRWXU),
    CALL(fchownat, AT_FDCWD, PATH, -1, -1),
    CALL(truncate, PATH),
    CALL(chdir, PATH),
    CALL(utimensat, AT_FDCWD, PATH, IN),
    CALL(statx, AT_FDCWD, PATH, 0, 0, OUT),
    CALL(statfs, PATH, OUT),
    CALL(setxattr, PATH, (long)"user.a", IN, 8),
    CALL(removexattr, PATH, PATH),
};

static int file, folder;

static void show(long result)
{
    printf(" %s\n", result == -1 ? strerrorname_np(errno) : "succeeds");
}

static long good_value(long argument)
{
    static long zeros[PAGE], buffer[PAGE];
    static struct iovec vector = {buffer, 8};
    switch (argument) {
    case PATH:
        return (long)"a";
    case IN:
        return (long)memset(zeros, 0, 64);
    case OUT:
        return (long)buffer;
    case VECTOR:
        return (long)&vector;
    case FILE_A:
        CHECK(lseek(file, 0, SEEK_SET) == 0);
        return file;
    case FOLDER:
        CHECK(lseek(folder, 0, SEEK_SET) == 0);
        return folder;
    default:
        return argument;
    }
}

static void call_with(const struct call *call, size_t place, struct named bad)
{
    long words[6];
    for (size_t i = 0; i < COUNT(words); i++)
        words[i] = i == place ? bad.value : good_value(call->arguments[i]);
    printf("%s, argument %zu %s:", call->name, place + 1, bad.name);
    show(syscall(call->number, words[0], words[1], words[2], words[3], words[4], words[5]));
}

static void bad_pointers(void)
{
    char *pages = map_pages(3, PROT_READ | PROT_WRITE, MAP_PRIVATE), *closed = pages + PAGE;
    char *read_only = map_pages(1, PROT_READ, MAP_PRIVATE);
    char *mapped = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(mapped != MAP_FAILED && mprotect(closed, PAGE, PROT_NONE) == 0 &&
          munmap(closed + PAGE, PAGE) == 0);
    const struct named pointers[] = {{"null", 0},
                                     {"unmapped", (long)(closed + PAGE)},
                                     {"inaccessible", (long)closed},
                                     {"cut short", (long)(closed - 1)},
                                     {"past the end of a file", (long)(mapped + PAGE)},
                                     {"at the very top", -2}};
    for (const struct call *call = calls; call < calls + COUNT(calls); call++) {
        for (size_t place = 0; place < COUNT(call->arguments); place++) {
            long kind = call->arguments[place];
            for (size_t i = 0; kind >= VECTOR && kind <= PATH && i < COUNT(pointers); i++) {
                closed[-1] = 'a';
                call_with(call, place, pointers[i]);
                if (kind == VECTOR)
                    call_with(call, place,
                              (struct named){"holds a pointer that is bad",
                                             (long)&(struct iovec){(void *)pointers[i].value, 8}});
            }
            if (kind == OUT)
                call_with(call, place, (struct named){"read-only", (long)read_only});
        }
    }
}

#define SHOW(name, ...)                                                                            \
    (printf(#name "(" #__VA_ARGS__ "):"), show(syscall(SYS_##name, __VA_ARGS__)))

static void bad_lengths(void)
{
    const long all = -1, nearly_all = -PAGE, none = 0;
    char *page = map_pages(2, PROT_READ | PROT_WRITE, MAP_PRIVATE), *gone = page + PAGE;
    CHECK(munmap(gone, PAGE) == 0);
    for (int i = 0; i < 2; i++) {
        long huge = i ? all : nearly_all;
        SHOW(munmap, page, huge);
        SHOW(mprotect, page, huge, PROT_READ);
        SHOW(mincore, page, huge, page);
        SHOW(madvise, page, huge, MADV_DONTNEED);
        SHOW(readv, file, page, huge);
        SHOW(writev, file, &(struct iovec){page, huge}, 1);
        SHOW(ftruncate, file, huge);
        SHOW(lseek, file, huge, SEEK_SET);
        SHOW(readlinkat, AT_FDCWD, "link", page, huge);
        SHOW(getcwd, page, huge);
        SHOW(setxattr, "a", "user.a", page, huge, 0);
        CHECK(mmap(NULL, huge, PROT_READ, MAP_PRIVATE, file, none) == MAP_FAILED);
        CHECK(mremap(page, PAGE, huge, MREMAP_MAYMOVE) == MAP_FAILED);
    }
    SHOW(munmap, page, none);
    SHOW(munmap, page + 1, (long)PAGE);
    SHOW(mprotect, page + 1, (long)PAGE, PROT_READ);
    SHOW(mprotect, gone, none, PROT_READ);
    SHOW(mremap, page, (long)PAGE, none, none);
    SHOW(mremap, gone, (long)PAGE, 2L * PAGE, (long)MREMAP_MAYMOVE);
    SHOW(mremap, page, (long)PAGE, (long)PAGE, (long)(MREMAP_MAYMOVE | MREMAP_FIXED), page);
    SHOW(msync, page, 2L * PAGE, MS_SYNC);
    SHOW(madvise, gone, (long)PAGE, MADV_DONTNEED);
    SHOW(mincore, page, (long)PAGE, gone);
    SHOW(mincore, gone, (long)PAGE, page);
    SHOW(read, file, gone, none);
    SHOW(getcwd, page, 1L);
    SHOW(getdents64, good_value(FOLDER), page, 1);
    SHOW(readlinkat, AT_FDCWD, "link", page, 0);
    SHOW(readlinkat, AT_FDCWD, "link", gone - 8, PAGE);
}

static void saw_off(const char *branch)
{
    uintptr_t page = (uintptr_t)(strstr(branch, "code") ? (void *)saw_off : &branch) & -PAGE;
    if (strstr(branch, "unmap"))
        munmap((void *)(page - PAGE), 2 * PAGE);
    else
        mprotect((void *)(page - PAGE), 2 * PAGE, PROT_NONE);
    (void)*(volatile char *)page;
}

int main(int argc, char **argv)
{
    enum { NOBODY = 65534 };
    if (argc > 1) {
        saw_off(argv[1]);
        return 0;
    }
    /* guestprof lets only a forked process change its user. */
    pid_t child = fork();
    if (child)
        return status_of(child) != exited(0);
    CHECK(mkdir("scratch", 0) == 0 && chmod("scratch", ACCESSPERMS) == 0 && chdir("scratch") == 0);
    CHECK(geteuid() != 0 || (setgid(NOBODY) == 0 && setuid(NOBODY) == 0));
    write_file("a", "more than eight bytes", S_IRWXU);
    file = open("a", O_RDWR);
    folder = open(".", O_RDONLY);
    CHECK(file >= 0 && folder >= 0 && symlink("target", "link") == 0);
    bad_pointers();
    bad_lengths();
    return 0;
}
