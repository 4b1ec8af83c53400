#include "base/bytes.h"

#include <capstone/capstone.h>
#include <guestprof/guestprof.h>
#include <unicorn/unicorn.h>

gp_versions gp_version(void)
{
    unsigned unicorn =
        uc_version(nullptr, nullptr); /* a byte each: major, minor, patch, candidate */
    int major, minor;
    cs_version(&major, &minor);
    return (gp_versions){
        .guestprof = GP_VERSION,
        .unicorn = {gp_bits(unicorn, 24, 8), gp_bits(unicorn, 16, 8), gp_bits(unicorn, 8, 8)},
        .capstone = {major, minor},
        .fast_path = UC_API_MAJOR > 2 || UC_API_MINOR >= 1,
    };
}
