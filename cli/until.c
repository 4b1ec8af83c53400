#include "cli/processes.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

uint64_t split_occurrence(const char *option, char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !isdigit((unsigned char)colon[1]))
        return 1;
    *colon = '\0';
    return parse_count(option, colon + 1);
}

static void on_entry(void *context, const gp_probe_hit *)
{
    struct guest *guest = context;
    if (++guest->until.entries == guest->until.occurrence)
        gp_machine_stop(guest->machine);
}

void start_until(struct guest *guest)
{
    struct until *until = &guest->until;
    gp_error error;
    if (!until->function)
        return;
    until->probe = gp_probe_create_plain(guest->machine, until->function, on_entry, guest, &error);
    if (!until->probe)
        fail("%s", error.message);
    until->found = shared_by_processes(sizeof *until->found);
}

bool finish_until(struct guest *guest)
{
    struct until *until = &guest->until;
    gp_error error;
    if (!until->probe)
        return true;
    bool found = gp_probe_found_code(until->probe, &error);
    gp_probe_destroy(until->probe);
    until->probe = nullptr;
    if (found && until->entries < until->occurrence && !is_forked(guest))
        say("--until was not reached: %s was entered %" PRIu64 " time%s", until->function,
            until->entries, until->entries == 1 ? "" : "s");
    return found_by_some_process(guest, until->found, found, &error);
}
