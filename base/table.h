/* Hash tables on uthash, whose macros expand only once, in table.c. An item starts with a
 * gp_table_entry and holds its own key. Zero is an empty table. Iteration is in insertion order. */
#pragma once

#include <stddef.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct gp_table_entry {
    UT_hash_handle hh;
};

struct gp_table {
    struct gp_table_entry *head;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GP_TABLE_EACH(type, item, table)                                                           \
    for (type *item = (type *)(table)->head; item; item = gp_table_next(item))
// NOLINTEND(bugprone-macro-parentheses)

static inline void *gp_table_next(const void *item)
{
    return ((const struct gp_table_entry *)item)->hh.next;
}

void *gp_table_find(const struct gp_table *table, const void *key, size_t key_size);
/* The key must stay where it is while the item is in the table. False if memory is short. */
bool gp_table_add(struct gp_table *table, void *item, const void *key, size_t key_size);
void gp_table_remove(struct gp_table *table, void *item);
size_t gp_table_count(const struct gp_table *table);
/* Empties the table, handing each item to `release` unless that is NULL. */
void gp_table_clear(struct gp_table *table, void (*release)(void *item));
