/* Generates code with the sample VM's emitter, and names it as runtimes do for perf: the argument
 * says in which file. Each function runs a set number of rounds, at an address used before. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "../../samples/vm/vm.h"

enum { ROUNDS = 1000, ROOM = 256, LOAD = 0, MOVE = 1, DEBUG_INFO = 2 };

static FILE *file;
static int is_dump;

static void put(uint64_t value, size_t size)
{
    uint32_t narrow = (uint32_t)value;
    fwrite(size == sizeof narrow ? (void *)&narrow : &value, size, 1, file);
}

static void start_record(uint32_t type, size_t size)
{
    put(type, 4);
    put(16 + size, 4);
    put(0, 8);
}

static void name_in_dump(const uint8_t *code, size_t size, const char *name)
{
    static const char source[] = "script.js";
    start_record(DEBUG_INFO, 32 + sizeof source);
    put((uintptr_t)code, 8);
    put(1, 8);
    put((uintptr_t)code, 8);
    put(42, 4);
    put(0, 4);
    fwrite(source, sizeof source, 1, file);

    start_record(LOAD, 40 + strlen(name) + 1 + size);
    put(0, 8);
    put((uintptr_t)code, 8);
    put((uintptr_t)code, 8);
    put(size, 8);
    put(0, 8);
    fwrite(name, strlen(name) + 1, 1, file);
    fwrite(code, size, 1, file);
}

static void announce(const uint8_t *code, size_t size, const char *name)
{
    if (is_dump)
        name_in_dump(code, size, name);
    else
        fprintf(file, "not a line of a map\n%lx 0x%zx %s\r\n", (unsigned long)code, size, name);
}

static void move(uint8_t *from, uint8_t *to, size_t size, const char *name)
{
    memcpy(to, from, size);
    if (!is_dump) {
        announce(to, size, name);
        return;
    }
    start_record(MOVE, 48);
    const uint64_t fields[] = {0, (uintptr_t)to, (uintptr_t)from, (uintptr_t)to, size, 0};
    fwrite(fields, sizeof fields, 1, file);
}

static size_t generate(uint8_t *code, uint16_t rounds)
{
    uint8_t *top = emit_enter(code, rounds);
    return emit_repeat_and_leave(emit_add(top, 1), top) - code;
}

__attribute__((noinline)) uint32_t enter(uint8_t *code)
{
    __builtin___clear_cache((char *)code, (char *)code + ROOM);
    volatile uint32_t result = ((code_type *)code)(0);
    return result;
}

int main(int argc, char **argv)
{
    if (argc != 2 || !(file = fopen(argv[1], "w")))
        return 1;
    setbuf(file, NULL); /* so that lines and records come in pieces */
    if ((is_dump = strstr(argv[1], ".dump") != NULL)) {
        const uint32_t header[10] = {0x4a695444, 1, sizeof header};
        fwrite(header, sizeof header, 1, file);
    }
    uint8_t *code = mmap(NULL, 2 * ROOM, PROT_READ | PROT_WRITE | PROT_EXEC,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    generate(code, ROUNDS);
    enter(code);
    announce(code, generate(code, 2 * ROUNDS), "JS:*twice a.js:1");
    enter(code);
    size_t size = generate(code, 2 * ROUNDS);
    announce(code, size, "moving");
    enter(code);
    move(code, code + ROOM, size, "moving");
    enter(code + ROOM);
    printf("%lx\n", (unsigned long)code);
    return 0;
}
