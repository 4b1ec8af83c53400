/* An ordinary program for `make accuracy`: a calculator that parses, compiles and runs formulas. */
#include "mark.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 60, LONGEST_CODE = 64, LOG_SIZE = 70000 };

struct step {
    char operation;
    double number;
};

struct program {
    struct step steps[LONGEST_CODE];
    int count;
};

static jmp_buf on_error;
static const char *cursor;

APART __attribute__((noreturn)) static void complain(const char *format, ...)
{
    char message[100];
    va_list list;
    va_start(list, format);
    sink += vsnprintf(message, sizeof message, format, list);
    va_end(list);
    longjmp(on_error, 1);
}

static void emit(struct program *program, char operation, double number)
{
    if (program->count == LONGEST_CODE)
        complain("over %d steps", LONGEST_CODE);
    program->steps[program->count++] = (struct step){operation, number};
}

static void parse_sum(struct program *program);

APART static void parse_term(struct program *program)
{
    char first = *cursor, *end;
    if (first == 'x') { /* a way out that needs no frame */
        cursor++;
        emit(program, 'x', 0);
    } else if (first == '(') {
        cursor++;
        parse_sum(program);
        if (*cursor++ != ')')
            complain("no ')' before '%s'", cursor - 1);
    } else if (first && strchr("sclq", first)) {
        cursor++;
        parse_term(program);
        emit(program, first, 0);
    } else {
        emit(program, 'n', strtod(cursor, &end));
        if (end == cursor)
            complain("'%c' is not a number", first);
        cursor = end;
    }
}

APART static void parse_sum(struct program *program)
{
    parse_term(program);
    while (*cursor && strchr("+-*/%", *cursor)) {
        char operation = *cursor++;
        parse_term(program);
        emit(program, operation, 0);
    }
}

APART static struct program compile(const char *formula)
{
    struct program program = {0};
    cursor = formula;
    parse_sum(&program);
    return program;
}

APART static double evaluate(const struct program *program, double x)
{
    double stack[program->count + 2], *top = memset(stack, 0, sizeof stack);
    for (const struct step *step = program->steps; step < program->steps + program->count; step++) {
        double right = strchr("+-*/%", step->operation) ? *top-- : 0;
        switch (step->operation) {
        case 'n':
            *++top = step->number;
            break;
        case 'x':
            *++top = x;
            break;
        case 's':
            *top = sin(*top);
            break;
        case 'c':
            *top = cos(*top);
            break;
        case 'l':
            *top = log(*top);
            break;
        case 'q':
            *top = sqrt(*top);
            break;
        case '+':
            *top += right;
            break;
        case '-':
            *top -= right;
            break;
        case '*':
            *top *= right;
            break;
        case '/':
            *top /= right;
            break;
        default:
            *top = (double)((int64_t)(*top * 1e9) % (int64_t)right);
        }
    }
    return *top;
}

APART static int compare(const void *first, const void *second)
{
    double left = *(const double *)first, right = *(const double *)second;
    return (left > right) - (left < right);
}

APART static size_t describe(const double *values, size_t count)
{
    char text[LOG_SIZE]; /* more than one instruction takes off sp */
    size_t used = 0;
    for (size_t i = 0; i < count; i += 8)
        used += snprintf(text + used, sizeof text - used, "%zu=%.6g ", i, values[i]);
    return strspn(text, "0123456789=.e+- ");
}

APART static size_t tabulate(const struct program *program)
{
    _Alignas(64) double values[ROUNDS];
    for (int i = 0; i < ROUNDS; i++)
        values[i] = evaluate(program, i + 1);
    qsort(values, ROUNDS, sizeof *values, compare);
    return describe(values, ROUNDS);
}

APART static size_t length_of(const struct program *program)
{
    if (program->count < 2)
        return 0;
    return tabulate(program);
}

int main(void)
{
    static const char *const formulas[] = {
        "x", "sx*sx+(cx*cx)", "q(x*x+9)/2", "(1+", "l(x+0.5)-(x%7)", "((x-1)*(x+1)%11)/q3", "2*y"};
    static size_t total;
    for (volatile size_t i = 0; i < sizeof formulas / sizeof *formulas; i++) {
        if (setjmp(on_error))
            continue;
        struct program program = compile(formulas[i]);
        total += length_of(&program);
    }
    MARK("main");
    printf("%zu\n", total);
    return 0;
}
