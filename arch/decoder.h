/* Capstone, opened for one ISA. A decoder belongs to one thread at a time. */
#pragma once

#include "arch/arch.h"

#include <capstone/capstone.h>

enum { GP_LONGEST_INSTRUCTION = 15, GP_DISASSEMBLY_SIZE = 200 };

/* NULL if memory is short. Operand detail doubles the time to decode. */
struct gp_decoder *gp_decoder_create(const struct gp_arch *arch, bool detail);
void gp_decoder_destroy(struct gp_decoder *decoder);
const struct gp_arch *gp_decoder_arch(const struct gp_decoder *decoder);

/* The instruction at a code address, good until the next call; NULL if Capstone does not know it.
 * It is decoded by itself: a Thumb IT instruction before it has no effect. */
const cs_insn *gp_decode(struct gp_decoder *decoder, uint64_t pc, const uint8_t *bytes,
                         size_t available);

/* Writes the instruction as text, or its bytes if it is unknown. Returns its length. */
unsigned gp_disassemble(struct gp_decoder *decoder, uint64_t pc, const uint8_t *bytes,
                        size_t available, char text[GP_DISASSEMBLY_SIZE]);

/* gp_arch.length for ISAs whose instructions are all four bytes. */
unsigned gp_word_length(struct gp_decoder *decoder, uint64_t pc, const uint8_t *bytes,
                        size_t available);
