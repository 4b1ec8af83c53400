/* Adds profiling to a Unicorn harness, and prints its folded stacks.
 *
 *     cc attach.c $(pkg-config --cflags --libs guestprof) -o attach
 */
#include <guestprof/guestprof.h>
#include <stdlib.h>
#include <unicorn/unicorn.h>

enum { OUTER = 0x1000, INNER = 0x1018, END = 0x1024, STACK_TOP = 0x2000 };

static const uint32_t code[] = {
    0xa9bf7bfd, /* outer: stp  x29, x30, [sp, #-16]! */
    0x910003fd, /*        mov  x29, sp               */
    0xd284e200, /*        mov  x0, #10000            */
    0x94000003, /*        bl   inner                 */
    0xa8c17bfd, /*        ldp  x29, x30, [sp], #16   */
    0xd65f03c0, /*        ret                        */
    0xd1000400, /* inner: sub  x0, x0, #1            */
    0xb5ffffe0, /*        cbnz x0, inner             */
    0xd65f03c0, /*        ret                        */
};

static gp_error error = {.message = "Unicorn failed"};

static void check(bool worked)
{
    if (worked)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(EXIT_FAILURE);
}

int main(void)
{
    /* The harness, as it was. */
    uc_engine *uc;
    check(!uc_open(UC_ARCH_ARM64, UC_MODE_ARM, &uc) &&
          !uc_mem_map(uc, OUTER, STACK_TOP - OUTER, UC_PROT_ALL) &&
          !uc_mem_write(uc, OUTER, code, sizeof code) &&
          !uc_reg_write(uc, UC_ARM64_REG_SP, &(uint64_t){STACK_TOP}) &&
          !uc_reg_write(uc, UC_ARM64_REG_LR, &(uint64_t){END}));

    /* For code from an ELF file, gp_machine_add_file() gives all the names at once. */
    gp_machine *machine = gp_machine_attach(uc, &error);
    check(machine);
    gp_code_event outer = {.address = OUTER, .size = INNER - OUTER, .name = "outer"};
    gp_code_event inner = {.address = INNER, .size = END - INNER, .name = "inner"};
    check(gp_machine_code_event(machine, &outer, &error) &&
          gp_machine_code_event(machine, &inner, &error));
    gp_sampler *sampler = gp_sampler_create(machine, &(gp_sampler_options){.period = 1}, &error);
    check(sampler);
    gp_recording *recording = gp_sampler_start(sampler, &error);
    check(recording);

    check(!uc_emu_start(uc, OUTER, END, 0, 0));

    gp_profile *profile = gp_sampler_stop(recording, &error);
    gp_report_options folded = {.format = "folded"};
    check(profile && gp_profile_report(profile, &folded, stdout, &error));
    gp_profile_destroy(profile);
    gp_sampler_destroy(sampler);
    gp_machine_destroy(machine);
    return uc_close(uc);
}
