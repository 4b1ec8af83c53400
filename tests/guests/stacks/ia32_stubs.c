/* As in V8: a named stub pops an argument and jumps to code that has no name, and that goes on to a
 * named stub, which returns. */
#include "stacks.h"

#include <guestprof/guest.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, UNNAMED = 16, LAST = 32 };

typedef __attribute__((stdcall, regparm(2))) void stub_type(void *eax, void *edx, int popped);

DISTINCT static void after(void)
{
    SPIN(10);
}

DISTINCT static void enter(char *code)
{
    ((stub_type *)code)(code + UNNAMED, code + LAST, 0);
    after();
    KEEP_FRAME();
}

int main(void)
{
    static const char first[] = "\x59\x89\x0c\x24\xff\xe0"; /* pop ecx; mov [esp], ecx; jmp eax */
    static const char unnamed[] = "\xff\xe2";               /* jmp edx */
    static const char last[] = "\xc3";                      /* ret */
    char *code =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, first, sizeof first);
    memcpy(code + UNNAMED, unnamed, sizeof unnamed);
    memcpy(code + LAST, last, sizeof last);
    gp_guest_code_created(code, sizeof first, "stub", "first", NULL, 0);
    gp_guest_code_created(code + LAST, sizeof last, "stub", "last", NULL, 0);
    enter(code);
    KEEP_FRAME();
    return 0;
}
