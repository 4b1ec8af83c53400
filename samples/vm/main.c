/* Runs generation after generation of short-lived functions, so that the code space fills, moves
 * and is used again. Each generation's `heavy` adds three times as often as its `light`.
 *
 *     aarch64-linux-gnu-gcc -O2 -g -static -I../../include *.c -o vm
 *     guestprof record ./vm 12
 *     guestprof trace --transitions ./vm 1
 */
#include "vm.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 2000, STORES = 24, NAME_SIZE = 32 };

static struct function runtime_store = {.entry = store};
static struct function bump = {.name = "bump"};

struct generation {
    struct function light, heavy, fill, run;
    char names[4][NAME_SIZE];
};

static struct function *named(struct function *function, char *name, const char *stem, int number)
{
    snprintf(name, NAME_SIZE, "%s_%d", stem, number);
    function->name = name;
    return function;
}

static void compile_generation(struct generation *new, int number)
{
    const struct step work[] = {{ADD, .amount = 1}, {CALL, .callee = &bump}, {.operation = END}};
    const struct step fill[] = {
        {ADD, .amount = 1}, {CALL, .callee = &runtime_store}, {.operation = END}};
    const struct step run[] = {{CALL, .callee = &new->light},
                               {CALL, .callee = &new->heavy},
                               {CALL, .callee = &new->fill},
                               {.operation = END}};
    compile(named(&new->light, new->names[0], "light", number), __LINE__, ROUNDS, work);
    compile(named(&new->heavy, new->names[1], "heavy", number), __LINE__, 3 * ROUNDS, work);
    compile(named(&new->fill, new->names[2], "fill", number), __LINE__, STORES, fill);
    compile(named(&new->run, new->names[3], "run", number), __LINE__, 1, run);
}

static void release_generation(struct generation *old)
{
    release(&old->light);
    release(&old->heavy);
    release(&old->fill);
    release(&old->run);
}

static __attribute__((noinline)) uint32_t run_generation(const struct generation *generation,
                                                         uint32_t value)
{
    new_array();
    gp_guest_region_start("generated");
    value = generation->run.entry(value);
    gp_guest_region_stop("generated");
    return value;
}

int main(int argc, char **argv)
{
    static struct generation generations[2];
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 12;
    uint32_t value = 0;
    compile_stub(&bump, __LINE__,
                 (struct step[]){{ADD, .amount = 2}, {ADD, .amount = 3}, {.operation = END}});

    /* Each generation runs twice: when it is new, and after the next may have made it move. */
    for (int number = 0; number <= count; number++) {
        struct generation *new = &generations[number % 2], *old = &generations[(number + 1) % 2];
        if (number < count) {
            compile_generation(new, number);
            value = run_generation(new, value);
        }
        if (number > 0) {
            value = run_generation(old, value);
            release_generation(old);
        }
    }
    printf("result %u\n", value);
    return 0;
}
