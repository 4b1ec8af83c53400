/* Integer work: LZ77 compression into a bit stream, decompression, a CRC and a primality test. */
#include <stdbool.h>

#include "workload.h"

enum {
    TEXT_SIZE = 1 << 16,
    WINDOW_BITS = 12,
    LENGTH_BITS = 5,
    HASH_BITS = 12,
    SHORTEST = 3,
    LONGEST = SHORTEST + (1 << LENGTH_BITS) - 1,
    CANDIDATES = 8,
};

struct bits {
    uint8_t *next;
    uint32_t held;
    int count;
};

static uint8_t text[TEXT_SIZE + LONGEST], packed[2 * TEXT_SIZE], unpacked[TEXT_SIZE + LONGEST];
static int latest[1 << HASH_BITS], earlier[TEXT_SIZE];
static uint32_t crc_table[256];

static void put_bits(struct bits *bits, uint32_t value, int count)
{
    bits->held |= value << bits->count;
    for (bits->count += count; bits->count >= 8; bits->count -= 8, bits->held >>= 8)
        *bits->next++ = (uint8_t)bits->held;
}

static uint32_t take_bits(struct bits *bits, int count)
{
    for (; bits->count < count; bits->count += 8)
        bits->held |= (uint32_t)*bits->next++ << bits->count;
    uint32_t value = bits->held & ((1U << count) - 1);
    bits->held >>= count;
    bits->count -= count;
    return value;
}

/* Words from a skewed vocabulary, which compress about as prose does. */
static void write_text(uint32_t *seed)
{
    for (int at = 0; at < TEXT_SIZE;) {
        uint32_t word = next_random(seed) % 600;
        word = (next_random(seed) % (word + 1) + 1) * 2654435761U;
        for (int letters = 2 + word % 8; letters > 0; letters--)
            text[at++] = 'a' + next_random(&word) % 26;
        text[at++] = ' ';
    }
}

static void remember(int at)
{
    uint32_t key = text[at] | text[at + 1] << 8 | text[at + 2] << 16;
    uint32_t hash = key * 2654435761U >> (32 - HASH_BITS);
    earlier[at] = latest[hash];
    latest[hash] = at;
}

static int longest_match(int at, int *distance)
{
    int best = 0;
    int from = earlier[at];
    for (int i = 0; i < CANDIDATES && from >= 0 && at - from < 1 << WINDOW_BITS; i++) {
        int length = 0;
        while (length < LONGEST && at + length < TEXT_SIZE &&
               text[from + length] == text[at + length])
            length++;
        if (length > best) {
            best = length;
            *distance = at - from;
        }
        from = earlier[from];
    }
    return best;
}

static size_t compress(void)
{
    struct bits out = {.next = packed};
    for (size_t i = 0; i < COUNT_OF(latest); i++)
        latest[i] = -1;
    for (int at = 0; at < TEXT_SIZE; at++) {
        int distance = 0;
        remember(at);
        int length = longest_match(at, &distance);
        if (length < SHORTEST) {
            put_bits(&out, text[at] << 1, 9);
            continue;
        }
        put_bits(&out, distance << 1 | 1, WINDOW_BITS + 1);
        put_bits(&out, length - SHORTEST, LENGTH_BITS);
        while (--length > 0)
            remember(++at);
    }
    put_bits(&out, 0, 7);
    return out.next - packed;
}

static void expand(void)
{
    struct bits in = {.next = packed};
    for (int at = 0; at < TEXT_SIZE;) {
        if (!take_bits(&in, 1)) {
            unpacked[at++] = take_bits(&in, 8);
            continue;
        }
        int distance = take_bits(&in, WINDOW_BITS);
        for (int left = take_bits(&in, LENGTH_BITS) + SHORTEST; left > 0; left--, at++)
            unpacked[at] = unpacked[at - distance];
    }
}

static uint32_t crc(const uint8_t *bytes, size_t size)
{
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < size; i++)
        sum = crc_table[(sum ^ bytes[i]) & 0xff] ^ sum >> 8;
    return ~sum;
}

static bool passes_fermat_test(uint32_t number)
{
    uint64_t result = 1;
    uint64_t square = 2;
    for (uint32_t exponent = number - 1; exponent; exponent >>= 1) {
        if (exponent & 1)
            result = result * square % number;
        square = square * square % number;
    }
    return result == 1;
}

int main(int argc, char **argv)
{
    for (uint32_t byte = 0; byte < COUNT_OF(crc_table); byte++) {
        crc_table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            crc_table[byte] = crc_table[byte] >> 1 ^ (crc_table[byte] & 1 ? 0xedb88320 : 0);
    }
    uint32_t seed = 1;
    uint32_t checksum = 0;
    for (int round = scaled(argc, argv, 150); round > 0; round--) {
        write_text(&seed);
        checksum = mix(checksum, compress());
        expand();
        uint32_t sum = crc(text, TEXT_SIZE);
        if (crc(unpacked, TEXT_SIZE) != sum)
            abort();
        for (uint32_t i = 0; i < 50; i++)
            checksum = mix(checksum, sum + passes_fermat_test((sum >> 1 | 3) + 2 * i));
    }
    return finish(checksum);
}
