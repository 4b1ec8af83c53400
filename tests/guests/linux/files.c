#include "check.h"

#include <dirent.h>
#include <pty.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <termios.h>

static char text[PAGE];

static void open_flags_are_translated(void)
{
    write_file("log", "one", 0644);
    FAILS(open("log", O_RDONLY | O_DIRECTORY), ENOTDIR);
    FAILS(open("log", O_WRONLY | O_CREAT | O_EXCL, 0644), EEXIST);
    CHECK(symlink("log", "link") == 0);
    FAILS(open("link", O_RDONLY | O_NOFOLLOW), ELOOP);
    int file = open("link", O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC);
    int flags = fcntl(file, F_GETFL);
    CHECK((flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC)) ==
          (O_WRONLY | O_APPEND | O_NONBLOCK));
    CHECK(fcntl(file, F_GETFD) == FD_CLOEXEC);
    CHECK(write(file, "two", 3) == 3 && close(file) == 0);
    read_file("log", text, sizeof text);
    CHECK(strcmp(text, "onetwo") == 0);
}

static void status_has_true_type_size_and_times(void)
{
    struct statx extended;
    struct stat status;
    const struct timespec times[] = {{1000000000, 5}, {1234567890, 678}};
    CHECK(utimensat(AT_FDCWD, "log", times, 0) == 0);
    CHECK(statx(AT_FDCWD, "link", 0, STATX_BASIC_STATS, &extended) == 0);
    CHECK(S_ISREG(extended.stx_mode) && extended.stx_size == 6 && extended.stx_nlink == 1);
    CHECK(extended.stx_mtime.tv_sec == 1234567890 && extended.stx_mtime.tv_nsec == 678);
    CHECK(stat("log", &status) == 0 && status.st_ino == extended.stx_ino && status.st_size == 6);
    CHECK(status.st_atim.tv_nsec == 5 && status.st_uid == getuid());
    CHECK(lstat("link", &status) == 0 && S_ISLNK(status.st_mode) && status.st_size == 3);
    CHECK(stat("./", &status) == 0 && S_ISDIR(status.st_mode));
    FAILS(stat("log/", &status), ENOTDIR);
    FAILS(stat("", &status), ENOENT);
    CHECK(symlink("loop", "loop") == 0);
    FAILS(stat("loop", &status), ELOOP);

    struct statvfs system;
    CHECK(statvfs(".", &system) == 0 && system.f_namemax == 255 &&
          system.f_bavail <= system.f_blocks);
}

static void offsets_have_64_bits(void)
{
    const off64_t far = INT64_C(5) << 30;
    int file = open64("sparse", O_RDWR | O_CREAT, 0600);
    struct stat64 status;
    CHECK(pwrite64(file, "far", 3, far) == 3 && lseek64(file, 0, SEEK_END) == far + 3);
    CHECK(ftruncate64(file, far + 2) == 0 && fstat64(file, &status) == 0 &&
          status.st_size == far + 2);
    struct iovec halves[] = {{text, 1}, {text + 8, 7}};
    CHECK(preadv64(file, halves, 2, far) == 2 && text[0] == 'f' && text[8] == 'a');
    const char *page = mmap64(NULL, PAGE, PROT_READ, MAP_SHARED, file, far);
    CHECK(page != MAP_FAILED && strcmp(page, "fa") == 0);
    CHECK(close(file) == 0 && unlink("sparse") == 0);
}

static void directories_list_and_rewind(void)
{
    enum { COUNT = 1500 };
    CHECK(mkdir("many", 0755) == 0 && chdir("many") == 0);
    for (int i = 0; i < COUNT; i++) {
        snprintf(text, sizeof text, "a-rather-long-name-%d", i);
        CHECK(link("../log", text) == 0);
    }
    CHECK(getcwd(text, sizeof text) && strcmp(strrchr(text, '/'), "/many") == 0);
    CHECK(!getcwd(text, 2) && errno == ERANGE);
    DIR *directory = opendir(".");
    CHECK(directory && chdir("..") == 0);
    int count = 0;
    long place = 0;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (++count == COUNT - 1)
            place = telldir(directory);
        if (count == COUNT)
            snprintf(text, sizeof text, "%s", entry->d_name);
    }
    CHECK(count == COUNT + 2);
    seekdir(directory, place);
    CHECK(strcmp(readdir(directory)->d_name, text) == 0);
    FAILS(rmdir("many"), ENOTEMPTY);
    rewinddir(directory);
    for (const struct dirent *entry; (entry = readdir(directory));)
        CHECK(entry->d_type == DT_DIR || unlinkat(dirfd(directory), entry->d_name, 0) == 0);
    CHECK(closedir(directory) == 0 && rmdir("many") == 0);
}

static void umask_is_the_guests(void)
{
    struct stat status;
    umask(0);
    write_file("open", "", 0666);
    CHECK(stat("open", &status) == 0 && (status.st_mode & 0777) == 0666);
    CHECK(mkdir("opener", 0777) == 0 && stat("opener", &status) == 0 &&
          (status.st_mode & 0777) == 0777);
    CHECK(umask(077) == 0);
    write_file("closed", "", 0666);
    CHECK(stat("closed", &status) == 0 && (status.st_mode & 0777) == 0600);
}

static void descriptors_are_numbered_from_the_lowest(void)
{
    struct rlimit limit;
    int first = dup(0), second = dup(0);
    CHECK(first == 3 && second == 4 && close(first) == 0 && dup(1) == 3);
    CHECK(fcntl(0, F_DUPFD_CLOEXEC, 100) == 100 && dup2(1, 100) == 100 && fcntl(100, F_GETFD) == 0);
    CHECK(syscall(SYS_close_range, 3, ~0U, 0) == 0);
    for (int number = 3; number < 200; number++)
        FAILS(fcntl(number, F_GETFL), EBADF);
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, limit.rlim_max}) == 0);
    FAILS(dup(0), EMFILE);
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

static void locks_hold_between_processes(void)
{
    int file = open("log", O_RDWR);
    struct flock lock = {.l_type = F_WRLCK, .l_start = 2, .l_len = 3};
    int ready[2];
    CHECK(pipe(ready) == 0 && fcntl(file, F_SETLK, &lock) == 0);
    pid_t child = fork();
    if (!child) {
        struct flock64 asked = {.l_type = F_RDLCK};
        CHECK(fcntl64(file, F_GETLK64, &asked) == 0 && asked.l_type == F_WRLCK);
        CHECK(asked.l_start == 2 && asked.l_len == 3 && asked.l_pid == getppid());
        CHECK(write(ready[1], "", 1) == 1 && fcntl(file, F_SETLKW, &lock) == 0);
        _exit(0);
    }
    CHECK(close(ready[1]) == 0 && read(ready[0], text, 1) == 1 && close(file) == 0 &&
          status_of(child) == 0);
    CHECK(flock(open("log", O_RDONLY), LOCK_EX) == 0);
    FAILS(flock(open("log", O_RDONLY), LOCK_SH | LOCK_NB), EWOULDBLOCK);
}

static void files_are_copied_in_the_kernel(void)
{
    int from = open("log", O_RDONLY), to = open("copy", O_RDWR | O_CREAT, 0600);
    off_t offset = 3;
    off64_t wide_offset = 0;
    CHECK(sendfile(to, from, &offset, 100) == 3 && offset == 6);
    CHECK(copy_file_range(from, &wide_offset, to, NULL, 3, 0) == 3 && wide_offset == 3);
    read_file("copy", text, sizeof text);
    CHECK(strcmp(text, "twoone") == 0);
}

/* The kernel's struct, whose header cannot be included beside libc's. */
struct termios2 {
    tcflag_t input, output, control, local;
#ifdef __mips__
    cc_t line, characters[23];
#else
    cc_t line, characters[19];
#endif
    speed_t input_speed, output_speed;
};

static void speeds_may_be_any(int terminal)
{
    enum { GET = 0x2a, SET = 0x2b, SPEED_BITS = 0010017, OTHER_SPEED = 0010000 };
    struct termios2 modes;
    CHECK(ioctl(terminal, _IOR('T', GET, struct termios2), &modes) == 0);
    CHECK(modes.characters[VEOF] == 4 && modes.output_speed == 38400);
    modes.control = (modes.control & ~SPEED_BITS) | OTHER_SPEED;
    modes.output_speed = 12345;
    CHECK(ioctl(terminal, _IOW('T', SET, struct termios2), &modes) == 0);
    modes.output_speed = 0;
    CHECK(ioctl(terminal, _IOR('T', GET, struct termios2), &modes) == 0);
    CHECK(modes.output_speed == 12345 && modes.input_speed == 12345);
}

static void terminals_have_modes_and_sizes(void)
{
    int master, slave;
    struct termios modes;
    struct winsize size;
    CHECK(openpty(&master, &slave, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = 100}) ==
          0);
    CHECK(isatty(slave) && ioctl(slave, TIOCGWINSZ, &size) == 0 && size.ws_col == 100);
    CHECK(tcgetattr(slave, &modes) == 0 && modes.c_cc[VEOF] == 4 && modes.c_cc[VMIN] == 1);
    CHECK(modes.c_lflag & IEXTEN && !(modes.c_lflag & TOSTOP));
    CHECK(write(master, "line\n", 5) == 5 && read(slave, text, sizeof text) == 5);
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = 0;
    CHECK(tcsetattr(slave, TCSANOW, &modes) == 0 && read(slave, text, 1) == 0);
    speeds_may_be_any(slave);
    CHECK(!isatty(open("log", O_RDONLY)) && errno == ENOTTY);
}

static void bad_pointers_give_efault(void)
{
    char *pages = map_pages(3, PROT_READ | PROT_WRITE, MAP_PRIVATE), *read_only = pages + PAGE,
         *gone = pages + 2 * PAGE;
    int zeros = open("/dev/zero", O_RDONLY), file = open("copy", O_RDWR);
    memset(pages, 'a', 2 * PAGE);
    CHECK(mprotect(read_only, PAGE, PROT_READ) == 0 && munmap(gone, PAGE) == 0);
    FAILS(read(zeros, read_only, 1), EFAULT);
    CHECK(read(zeros, read_only - 10, 20) == 10);
    FAILS(write(file, gone, 1), EFAULT);
    FAILS(syscall(SYS_writev, file, gone, 1), EFAULT);
    FAILS(open(gone - 5, O_RDONLY), EFAULT);
    FAILS(open(read_only, O_RDONLY), ENAMETOOLONG);
    FAILS(syscall(SYS_openat, AT_FDCWD, NULL, O_RDONLY), EFAULT);
    FAILS(syscall(SYS_pipe2, read_only, 0), EFAULT);
    FAILS(syscall(SYS_uname, read_only - 1), EFAULT);
    FAILS(syscall(SYS_getcwd, -PAGE, PAGE), EFAULT);
    FAILS(syscall(SYS_clock_gettime, CLOCK_REALTIME, gone), EFAULT);
    FAILS(syscall(SYS_statx, AT_FDCWD, ".", 0, 0, gone), EFAULT);
    FAILS(syscall(SYS_execve, "/proc/self/exe", gone, NULL), EFAULT);
}

int main(void)
{
    RUN(descriptors_are_numbered_from_the_lowest);
    RUN(open_flags_are_translated);
    RUN(status_has_true_type_size_and_times);
    RUN(offsets_have_64_bits);
    RUN(directories_list_and_rewind);
    RUN(umask_is_the_guests);
    RUN(locks_hold_between_processes);
    RUN(files_are_copied_in_the_kernel);
    RUN(terminals_have_modes_and_sizes);
    RUN(bad_pointers_give_efault);
    return 0;
}
