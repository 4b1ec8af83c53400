/* An interpreter loop: a stack machine, dispatched by a switch, runs a sieve and Collatz walks. */
#include "workload.h"

enum opcode {
    PUSH,
    GET,
    SET,
    LOAD,
    STORE,
    ADD,
    MULTIPLY,
    AND,
    SHIFT,
    LESS,
    EQUAL,
    JUMP,
    UNLESS,
    CALL,
    RETURN,
    LABEL,
    HALT,
};
enum label { OUTER, STRIKE, PRIME, NEXT, DONE, COLLATZ, WALK, EVEN, STEP, ARRIVED, LABELS };
enum variable { ROUND, NUMBER, MULTIPLE, TOTAL, VALUE, VARIABLES };
enum { LIMIT = 2000, STACK_SIZE = 16 };

struct instruction {
    uint16_t opcode, operand;
};

/* clang-format off */
static struct instruction program[] = {
    {PUSH, 2}, {SET, NUMBER},
    {LABEL, OUTER},
    {GET, NUMBER}, {PUSH, LIMIT}, {LESS, 0}, {UNLESS, DONE},
    {GET, NUMBER}, {LOAD, 0}, {GET, ROUND}, {EQUAL, 0}, {UNLESS, PRIME}, {JUMP, NEXT},
    {LABEL, PRIME},
    {GET, NUMBER}, {GET, ROUND}, {ADD, 0}, {CALL, COLLATZ},
    {GET, NUMBER}, {SET, MULTIPLE},
    {LABEL, STRIKE},
    {GET, MULTIPLE}, {PUSH, LIMIT}, {LESS, 0}, {UNLESS, NEXT},
    {GET, ROUND}, {GET, MULTIPLE}, {STORE, 0},
    {GET, MULTIPLE}, {GET, NUMBER}, {ADD, 0}, {SET, MULTIPLE}, {JUMP, STRIKE},
    {LABEL, NEXT},
    {GET, NUMBER}, {PUSH, 1}, {ADD, 0}, {SET, NUMBER}, {JUMP, OUTER},
    {LABEL, DONE},
    {GET, TOTAL}, {HALT, 0},

    {LABEL, COLLATZ},
    {SET, VALUE},
    {LABEL, WALK},
    {PUSH, 1}, {GET, VALUE}, {LESS, 0}, {UNLESS, ARRIVED},
    {GET, VALUE}, {PUSH, 1}, {AND, 0}, {UNLESS, EVEN},
    {GET, VALUE}, {PUSH, 3}, {MULTIPLY, 0}, {PUSH, 1}, {ADD, 0}, {JUMP, STEP},
    {LABEL, EVEN},
    {GET, VALUE}, {SHIFT, 1},
    {LABEL, STEP},
    {SET, VALUE}, {GET, TOTAL}, {PUSH, 1}, {ADD, 0}, {SET, TOTAL}, {JUMP, WALK},
    {LABEL, ARRIVED},
    {RETURN, 0},
};
/* clang-format on */

static void resolve_labels(void)
{
    uint16_t places[LABELS] = {0};
    for (size_t i = 0; i < COUNT_OF(program); i++) {
        if (program[i].opcode == LABEL)
            places[program[i].operand] = i + 1;
    }
    for (struct instruction *at = program; at < program + COUNT_OF(program); at++) {
        if (at->opcode == JUMP || at->opcode == UNLESS || at->opcode == CALL)
            at->operand = places[at->operand];
    }
}

static uint32_t interpret(uint32_t round)
{
    static uint32_t memory[LIMIT], operands[STACK_SIZE];
    static const struct instruction *returns[STACK_SIZE];
    uint32_t variables[VARIABLES] = {[ROUND] = round};
    uint32_t *top = operands;
    int depth = 0;
    for (const struct instruction *next = program;;) {
        struct instruction now = *next++;
        /* clang-format off */
        switch (now.opcode) {
        case PUSH:     *++top = now.operand; break;
        case GET:      *++top = variables[now.operand]; break;
        case SET:      variables[now.operand] = *top--; break;
        case LOAD:     *top = memory[*top]; break;
        case STORE:    memory[top[0]] = top[-1]; top -= 2; break;
        case ADD:      top--; top[0] += top[1]; break;
        case MULTIPLY: top--; top[0] *= top[1]; break;
        case AND:      top--; top[0] &= top[1]; break;
        case SHIFT:    *top >>= now.operand; break;
        case LESS:     top--; top[0] = top[0] < top[1]; break;
        case EQUAL:    top--; top[0] = top[0] == top[1]; break;
        case JUMP:     next = program + now.operand; break;
        case UNLESS:   if (!*top--) next = program + now.operand; break;
        case CALL:     returns[depth++] = next; next = program + now.operand; break;
        case RETURN:   next = returns[--depth]; break;
        case HALT:     return *top;
        default:       break;
        }
        /* clang-format on */
    }
}

int main(int argc, char **argv)
{
    resolve_labels();
    uint32_t checksum = 0;
    for (int round = scaled(argc, argv, 150); round > 0; round--)
        checksum = mix(checksum, interpret(round % 4096 + 1));
    return finish(checksum);
}
