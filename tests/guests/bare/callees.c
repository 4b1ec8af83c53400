/* Functions for --call, one for each kind of argument and result. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

double mix(int whole, double wide, float narrow, int64_t large)
{
    return whole + wide * narrow + (double)large;
}

int64_t negate(int64_t value)
{
    return -value;
}

const char *after_comma(const char *text)
{
    return strchr(text, ',') + 1;
}

void greet(const char *name)
{
    printf("hello, %s\n", name);
}

int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int main(void)
{
    return puts("main has run");
}
