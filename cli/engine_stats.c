#include "cli/guest.h"

#include <inttypes.h>

void show_engine_statistics(gp_machine *machine)
{
    static const char *const causes[] = {[GP_TRIP_UNTRANSLATED] = "untranslated",
                                         [GP_TRIP_UNLIFTED] = "unknown",
                                         [GP_TRIP_RARE_CASE] = "rare case",
                                         [GP_TRIP_FAULT] = "fault"};
    gp_engine_statistics statistics;
    gp_machine_statistics(machine, &statistics);
    say("%.3f%% of %" PRIu64 " instructions ran as translated code, with %" PRIu64
        " trips into Unicorn",
        statistics.instructions
            ? 100.0 * (double)statistics.translated / (double)statistics.instructions
            : 0,
        statistics.instructions, statistics.trips);
    for (size_t i = 0; i < COUNT(statistics.worst) && statistics.worst[i].count; i++) {
        const gp_trip *trip = &statistics.worst[i];
        say("%10" PRIu64 "  %-12s  %s+%#" PRIx64 "  %s", trip->count, causes[trip->cause],
            trip->module, trip->offset, trip->instruction);
    }
    if (statistics.failure.code)
        say("translation stopped: %s", statistics.failure.message);
}
