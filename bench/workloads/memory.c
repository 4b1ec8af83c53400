/* Memory: a chained hash table on malloc, a radix sort and a graph search, over some 20 MiB. */
#include <string.h>

#include "workload.h"

enum { BUCKETS = 1 << 16, ITEMS = 1 << 17, SORTED = 1 << 20, VERTICES = 1 << 18, EDGES = 4 };

struct entry {
    struct entry *next;
    uint32_t key, count;
};

static uint32_t count_keys(uint32_t *seed)
{
    static struct entry *buckets[BUCKETS];
    for (int i = 0; i < 2 * ITEMS; i++) {
        uint32_t key = next_random(seed) % ITEMS;
        struct entry **link = &buckets[key * 2654435761U >> 16];
        while (*link && (*link)->key != key)
            link = &(*link)->next;
        if (!*link) {
            *link = allocate(sizeof **link + key % 48);
            **link = (struct entry){.key = key};
        }
        (*link)->count++;
    }
    uint32_t checksum = 0;
    for (int i = 0; i < BUCKETS; i++) {
        while (buckets[i]) {
            struct entry *entry = buckets[i];
            checksum = mix(checksum, entry->key * entry->count);
            buckets[i] = entry->next;
            free(entry);
        }
    }
    return checksum;
}

static void sort_by_byte(const uint32_t *from, uint32_t *to, int shift)
{
    uint32_t starts[257] = {0};
    for (int i = 0; i < SORTED; i++)
        starts[(from[i] >> shift & 0xff) + 1]++;
    for (int byte = 0; byte < 256; byte++)
        starts[byte + 1] += starts[byte];
    for (int i = 0; i < SORTED; i++)
        to[starts[from[i] >> shift & 0xff]++] = from[i];
}

static uint32_t find_median(uint32_t *seed)
{
    static uint32_t numbers[SORTED], spare[SORTED];
    for (int i = 0; i < SORTED; i++)
        numbers[i] = next_random(seed);
    for (int shift = 0; shift < 32; shift += 16) {
        sort_by_byte(numbers, spare, shift);
        sort_by_byte(spare, numbers, shift + 8);
    }
    return numbers[SORTED / 2];
}

static uint32_t sum_distances(uint32_t *seed)
{
    static uint32_t edges[VERTICES][EDGES], distances[VERTICES], queue[VERTICES];
    for (int i = 0; i < VERTICES * EDGES; i++)
        edges[i / EDGES][i % EDGES] = next_random(seed) % VERTICES;
    memset(distances, 0, sizeof distances);
    uint32_t sum = 0;
    distances[0] = 1;
    queue[0] = 0;
    for (int head = 0, tail = 1; head < tail; head++) {
        uint32_t vertex = queue[head];
        sum += distances[vertex];
        for (int i = 0; i < EDGES; i++) {
            uint32_t neighbour = edges[vertex][i];
            if (!distances[neighbour]) {
                distances[neighbour] = distances[vertex] + 1;
                queue[tail++] = neighbour;
            }
        }
    }
    return sum;
}

int main(int argc, char **argv)
{
    uint32_t seed = 5;
    uint32_t checksum = 0;
    for (int round = scaled(argc, argv, 8); round > 0; round--) {
        checksum = mix(checksum, count_keys(&seed));
        checksum = mix(checksum, find_median(&seed));
        checksum = mix(checksum, sum_distances(&seed));
    }
    return finish(checksum);
}
