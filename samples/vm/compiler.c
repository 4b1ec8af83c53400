#include "vm.h"

enum { LONGEST_FUNCTION = 256 };

static uint8_t *emit_body(uint8_t *at, const struct step *step)
{
    for (; step->operation != END; step++)
        at = step->operation == ADD ? emit_add(at, step->amount)
                                    : emit_call(at, &step->callee->entry);
    return at;
}

static __attribute__((noinline)) void translate(struct function *function, unsigned line,
                                                uint16_t rounds, const struct step *body)
{
    uint8_t code[LONGEST_FUNCTION], *end;
    if (rounds) {
        uint8_t *top = emit_enter(code, rounds);
        end = emit_repeat_and_leave(emit_body(top, body), top);
    } else {
        end = emit_stub_return(emit_body(code, body));
    }
    install(function, code, end - code);
    gp_guest_code_created((void *)function->entry, function->size, rounds ? "function" : "stub",
                          function->name, "main.c", line);
    gp_guest_code_alias(function, sizeof *function, (void *)function->entry);
}

void compile(struct function *function, unsigned line, uint16_t rounds, const struct step *body)
{
    enum gp_guest_state before = gp_guest_set_state(GP_GUEST_COMPILER);
    translate(function, line, rounds, body);
    gp_guest_set_state(before);
}

void compile_stub(struct function *stub, unsigned line, const struct step *body)
{
    compile(stub, line, 0, body);
}
