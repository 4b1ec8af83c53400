/* Usage: library FUNCTION PROGRAM [SYSROOT]. Prints the microseconds of CPU time that each of the
 * library's main calls takes, the first time and later. FUNCTION is called with two zeros. */
#include <guestprof/guestprof.h>
#include <stdlib.h>
#include <time.h>

struct bench {
    const char *name;
    gp_program program;
    gp_machine *machine;
    uint64_t function, page, round;
    gp_error error;
};

static gp_machine *load(struct bench *bench)
{
    gp_machine *machine = gp_machine_create(nullptr, &bench->error);
    if (machine && gp_machine_load_program(machine, &bench->program, &bench->error))
        return machine;
    gp_machine_destroy(machine);
    return nullptr;
}

static bool create_load_destroy(struct bench *bench)
{
    gp_machine *machine = load(bench);
    gp_machine_destroy(machine);
    return machine;
}

static bool find_function(struct bench *bench)
{
    return gp_machine_find_function(bench->machine, bench->name, &bench->function, &bench->error);
}

static bool name_code(struct bench *bench)
{
    char name[256];
    gp_machine_name_code(bench->machine, bench->function, name, sizeof name);
    return *name;
}

static bool call(struct bench *bench)
{
    gp_number arguments[2] = {}, result;
    gp_outcome outcome;
    return gp_machine_call(bench->machine, bench->function, &(gp_prototype){.count = 2}, arguments,
                           &result, &outcome, &bench->error) &&
           outcome.end == GP_END_RETURNED;
}

static bool read_register(struct bench *bench)
{
    uint64_t value;
    return gp_machine_read_register(bench->machine, "sp", &value, &bench->error);
}

static bool write_and_read_4_KiB(struct bench *bench)
{
    char bytes[4096] = {};
    return gp_machine_write(bench->machine, bench->page, bytes, sizeof bytes, &bench->error) &&
           gp_machine_read(bench->machine, bench->page, bytes, sizeof bytes, &bench->error);
}

static bool code_event(struct bench *bench)
{
    gp_code_event event = {GP_CODE_CREATED, .address = bench->page + bench->round % 256 * 16,
                           .size = 16, .name = "f"};
    return gp_machine_code_event(bench->machine, &event, &bench->error);
}

static bool sample_one_call(struct bench *bench)
{
    gp_sampler *sampler =
        gp_sampler_create(bench->machine, &(gp_sampler_options){.period = 1}, &bench->error);
    gp_recording *recording = sampler ? gp_sampler_start(sampler, &bench->error) : nullptr;
    gp_profile *profile =
        recording && call(bench) ? gp_sampler_stop(recording, &bench->error) : nullptr;
    gp_sampler_destroy(sampler);
    gp_profile_destroy(profile);
    return profile;
}

static bool count_one_call(struct bench *bench)
{
    gp_counter *counter = gp_counter_start(bench->machine, nullptr, &bench->error);
    gp_profile *profile =
        counter && call(bench) ? gp_counter_stop(counter, &bench->error) : nullptr;
    gp_profile_destroy(profile);
    return profile;
}

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static bool repeat(struct bench *bench, bool (*step)(struct bench *), unsigned rounds)
{
    double start = microseconds();
    for (bench->round = 0; bench->round < rounds; bench->round++)
        if (!step(bench))
            return false;
    printf("%12.2f", (microseconds() - start) / rounds);
    return true;
}

#define STEP(name, rounds) {#name, name, rounds}

static const struct {
    const char *name;
    bool (*run)(struct bench *bench);
    unsigned rounds;
} steps[] = {
    STEP(create_load_destroy, 20), STEP(find_function, 20),
    STEP(name_code, 10000),        STEP(call, 10000),
    STEP(read_register, 100000),   STEP(write_and_read_4_KiB, 100000),
    STEP(code_event, 100000),      STEP(sample_one_call, 20),
    STEP(count_one_call, 20),
};

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_FAILURE;
    struct bench bench = {.name = argv[1], .program = {.path = argv[2], .sysroot = argv[3]}};
    gp_outcome outcome;
    bool good = (bench.machine = load(&bench)) &&
                gp_machine_start_up(bench.machine, &outcome, &bench.error) &&
                gp_machine_allocate(bench.machine, 4096, &bench.page, &bench.error);
    for (size_t i = 0; good && i < sizeof steps / sizeof *steps; i++) {
        printf("%-24s", steps[i].name);
        good = repeat(&bench, steps[i].run, 1) && repeat(&bench, steps[i].run, steps[i].rounds);
        putchar('\n');
    }
    if (!good)
        fprintf(stderr, "library: %s\n", bench.error.message);
    gp_machine_destroy(bench.machine);
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
