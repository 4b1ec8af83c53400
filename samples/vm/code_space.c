/* Code is allocated from the bottom of a small space up. When that is full, a collection slides the
 * live functions down over the dead ones. */
#include "vm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SPACE_SIZE = 4096, MOST_BLOCKS = 11, ALIGNMENT = 16 };

static uint8_t *space, *top;
static struct block {
    uint8_t *code;
    struct function *owner; /* NULL once it is garbage */
} blocks[MOST_BLOCKS];
static size_t block_count;

static void place(struct function *function, const void *code)
{
    memmove(top, code, function->size);
    __builtin___clear_cache((char *)top, (char *)top + function->size);
    function->entry = (code_type *)top;
    blocks[block_count++] = (struct block){top, function};
    top += (function->size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static __attribute__((noinline)) void compact(void)
{
    size_t old_count = block_count;
    block_count = 0;
    top = space;
    for (size_t i = 0; i < old_count; i++) {
        struct block block = blocks[i];
        if (!block.owner) {
            gp_guest_code_deleted(block.code);
            continue;
        }
        place(block.owner, block.code);
        if ((void *)block.owner->entry != block.code) {
            gp_guest_code_moved(block.code, (void *)block.owner->entry);
            printf("moved %s\n", block.owner->name);
        }
    }
    /* A stale call now fails at once. */
    for (volatile uint8_t *byte = top; byte < space + SPACE_SIZE; byte++)
        *byte = 0xff;
}

static void collect(void)
{
    enum gp_guest_state before = gp_guest_set_state(GP_GUEST_GC);
    compact();
    gp_guest_set_state(before);
}

void install(struct function *function, const void *code, size_t size)
{
    if (!space) {
        space = top = mmap(NULL, SPACE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (space == MAP_FAILED)
            abort();
    }
    if (block_count == MOST_BLOCKS)
        collect();
    function->size = size;
    place(function, code);
}

void release(struct function *function)
{
    gp_guest_code_deleted(function);
    for (size_t i = 0; i < block_count; i++)
        if (blocks[i].owner == function)
            blocks[i].owner = NULL;
}
