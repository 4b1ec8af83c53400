/* The status of files and file systems. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

enum { WIDE = 1, NO_FOLLOW = 2 };

static bool fits(const struct gp_record *record, const uint64_t *fields, unsigned field,
                 bool is_signed)
{
    return fields[field] <= gp_low_bits(8 * record->fields[field].size - is_signed);
}

static int64_t serve_stat(struct gp_syscall *call)
{
    const struct gp_linux_abi *abi = call->process->abi;
    const struct gp_record *record = call->row->detail & WIDE ? abi->stat64 : abi->stat;
    const int64_t *argument = call->argument;
    struct stat status;
    int64_t result =
        call->descriptor
            ? GP_HOST(call, SYS_fstat, argument[0], (intptr_t)&status)
            : GP_HOST(call, SYS_newfstatat, argument[0], argument[1], (intptr_t)&status,
                      call->row->detail & NO_FOLLOW ? AT_SYMLINK_NOFOLLOW : argument[3]);
    if (result)
        return result;
    const uint64_t fields[GP_MOST_FIELDS] = {
        status.st_dev,          status.st_ino,          status.st_mode,
        status.st_nlink,        status.st_uid,          status.st_gid,
        status.st_rdev,         status.st_size,         status.st_blksize,
        status.st_blocks,       status.st_atim.tv_sec,  status.st_atim.tv_nsec,
        status.st_mtim.tv_sec,  status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
        status.st_ctim.tv_nsec, status.st_ino};
    if (!fits(record, fields, GP_ST_INO, false) || !fits(record, fields, GP_ST_SIZE, true))
        return -EOVERFLOW;
    return gp_unless_fault(
        gp_store_record(call->process, argument[call->descriptor ? 1 : 2], record, fields), 0);
}

static int64_t serve_statx(struct gp_syscall *call)
{
    const int64_t *argument = call->argument;
    struct statx status;
    int64_t result = GP_HOST(call, SYS_statx, argument[0], argument[1], argument[2], argument[3],
                             (intptr_t)&status);
    if (result)
        return result;
    return gp_unless_fault(gp_copy_to_guest(call->process, argument[4],
                                            "iiqiiihhqqqqqiiqiiqiiqiiiiiiqii", &status,
                                            sizeof status),
                           0);
}

static int64_t serve_statfs(struct gp_syscall *call)
{
    const struct gp_linux_abi *abi = call->process->abi;
    bool wide = call->row->detail;
    const struct gp_record *record = wide ? abi->statfs64 : abi->statfs;
    struct statfs status;
    int64_t result = GP_HOST(call, call->descriptor ? SYS_fstatfs : SYS_statfs, call->argument[0],
                             (intptr_t)&status);
    if (result)
        return result;
    const uint64_t fields[GP_MOST_FIELDS] = {
        status.f_type,          status.f_bsize,   status.f_blocks, status.f_bfree,
        status.f_bavail,        status.f_files,   status.f_ffree,  status.f_fsid.__val[0],
        status.f_fsid.__val[1], status.f_namelen, status.f_frsize, status.f_flags};
    if (!fits(record, fields, GP_FS_BLOCKS, false))
        return -EOVERFLOW;
    return gp_unless_fault(gp_store_record(call->process, call->argument[1 + wide], record, fields),
                           0);
}

const struct gp_syscall_row gp_stat_calls[] = {
    {"stat", "Px", serve_stat, 0},
    {"lstat", "Lx", serve_stat, NO_FOLLOW},
    {"fstat", "dx", serve_stat, 0},
    {"newfstatat", "aFxf", serve_stat, 0},
    {"stat64", "Px", serve_stat, WIDE},
    {"lstat64", "Lx", serve_stat, WIDE | NO_FOLLOW},
    {"fstat64", "dx", serve_stat, WIDE},
    {"fstatat64", "aFxf", serve_stat, WIDE},
    {"statx", "aFfux", serve_statx, 0},
    {"statfs", "Tx", serve_statfs, false},
    {"fstatfs", "dx", serve_statfs, false},
    {"statfs64", "Tzx", serve_statfs, true},
    {"fstatfs64", "dzx", serve_statfs, true},
    {},
};
