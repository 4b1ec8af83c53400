#define XXH_INLINE_ALL
#include <xxhash.h>
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))

#include "base/table.h"

void *gp_table_find(const struct gp_table *table, const void *key, size_t key_size)
{
    struct gp_table_entry *found;
    HASH_FIND(hh, table->head, key, key_size, found);
    return found;
}

bool gp_table_add(struct gp_table *table, void *item, const void *key, size_t key_size)
{
    struct gp_table_entry *entry = item;
    HASH_ADD_KEYPTR(hh, table->head, key, key_size, entry);
    return entry->hh.tbl != nullptr;
}

void gp_table_remove(struct gp_table *table, void *item)
{
    struct gp_table_entry *entry = item;
    HASH_DELETE(hh, table->head, entry);
}

size_t gp_table_count(const struct gp_table *table)
{
    return HASH_COUNT(table->head);
}

void gp_table_clear(struct gp_table *table, void (*release)(void *item))
{
    void *item = table->head;
    HASH_CLEAR(hh, table->head);
    while (release && item) {
        void *next = gp_table_next(item);
        release(item);
        item = next;
    }
}
