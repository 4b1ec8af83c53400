/* Flat protected mode, with nothing to interrupt it. */
#include "arch/bare_abi.h"

extern const struct gp_arch gp_ia32;

static enum gp_effect execute(struct gp_core *, const uint8_t *bytes, unsigned)
{
    enum { HLT = 0xf4, CLI = 0xfa, STI = 0xfb };
    if (bytes[0] == HLT)
        return GP_EFFECT_SLEEP;
    return bytes[0] == CLI || bytes[0] == STI ? GP_EFFECT_DONE : GP_EFFECT_NONE;
}

const struct gp_bare_abi gp_ia32_bare_abi = {
    .models = (const struct gp_cpu_model[]){{"ia32", &gp_ia32, .execute = execute}, {}},
};
