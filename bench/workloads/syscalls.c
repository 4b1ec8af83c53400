/* System calls: small reads and writes on a file and a pipe, stat, open, the clock and mmap. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

enum { RECORDS = 64, RECORD_WORDS = 32, MAPPING_SIZE = 1 << 16 };

static void require(int holds, const char *call)
{
    if (!holds) {
        perror(call);
        exit(EXIT_FAILURE);
    }
}

static uint32_t pass_record(int file, const int pipe_ends[2], uint32_t *seed)
{
    uint32_t record[RECORD_WORDS] = {next_random(seed)};
    off_t place = (off_t)(record[0] % RECORDS * sizeof record);
    struct stat status;
    struct timespec now;
    require(write(pipe_ends[1], record, sizeof record) == sizeof record, "write");
    require(read(pipe_ends[0], record, sizeof record) == sizeof record, "read");
    require(pwrite(file, record, sizeof record, place) == sizeof record, "pwrite");
    require(lseek(file, place / 2 & -(off_t)sizeof record, SEEK_SET) >= 0, "lseek");
    require(read(file, record, sizeof record) == sizeof record, "read");
    require(fstat(file, &status) == 0, "fstat");
    require(clock_gettime(CLOCK_MONOTONIC, &now) == 0, "clock_gettime");
    return record[0] + (uint32_t)status.st_size;
}

static void use_new_resources(void)
{
    int file = open("/dev/null", O_RDONLY);
    require(file >= 0 && close(file) == 0, "open");
    char *memory =
        mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    memory[0] = 1;
    require(munmap(memory, MAPPING_SIZE) == 0, "munmap");
}

int main(int argc, char **argv)
{
    FILE *file = tmpfile();
    int pipe_ends[2];
    require(file != NULL, "tmpfile");
    require(pipe(pipe_ends) == 0, "pipe");
    uint32_t seed = 7;
    uint32_t checksum = 0;
    for (int round = scaled(argc, argv, 5000); round > 0; round--) {
        for (int i = 0; i < 16; i++)
            checksum = mix(checksum, pass_record(fileno(file), pipe_ends, &seed));
        use_new_resources();
    }
    require(fclose(file) == 0, "fclose");
    return finish(checksum);
}
