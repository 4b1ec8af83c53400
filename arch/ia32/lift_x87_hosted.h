/* What both engines give to the host's x87. Unicorn computes these in doubles, which makes fmod()
 * wrong and costs log(), exp() and pow() their last digits. */
#pragma once

enum { GP_X87_HOSTED_OPCODE = 0xd9 };

/* Each takes st(0) and st(1) and gives one result. The columns are the name, the byte after the
 * opcode, whether it pops, and whether it sets the condition codes. */
#define GP_X87_HOSTED(ROW)                                                                         \
    ROW(f2xm1, 0xf0, 0, 0)                                                                         \
    ROW(fyl2x, 0xf1, 1, 0)                                                                         \
    ROW(fpatan, 0xf3, 1, 0)                                                                        \
    ROW(fprem1, 0xf5, 0, 1)                                                                        \
    ROW(fprem, 0xf8, 0, 1)                                                                         \
    ROW(fyl2xp1, 0xf9, 1, 0)                                                                       \
    ROW(fscale, 0xfd, 0, 0)

/* Assembly that leaves only the result on the host's stack, and the status word in ax. */
#define GP_X87_ASSEMBLY(name, pops, sets_codes) #name GP_X87_CODES_##sets_codes GP_X87_POP_##pops
#define GP_X87_CODES_0 ""
#define GP_X87_CODES_1 "; fnstsw %%ax"
#define GP_X87_POP_0 "; fstp %%st(1)"
#define GP_X87_POP_1 ""
