/* What Unicorn keeps to itself of the flags and the FPU. A saved context holds it. */
#pragma once

#include "arch/unicorn_port.h"

/* False if the context is not laid out as we know it. */
bool gp_ia32_find_hidden_state(struct gp_unicorn *unicorn);

/* These are gp_unicorn_port's sync and after_fault. */
void gp_ia32_sync_float(struct gp_unicorn *unicorn);
void gp_ia32_restore_flags(struct gp_unicorn *unicorn, const uint8_t *bytes, const uint8_t *lengths,
                           unsigned index, bool was_hooked);
