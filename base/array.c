#include "base/array.h"

#include <string.h>
#include <sys/param.h>

enum { FIRST_CAPACITY = 8 };

bool gp_array_grow(void *items_field, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = MAX(wanted, MAX(*capacity * 2, (size_t)FIRST_CAPACITY));
    void *items;
    memcpy(&items, items_field, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items)
        return false;
    memcpy(items_field, &items, sizeof items);
    *capacity = grown;
    return true;
}
