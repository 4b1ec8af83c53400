#include "tests/embedder/embedder.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static gp_number stop_guest(void *, gp_machine *machine, const gp_number *)
{
    gp_machine_stop(machine);
    return (gp_number){};
}

gp_machine *start_guest(void **state)
{
    gp_machine *machine;
    gp_outcome outcome;
    CHECK(machine = gp_machine_create(nullptr, &error));
    CHECK(gp_machine_load_program(machine, &(gp_program){.path = *state}, &error));
    CHECK(gp_machine_bind(machine, find(machine, "ready"), &(gp_host_function){.call = stop_guest},
                          &error));
    CHECK(gp_machine_run(machine, &outcome, &error));
    assert_int_equal(outcome.end, GP_END_STOPPED);
    return machine;
}

uint64_t find(gp_machine *machine, const char *name)
{
    uint64_t function = 0;
    CHECK(gp_machine_find_function(machine, name, &function, &error));
    return function;
}

uint64_t call(gp_machine *machine, const char *name, uint64_t first, uint64_t second)
{
    gp_number result = {};
    gp_outcome outcome;
    CHECK(gp_machine_call(machine, find(machine, name), &(gp_prototype){.count = 2},
                          (gp_number[]){{first}, {second}}, &result, &outcome, &error));
    assert_int_equal(outcome.end, GP_END_RETURNED);
    return result.word;
}

uint32_t spin(uint32_t rounds)
{
    uint32_t state = 1;
    while (rounds--)
        state = state * 31 + rounds;
    return state;
}

uint64_t weight_of(const gp_profile *profile, const char *pattern)
{
    char *text = nullptr, *rest;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    CHECK(gp_profile_report(profile, &(gp_report_options){.format = "folded"}, stream, &error));
    fclose(stream);
    uint64_t weight = 0;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(nullptr, "\n", &rest)) {
        char *space = strrchr(line, ' ');
        *space = '\0';
        weight += fnmatch(pattern, line, 0) == 0 ? strtoull(space + 1, nullptr, 10) : 0;
    }
    free(text);
    return weight;
}

void name_frames(gp_machine *machine, const uint64_t *frames, size_t count, char text[1024])
{
    *text = '\0';
    for (size_t i = count; i-- > 0;) {
        char name[64];
        gp_machine_name_code(machine, frames[i] - (i ? 2 : 0), name, sizeof name);
        snprintf(text + strlen(text), 1024 - strlen(text), "%s%s", name, i ? ";" : "");
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    return run_call_tests(argv[1]) + run_sampling_tests(argv[1]) + run_attachment_tests(argv[1]);
}
