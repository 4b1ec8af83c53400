/* Gives files to a fuzz target, as libFuzzer would, in a build that lacks it. */
#include "tests/fuzz/fuzz.h"

#include <sys/stat.h>

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        struct stat status;
        FILE *stream = fopen(paths[i], "rb");
        REQUIRE(stream && fstat(fileno(stream), &status) == 0);
        size_t size = status.st_size;
        uint8_t *bytes = malloc(size);
        REQUIRE(bytes && fread(bytes, 1, size, stream) == size);
        fclose(stream);
        fprintf(stderr, "%s\n", paths[i]);
        LLVMFuzzerTestOneInput(bytes, size);
        free(bytes);
    }
    return 0;
}
