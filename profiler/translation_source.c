#include "emu/engine.h"
#include "profiler/selection.h"

bool gp_machine_write_translation(gp_machine *machine, const char *function, FILE *out,
                                  gp_error *error)
{
    struct gp_shadow *shadow = gp_machine_shadow(machine, error);
    if (!shadow)
        return false;
    struct gp_selection selection = {};
    bool written = gp_selection_open(&selection, shadow, function, error) &&
                   gp_selection_check_found(&selection, error);
    if (written) {
        /* Of several with one name, such as an ifunc's variants, take the first that has run. */
        written = false;
        GP_ARRAY_EACH (found, &selection.found)
            written = written || gp_engine_write_translation(machine->engine, found->start,
                                                             found->end, out, error);
    }
    gp_selection_close(&selection);
    return written;
}
