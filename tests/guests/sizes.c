/* Usage: sizes KIND COUNT. Makes as many of one kind of thing as it can, up to COUNT, and prints
 * how many, with the error that stopped it. */
#include <guestprof/guest.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "../../samples/work.h"

enum { PAGE = 4096, MEBIBYTE = 1 << 20, SMALL_STACK = 128 << 10, FRAME = 64, STEPS = 100 };

static volatile unsigned sink;

static char *map(size_t size, int access)
{
    char *bytes = mmap(NULL, size, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static int start(pthread_t *thread, size_t stack, void *(*function)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack);
    pthread_attr_setguardsize(&attributes, PAGE);
    return errno = pthread_create(thread, &attributes, function, argument);
}

DISTINCT static void *descend(void *depth)
{
    if (depth)
        descend((char *)depth - 1);
    sink = work(sink, 10);
    return NULL;
}

static long frames(long count)
{
    pthread_t thread;
    if (start(&thread, SMALL_STACK + count * FRAME, descend, (void *)count))
        return 0;
    pthread_join(thread, NULL);
    return count;
}

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

static void *pass_gate(void *unused)
{
    pthread_mutex_lock(&gate);
    sink = work(sink, STEPS);
    pthread_mutex_unlock(&gate);
    return unused;
}

static long threads(long count)
{
    pthread_t *all = calloc(count, sizeof *all);
    long made = 0;
    pthread_mutex_lock(&gate);
    while (all && made < count && !start(&all[made], SMALL_STACK, pass_gate, NULL))
        made++;
    pthread_mutex_unlock(&gate);
    for (long i = 0; i < made; i++)
        pthread_join(all[i], NULL);
    free(all);
    return made;
}

static long threads_in_turn(long count)
{
    long made = 0;
    for (pthread_t thread; made < count && !start(&thread, SMALL_STACK, pass_gate, NULL); made++)
        pthread_join(thread, NULL);
    return made;
}

static ucontext_t scheduler, *current;

static void yield_for_ever(void)
{
    for (;;) {
        sink = work(sink, STEPS);
        swapcontext(current, &scheduler);
    }
}

static long coroutines(long count)
{
    enum { STACK = 4 * PAGE, TURNS = 3 };
    ucontext_t *all = (ucontext_t *)map(count * sizeof *all, PROT_READ | PROT_WRITE);
    char *stacks = map(count * STACK, PROT_READ | PROT_WRITE);
    if (!all || !stacks)
        return 0;
    for (current = all; current < all + count; current++) {
        getcontext(current);
        current->uc_stack = (stack_t){.ss_sp = stacks + (current - all) * STACK, .ss_size = STACK};
        makecontext(current, yield_for_ever, 0);
    }
    for (int turn = 0; turn < TURNS; turn++)
        for (current = all; current < all + count; current++)
            swapcontext(&scheduler, current);
    return count;
}

static long mebibytes(long count)
{
    long made = 0;
    for (char *bytes; made < count && (bytes = map(MEBIBYTE, PROT_READ | PROT_WRITE)); made++)
        for (size_t i = 0; i < MEBIBYTE; i += PAGE)
            bytes[i] = 1;
    return made;
}

static long reserved_gibibytes(long count)
{
    long made = 0;
    while (made < count && map(1 << 30, PROT_NONE))
        made++;
    return made;
}

/* Neighbours differ in their access, so that none are joined. */
static long mappings(long count)
{
    long made = 0;
    for (char *page; made < count && (page = map(PAGE, PROT_READ | made % 2 * PROT_WRITE)); made++)
        sink += *page;
    return made;
}

__attribute__((section("copied"), noinline)) static unsigned model(unsigned state)
{
    for (int i = 0; i < STEPS; i++)
        state ^= (state << 5) + (state >> 3);
    return state;
}

extern char __start_copied[], __stop_copied[]; // NOLINT(bugprone-reserved-identifier)

/* Each is generated, announced and called. */
static long functions(long count)
{
    size_t size = __stop_copied - __start_copied, room = (size + 15) / 16 * 16;
    size_t entry = (uintptr_t)model - (uintptr_t)__start_copied;
    char *code = map(count * room, PROT_READ | PROT_WRITE | PROT_EXEC), name[32];
    for (long i = 0; code && i < count; i++, code += room) {
        memcpy(code, __start_copied, size);
        __builtin___clear_cache(code, code + size);
        sprintf(name, "function_%ld", i);
        gp_guest_code_created(code + entry, size, "function", name, NULL, 0);
        sink = ((unsigned (*)(unsigned))(code + entry))(sink);
    }
    return code ? count : 0;
}

#define KIND(name) {#name, name}

static const struct {
    const char *name;
    long (*make)(long count);
} kinds[] = {KIND(frames),    KIND(threads),  KIND(threads_in_turn),    KIND(coroutines),
             KIND(mebibytes), KIND(mappings), KIND(reserved_gibibytes), KIND(functions)};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 3 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            long count = atol(argv[2]), made = kinds[i].make(count);
            printf(made < count ? "%ld: %s\n" : "%ld\n", made, strerror(errno));
            return 0;
        }
    }
    return 2;
}
