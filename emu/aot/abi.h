/* What generated code and the library agree on. Both include this file.
 *
 * Generated code keeps four things in host registers: the gp_cpu (rbx, biased so that short
 * displacements reach 32 registers), the gp_aot_link (r13), guest memory (r14) and the number of
 * instructions that it may still run (r15). The busiest guest registers are pinned to more of them.
 * Each function starts at one guest address and returns the next. */
#pragma once

#include "arch/cpu.h"
#include "emu/shortcut.h"

#define GP_AOT_CPU_BIAS 128
#define GP_AOT_PINS "r12, rbp, r8, r9, r10, r11, rsi" /* GP_BUSIEST_REGISTERS of them */
enum { GP_AOT_ENTRY_SLOTS = 1 << 17 };

/* The host's x87 has the guest's control word, without traps or the reserved precision. */
static inline uint16_t gp_aot_x87_mode(uint64_t control)
{
    return control | 0x3f | (control & 0x100) << 1;
}

enum gp_aot_site_kind {
    GP_SITE_RUN,           /* the budget does not cover the run that starts here */
    GP_SITE_EXCLUSIVE_RUN, /* the same, between a load-exclusive and its store */
    GP_SITE_FIRST_TRACE,   /* the run that starts here has no block to report yet */
    GP_SITE_FLOAT_FLAGS,   /* the next instruction uses the sticky floating-point flags */
    GP_SITE_UNLIFTED,      /* from here on, these leave an instruction to Unicorn */
    GP_SITE_DEFERRED,
    GP_SITE_FAULT,
    GP_SITE_SYSCALL,
};

/* Follows each call to gp_aot_link.call_out. */
struct [[gnu::packed]] gp_aot_site {
    int32_t header;  /* relative to this field */
    uint32_t offset; /* of the guest instruction from the bias, with mode bits */
    uint16_t count;  /* instructions charged for and not yet run */
    uint16_t size;   /* bytes of the run, or of the system call */
    uint8_t kind, state;
};

/* Every guest address that has a translation, by open addressing. */
constexpr uint64_t GP_AOT_READS_FLAGS = 1ULL << 63;
struct gp_aot_entry {
    uint64_t pc;                         /* perhaps with that bit */
    uint64_t (*function)(unsigned zero); /* NULL in an empty slot */
};

struct gp_aot_tracer {
    void (*report)(void *context, struct gp_block *block, uint64_t sp);
    void *context;
    struct gp_shortcut shortcut;
    struct gp_block *learnt;
};

struct gp_aot_link {
    void (*call_out)(void);
    void (*report)(void); /* calls the tracer with rax and rcx, and keeps other general registers */
    uint64_t outside_memory; /* the bits that no guest address has */
    struct gp_aot_tracer tracer;
    struct gp_aot_entry entries[GP_AOT_ENTRY_SLOTS];
};

static inline uint64_t gp_aot_first_slot(uint64_t pc)
{
    return pc / 4 % GP_AOT_ENTRY_SLOTS;
}

/* The slot that has the address, or the empty one where it belongs. */
static inline struct gp_aot_entry *gp_aot_probe(struct gp_aot_link *link, uint64_t pc)
{
    uint64_t slot = gp_aot_first_slot(pc);
    while (link->entries[slot].function && (link->entries[slot].pc & ~GP_AOT_READS_FLAGS) != pc)
        slot = (slot + 1) % GP_AOT_ENTRY_SLOTS;
    return &link->entries[slot];
}

/* A unit is a flat, position-independent image that starts with this. */
struct gp_aot_header {
    uint64_t bias;         /* the guest address of its module; the loader fills it in */
    uint64_t only_bias;    /* if not 0, it holds only where the bias is one less */
    uint32_t runs, fixups; /* offsets of the two tables, which end the image */
    uint32_t memory_size;  /* with the pages of zeros that follow it */
};

struct gp_aot_run_record {
    uint32_t offset;
    int32_t function; /* relative to this field; 0 if the run is no entry */
    union {
        uint64_t reads_flags; /* of an entry */
        uint64_t sources;     /* of any other: the gp_aot_signature() of the runs that lead to it */
    };
};

/* Where to go on when an access to guest memory faults. Each is relative to itself. */
struct gp_aot_fixup {
    int32_t access, recovery;
};
