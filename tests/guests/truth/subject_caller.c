/* Calls directives.S three times. */
#include "mark.h"

void subject(void);

APART static void middle(void)
{
    subject();
    STAY();
}

int main(void)
{
    for (int i = 0; i < 3; i++)
        middle();
    MARK("main");
    return 0;
}
