/* Functions whose arguments land in every kind of place that a calling convention has. */
#include "mark.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

APART int integers(int a, long long b, unsigned c, long long d, short e, char f, int g, int h,
                   int i, long long j)
{
    return (int)(a + b + c + d + e + f + g + h + i + j);
}

APART long long wide(long long value)
{
    return value * -3;
}

APART double reals(float a, double b, float c, int d, double e)
{
    return a + b + c + d + e;
}

APART float many(double a, double b, double c, double d, double e, double f, double g, float h,
                 double i, float j, int k)
{
    return (float)(a + b + c + d + e + f + g + h + i + j + k);
}

APART double after_integer(int a, double b)
{
    return a * b;
}

APART double variadic(int count, ...)
{
    va_list list;
    va_start(list, count);
    double sum = 0;
    while (count--)
        sum += va_arg(list, double);
    va_end(list);
    return sum;
}

APART const char *strings(const char *text, const char *other)
{
    return other && sink < 0 ? other : text + 1;
}

APART int forward(int value)
{
    return (int)wide(value + 1);
}

int main(void)
{
    static const char *volatile text = "measure me";
    int whole = integers(-1, 1LL << 40, 4000000000U, -(1LL << 40), -5, 'x', 7, 8, 9, 10);
    long long long_one = wide(5000000000LL);
    double real = reals(0.5F, 0.1, 2.25F, 3, -1e100);
    float narrow = many(1, 2, 3, 4, 5, 6, 7, 8.5F, 9, 10.25F, 11);
    double product = after_integer(3, 1.5);
    double sum = variadic(2, 0.25, 4.0);
    const char *rest = strings("a\"b\n\033[0m", NULL);
    strings("xy", (const char *)16);
    size_t length = strlen(text);
    printf("%d %lld %g %g %g %g %d %zu %d\n", whole, long_one, real, narrow, product, sum, *rest,
           length, forward(1));
    return 0;
}
