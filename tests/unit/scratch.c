#include "tests/unit/scratch.h"

#include <ftw.h>
#include <stdio.h>

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

bool remove_tree(const char *folder)
{
    enum { MOST_OPEN = 4 };
    return nftw(folder, remove_entry, MOST_OPEN, FTW_DEPTH | FTW_PHYS) == 0;
}
