/* An array holds small integers until it is given a fraction, and doubles until it is given an
 * object. Each such change of kind moves its elements to new storage. */
#include "vm.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { CAPACITY = 32, FIRST_FRACTION = 8, FIRST_OBJECT = 16 };
enum kind { SMALL_INTEGERS, DOUBLES, OBJECTS };

struct object {
    double number;
};

static struct array {
    enum kind kind;
    size_t length;
    void *storage;
} array;

static const struct {
    const char *name;
    size_t size;
} kinds[] = {
    [SMALL_INTEGERS] = {"small-integers", sizeof(int32_t)},
    [DOUBLES] = {"doubles", sizeof(double)},
    [OBJECTS] = {"objects", sizeof(struct object *)},
};

static struct object objects[CAPACITY];

static void *new_storage(enum kind kind)
{
    void *storage = calloc(CAPACITY, kinds[kind].size);
    if (!storage)
        abort();
    return storage;
}

static void put(size_t index, double number)
{
    if (array.kind == SMALL_INTEGERS) {
        ((int32_t *)array.storage)[index] = (int32_t)number;
    } else if (array.kind == DOUBLES) {
        ((double *)array.storage)[index] = number;
    } else {
        objects[index].number = number;
        ((struct object **)array.storage)[index] = &objects[index];
    }
}

static __attribute__((noinline)) void generalize(enum kind kind)
{
    struct array old = array;
    array.kind = kind;
    array.storage = new_storage(kind);
    for (size_t i = 0; i < array.length; i++)
        put(i, old.kind == DOUBLES ? ((double *)old.storage)[i] : ((int32_t *)old.storage)[i]);
    gp_guest_transition(&array, kinds[old.kind].name, old.storage, kinds[kind].name, array.storage);
    printf("object 0x%" PRIxPTR ": %s at 0x%" PRIxPTR " -> %s at 0x%" PRIxPTR "\n",
           (uintptr_t)&array, kinds[old.kind].name, (uintptr_t)old.storage, kinds[kind].name,
           (uintptr_t)array.storage);
    free(old.storage);
}

VM_CALL uint32_t store(uint32_t value)
{
    if (array.length == FIRST_FRACTION)
        generalize(DOUBLES);
    if (array.length == FIRST_OBJECT)
        generalize(OBJECTS);
    double fraction = array.length < FIRST_FRACTION ? 0 : 0.5;
    put(array.length++, value % 1000 + fraction);
    return value;
}

void new_array(void)
{
    free(array.storage);
    array = (struct array){SMALL_INTEGERS, 0, new_storage(SMALL_INTEGERS)};
}
