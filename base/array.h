/* Growing arrays that report a failed allocation, which utarray cannot. Zero is an empty array. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define GP_COUNT(fixed) (sizeof(fixed) / sizeof((fixed)[0]))

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression)
#define GP_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define GP_ARRAY_EACH(item, array)                                                                 \
    for (typeof(&*(array)->items) item = (array)->items;                                           \
         item && item < (array)->items + (array)->count; item++)

/* Makes room for `wanted` items in all; false if memory is short. */
#define gp_array_reserve(array, wanted)                                                            \
    ((wanted) <= (array)->capacity ||                                                              \
     gp_array_grow(&(array)->items, &(array)->capacity, wanted, sizeof(typeof(*(array)->items))))

/* Appends a value; false if memory is short. */
#define gp_array_push(array, ...)                                                                  \
    (gp_array_reserve(array, (array)->count + 1) &&                                                \
     ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count++, true))

/* Hands the items to an empty array, and leaves none. */
#define gp_array_move(to, from)                                                                    \
    ((to)->items = (from)->items, (to)->count = (from)->count, (to)->capacity = (from)->capacity,  \
     (from)->items = nullptr, (from)->count = (from)->capacity = 0)

#define gp_array_free(array)                                                                       \
    (free((array)->items), (array)->items = nullptr, (array)->count = (array)->capacity = 0)
// NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression)

bool gp_array_grow(void *items_field, size_t *capacity, size_t wanted, size_t item_size);
