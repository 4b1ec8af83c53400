#include "tests/unit/rig.h"

#include "base/bytes.h"
#include "emu/unicorn/engine_internal.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

struct rig {
    struct gp_system system;
    gp_machine *machine;
    struct gp_thread thread;
    uint64_t slice_end;
    enum gp_exit exit;
    struct gp_trap trap;
};

static bool run(struct gp_system *system, gp_outcome *)
{
    struct rig *rig = (struct rig *)system;
    do
        rig->exit = gp_engine_run(rig->machine->engine, rig->slice_end, &rig->trap);
    while (rig->exit == GP_EXIT_POKED && !gp_machine_take_stop(rig->machine));
    return true;
}

static void destroy(struct gp_system *system)
{
    free(system);
}

static void map(gp_machine *machine, uint64_t address, unsigned access)
{
    struct gp_mapping mapping = {
        .address = address, .size = RIG_AREA, .access = access, .descriptor = -1};
    assert_int_equal(gp_memory_map(machine->memory, &mapping), 0);
}

gp_machine *rig_create(const char *target, gp_engine_choice engine)
{
    gp_error error = {};
    gp_machine *machine = gp_machine_create(&(gp_machine_options){.engine = engine}, &error);
    struct rig *rig = calloc(1, sizeof *rig);
    if (!machine || !rig || !gp_machine_reset(machine, gp_arch_by_name(target), &error)) {
        fail_msg("%s", error.message);
        abort();
    }
    *rig = (struct rig){
        .system = {.run = run, .destroy = destroy}, .machine = machine, .thread.id = 1};
    machine->system = &rig->system;
    machine->thread = &rig->thread;
    map(machine, RIG_CODE, GP_READ | GP_EXECUTE);
    map(machine, RIG_DATA, GP_READ | GP_WRITE);
    map(machine, RIG_STACK, GP_READ | GP_WRITE);
    gp_engine_set_register(machine->engine, machine->arch->sp, RIG_STACK + RIG_AREA / 2);
    return machine;
}

uint64_t rig_write(gp_machine *machine, uint64_t address, unsigned size, const uint32_t *words,
                   size_t count)
{
    for (size_t i = 0; i < count; i++, address += size) {
        uint8_t bytes[sizeof *words];
        gp_put_integer(bytes, size, machine->arch->big_endian, words[i]);
        assert_true(gp_memory_patch(machine->memory, address, bytes, size));
    }
    return address;
}

void rig_translate(gp_machine *machine, const struct gp_aot_seed *seeds, size_t count)
{
    struct gp_translation *translation = &machine->engine->translation;
    if (!translation->enabled)
        skip();
    char cache[] = P_tmpdir "/guestprof-test-XXXXXX";
    gp_error error = {};
    gp_translation_is_next(machine->engine); /* settles the variant */
    assert_non_null(mkdtemp(cache));
    struct gp_aot_request request = gp_aot_request_for(
        &translation->modules, gp_aot_module_for(&translation->modules, seeds->pc));
    request.seeds = seeds;
    request.seed_count = count;
    request.least_runs = 1;
    struct gp_aot_job *job = gp_aot_job_start(&request, cache, true, &error);
    bool worked = job && gp_aot_modules_finish_job(&translation->modules, job, &error);
    remove_tree(cache);
    if (!worked)
        fail_msg("%s", error.message);
    translation->review_at = UINT64_MAX;
}

enum gp_exit rig_run(gp_machine *machine, uint64_t pc, uint64_t slice_end, struct gp_trap *trap)
{
    struct rig *rig = (struct rig *)machine->system;
    gp_outcome outcome;
    gp_error error = {};
    rig->slice_end = slice_end;
    gp_engine_edit_cpu(machine->engine, GP_CPU_GENERAL)->pc = pc;
    if (!gp_machine_run(machine, &outcome, &error))
        fail_msg("%s", error.message);
    *trap = rig->trap;
    return rig->exit;
}
