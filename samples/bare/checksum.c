/* A function to profile by itself, in a program, a shared library or firmware:
 *
 *     guestprof record --exact --call crc32,@data.bin,# checksum
 */
#include <stddef.h>
#include <stdint.h>

static uint32_t table[256];

/* This runs before the call, and is not counted. */
__attribute__((constructor)) static void fill_table(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
}

__attribute__((noinline)) uint32_t crc32(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++)
        crc = crc >> 8 ^ table[(uint8_t)crc ^ bytes[i]];
    return ~crc;
}

int main(void)
{
    return crc32((const uint8_t *)"123456789", 9) != 0xcbf43926;
}
