/* Arrays of distinct items, numbered from 1 in the order they came, for tables of millions of small
 * items where uthash's 56 bytes an entry are too many. Item 0 is blank and stands for "none".
 *
 * An item starts with its key, which must hold no padding. Zero is an empty set. Items pushed as on
 * a plain GP_ARRAY are indexed when the set is next searched. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct gp_set_index {
    struct gp_set_slot *slots;
    size_t size, indexed;
};

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression)
#define GP_SET(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
        struct gp_set_index index;                                                                 \
    }

/* The number of the item with this one's key, after adding it if there was none; 0 if memory is
 * short. `last_key` names the last field of the key. */
#define gp_set_add(set, item, last_key)                                                            \
    (gp_array_reserve(set, (set)->count + 2)                                                       \
         ? gp_set_place(&(set)->index, (set)->items, &(set)->count, 1 ? (item) : (set)->items,     \
                        sizeof(typeof(*(set)->items)),                                             \
                        offsetof(typeof(*(set)->items), last_key) +                                \
                            sizeof(typeof((set)->items->last_key)))                                \
         : 0)

#define gp_set_free(set)                                                                           \
    (gp_array_free(set), free((set)->index.slots), (set)->index = (struct gp_set_index){})
// NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression)

uint32_t gp_set_place(struct gp_set_index *index, void *items, size_t *count, const void *item,
                      size_t item_size, size_t key_size);
