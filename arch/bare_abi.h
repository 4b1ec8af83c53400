/* What a CPU has beyond user mode, for code that runs with no operating system. Engines know user
 * mode alone: a system instruction traps, and is carried out here. */
#pragma once

#include "arch/arch.h"

enum gp_effect {
    GP_EFFECT_NONE,  /* it is no system instruction, or nothing was there to do */
    GP_EFFECT_DONE,  /* it has run */
    GP_EFFECT_AGAIN, /* it has not, but the engine can run it now */
    GP_EFFECT_SLEEP, /* it has run, and the CPU waits for an interrupt */
};

struct gp_bus {
    void *context;
    /* Integers of 1 to 8 bytes; false at a fault. */
    bool (*read)(void *context, uint64_t address, unsigned size, uint64_t *value);
    bool (*write)(void *context, uint64_t address, unsigned size, uint64_t value);
    void (*print)(void *context, uint8_t character);
};

enum { GP_KEPT_REGISTERS = 128, GP_CYCLES_PER_SECOND = 100000000 };

/* Its owner sets `cpu` and `now` before each call that takes one. */
struct gp_core {
    const struct gp_cpu_model *model;
    struct gp_bus bus;
    struct gp_cpu *cpu;
    uint64_t now;      /* in cycles: one for each instruction, and those slept through */
    void *controller;  /* gp_controller.state_size bytes, zeros at first */
    const char *fault; /* set to end the run, with what the guest did wrong */
    const char *stop;  /* or with what it asked for */

    size_t kept_count;
    struct {
        uint64_t key, value;
    } kept[GP_KEPT_REGISTERS];
};

/* A system register that has no effect: it reads as it was last written, and as 0 before. */
uint64_t gp_core_get(const struct gp_core *core, uint64_t key);
void gp_core_set(struct gp_core *core, uint64_t key, uint64_t value);

/* An interrupt controller with its timer, and the CPU's way into handlers and out of them. */
struct gp_controller {
    size_t state_size;
    uint64_t start, size; /* of its registers */
    uint64_t returns;     /* a jump to this address or above leaves a handler */

    /* A vector table starts with the first sp and pc, and then has handlers or zeros. */
    uint64_t table_alignment;
    void (*reset)(struct gp_core *core, uint64_t table);

    uint64_t (*read)(struct gp_core *core, uint64_t address, unsigned size);
    void (*write)(struct gp_core *core, uint64_t address, unsigned size, uint64_t value);

    /* The cycle at which a running CPU is due to enter a handler, or a sleeping one to wake;
     * UINT64_MAX for never. It may have passed. */
    uint64_t (*next_event)(struct gp_core *core, bool asleep);
    /* Enters the handler that is due, if any, and gives the address that it will return to. */
    enum gp_effect (*enter)(struct gp_core *core, uint64_t *returns_to);
    /* With pc at such an address. */
    enum gp_effect (*leave)(struct gp_core *core);
};

struct gp_cpu_model {
    const char *name;
    const struct gp_arch *arch; /* the ISA's own, or a variant of it */
    uint8_t mode;               /* the mode bits that raw code starts with */
    uint32_t elf_flags;         /* that tell how raw code takes floating-point arguments */
    /* Carries out an instruction that has trapped. cpu->pc is already past it. */
    enum gp_effect (*execute)(struct gp_core *core, const uint8_t *bytes, unsigned length);
    const struct gp_controller *controller; /* or NULL */
    const void *details;                    /* for the two above */
};

struct gp_bare_abi {
    /* The first has the ISA's name; the last has none. */
    const struct gp_cpu_model *models;

    /* ---- The rest is optional. ---- */

    /* The model that an ELF file's section of this type asks for, or NULL. */
    uint32_t attributes_type;
    const struct gp_cpu_model *(*model_for)(const uint8_t *attributes, size_t size);
    /* The operation is in the first register of gp_call_abi, and its argument in the second. */
    bool (*is_semihosting)(uint64_t pc, const uint8_t *bytes, unsigned length);
    /* Memory in [start, start + size) is also seen `size` bytes higher. Linux has neither. */
    uint64_t mirror_start, mirror_size;
};

/* NULL if there is none. */
const struct gp_cpu_model *gp_cpu_model_by_name(const char *name);
/* "ia32, arm, ...", cut to fit. */
void gp_list_cpu_models(char *text, size_t capacity);
