/* What an ISA's calling convention, compilers and linkers say of frames and functions. */
#pragma once

#include "arch/arch.h"
#include "base/bytes.h"

/* Code as linked. */
struct gp_code_bytes {
    const struct gp_arch *arch;
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
};

/* Where a frame pointer leads: offsets from its value. */
struct gp_frame_record {
    uint8_t fp;
    uint8_t mode; /* of the code that uses it */
    int8_t saved_fp, return_address, cfa;
    bool generated_only; /* runtimes keep it, and compilers do not */
    bool behind_leaf;    /* fp still points at the leaf's record, which holds only the true fp */
};

/* The aligned 32-bit word with this index, or 0 past the end. */
static inline uint32_t gp_code_word(const struct gp_code_bytes *code, size_t index)
{
    return index < code->size / 4
               ? gp_get_integer(code->bytes + 4 * index, 4, code->arch->big_endian)
               : 0;
}

struct gp_plt_stub {
    uint64_t slot;   /* in the GOT, which it jumps through */
    unsigned length; /* of as much as it took to tell; 0 if it is no stub */
    uint8_t mode;
};

typedef bool gp_start_found(void *context, uint64_t start);

enum { GP_CONDITION_FLAGS = 4 };

struct gp_frame_abi {
    uint32_t preserved;      /* the general registers that a call keeps, a bit for each, but sp */
    uint8_t return_column;   /* DWARF's number for the return address */
    uint8_t alignment;       /* of the shortest instruction */
    uint8_t call_lengths[7]; /* with any delay slot; the commonest first, and 0 last */
    bool signs_returns;      /* a saved return address may have a signature in its high bits */
    bool callee_may_pop;     /* some functions pop their arguments */
    uint8_t first_flag; /* of the slots in gp_cpu.reg that any instruction may depend on, or 0 */
    uint32_t resolver_relocation; /* the type of IRELATIVE, or 0 */
    uint32_t exception_index;     /* the segment type of ARM's index, or 0 */

    uint8_t record_count; /* 0 where frame pointers form no chain */
    struct gp_frame_record records[4];

    /* The mode bits of code that starts here, or `otherwise` if its bytes do not tell. NULL on ISAs
     * without modes. */
    unsigned (*guess_mode)(const struct gp_code_bytes *code, unsigned otherwise);

    /* Reports code addresses that are likely to start functions, from one quick pass over bytes
     * that may hold data too. Stops, false, when `found` is false. */
    bool (*scan_starts)(const struct gp_code_bytes *code, gp_start_found *found, void *context);
    /* Whether the code starts with a PLT stub. `got` is DT_PLTGOT. */
    struct gp_plt_stub (*plt_stub)(const struct gp_code_bytes *code, uint64_t got);
};
