/* How to run one ISA on Unicorn, in user mode. */
#pragma once

#include "arch/arch.h"
#include "arch/decoder.h"
#include "arch/trap.h"

#include <unicorn/unicorn.h>

#define GP_UNICORN_VERSION (UC_API_MAJOR * 10000 + UC_API_MINOR * 100 + UC_API_PATCH)
#define GP_UNICORN_IS_2_0 (GP_UNICORN_VERSION < 20100)
#define GP_UNICORN_IS_BEFORE_2_1_2 (GP_UNICORN_VERSION < 20102)

/* One Unicorn CPU, and what a port keeps beside it. */
struct gp_unicorn {
    const struct gp_arch *arch;
    uc_engine *uc;
    /* A page that the guest can read but not change, and where it sees that page. */
    uint8_t *page;
    uint64_t page_address;
    uc_context *scratch;
    size_t context_offsets[2]; /* of fields that Unicorn has no register number for */
    bool owes_sync;            /* for GP_SYNC_AFTER; gp_unicorn_port.sync clears it */
    bool wants_hook; /* on every instruction from now on: find_trap could not tell which trapped */
};

/* The instructions of a block in which the CPU raised an exception. */
struct gp_trap_site {
    const uint8_t *bytes;
    unsigned count;
    const struct gp_cpu *cpu;
};

/* How the block that Unicorn is about to run begins. */
struct gp_block_start {
    unsigned mode;  /* the pc's mode bits */
    unsigned bound; /* how many instructions are bound to earlier ones */
    uint8_t state;  /* as in gp_cpu */
};

/* An instruction needs gp_unicorn_port.sync before it if it uses what that deals with, and after it
 * if it writes that. */
enum gp_sync { GP_SYNC_BEFORE = 1, GP_SYNC_AFTER = 2, GP_SYNC_AROUND = 3 };

/* What Unicorn gets wrong about an instruction. */
struct gp_unicorn_flaw {
    bool is_wrong;         /* so it is run from its IR */
    uint64_t spoilt_flags; /* slots of gp_cpu.reg; it is run from its IR where they may be read */
    bool port_stands_in;   /* gp_unicorn_port.stand_in runs it */
    uint8_t syncs;         /* gp_sync bits */
};

struct gp_unicorn_port {
    uc_arch arch;
    uc_mode mode;
    int cpu_model;
    int pc_id;
    const int *general_ids;
    /* Registers that fill the bank from its start. */
    int first_bank_id;
    uint8_t bank_count, bank_stride;

    /* Sets up a new CPU. It may put code in the page for gp_unicorn_boot(). */
    bool (*set_up)(struct gp_unicorn *unicorn);
    /* Move what the tables above do not cover. `old` is what Unicorn has now, or NULL. */
    void (*load)(struct gp_unicorn *unicorn, struct gp_cpu *cpu, unsigned parts);
    void (*store)(struct gp_unicorn *unicorn, struct gp_cpu *cpu, const struct gp_cpu *old,
                  unsigned parts);
    /* The trap for an exception number; GP_TRAP_UNMAPPED is for a fetch. */
    enum gp_trap_kind (*classify)(uint32_t exception);

    /* ---- The rest is optional. ---- */

    bool hooks_every_instruction;
    /* Works out the registers that follow from others. */
    void (*derive)(struct gp_cpu *cpu);
    struct gp_block_start (*block_start)(struct gp_unicorn *unicorn);
    /* How many instructions after this one Unicorn cannot stop at, delay slots aside. */
    unsigned (*binds)(uint64_t pc, const uint8_t *bytes);
    /* gp_cpu.state at the nth of those, from 0; or n instructions on, given a state in place of
     * the bytes. Unicorn 2.0 loses it at a fault. */
    unsigned (*bound_state)(const uint8_t *bytes, unsigned nth);
    /* Whether Unicorn would run an instruction that must trap instead. */
    bool (*refuses)(const struct gp_arch *arch, const uint8_t *bytes, unsigned length);
    uint8_t required_mode; /* code without these mode bits is refused too */
    struct gp_unicorn_flaw (*flaw)(const struct gp_arch *arch, const uint8_t *bytes,
                                   unsigned length);
    /* It may touch only GP_CPU_FLOAT, and leaves pc as it is. */
    void (*stand_in)(struct gp_cpu *cpu, const uint8_t *bytes, unsigned length);
    /* Brings what Unicorn keeps to itself and the guest's registers into agreement. */
    void (*sync)(struct gp_unicorn *unicorn);
    /* Undoes what an instruction of a block did to the registers before it faulted. */
    void (*after_fault)(struct gp_unicorn *unicorn, const uint8_t *bytes, const uint8_t *lengths,
                        unsigned index, bool was_hooked);
    /* Whether an instruction repeats while a general register counts down. Unicorn enters it once
     * more to find that at 0, which must not count. */
    bool (*repeats)(const uint8_t *bytes, unsigned length);
    uint8_t repeat_counter;
    /* A TLB fill for data rewinds the CPU to its instruction, state that should only be there when
     * it stops included, and then runs on. This takes that state out again. */
    void (*after_tlb_fill)(struct gp_unicorn *unicorn, const uint8_t *memory);
    /* Where Unicorn loses the pc at an exception: the index of the instruction that raised it. */
    unsigned (*find_trap)(const struct gp_arch *arch, enum gp_trap_kind kind,
                          const struct gp_trap_site *site);
};

/* Registers of up to 8 bytes. */
static inline uint64_t gp_unicorn_get(const struct gp_unicorn *unicorn, int id)
{
    uint64_t value = 0;
    uc_reg_read(unicorn->uc, id, &value);
    return value;
}

static inline bool gp_unicorn_set(const struct gp_unicorn *unicorn, int id, uint64_t value)
{
    return uc_reg_write(unicorn->uc, id, &value) == UC_ERR_OK;
}

/* Saves the CPU in `scratch`, and returns the field at one of its context_offsets. */
static inline void *gp_unicorn_saved_field(struct gp_unicorn *unicorn, unsigned field)
{
    uc_context_save(unicorn->uc, unicorn->scratch);
    return (uint8_t *)unicorn->scratch + unicorn->context_offsets[field];
}

/* For gp_unicorn_port.store: sets a register from a slot, unless Unicorn has that value already. */
static inline void gp_unicorn_update(const struct gp_unicorn *unicorn, int id,
                                     const struct gp_cpu *cpu, const struct gp_cpu *old,
                                     unsigned reg)
{
    if (!old || old->reg[reg] != cpu->reg[reg])
        gp_unicorn_set(unicorn, id, cpu->reg[reg]);
}

/* Runs code from the page, for what only an instruction can do. It must end in an exception. */
static inline bool gp_unicorn_boot(const struct gp_unicorn *unicorn, size_t offset)
{
    return uc_emu_start(unicorn->uc, unicorn->page_address + offset, 0, 0, 0) == UC_ERR_OK;
}
