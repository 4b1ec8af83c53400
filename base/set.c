#include "base/set.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_SIZE = 64 };

/* With the hash beside the number, a miss touches no item and growing hashes nothing again. */
struct gp_set_slot {
    uint32_t hash, number;
};

static void insert(struct gp_set_index *index, struct gp_set_slot slot)
{
    size_t at = slot.hash & (index->size - 1);
    while (index->slots[at].number)
        at = (at + 1) & (index->size - 1);
    index->slots[at] = slot;
}

static bool grow(struct gp_set_index *index, size_t count)
{
    struct gp_set_index grown = {.size = FIRST_SIZE, .indexed = index->indexed};
    while (grown.size < count * 2)
        grown.size *= 2;
    grown.slots = calloc(grown.size, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < index->size; i++)
        if (index->slots[i].number)
            insert(&grown, index->slots[i]);
    free(index->slots);
    *index = grown;
    return true;
}

static inline uint32_t place(struct gp_set_index *index, char *bytes, size_t *count,
                             const void *item, size_t item_size, size_t key_size)
{
    uint32_t hash = XXH3_64bits(item, key_size);
    size_t at = hash & (index->size - 1);
    for (; index->slots[at].number; at = (at + 1) & (index->size - 1)) {
        struct gp_set_slot slot = index->slots[at];
        if (slot.hash == hash && memcmp(bytes + slot.number * item_size, item, key_size) == 0)
            return slot.number;
    }
    memcpy(bytes + *count * item_size, item, item_size);
    index->indexed = (*count)++;
    index->slots[at] = (struct gp_set_slot){hash, index->indexed};
    return index->indexed;
}

[[gnu::flatten]] uint32_t gp_set_place(struct gp_set_index *index, void *items, size_t *count,
                                       const void *item, size_t item_size, size_t key_size)
{
    char *bytes = items;
    if (*count == 0) {
        memset(bytes, 0, item_size);
        *count = 1;
    }
    if (*count >= UINT32_MAX || (index->size < *count * 2 && !grow(index, *count)))
        return 0;
    while (index->indexed + 1 < *count) {
        uint32_t number = ++index->indexed;
        insert(index,
               (struct gp_set_slot){XXH3_64bits(bytes + number * item_size, key_size), number});
    }

    /* With a constant size, hashing and comparing take a few instructions and no calls. */
    switch (key_size) {
#define KEY_SIZE(size)                                                                             \
    case size:                                                                                     \
        return place(index, bytes, count, item, item_size, size)
        KEY_SIZE(8);
        KEY_SIZE(12);
        KEY_SIZE(16);
        KEY_SIZE(24);
    default:
        return place(index, bytes, count, item, item_size, key_size);
    }
}
