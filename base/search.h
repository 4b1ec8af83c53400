/* Binary search in sorted arrays whose items start with a uint64_t key. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

/* How many items have a key that is no greater than this one. */
static inline size_t gp_count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    while (items && count > 0) {
        size_t half = count / 2;
        if (*(const uint64_t *)((const char *)items + (low + half) * item_size) <= key) {
            low += half + 1;
            count -= half + 1;
        } else {
            count = half;
        }
    }
    return low;
}

static inline int gp_compare_keys(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression)
#define gp_array_count_up_to(array, key)                                                           \
    gp_count_up_to((array)->items, (array)->count, sizeof(typeof(*(array)->items)), key)

#define gp_array_sort(array, compare)                                                              \
    ((array)->count > 1                                                                            \
         ? qsort((array)->items, (array)->count, sizeof(typeof(*(array)->items)), compare)         \
         : (void)0)
// NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression)
